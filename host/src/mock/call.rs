//! A request that has found its provider, with all that the mock needs to answer it.

use std::sync::Arc;

use anyhow::{Result, bail};
use bytes::Bytes;

use super::settings::{Settings, TurnLimit};
use crate::agents::profile::Profile;
use crate::components::catalog::{Catalog, Provider};
use crate::delivery::{Answer, head_of};
use crate::http::listener;
use crate::model::{self, Conversation, Decoded, Head, Recalled};
use crate::session::Session;

/// About what the map of remembered values spends on each, besides its key and its text.
const REMEMBERED_OVERHEAD: usize = 100;

pub struct Call<'a> {
    pub session: &'a Arc<Session>,
    pub settings: &'a Settings,
    pub turns: &'a TurnLimit,
    pub catalog: &'a Catalog,
    pub provider: Arc<Provider>,
    pub head: &'a mut Head,
    /// The request's body, decompressed.
    pub body: Bytes,
}

impl<'a> Call<'a> {
    /// Has the provider read the request, and gives it what it asks to recall.
    pub async fn decode(&mut self) -> Result<Decoded> {
        let decoded = self.provider.decode(self.head, &self.body).await?;
        let Decoded::Recall(key) = decoded else {
            return Ok(decoded);
        };
        self.head.recalled = Some(Recalled {
            value: self.session.remembered.get(&key),
        });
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
        if let Some((key, value)) = response.remember.take() {
            let weight = key.len() + value.len() + REMEMBERED_OVERHEAD;
            self.session.remembered.insert(&key, value, weight);
        }
    }

    /// Sends what the provider wrote at once, with no fault, pacing or variant.
    pub fn answer_at_once(&self, mut response: model::Response) -> Answer {
        self.remember(&mut response);
        let body = listener::full(response.frames.concat());
        Answer::Whole(head_of(&response).map(|()| body))
    }
}
