//! Sends an answer over a WebSocket, where each of its frames is a message and its head is not sent.

use bytes::Bytes;
use futures_util::{Sink, SinkExt};
use http_body_util::BodyExt;
use tokio::time::{Instant, sleep, sleep_until};

use super::answer::Answer;
use super::playback::{Body, Playback, Stopwatch};
use super::schedule::Schedule;
use super::wording::head_of;
use crate::model::{Response, Step};

/// How an answer has ended.
pub enum Sent {
    /// It has gone out, and this is the step that is to follow it.
    Whole(Option<Step>),
    /// The connection is to be cut.
    Cut,
}

impl Answer {
    /// What a provider wrote, to go out at once with its frames apart.
    pub fn in_frames(response: Response) -> Self {
        let head = head_of(&response);
        let schedule = Schedule::stream(response.frames.into_iter().map(Bytes::from));
        Self::Timed(schedule.into_playback(head, None).into())
    }

    /// A frame that cannot be sent is dropped. Whoever reads the socket finds that the client has left.
    pub async fn send_as_messages(self, frames: &mut (impl Sink<Bytes> + Unpin)) -> Sent {
        match self {
            Self::Timed(playback) => play(*playback, frames).await,
            Self::Whole(response) | Self::Forwarded(response) | Self::Socket(response) => {
                let Ok(body) = response.into_body().collect().await else {
                    return Sent::Cut;
                };
                let _ = frames.send(body.to_bytes()).await;
                Sent::Whole(None)
            }
        }
    }
}

async fn play(mut playback: Playback, frames: &mut (impl Sink<Bytes> + Unpin)) -> Sent {
    let step = playback.head.extensions_mut().remove::<Step>();
    let stopwatch = Stopwatch::start(playback.trace);
    let mut due = Instant::now() + playback.silence;
    let (writes, cut): (Vec<_>, _) = match playback.body {
        Body::AtOnce(pieces) => (vec![pieces], None),
        Body::Writes { writes, cut } => (writes.collect(), cut),
        Body::HeldOpen { writes, .. } => (writes.collect(), None),
        Body::Never => return Sent::Cut,
    };

    for pieces in writes {
        due = pieces[0].due_after(due);
        if due > Instant::now() {
            sleep_until(due).await;
        }
        stopwatch.note(&pieces);
        for piece in pieces.into_iter().filter(|piece| !piece.bytes.is_empty()) {
            let _ = frames.feed(piece.bytes).await;
        }
        let _ = frames.flush().await;
    }

    let Some(silence) = cut else {
        return Sent::Whole(step);
    };
    sleep(silence).await;
    Sent::Cut
}
