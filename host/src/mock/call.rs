//! A request that has found its provider, with all that the mock needs to answer it.

use std::sync::Arc;

use anyhow::{Result, bail};
use bytes::Bytes;

use super::bookmark::Bookmark;
use super::settings::{Settings, TurnLimit};
use crate::agents::profile::Profile;
use crate::components::catalog::{Catalog, Provider};
use crate::delivery::{Answer, head_of};
use crate::http::listener;
use crate::model::{self, Conversation, Decoded, Head, Recalled};
use crate::session::Session;

pub struct Call<'a> {
    pub session: &'a Arc<Session>,
    pub settings: &'a Settings,
    pub turns: &'a TurnLimit,
    pub bookmark: &'a Bookmark,
    pub catalog: &'a Catalog,
    pub provider: Arc<Provider>,
    pub head: &'a mut Head,
    /// The request's body, decompressed.
    pub body: Bytes,
    /// The URL by which the client knows the session.
    pub base_url: &'a str,
}

impl<'a> Call<'a> {
    /// Has the provider read the request, and gives it what it asks to recall.
    pub async fn decode(&mut self) -> Result<Decoded> {
        let decoded = self.provider.decode(self.head, &self.body).await?;
        let memory = &self.session.memory;
        let mut recalled = Recalled::default();
        match decoded {
            Decoded::Recall(key) => recalled.value = memory.recall(&self.provider.name, &key),
            Decoded::RecallAll(start) => {
                recalled.values = memory.recall_all(&self.provider.name, &start)
            }
            other => return Ok(other),
        }
        recalled.serial = memory.next_serial();
        recalled.base_url = self.base_url.into();
        self.head.recalled = Some(recalled);
        Ok(self.provider.decode(self.head, &self.body).await?)
    }

    /// Fills in the system prompt and the earlier messages, if the provider left them out.
    pub async fn decode_rest(&mut self, conversation: &mut Conversation) -> Result<()> {
        if conversation.omitted.is_none() || self.head.whole {
            return Ok(());
        }
        self.head.whole = true;
        match self.decode().await? {
            Decoded::Turn {
                conversation: whole,
                ..
            } => *conversation = whole,
            _ => bail!(
                "provider {}: it decoded one request in two ways",
                self.provider.name
            ),
        }
        Ok(())
    }

    /// The profile of the agent that sent the request, if it is known.
    pub fn agent(&self) -> Option<&'a Profile> {
        let given = self.settings.agent.as_ref();
        given
            .or_else(|| Profile::recognise(self.head))
            .map(Arc::as_ref)
    }

    /// Keeps what the provider wants to recall in a later request.
    pub fn remember(&self, response: &mut model::Response) {
        self.session.memory.obey(&self.provider.name, response);
    }

    /// Whether the request is a message on a socket.
    pub fn is_message(&self) -> bool {
        self.head.method == Head::MESSAGE && self.head.socket.is_some()
    }

    /// Sends what the provider wrote at once, with no fault, pacing or variant.
    pub fn answer_at_once(&self, mut response: model::Response) -> Answer {
        self.remember(&mut response);
        if self.is_message() {
            return Answer::in_frames(response);
        }
        let body = listener::full(response.frames.concat());
        Answer::Whole(head_of(&response).map(|()| body))
    }
}
