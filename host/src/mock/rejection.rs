//! A request that gets an error in place of a reply.

use serde_json::Value;

use super::attempt::derive_id;
use crate::delivery::{Answer, Wording};
use crate::http::listener;
use crate::model::{ApiError, Received};
use crate::session::{Entry, Session, is_miss};
use crate::text::excerpt;

/// How much of an error's message is sent and kept.
pub const MAX_MESSAGE_CHARS: usize = 5000;

pub struct Rejection {
    kind: Kind,
    error: ApiError,
    /// What the provider kept from decoding the request, or null if it did not get that far.
    context: Value,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// The real API would refuse the request.
    Refused,
    /// The request is valid, but nothing answered it.
    Miss,
    /// No provider has the request's route.
    Unrouted,
}

impl Kind {
    fn name(self) -> &'static str {
        match self {
            Self::Refused => Received::REFUSED,
            Self::Miss => Received::MISS,
            Self::Unrouted => Received::UNROUTED,
        }
    }
}

impl Rejection {
    fn new(kind: Kind, error: ApiError) -> Self {
        Self {
            kind,
            error,
            context: Value::Null,
        }
    }

    pub fn refused(mut error: ApiError) -> Self {
        if !(400..600).contains(&error.status) {
            error.status = 400;
        }
        Self::new(Kind::Refused, error)
    }

    pub fn unrouted(error: ApiError) -> Self {
        Self::new(Kind::Unrouted, error)
    }

    /// Lets the provider word the error for what it decoded, unless the rejection has a context already.
    pub fn in_context(self, context: Value) -> Self {
        if !self.context.is_null() {
            return self;
        }
        Self { context, ..self }
    }

    /// Notes the rejection in the session and the entry, and words it as the entry's provider would.
    pub async fn answer(self, session: &Session, method: &str, entry: &mut Entry) -> Answer {
        let message = excerpt(&self.error.message, MAX_MESSAGE_CHARS);
        if is_miss(self.kind.name(), method) {
            session.misses.add(&message);
        } else if self.kind == Kind::Refused {
            session.refusals.add(&message);
        }
        entry.received.kind = self.kind.name().into();
        entry.error = Some(message.clone());

        let status = self.error.status;
        let error = ApiError {
            message: message.clone(),
            ..self.error
        };
        let wording = Wording {
            provider: entry.provider.as_deref(),
            id: &derive_id(message.as_bytes()),
            context: &self.context,
        };
        match wording.error(error).await {
            Ok(response) => Answer::Whole(response.map(listener::full)),
            // The provider may be what is broken.
            Err(_) => Answer::Whole(listener::error(status, &message)),
        }
    }
}

/// Whatever goes wrong on the mock's side is a miss with status 400: agents retry a 5xx for minutes.
impl<E: Into<anyhow::Error>> From<E> for Rejection {
    fn from(error: E) -> Self {
        let message = format!("parity: {:#}", error.into());
        Self::new(Kind::Miss, ApiError::invalid(message))
    }
}
