//! From an API's list of messages or items to a neutral conversation.

use crate::model::{Conversation, Message, Part, Role};

/// Whom an entry of a request's history comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Speaker {
    System,
    User,
    Assistant,
    /// The client, returning tool results.
    Tool,
}

impl Conversation {
    /// Fills in `system`, `messages` and `omitted`, and calls `system` and `parts` only for what
    /// [`Head::whole`](super::Head::whole) asks for.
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
        let (preamble, entries) = entries.split_at(
            entries
                .iter()
                .take_while(|e| speaker(e) == Speaker::System)
                .count(),
        );
        let joins = |a: &T, b: &T| {
            speaker(a) == speaker(b) && matches!(speaker(a), Speaker::Assistant | Speaker::Tool)
        };
        let groups: Vec<&[T]> = entries.chunk_by(joins).collect();
        let message = |group: &[T]| {
            let role = match speaker(&group[0]) {
                Speaker::System => Role::System,
                Speaker::User | Speaker::Tool => Role::User,
                Speaker::Assistant => Role::Assistant,
            };
            Message {
                role,
                parts: group.iter().flat_map(&parts).collect(),
            }
        };
        let omitted = groups
            .iter()
            .rposition(|group| speaker(&group[0]) == Speaker::User)
            .filter(|_| !whole);
        let mut texts = Vec::new();
        if omitted.is_none() {
            texts.push(system());
            texts.extend(preamble.chunks(1).map(|entry| message(entry).text()));
            texts.retain(|text| !text.is_empty());
        }
        let messages = groups[omitted.unwrap_or(0)..]
            .iter()
            .map(|group| message(group))
            .collect();
        Self {
            system: texts.join("\n"),
            messages,
            omitted,
            ..Self::default()
        }
    }
}
