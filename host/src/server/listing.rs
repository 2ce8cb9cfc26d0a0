//! A session's journal, as the control routes give it.

use serde::Serialize;

use crate::model::{Conversation, Message};
use crate::session::{Entry, Session};

#[derive(Serialize)]
pub struct Listing {
    requests: Vec<Listed>,
    dropped: u64,
}

#[derive(Serialize)]
struct Listed {
    #[serde(flatten)]
    entry: Entry,
    conversation: Option<ListedConversation>,
}

/// A conversation with every member present, so that a client needs no defaults.
#[derive(Serialize)]
struct ListedConversation {
    model: String,
    stream: bool,
    system: String,
    tools: Vec<String>,
    messages: Vec<Message>,
}

impl Listing {
    pub async fn of(session: &Session) -> Self {
        let (entries, dropped) = session.journal.read();
        let mut requests = Vec::new();
        for entry in entries {
            requests.push(Listed {
                conversation: entry.conversation().await.map(ListedConversation::from),
                entry: Entry::clone(&entry),
            });
        }
        Self { requests, dropped }
    }
}

impl From<Conversation> for ListedConversation {
    fn from(conversation: Conversation) -> Self {
        Self {
            model: conversation.model,
            stream: conversation.stream,
            system: conversation.system,
            tools: conversation.tools,
            messages: conversation.messages,
        }
    }
}
