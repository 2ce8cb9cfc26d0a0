//! A scenario's `when`, ready to be held against requests.

use anyhow::{Context, Result};
use regex::Regex;
use wildmatch::WildMatch;

use crate::model::{Conversation, Message, Role, When};
use crate::text::excerpt;

const SHOWN_CHARS: usize = 200;

pub struct Condition {
    when: When,
    prompt_pattern: Option<Regex>,
    model_pattern: Option<WildMatch>,
}

/// How particular a condition is. Of two that fit, the greater wins; the fields count in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    prompt_text_length: usize,
    model_length: usize,
    keys: usize,
}

impl Condition {
    pub fn new(when: &When) -> Result<Self> {
        let prompt_pattern = when.prompt_matches.as_deref().map(Regex::new).transpose();
        Ok(Self {
            when: when.clone(),
            prompt_pattern: prompt_pattern
                .context("`prompt_matches` is not a regular expression")?,
            model_pattern: when.model.as_deref().map(WildMatch::new),
        })
    }

    pub fn rank(&self) -> Rank {
        let when = &self.when;
        let keys = [
            &when.prompt_contains,
            &when.prompt_matches,
            &when.model,
            &when.system_contains,
            &when.tool_offered,
        ];
        Rank {
            prompt_text_length: when.prompt_contains.as_ref().map_or(0, String::len),
            model_length: when.model.as_ref().map_or(0, String::len),
            keys: keys.into_iter().flatten().count(),
        }
    }

    /// Whether it asks anything of a prompt.
    pub fn is_about_a_prompt(&self) -> bool {
        self.when.prompt_contains.is_some() || self.prompt_pattern.is_some()
    }

    /// Whether the message meets what it asks of a prompt.
    pub fn fits_prompt(&self, prompt: &Message) -> bool {
        let has_text = match &self.when.prompt_contains {
            Some(wanted) => prompt.texts().any(|text| text.contains(wanted)),
            None => true,
        };
        let has_pattern = || match &self.prompt_pattern {
            Some(pattern) => prompt.texts().any(|text| pattern.is_match(text)),
            None => true,
        };
        has_text && has_pattern()
    }

    /// What it wants of the model, the system prompt or the tools, if the request lacks that.
    pub fn unmet_besides_prompt(&self, conversation: &Conversation) -> Option<String> {
        if let Some(pattern) = &self.model_pattern
            && !self.fits_model(&conversation.model)
        {
            let wanted = quoted(&pattern.to_string());
            return Some(format!(
                "the model {wanted}, not {}",
                quoted(&conversation.model)
            ));
        }
        if let Some(wanted) = &self.when.system_contains
            && !system_texts(conversation).any(|text| text.contains(wanted))
        {
            return Some(format!("a system prompt containing {}", quoted(wanted)));
        }
        if let Some(wanted) = &self.when.tool_offered
            && !conversation.tools.contains(wanted)
        {
            return Some(format!("the tool {} to be offered", quoted(wanted)));
        }
        None
    }

    pub fn fits_model(&self, model: &str) -> bool {
        let pattern = self.model_pattern.as_ref();
        pattern.is_none_or(|pattern| pattern.matches(model))
    }

    /// What it wants that the request lacks, if only the user's latest words count as a prompt.
    pub fn unmet_by_latest_prompt(&self, conversation: &Conversation) -> Option<String> {
        let mut latest = latest_prompts(&conversation.messages);
        if self.is_about_a_prompt() && !latest.any(|prompt| self.fits_prompt(prompt)) {
            return Some(self.wanted_prompt());
        }
        self.unmet_besides_prompt(conversation)
    }

    /// What it asks of a prompt, in words.
    pub fn wanted_prompt(&self) -> String {
        let mut wants = Vec::new();
        if let Some(text) = &self.when.prompt_contains {
            wants.push(format!("containing {}", quoted(text)));
        }
        if let Some(pattern) = &self.when.prompt_matches {
            wants.push(format!("matching {}", quoted(pattern)));
        }
        format!("a prompt {}", wants.join(" and "))
    }
}

fn quoted(text: &str) -> String {
    format!("{:?}", excerpt(text, SHOWN_CHARS))
}

/// Some APIs have one system prompt, and others have system messages anywhere in the conversation.
fn system_texts(conversation: &Conversation) -> impl Iterator<Item = &str> {
    let messages = conversation
        .messages
        .iter()
        .filter(|message| message.role == Role::System)
        .flat_map(Message::texts);
    std::iter::once(conversation.system.as_str()).chain(messages)
}

/// The latest prompt, and the others that the user sent with it before the model spoke.
fn latest_prompts(messages: &[Message]) -> impl Iterator<Item = &Message> {
    messages
        .iter()
        .rev()
        .skip_while(|message| !message.is_prompt())
        .take_while(|message| message.role != Role::Assistant)
        .filter(|message| message.is_prompt())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn condition(when: Value) -> Condition {
        Condition::new(&serde_json::from_value(when).unwrap()).unwrap()
    }

    fn conversation() -> Conversation {
        Conversation {
            model: "small-1".into(),
            tools: vec!["search".into()],
            system: "Be brief.".into(),
            messages: vec![
                Message::new(Role::User, "An old question"),
                Message::new(Role::Assistant, "An answer"),
                Message::new(Role::System, "Be kind."),
                Message::new(Role::User, "Order 66"),
                Message::new(Role::User, "Where is it?"),
            ],
            ..Conversation::default()
        }
    }

    #[test]
    fn each_key_can_fit_and_can_fail() {
        for (key, fitting, other) in [
            ("prompt_contains", "Order", "old question"),
            ("prompt_matches", r"^Order \d+$", r"^\d+"),
            ("model", "small-*", "large-*"),
            ("system_contains", "brief", "Order"),
            ("system_contains", "kind", "rude"),
            ("tool_offered", "search", "sear"),
        ] {
            let unmet =
                |value| condition(json!({ key: value })).unmet_by_latest_prompt(&conversation());
            assert_eq!(unmet(fitting), None, "{key}");
            let reason = unmet(other).unwrap();
            assert!(reason.contains(&format!("{other:?}")), "{reason}");
        }
    }

    #[test]
    fn a_longer_text_outranks_more_keys() {
        let short = condition(json!({ "prompt_contains": "a" }));
        let short_with_tool = condition(json!({ "prompt_contains": "a", "tool_offered": "t" }));
        let long = condition(json!({ "prompt_contains": "ab" }));
        assert!(short.rank() < short_with_tool.rank());
        assert!(short_with_tool.rank() < long.rank());
    }
}
