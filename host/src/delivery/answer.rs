//! The kinds of answer that a responder can give.

use super::playback::{Playback, Recipient};
use crate::http::listener::Response;
use crate::http::outflow::broken_off;

pub enum Answer {
    /// A body that goes out at once.
    Whole(Response),
    /// A body that goes out over time, or is cut short.
    Timed(Box<Playback>),
    /// A body that is passed on as it arrives from an upstream.
    Forwarded(Response),
    /// The answer to a WebSocket's handshake. The responder holds the socket that follows.
    Socket(Response),
}

impl Answer {
    /// No answer at all: the connection is cut.
    pub fn none() -> Self {
        Self::Whole(broken_off())
    }

    pub fn status(&self) -> u16 {
        let status = match self {
            Self::Timed(playback) => playback.head.status(),
            Self::Whole(response) | Self::Forwarded(response) | Self::Socket(response) => {
                response.status()
            }
        };
        status.as_u16()
    }

    /// Returns the response once its head is due. Its body goes on being written after that.
    pub async fn deliver(self, mut recipient: Recipient) -> Response {
        match self {
            Self::Whole(response) => {
                recipient.note_if_gone().await;
                response
            }
            Self::Timed(playback) => playback.play(recipient).await,
            Self::Forwarded(response) | Self::Socket(response) => response,
        }
    }
}
