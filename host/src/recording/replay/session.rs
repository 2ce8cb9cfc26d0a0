//! A cassette's events as a WebSocket session. Nothing is sent before all that the client had sent by then.

use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::{SinkExt, StreamExt};
use tokio::sync::oneshot;
use tokio::time::timeout;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::protocol::CloseFrame;

use super::{Call, ledger};
use crate::canonical::Json;
use crate::recording::traffic::content::{self, AUDIO};
use crate::recording::traffic::{kind, request};
use crate::server::http::socket::{self, Socket};
use crate::storage::pack::{Direction, Event, first_difference};

/// How much longer than when it was recorded a client may take over a message.
const PATIENCE: Duration = Duration::from_secs(30);
const CLOSE_TIME: Duration = Duration::from_secs(5);
const POLICY_VIOLATION: u16 = 1008;

struct Session {
    call: Call,
    socket: Socket,
    /// Of the client's messages, from 1.
    number: usize,
}

pub async fn play(call: Call, events: Vec<Event>, socket: oneshot::Receiver<Socket>) {
    let (replay, entry) = (call.replay.clone(), call.entry);
    let miss = |cause: &str| {
        replay.miss(format!(
            "{}: {cause}",
            ledger::name(&replay.recording.cassettes, entry)
        ))
    };
    let Ok(socket) = socket.await else {
        return drop(miss("the client left during the handshake"));
    };
    let mut session = Session {
        call,
        socket,
        number: 0,
    };
    if let Some(cause) = session
        .run(&events)
        .await
        .err()
        .filter(|_| !replay.overlaid.ends_early())
    {
        let cause = format!("{cause:#}");
        miss(&cause);
        let reason = format!("parity: replay miss: {cause}");
        replay
            .busy
            .closing
            .run_until_cancelled(socket::close(session.socket, POLICY_VIOLATION, &reason))
            .await;
    }
}

impl Session {
    async fn run(&mut self, events: &[Event]) -> Result<()> {
        let (closing, mut previous) = (self.call.replay.busy.closing.clone(), 0);
        for (index, event) in events.iter().enumerate() {
            let ends = matches!(kind::of(&event.payload), kind::CLOSE | kind::CUT);
            if event.direction == Direction::Inbound {
                closing.run_until_cancelled(self.call.pace(event)).await;
                if kind::of(&event.payload) == kind::CUT {
                    return Ok(());
                }
                // A client that has left is noticed where a message of its own is due.
                closing
                    .run_until_cancelled(self.socket.send(self.message(&event.payload)?))
                    .await;
                if ends {
                    return self.hear_out(&events[index + 1..]).await;
                }
            } else if !self.skips(&event.payload) {
                let gap = Duration::from_millis(event.dt_ms.saturating_sub(previous));
                self.expect(&event.payload, gap + PATIENCE).await?;
                previous = event.dt_ms;
                if ends {
                    // Sends the echo of the client's close.
                    let _ = timeout(CLOSE_TIME, self.socket.flush()).await;
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    fn message(&self, payload: &Json) -> Result<Message> {
        let paths = &self.call.replay.lens.paths;
        Ok(match (kind::of(payload), content::text(payload, paths)) {
            (kind::CLOSE, _) => {
                let code = payload
                    .get("code")
                    .and_then(Json::as_i64)
                    .and_then(|code| u16::try_from(code).ok());
                let reason = payload
                    .get("reason")
                    .and_then(Json::as_str)
                    .unwrap_or_default();
                let reason = reason[..reason.floor_char_boundary(socket::MAX_REASON_BYTES)].into();
                Message::Close(code.map(|code| CloseFrame {
                    code: code.into(),
                    reason,
                }))
            }
            (_, Some(text)) if payload.get("binary").is_none() => Message::text(text),
            _ => Message::binary(content::bytes(payload, paths)?),
        })
    }

    fn skips(&self, payload: &Json) -> bool {
        self.call.view.skips(payload) || self.call.replay.settings.late.skips(payload)
    }

    /// The client's next message that counts, as it would be stored. A client that has left says `cut`.
    async fn next(&mut self) -> Result<Json> {
        let closing = self.call.replay.busy.closing.clone();
        loop {
            let Some(Some(Ok(message))) = closing.run_until_cancelled(self.socket.next()).await
            else {
                return Ok(Json::object([("type", kind::CUT.into())]));
            };
            let Some(payload) =
                content::of_message(&message).filter(|payload| !self.skips(payload))
            else {
                continue;
            };
            self.number += 1;
            if kind::of(&payload) != kind::AUDIO {
                return Ok(self
                    .call
                    .view
                    .reduce(payload, self.call.replay.redactor())
                    .await?
                    .json
                    .parse()?);
            }
            let mut audio = message.into_data().to_vec();
            self.call.view.scrub_bytes(&mut audio);
            return Ok(content::Content::Audio(&audio).payload(kind::AUDIO));
        }
    }

    async fn expect(&mut self, recorded: &Json, patience: Duration) -> Result<()> {
        let number = self.number + 1;
        let silent = |_| {
            anyhow!(
                "the client's message {number} did not come in {} s",
                patience.as_secs()
            )
        };
        let sent = timeout(patience, self.next()).await.map_err(silent)??;
        match (kind::of(recorded), kind::of(&sent)) {
            // Whether a close gets out before a program exits is a race.
            (kind::CUT, kind::CUT | kind::CLOSE) | (kind::CLOSE, kind::CUT) => Ok(()),
            (_, kind::CUT) => bail!("the client left before its message {number}"),
            _ if *recorded == sent => Ok(()),
            _ => match self.difference(recorded, &sent) {
                Some(found) => bail!("the client's message {number} differs at {found}"),
                None => Ok(()),
            },
        }
    }

    fn difference(&self, recorded: &Json, sent: &Json) -> Option<String> {
        if kind::of(recorded) != kind::of(sent) {
            return Some(format!(
                "$.type: recorded {:?}, got {:?}",
                kind::of(recorded),
                kind::of(sent)
            ));
        }
        let comparable = |payload: &Json| match payload.get(AUDIO).and_then(Json::as_str) {
            // Audio is never shown.
            Some(audio) => Json::object([(
                "audio",
                request::digest(&BASE64_STANDARD.decode(audio).unwrap_or_default()),
            )]),
            None => self.call.replay.without_late(payload.clone()),
        };
        first_difference(&comparable(recorded), &comparable(sent)).map(|found| found.to_string())
    }

    /// Reads until the client has answered a close. How much it had under way is a race, unless that was nothing.
    async fn hear_out(&mut self, late: &[Event]) -> Result<()> {
        let expects_none = late.iter().all(|event| self.skips(&event.payload));
        while let Ok(sent) = timeout(CLOSE_TIME, self.next()).await {
            match kind::of(&sent?) {
                kind::CLOSE | kind::CUT => break,
                _ if expects_none => bail!(
                    "the client's message {} is one more than was recorded",
                    self.number
                ),
                _ => {}
            }
        }
        Ok(())
    }
}
