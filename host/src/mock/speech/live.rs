//! A live stream: audio comes in over a WebSocket, and the provider words what happens.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use futures_util::{SinkExt, StreamExt};
use tokio::time::{sleep, timeout};
use tokio_tungstenite::tungstenite::{Error, Message};

use super::meter::Meter;
use super::timeline::Timeline;
use super::transcriber::{Spoken, Transcriber};
use crate::components::catalog::Provider;
use crate::delivery::fault::api_error;
use crate::delivery::{Answer, head_of, pacing};
use crate::http::socket::{self, MAX_MESSAGE_BYTES, Offer, Socket};
use crate::mock::rejection::MAX_MESSAGE_CHARS;
use crate::mock::settings::LiveLimits;
use crate::model::{ApiError, Content, Fault, FaultKind, LiveEvent, Order, Response, Step};
use crate::session::{Progress, Session, Taken};
use crate::text::excerpt;

const MAX_LENGTH: Duration = Duration::from_secs(4 * 3600);
const MAX_TEXT_BYTES: usize = 64 << 10;
/// The least time that a client gets to read a stream's last message.
const LAST_MESSAGE_TIME: Duration = Duration::from_secs(60);
const CLOSE_NORMAL: u16 = 1000;
const CLOSE_INTERNAL_ERROR: u16 = 1011;

pub struct Limits {
    idle: Duration,
    length: Duration,
}

impl Limits {
    /// The user's limits come before the provider's.
    pub fn new(user: LiveLimits, provider_idle_ms: u64) -> Self {
        Self {
            idle: user.idle.unwrap_or(Duration::from_millis(provider_idle_ms)),
            length: user.length.unwrap_or(MAX_LENGTH),
        }
    }
}

pub struct LiveStream {
    pub session: Arc<Session>,
    pub provider: Arc<Provider>,
    pub transcriber: Transcriber,
    /// The inline reply that the stream has taken from the queue, until audio reaches its first utterance.
    pub taken: Option<Taken>,
    /// What the provider is asked to write. Only its content changes.
    pub order: Order,
    pub meter: Meter,
    pub timeline: Timeline,
    /// How many utterances have begun.
    pub turn: usize,
    /// How long each result of the utterance that is under way is held back, if it is paced.
    pub waits: VecDeque<Duration>,
    /// The seed of the pacing's jitter.
    pub seed: u64,
    pub limits: Limits,
    pub progress: Progress,
}

/// Why a stream is over.
enum End {
    /// Something has happened that the provider has yet to word.
    Tell(LiveEvent),
    /// A component failed.
    Miss(anyhow::Error),
    /// The socket is to be closed.
    Close { code: u16, reason: String },
    /// The client has left, or is to be cut off.
    Gone,
}

impl End {
    fn normal_close() -> Self {
        Self::Close {
            code: CLOSE_NORMAL,
            reason: String::new(),
        }
    }
}

impl<E: Into<anyhow::Error>> From<E> for End {
    fn from(error: E) -> Self {
        Self::Miss(error.into())
    }
}

fn failed(error: ApiError) -> End {
    End::Tell(LiveEvent::Failed(error))
}

impl LiveStream {
    /// Answers the handshake. The stream then runs as work of its session.
    pub async fn open(mut self, offer: Offer) -> Result<Answer> {
        let opened = self.encode(LiveEvent::Opened).await?;
        let (mut response, opening) = offer.accept();
        let (provider_head, ()) = head_of(&opened).into_parts();
        response.headers_mut().extend(provider_head.headers);

        let session = self.session.clone();
        let closing = session.closing.clone();
        let conversation = async move {
            if let Some(socket) = opening.socket().await {
                self.run(socket, opened).await;
            }
        };
        session.spawn(async move {
            closing.run_until_cancelled(conversation).await;
        });
        Ok(Answer::Socket(response))
    }

    async fn run(mut self, mut socket: Socket, opened: Response) {
        let length = self.limits.length;
        let end = match timeout(length, self.listen(&mut socket, opened)).await {
            Ok(Err(End::Miss(error))) => failed(ApiError::invalid(self.note_miss(&error))),
            Ok(Err(end)) => end,
            Err(_) => {
                let message = format!("parity: a live stream lasts at most {length:?}");
                failed(ApiError::invalid(message))
            }
        };
        // With no audio, the client has heard nothing of its reply.
        if let Some(taken) = self.taken.take() {
            self.session.replies.put_back(taken);
        }

        let end = match end {
            End::Tell(event) => self.tell_last(&mut socket, event).await,
            other => other,
        };
        let (code, reason) = match end {
            End::Close { code, reason } => (code, reason),
            End::Miss(error) => (CLOSE_INTERNAL_ERROR, self.note_miss(&error)),
            End::Tell(_) | End::Gone => return,
        };
        self.progress.close(code, &reason);
        socket::close(socket, code, &reason).await;
    }

    /// Counts a miss, and returns what the client is told of it.
    fn note_miss(&self, error: &anyhow::Error) -> String {
        let message = excerpt(&format!("parity: {error:#}"), MAX_MESSAGE_CHARS);
        self.session.misses.add(&message);
        message
    }

    /// Sends the stream's last message. A client that does not read it cannot hold the stream open.
    async fn tell_last(&mut self, socket: &mut Socket, event: LiveEvent) -> End {
        let patience = self.limits.idle.max(LAST_MESSAGE_TIME);
        match timeout(patience, self.tell(socket, event)).await {
            Ok(Ok(_)) => End::normal_close(),
            Ok(Err(end)) => end,
            Err(_) => End::Gone,
        }
    }

    /// Takes the client's messages until the stream is over.
    async fn listen(&mut self, socket: &mut Socket, opened: Response) -> Result<Infallible, End> {
        send(socket, opened).await?;
        loop {
            let Ok(message) = timeout(self.limits.idle, receive(socket)).await else {
                return Err(End::Tell(LiveEvent::Idle));
            };
            match message? {
                Message::Binary(audio) if !audio.is_empty() => self.hear(socket, &audio).await?,
                other => self.obey(socket, other.to_text()?).await?,
            }
        }
    }

    /// Takes audio, and sends every event that it makes due.
    async fn hear(&mut self, socket: &mut Socket, audio: &[u8]) -> Result<(), End> {
        let checked = self.meter.feed(audio);
        self.progress.set(self.meter.audio());
        checked.map_err(failed)?;

        let now_ms = self.meter.duration_ms();
        loop {
            if self.timeline.needs_utterance(now_ms) {
                self.taken = None;
                let spoken = self.transcriber.utterance(self.turn).await?;
                if let Some(fault) = &spoken.fault {
                    strike(socket, fault).await?;
                }
                self.waits = self.waits_of(&spoken)?;
                self.timeline.begin(spoken.utterance);
                self.turn += 1;
            }
            let Some(event) = self.timeline.next(now_ms) else {
                return Ok(());
            };
            self.tell(socket, event).await?;
        }
    }

    /// The interim texts and the final one are paced as the deltas of a reply are.
    fn waits_of(&self, spoken: &Spoken) -> Result<VecDeque<Duration>> {
        let Some(pace) = &spoken.pacing else {
            return Ok(VecDeque::new());
        };
        let texts = spoken
            .utterance
            .interim
            .iter()
            .chain([&spoken.utterance.text]);
        let seed = self.seed.rotate_left(32) ^ self.turn as u64;
        Ok(pacing::seeded_waits(pace, texts.map(String::len), seed)?.into())
    }

    /// Has the provider read a text message, and flushes or finishes if it says so.
    async fn obey(&mut self, socket: &mut Socket, text: &str) -> Result<(), End> {
        if text.len() > MAX_TEXT_BYTES {
            let message = format!(
                "parity: a text message is over {} KiB",
                MAX_TEXT_BYTES >> 10
            );
            return Err(failed(ApiError::new(413, message)));
        }
        match self.tell(socket, LiveEvent::Message(text.into())).await? {
            None | Some(Step::Continue) => Ok(()),
            Some(Step::Flush) => self.flush(socket).await,
            Some(_) => self.finish(socket).await,
        }
    }

    async fn flush(&mut self, socket: &mut Socket) -> Result<(), End> {
        if let Some(span) = self.timeline.flush(self.meter.duration_ms()) {
            self.tell(socket, LiveEvent::Flushed(span)).await?;
        }
        Ok(())
    }

    async fn finish(&mut self, socket: &mut Socket) -> Result<(), End> {
        if let Some(span) = self.timeline.flush(self.meter.duration_ms())
            && !span.text.is_empty()
        {
            self.tell(socket, LiveEvent::Final(span)).await?;
        }
        self.meter.finish().map_err(failed)?;
        Err(End::Tell(LiveEvent::Finished(self.meter.audio())))
    }

    /// Sends the provider's words for an event, and returns the step that it asks for next.
    async fn tell(&mut self, socket: &mut Socket, event: LiveEvent) -> Result<Option<Step>, End> {
        let wait = match event {
            LiveEvent::Interim(_) => self.waits.pop_front().unwrap_or_default(),
            LiveEvent::Final(_) | LiveEvent::Flushed(_) => self.waits.drain(..).sum(),
            _ => Duration::ZERO,
        };
        if !wait.is_zero() {
            sleep(wait).await;
        }
        let response = self.encode(event).await?;
        send(socket, response).await
    }

    async fn encode(&mut self, event: LiveEvent) -> Result<Response> {
        self.order.content = Content::Live(event);
        Ok(self.provider.encode(&self.order).await?)
    }
}

/// The next text or binary message. Pings are answered, but do not keep a stream from being idle.
async fn receive(socket: &mut Socket) -> Result<Message, End> {
    loop {
        match socket.next().await {
            Some(Ok(message)) if message.is_binary() || message.is_text() => return Ok(message),
            Some(Ok(_)) => {}
            Some(Err(Error::Capacity(_))) => {
                let limit = MAX_MESSAGE_BYTES / 1_000_000;
                let message = format!("parity: a message is over {limit} MB");
                return Err(failed(ApiError::new(413, message)));
            }
            Some(Err(Error::Utf8(_))) => {
                let message = "a text message is not UTF-8; send audio as binary";
                return Err(failed(ApiError::invalid(message)));
            }
            Some(Err(_)) | None => return Err(End::Gone),
        }
    }
}

/// Sends a provider's messages, and returns its next step unless that is to close.
async fn send(socket: &mut Socket, response: Response) -> Result<Option<Step>, End> {
    for frame in response.frames {
        let text = String::from_utf8(frame)
            .map_err(|_| anyhow!("the provider wrote a message that is not UTF-8"))?;
        socket
            .send(Message::text(text))
            .await
            .map_err(|_| End::Gone)?;
    }
    match response.step {
        Some(Step::Close { code, reason }) => Err(End::Close { code, reason }),
        step => Ok(step),
    }
}

/// A fault strikes when the audio reaches its utterance.
async fn strike(socket: &mut Socket, fault: &Fault) -> Result<(), End> {
    match fault.kind {
        FaultKind::Status | FaultKind::ErrorEvent => Err(failed(api_error(fault))),
        FaultKind::Cut => Err(End::Gone),
        FaultKind::EarlyEnd => Err(End::normal_close()),
        FaultKind::Malformed => socket
            .send(Message::text("{\""))
            .await
            .map_err(|_| End::Gone),
        FaultKind::Stall => {
            let silence = fault.stall_ms.map_or(Duration::MAX, Duration::from_millis);
            sleep(silence).await;
            Ok(())
        }
    }
}
