//! Plays a recorded WebSocket to a client.
//!
//! The events are taken in their one recorded order. Each of the API's messages is sent, and each of
//! the client's is waited for and compared. So nothing is sent before all that had preceded it.

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use futures_util::{SinkExt, StreamExt};
use tokio::time::timeout;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::protocol::CloseFrame;
use tokio_util::sync::CancellationToken;

use super::pace::Pace;
use crate::canonical::Json;
use crate::http::socket::{self, Socket};
use crate::recording::traffic::event::{Payload, StoredEvent, audio_of, type_of};
use crate::recording::traffic::json::digest;
use crate::recording::traffic::{Events, Paths, Rules, View};
use crate::redact::Redactor;
use crate::storage::pack::{Direction, first_difference};

/// How much longer than when it was recorded a client may take over a message.
const PATIENCE: Duration = Duration::from_secs(30);
/// How long a client has for its part in closing.
const CLOSE_TIME: Duration = Duration::from_secs(5);
/// The close code for a client that differs from the recording.
const POLICY_VIOLATION: u16 = 1008;

/// All that it takes to play one call's WebSocket.
pub struct SocketPlayer<'a> {
    pub view: &'a View,
    pub redactor: &'a Redactor,
    /// The volatile values that were declared only for this replay.
    pub late: &'a Rules,
    pub pace: Pace,
    /// Ends every wait when the server is closing.
    pub closing: &'a CancellationToken,
}

/// The client's end of the WebSocket.
struct Client<'a> {
    socket: &'a mut Socket,
    /// How many messages that count have come from it.
    messages_heard: usize,
}

impl SocketPlayer<'_> {
    /// Plays the events that follow the handshake. An error says how the client differed.
    pub async fn play(&self, socket: &mut Socket, events: &Events) -> Result<()> {
        let mut client = Client {
            socket,
            messages_heard: 0,
        };
        let mut last_heard_at_ms = 0;

        let mut events = events.iter();
        events.find(|event| matches!(event.payload(), Payload::Response { .. }));
        while let Some(event) = events.next() {
            let payload = event.payload();
            let is_last = matches!(payload, Payload::Close { .. } | Payload::Cut);

            if event.direction == Direction::Inbound {
                let due = self.pace.until(event.at_ms);
                self.closing.run_until_cancelled(due).await;
                if payload == Payload::Cut {
                    return Ok(());
                }
                self.send(&mut client, payload).await?;
                if is_last {
                    let expects_more = events.any(|late| self.counts(&late));
                    return self.hear_out(&mut client, expects_more).await;
                }
            } else if self.counts(&event) {
                let gap = Duration::from_millis(event.at_ms.saturating_sub(last_heard_at_ms));
                self.expect(&mut client, &event, gap + PATIENCE).await?;
                last_heard_at_ms = event.at_ms;
                if is_last {
                    // This sends the echo of the client's close.
                    let _ = timeout(CLOSE_TIME, client.socket.flush()).await;
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    /// Closes the socket of a client that differed, and tells it the cause.
    pub async fn refuse(&self, socket: Socket, cause: &str) {
        let reason = format!("parity: replay miss: {cause}");
        let close = socket::close(socket, POLICY_VIOLATION, &reason);
        self.closing.run_until_cancelled(close).await;
    }

    /// A client that has left is not noticed here, but where a message of its own is due.
    async fn send(&self, client: &mut Client<'_>, payload: Payload) -> Result<()> {
        let sending = client.socket.send(message_of(payload, &self.view.paths)?);
        self.closing.run_until_cancelled(sending).await;
        Ok(())
    }

    /// Whether the client must send this recorded message again.
    fn counts(&self, recorded: &StoredEvent) -> bool {
        !recorded
            .document()
            .is_ok_and(|message| self.skips(&message))
    }

    fn skips(&self, message: &Json) -> bool {
        self.view.skips(message) || self.late.skips(message)
    }

    /// The client's next message that counts, or a cut if the client has left.
    async fn hear(&self, client: &mut Client<'_>) -> Payload {
        loop {
            let next = self.closing.run_until_cancelled(client.socket.next()).await;
            let Some(Some(Ok(message))) = next else {
                return Payload::Cut;
            };
            if let Some(payload) = Payload::of_message(&message)
                && !self.skips(&payload.document())
            {
                client.messages_heard += 1;
                return payload;
            }
        }
    }

    /// Waits for the client's next message, and fails unless it is the recorded one.
    async fn expect(
        &self,
        client: &mut Client<'_>,
        recorded: &StoredEvent,
        patience: Duration,
    ) -> Result<()> {
        let number = client.messages_heard + 1;
        let Ok(sent) = timeout(patience, self.hear(client)).await else {
            let seconds = patience.as_secs();
            bail!("the client's message {number} did not come in {seconds} s");
        };

        match (recorded.payload(), &sent) {
            // Whether a close gets out before a program exits is a race.
            (Payload::Cut, Payload::Cut | Payload::Close { .. }) => Ok(()),
            (Payload::Close { .. }, Payload::Cut) => Ok(()),
            (_, Payload::Cut) => bail!("the client left before its message {number}"),
            _ => match self.compare(&recorded.document()?, sent).await? {
                Some(difference) => bail!("the client's message {number} differs at {difference}"),
                None => Ok(()),
            },
        }
    }

    /// Where the message differs from the recorded one, unless some way to take its folders fits.
    async fn compare(&self, recorded: &Json, sent: Payload) -> Result<Option<String>> {
        let reduced = self
            .view
            .reduce_payload(sent.clone(), self.redactor)
            .await?;
        let Some(difference) = self.difference(recorded, &reduced) else {
            return Ok(None);
        };

        for view in self.view.alternatives(&sent.document()) {
            let reduced = view.reduce_payload(sent.clone(), self.redactor).await?;
            if self.difference(recorded, &reduced).is_none() {
                return Ok(None);
            }
        }
        Ok(Some(difference))
    }

    fn difference(&self, recorded: &Json, sent: &Json) -> Option<String> {
        if recorded == sent {
            return None;
        }
        let recorded_type = type_of(recorded);
        let sent_type = type_of(sent);
        if recorded_type != sent_type {
            return Some(format!(
                "$.type: recorded {recorded_type:?}, got {sent_type:?}"
            ));
        }

        let recorded = self.comparable(recorded);
        let mut sent = self.comparable(sent);
        if self.redactor.fits(&recorded, &sent) {
            return None;
        }
        self.redactor.conform(&recorded, &mut sent);
        first_difference(&recorded, &sent).map(|found| found.to_string())
    }

    /// The message without its late volatile values. Audio is never shown, so a hash stands for it.
    fn comparable(&self, message: &Json) -> Json {
        if let Some(audio) = audio_of(message) {
            return Json::object([("audio", digest(&audio))]);
        }
        let mut message = message.clone();
        self.late.apply(&mut message);
        message
    }

    /// Reads until the client has answered a close. How many messages it had under way is a race,
    /// unless the recording has none.
    async fn hear_out(&self, client: &mut Client<'_>, expects_more: bool) -> Result<()> {
        while let Ok(sent) = timeout(CLOSE_TIME, self.hear(client)).await {
            if matches!(sent, Payload::Close { .. } | Payload::Cut) {
                break;
            }
            let number = client.messages_heard;
            ensure!(
                expects_more,
                "the client's message {number} is one more than was recorded"
            );
        }
        Ok(())
    }
}

/// One of the API's messages, with the folders of `paths` in place of their markers.
fn message_of(payload: Payload, paths: &Paths) -> Result<Message> {
    Ok(match payload {
        Payload::Message {
            data,
            binary: false,
        } => Message::text(String::from_utf8(data.into_bytes(paths))?),
        Payload::Message { data, binary: true } => Message::binary(data.into_bytes(paths)),
        Payload::Audio(bytes) => Message::binary(bytes),
        Payload::Close { code: None, .. } => Message::Close(None),
        Payload::Close {
            code: Some(code),
            reason,
        } => {
            // A marker can be longer than what it masked.
            let fitting = reason.floor_char_boundary(socket::MAX_REASON_BYTES);
            Message::Close(Some(CloseFrame {
                code: code.into(),
                reason: reason[..fitting].into(),
            }))
        }
        _ => bail!("an event of the cassette is damaged"),
    })
}
