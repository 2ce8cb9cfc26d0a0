//! A live session: audio comes in over a WebSocket, and the provider words what happens.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use futures_util::{SinkExt, StreamExt};
use hyper::header::{HeaderName, HeaderValue};
use tokio::time::{sleep, timeout};
use tokio_tungstenite::tungstenite::{Error, Message};

use super::Script;
use super::meter::Meter;
use super::timeline::Timeline;
use crate::components::catalog::Provider;
use crate::mock::journal::Progress;
use crate::mock::mock::{Exchange, Mock};
use crate::model::{
    ApiError, AudioFormat, Content, Fault, FaultKind, LiveEvent, Order, Response, Step,
};
use crate::server::delivery::fault::api_error;
use crate::server::http::listener;
use crate::server::http::socket::{self, MAX_MESSAGE_BYTES, Offer, Socket};
use crate::text::excerpt;

const MAX_LENGTH: Duration = Duration::from_secs(4 * 3600);
const MAX_TEXT_BYTES: usize = 64 << 10;
const NORMAL: u16 = 1000;
const INTERNAL_ERROR: u16 = 1011;

#[derive(Clone, Copy, Default)]
pub struct SessionLimits {
    /// The provider's own if absent.
    pub idle: Option<Duration>,
    pub length: Option<Duration>,
}

/// A session whose handshake is about to be answered.
pub struct Session {
    offer: Offer,
    opened: Response,
    state: State,
}

struct State {
    provider: Arc<Provider>,
    script: Script,
    order: Order,
    meter: Meter,
    timeline: Timeline,
    turn: usize,
    idle: Duration,
    progress: Progress,
}

/// Why a session is over.
enum End {
    /// The provider has yet to word it.
    Tell(LiveEvent),
    /// A component failed.
    Miss(anyhow::Error),
    Close(u16, String),
    /// The client has left, or is to be cut off.
    Gone,
}

impl<E: Into<anyhow::Error>> From<E> for End {
    fn from(error: E) -> Self {
        Self::Miss(error.into())
    }
}

fn failed(error: ApiError) -> End {
    End::Tell(LiveEvent::Failed(error))
}

impl Session {
    /// Leaves the session in the exchange. The response that it returns is only a stand-in.
    pub(super) async fn open(
        exchange: &mut Exchange,
        script: Script,
        order: Order,
        raw: Option<AudioFormat>,
        idle_ms: u64,
        pause_ms: Option<u64>,
    ) -> Result<Response> {
        let mut state = State {
            provider: exchange
                .provider
                .clone()
                .context("the request has no provider")?,
            script,
            order,
            meter: Meter::new(raw),
            timeline: Timeline::new(pause_ms),
            turn: 0,
            idle: Duration::from_millis(idle_ms),
            progress: exchange.entry.audio.clone(),
        };
        let opened = state.encode(LiveEvent::Opened).await?;
        let offer = exchange
            .offer
            .take()
            .context("live audio needs a GET request")??;
        exchange.session = Some(Box::new(Self {
            offer,
            opened,
            state,
        }));
        Ok(Response {
            status: 200,
            ..Response::default()
        })
    }

    pub fn start(self, mock: Arc<Mock>) -> listener::Response {
        let Self {
            offer,
            mut opened,
            state,
        } = self;
        let headers = std::mem::take(&mut opened.headers);
        let mut response = offer.accept(move |socket| state.run(socket, opened, mock));
        let header = |(name, value): (String, String)| {
            HeaderName::try_from(name)
                .ok()
                .zip(HeaderValue::try_from(value).ok())
        };
        response
            .headers_mut()
            .extend(headers.into_iter().filter_map(header));
        response
    }
}

impl State {
    async fn run(mut self, mut socket: Socket, opened: Response, mock: Arc<Mock>) {
        let limits = mock.settings.sessions;
        let length = limits.length.unwrap_or(MAX_LENGTH);
        self.idle = limits.idle.unwrap_or(self.idle);
        let mut end = match timeout(length, self.listen(&mut socket, opened)).await {
            Ok(Err(end)) => end,
            Err(_) => failed(ApiError::invalid(format!(
                "parity: a session lasts at most {length:?}"
            ))),
        };
        let missed = |error: anyhow::Error| {
            let message = excerpt(&format!("parity: {error:#}"), 5000);
            mock.count_miss(&message);
            message
        };
        if let End::Miss(error) = end {
            end = failed(ApiError::invalid(missed(error)));
        }
        if let End::Tell(event) = end {
            // A client that does not read must not hold the session open.
            let told = timeout(
                self.idle.max(Duration::from_secs(60)),
                self.tell(&mut socket, event),
            )
            .await;
            end = told.map_or(End::Gone, |told| {
                told.err().unwrap_or(End::Close(NORMAL, String::new()))
            });
        }
        let (code, reason) = match end {
            End::Close(code, reason) => (code, reason),
            End::Miss(error) => (INTERNAL_ERROR, missed(error)),
            End::Tell(_) | End::Gone => return,
        };
        self.progress.close(code, &reason);
        socket::close(socket, code, &reason).await;
    }

    async fn listen(
        &mut self,
        socket: &mut Socket,
        opened: Response,
    ) -> Result<std::convert::Infallible, End> {
        send(socket, opened).await?;
        loop {
            let message = timeout(self.idle, receive(socket))
                .await
                .map_err(|_| End::Tell(LiveEvent::Idle))?;
            match message? {
                Message::Binary(audio) if !audio.is_empty() => self.hear(socket, &audio).await?,
                other => self.obey(socket, other.to_text()?).await?,
            }
        }
    }

    async fn hear(&mut self, socket: &mut Socket, audio: &[u8]) -> Result<(), End> {
        let fed = self.meter.feed(audio);
        self.progress.set(self.meter.audio());
        fed.map_err(failed)?;
        let now_ms = self.meter.duration_ms();
        loop {
            if self.timeline.needs_utterance(now_ms) {
                let (utterance, fault) = self.script.utterance(self.turn).await?;
                if let Some(fault) = fault {
                    strike(socket, &fault).await?;
                }
                self.timeline.begin(utterance);
                self.turn += 1;
            }
            let Some(event) = self.timeline.next(now_ms) else {
                return Ok(());
            };
            self.tell(socket, event).await?;
        }
    }

    async fn obey(&mut self, socket: &mut Socket, text: &str) -> Result<(), End> {
        if text.len() > MAX_TEXT_BYTES {
            let limit = MAX_TEXT_BYTES >> 10;
            return Err(failed(ApiError::new(
                413,
                format!("parity: a text message is over {limit} KiB"),
            )));
        }
        let Some(step) = self.tell(socket, LiveEvent::Message(text.into())).await? else {
            return Ok(());
        };
        let pending = self.timeline.flush(self.meter.duration_ms());
        let event = match step {
            Step::Flush => pending.map(LiveEvent::Flushed),
            _ => pending
                .filter(|span| !span.text.is_empty())
                .map(LiveEvent::Final),
        };
        if let Some(event) = event {
            self.tell(socket, event).await?;
        }
        if step == Step::Flush {
            return Ok(());
        }
        self.meter.finish().map_err(failed)?;
        Err(End::Tell(LiveEvent::Finished(self.meter.audio())))
    }

    async fn tell(&mut self, socket: &mut Socket, event: LiveEvent) -> Result<Option<Step>, End> {
        send(socket, self.encode(event).await?).await
    }

    async fn encode(&mut self, event: LiveEvent) -> Result<Response> {
        self.order.content = Content::Live(event);
        Ok(self.provider.encode(&self.order).await?)
    }
}

/// The next text or binary message. Pings are answered, but do not keep a session from being idle.
async fn receive(socket: &mut Socket) -> Result<Message, End> {
    loop {
        match socket.next().await {
            Some(Ok(message)) if message.is_binary() || message.is_text() => return Ok(message),
            Some(Ok(_)) => {}
            Some(Err(Error::Capacity(_))) => {
                let limit = MAX_MESSAGE_BYTES / 1_000_000;
                return Err(failed(ApiError::new(
                    413,
                    format!("parity: a message is over {limit} MB"),
                )));
            }
            Some(Err(Error::Utf8(_))) => {
                return Err(failed(ApiError::invalid(
                    "a text message is not UTF-8; send audio as binary",
                )));
            }
            Some(Err(_)) | None => return Err(End::Gone),
        }
    }
}

/// Returns the provider's next step, unless that is to close.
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
        Some(Step::Close { code, reason }) => Err(End::Close(code, reason)),
        step => Ok(step),
    }
}

/// A fault strikes when the audio reaches its utterance.
async fn strike(socket: &mut Socket, fault: &Fault) -> Result<(), End> {
    match fault.kind {
        FaultKind::Status | FaultKind::ErrorEvent => Err(failed(api_error(fault))),
        FaultKind::Cut => Err(End::Gone),
        FaultKind::EarlyEnd => Err(End::Close(NORMAL, String::new())),
        FaultKind::Malformed => socket
            .send(Message::text("{\""))
            .await
            .map_err(|_| End::Gone),
        FaultKind::Stall => {
            sleep(fault.stall_ms.map_or(Duration::MAX, Duration::from_millis)).await;
            Ok(())
        }
    }
}
