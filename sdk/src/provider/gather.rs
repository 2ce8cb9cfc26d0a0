//! From an API's list of messages or items to a neutral conversation: the last step of decoding.

use crate::model::{Conversation, Message, Part, Role};

/// Whom an entry of a request's history comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Speaker {
    /// The application, giving instructions.
    System,
    /// The user, giving a prompt.
    User,
    /// The model, in an earlier reply.
    Assistant,
    /// The client, returning tool results.
    Tool,
}

impl Speaker {
    fn role(self) -> Role {
        match self {
            Self::System => Role::System,
            Self::User | Self::Tool => Role::User,
            Self::Assistant => Role::Assistant,
        }
    }

    /// Whether an entry of this speaker and the entry that follows it are one message.
    fn joins(self, next: Self) -> bool {
        self == next && matches!(self, Self::Assistant | Self::Tool)
    }
}

impl Conversation {
    /// Fills in `system`, `messages` and `omitted` from the entries of a request's history.
    ///
    /// `system` gives the system prompt, `speaker` says whom an entry comes from, and `parts`
    /// converts an entry. Unless `whole` is set, as [`Head::whole`](crate::model::Head::whole)
    /// says, the conversation starts at the latest prompt, and nothing before that is converted.
    ///
    /// Neighbouring entries of the assistant become one message, and so do neighbouring results.
    /// System entries that come before all others join the system prompt.
    pub fn gather<T>(
        entries: &[T],
        whole: bool,
        system: impl FnOnce() -> String,
        speaker: impl Fn(&T) -> Speaker,
        parts: impl Fn(&T) -> Vec<Part>,
    ) -> Self {
        let is_system = |entry: &&T| speaker(entry) == Speaker::System;
        let preamble_length = entries.iter().take_while(is_system).count();
        let (preamble, dialogue) = entries.split_at(preamble_length);

        // Each group of entries becomes one message.
        let groups: Vec<&[T]> = dialogue
            .chunk_by(|entry, next| speaker(entry).joins(speaker(next)))
            .collect();
        let to_message = |group: &[T]| Message {
            role: speaker(&group[0]).role(),
            parts: group.iter().flat_map(&parts).collect(),
        };

        let is_prompt = |group: &&[T]| speaker(&group[0]) == Speaker::User;
        if !whole && let Some(latest_prompt) = groups.iter().rposition(is_prompt) {
            let kept = groups.into_iter().skip(latest_prompt);
            return Self {
                messages: kept.map(to_message).collect(),
                omitted: Some(latest_prompt),
                ..Self::default()
            };
        }

        let mut system_texts = vec![system()];
        for entry in preamble {
            let message = to_message(std::slice::from_ref(entry));
            system_texts.push(message.text());
        }
        system_texts.retain(|text| !text.is_empty());

        Self {
            system: system_texts.join("\n"),
            messages: groups.into_iter().map(to_message).collect(),
            ..Self::default()
        }
    }
}
