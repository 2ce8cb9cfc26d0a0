//! Who is to answer a request: an inline reply or a scenario. Turns, speech and embeddings share this.

use anyhow::{Context, Result};

use super::attempt::derive_id_from;
use super::call::Call;
use crate::components::catalog::{Scenario, Wanted};
use crate::model::{Conversation, Fault, Reply, Request};
use crate::session::{Entry, Taken};

pub struct Assignment {
    pub scenario: Scenario,
    /// The seed of the reply's ids.
    pub id: String,
    /// Which attempt at the reply this request is, from 1.
    pub attempt: u32,
    /// Present if the scenario is an inline reply.
    pub taken: Option<Taken>,
}

impl Assignment {
    /// Takes the inline reply that fits, if one does. `key` is what the request shares with its retries.
    pub fn inline(
        call: &Call<'_>,
        key: &str,
        wanted: Wanted,
        conversation: &Conversation,
    ) -> Option<Self> {
        let taken = call.session.replies.take(key, wanted, conversation)?;
        Some(Self {
            scenario: taken.scenario().clone(),
            id: derive_id_from(&(taken.number, key)),
            attempt: taken.attempt,
            taken: Some(taken),
        })
    }

    /// How messages name whoever answers.
    pub fn author(&self) -> String {
        match &self.taken {
            Some(taken) => format!("reply {}", taken.number),
            None => format!("scenario {}", self.scenario.id()),
        }
    }

    pub async fn respond(&self, request: &Request) -> Result<Reply> {
        let reply = self.scenario.respond(request).await;
        if self.taken.is_none() {
            return Ok(reply?);
        }
        // The user knows an inline reply by its number, and not by the interpreter that plays it.
        reply
            .map_err(|error| error.fault)
            .with_context(|| self.author())
    }

    /// Keeps an inline reply for the retry of a request that a fault strikes.
    pub fn note_fault(&self, call: &Call<'_>, fault: &Fault, entry: &Entry) {
        // A request that is too long is not sent again as it is.
        if let Some(taken) = self.taken.clone().filter(|_| fault.overflow.is_none()) {
            let replies = &call.session.replies;
            replies.note_fault(taken, fault, &entry.left_early);
        }
    }

    /// Keeps an inline reply for a shorter request, if this one is too long to be told what it says.
    pub fn note_overflow(&self, call: &Call<'_>, reply: &Reply) {
        let overflows = reply.faults.iter().any(|fault| fault.overflow.is_some());
        if let Some(taken) = self
            .taken
            .clone()
            .filter(|_| overflows && !reply.says_nothing())
        {
            call.session.replies.put_back(taken);
        }
    }
}
