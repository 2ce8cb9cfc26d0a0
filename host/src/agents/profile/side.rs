//! Picks out the requests that are not part of an agent's main conversation, by the profile's `[[side_request]]`.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::Tool;
use super::mistake::Mistake;
use super::pattern::Pattern;
use crate::model::{Conversation, Head, Role, Thread};

/// A kind of request, such as one for a title. A request is of this kind if every condition holds.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SideRequest {
    body_contains: Option<String>,
    system_matches: Option<Pattern>,
    /// It is looked for in the user's latest message.
    prompt_matches: Option<Pattern>,
    #[serde(default)]
    header_matches: BTreeMap<String, Pattern>,
    tool_offered: Option<String>,
    /// Whether such a request may offer tools.
    #[serde(default)]
    with_tools: bool,
    /// The conversation that such requests make up, which a scenario may answer.
    pub thread: Option<Thread>,
    /// The model's answer, unless the scenario gives one.
    pub reply: Option<String>,
    /// The tool that the model must call with its answer.
    pub(super) finish: Option<Tool>,
}

impl SideRequest {
    pub(super) fn validate(&self) -> Result<(), Mistake> {
        if self.body_contains.as_deref() == Some("") {
            let problem = "a [[side_request]] has an empty `body_contains`";
            return Err(Mistake::at(&["body_contains"], problem));
        }
        let has_condition = self.body_contains.is_some()
            || self.system_matches.is_some()
            || self.prompt_matches.is_some()
            || self.tool_offered.is_some()
            || !self.header_matches.is_empty();
        if !has_condition {
            let problem = "a [[side_request]] would match every request; give it `body_contains`, \
                           `system_matches`, `prompt_matches`, `header_matches` or `tool_offered`";
            return Err(Mistake::at(&[], problem));
        }
        if self.reply.is_none() && self.thread != Some(Thread::Subagent) {
            return Err(Mistake::at(&[], "a [[side_request]] needs a `reply`"));
        }
        Ok(())
    }

    pub fn looks_at_the_system_prompt(&self) -> bool {
        self.system_matches.is_some()
    }

    pub fn fits(&self, head: &Head, body: &[u8], conversation: &Conversation) -> bool {
        let Conversation {
            tools,
            system,
            messages,
            ..
        } = conversation;
        let in_body = |part: &String| memchr::memmem::find(body, part.as_bytes()).is_some();
        let in_system = |pattern: &Pattern| {
            let from_system = messages.iter().filter(|said| said.role == Role::System);
            let mut texts = from_system.flat_map(|said| said.texts());
            pattern.is_in(system) || texts.any(|text| pattern.is_in(text))
        };
        let in_prompt = |pattern: &Pattern| {
            let latest = messages.iter().rfind(|said| said.role == Role::User);
            latest.is_some_and(|said| said.texts().any(|text| pattern.is_in(text)))
        };
        let in_header = |(name, pattern): (&String, &Pattern)| {
            let value = head.header(&name.to_lowercase());
            value.is_some_and(|value| pattern.is_in(value))
        };

        (tools.is_empty() || self.with_tools || self.tool_offered.is_some())
            && self.tool_offered.iter().all(|name| tools.contains(name))
            && self.header_matches.iter().all(in_header)
            && self.prompt_matches.iter().all(in_prompt)
            && self.system_matches.iter().all(in_system)
            && self.body_contains.iter().all(in_body)
    }
}
