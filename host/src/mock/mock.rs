//! Routes a request to its provider, and writes down what became of it.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, RwLock};

use serde_json::Value;
use sha2::{Digest, Sha256};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use super::recent::Recent;
use super::speech::{Session, SessionLimits};
use super::{AllowedTools, Entry, Journal, control};
use crate::agents::profile::Profile;
use crate::components::catalog::{Catalog, Provider, Routed, Scenario};
use crate::model::{self, ApiError, Content, Decoded, Head, Order, Recalled, Received};
use crate::server::delivery::{Conditions, Schedule};
use crate::server::http::listener::{self, Request, Response};
use crate::server::http::socket::{NotAnOffer, Offer};
use crate::server::http::{body, head};
use crate::text::excerpt;

const JOURNAL_ENTRIES: usize = 1000;
const JOURNAL_BYTES: usize = 32 << 20;
/// A case is judged by its journal, so it has room for far more.
const CASE_JOURNAL_BYTES: usize = 256 << 20;
/// How many different requests have their attempts counted.
const COUNTED_REQUESTS: usize = 10_000;
const REMEMBERED_BYTES: usize = 32 << 20;

#[derive(Clone, Default)]
pub struct Settings {
    pub default_scenario: Option<String>,
    /// In a case of `parity run`, the only scenario that answers.
    pub case: Option<Scenario>,
    /// If absent, each request's User-Agent may name one.
    pub agent: Option<Arc<Profile>>,
    pub allowed_tools: AllowedTools,
    pub conditions: Conditions,
    pub max_requests: Option<usize>,
    /// Of those, how many the scenario may be asked.
    pub max_turns: Option<usize>,
    pub sessions: SessionLimits,
    /// Whether `/_parity/` is served.
    pub control: bool,
    /// Its capture and play calls.
    pub calls: Option<Arc<super::CaptureAndPlay>>,
}

pub struct Mock {
    pub journal: Journal,
    /// Cancelled by the first request over `max_requests`.
    pub flooded: CancellationToken,
    /// Cancelled by the first request over `max_turns`.
    pub repeated: CancellationToken,
    /// Cancelled when serving stops, so that no stalled or slow response holds that up.
    closing: CancellationToken,
    pub(super) turns: AtomicUsize,
    pub(super) settings: Settings,
    pub(super) attempts: Mutex<Recent<u32>>,
    remembered: Mutex<Recent<String>>,
    catalog: RwLock<Arc<Catalog>>,
    requests: AtomicUsize,
    /// How many requests missed, and why the first did. A reset does not clear it.
    misses: Mutex<(usize, String)>,
}

/// Why a request gets an error, and its kind in the journal.
pub(super) struct Rejection(&'static str, ApiError);

impl Rejection {
    pub(super) fn refused(error: ApiError) -> Self {
        Self(
            Received::REFUSED,
            ApiError {
                status: if (400..600).contains(&error.status) {
                    error.status
                } else {
                    400
                },
                ..error
            },
        )
    }
}

/// Whatever goes wrong on the mock's side is a 400: agents retry a 5xx for minutes.
impl<E: Into<anyhow::Error>> From<E> for Rejection {
    fn from(error: E) -> Self {
        Self(
            Received::MISS,
            ApiError::invalid(format!("parity: {:#}", error.into())),
        )
    }
}

/// One request on its way through.
pub(super) struct Exchange {
    pub catalog: Arc<Catalog>,
    pub provider: Option<Arc<Provider>>,
    pub head: Head,
    /// The provider's, from decoding.
    pub context: Value,
    pub entry: Entry,
    /// The body, if it does not simply go out at once.
    pub schedule: Option<Schedule>,
    /// The request as a WebSocket handshake, until a session takes it.
    pub offer: Option<Result<Offer, NotAnOffer>>,
    pub session: Option<Box<Session>>,
}

impl Mock {
    pub fn new(catalog: Arc<Catalog>, settings: Settings) -> Arc<Self> {
        let journal = match settings.case {
            Some(_) => Journal::new(usize::MAX, CASE_JOURNAL_BYTES),
            None => Journal::new(JOURNAL_ENTRIES, JOURNAL_BYTES),
        };
        Arc::new(Self {
            journal,
            flooded: CancellationToken::new(),
            repeated: CancellationToken::new(),
            closing: CancellationToken::new(),
            turns: AtomicUsize::new(0),
            settings,
            attempts: Mutex::new(Recent::new(COUNTED_REQUESTS)),
            remembered: Mutex::new(Recent::new(REMEMBERED_BYTES)),
            catalog: RwLock::new(catalog),
            requests: AtomicUsize::new(0),
            misses: Mutex::default(),
        })
    }

    pub async fn serve(self: &Arc<Self>, listener: TcpListener, stop: impl Future<Output = ()>) {
        let mock = self.clone();
        let stop = async { (stop.await, self.closing.cancel()).0 };
        listener::serve(listener, move |request| mock.clone().handle(request), stop).await;
    }

    pub fn replace_catalog(&self, catalog: Arc<Catalog>) {
        *self.catalog.write().unwrap() = catalog;
    }

    pub fn reset(&self) {
        self.journal.clear();
        self.attempts.lock().unwrap().clear();
        self.remembered.lock().unwrap().clear();
    }

    /// How many requests found no answer, and why the first did not.
    pub fn misses(&self) -> Option<(usize, String)> {
        Some(self.misses.lock().unwrap().clone()).filter(|(count, _)| *count > 0)
    }

    pub(super) fn count_miss(&self, message: &str) {
        let mut misses = self.misses.lock().unwrap();
        *misses = (
            misses.0 + 1,
            if misses.0 == 0 {
                message.into()
            } else {
                misses.1.clone()
            },
        );
    }

    async fn handle(self: Arc<Self>, mut request: Request) -> Response {
        if self
            .settings
            .max_requests
            .is_some_and(|max| self.requests.fetch_add(1, Ordering::Relaxed) >= max)
        {
            self.flooded.cancel();
            return listener::error(400, "parity: this case has sent too many requests");
        }
        if request.uri().path().starts_with(control::PREFIX) {
            return control::handle(&self, request).await;
        }
        let offer = Some(Offer::take(&mut request));
        let (parts, incoming) = request.into_parts();
        let catalog = self.catalog.read().unwrap().clone();
        let head = head::masked(&parts);
        let mut exchange = Exchange {
            catalog,
            provider: None,
            head,
            context: Value::Null,
            entry: Entry::default(),
            schedule: None,
            offer,
            session: None,
        };
        let body = body::read(&parts.headers, incoming)
            .await
            .map(|body| exchange.entry.body = body);
        let response = match self.answer(&mut exchange, body).await {
            Ok(response) => self.deliver(response),
            Err(rejection) => self.reject(&mut exchange, rejection).await,
        };
        let response = exchange
            .session
            .take()
            .map_or(response, |session| session.start(self.clone()));
        let Exchange {
            head:
                Head {
                    method,
                    path,
                    query,
                    headers,
                    ..
                },
            provider,
            entry,
            schedule,
            ..
        } = exchange;
        let received = Received {
            method,
            path,
            status: response.status().as_u16(),
            ..entry.received
        };
        self.journal.push(Entry {
            received,
            query,
            headers,
            provider: provider.map(|it| it.name.clone()),
            ..entry
        });
        match schedule {
            Some(schedule) => schedule.play(response, self.closing.child_token()).await,
            None => response,
        }
    }

    async fn answer(
        &self,
        exchange: &mut Exchange,
        body: Result<(), ApiError>,
    ) -> Result<model::Response, Rejection> {
        let provider = route(exchange).await?;
        body.map_err(Rejection::refused)?;
        // With a token in it, the end of the conversation is most likely all that is needed.
        exchange.head.whole = !has_token(&exchange.entry.body);
        match self.decode(&provider, exchange).await? {
            Decoded::Turn {
                conversation,
                context,
            } => {
                exchange.context = context;
                self.turn(&provider, exchange, conversation).await
            }
            Decoded::Speech { speech, context } => {
                exchange.context = context;
                self.speech(&provider, exchange, speech).await
            }
            Decoded::Answer { kind, response } => {
                // The host's own words are for what the host has seen for itself.
                let own = [
                    Received::TURN,
                    Received::SIDE,
                    Received::REFUSED,
                    Received::MISS,
                    Received::UNROUTED,
                ];
                exchange.entry.received.kind = if own.contains(&kind.as_str()) {
                    "other".into()
                } else {
                    excerpt(&kind, 100)
                };
                exchange.entry.scenario = self
                    .settings
                    .case
                    .as_ref()
                    .map(|scenario| scenario.name.clone());
                Ok(response)
            }
            Decoded::Refusal(error) => Err(Rejection::refused(error)),
            Decoded::Recall(_) => {
                Err(anyhow::anyhow!("provider {}: it asked to recall twice", provider.name).into())
            }
        }
    }

    pub(super) async fn decode(
        &self,
        provider: &Provider,
        exchange: &mut Exchange,
    ) -> Result<Decoded, Rejection> {
        let decoded = provider
            .decode(&exchange.head, &exchange.entry.body)
            .await?;
        let Decoded::Recall(key) = decoded else {
            return Ok(decoded);
        };
        exchange.head.recalled = Some(Recalled {
            value: self.remembered.lock().unwrap().get(&key).cloned(),
        });
        Ok(provider
            .decode(&exchange.head, &exchange.entry.body)
            .await?)
    }

    async fn reject(&self, exchange: &mut Exchange, Rejection(kind, error): Rejection) -> Response {
        let error = ApiError {
            message: excerpt(&error.message, 5000),
            ..error
        };
        if is_miss(kind, &exchange.head.method) {
            self.count_miss(&error.message);
        }
        (exchange.entry.received.kind, exchange.entry.error) =
            (kind.into(), Some(error.message.clone()));
        let (status, message) = (error.status, error.message.clone());
        let id = derive_id(message.as_bytes());
        let order = Order {
            id,
            context: exchange.context.take(),
            stream: false,
            content: Content::Error(error),
            shaping: None,
        };
        if let Some(provider) = &exchange.provider
            && let Ok(response) = provider.encode(&order).await
        {
            return self.deliver(response);
        }
        listener::error(status, &message)
    }

    fn deliver(&self, response: model::Response) -> Response {
        if let Some((key, value)) = response.remember {
            let weight = key.len() + value.len() + 100;
            self.remembered.lock().unwrap().insert(key, value, weight);
        }
        let mut http = hyper::Response::builder().status(response.status);
        for (name, value) in response.headers {
            http = http.header(name, value);
        }
        let body = listener::full(response.frames.concat());
        http.body(body)
            .expect("a provider's status and headers have been checked")
    }
}

async fn route(exchange: &mut Exchange) -> Result<Arc<Provider>, Rejection> {
    let Head { method, path, .. } = &exchange.head;
    let path = excerpt(path, 200);
    let (provider, error) = match exchange.catalog.route(&exchange.head).await? {
        Routed::To(provider) => return Ok(exchange.provider.insert(provider).clone()),
        Routed::WrongMethod(provider, right) => (
            Some(provider),
            ApiError::new(405, format!("{path} takes {right}, not {method}")),
        ),
        Routed::Nowhere => {
            let note = exchange.catalog.broken_note();
            (
                None,
                ApiError::new(
                    404,
                    format!(
                        "no provider serves {method} {path}; `parity list` shows the routes{note}"
                    ),
                ),
            )
        }
    };
    exchange.provider = provider;
    Err(Rejection(Received::UNROUTED, error))
}

/// The latest prompt is near the end, so that is searched first.
fn has_token(body: &[u8]) -> bool {
    let end = &body[body.len().saturating_sub(4096)..];
    [end, body]
        .iter()
        .any(|part| memchr::memmem::find(part, super::TOKEN.as_bytes()).is_some())
}

/// The seed of every id in a response.
pub(super) fn derive_id(bytes: &[u8]) -> String {
    hex::encode(&Sha256::digest(bytes)[..12])
}

/// Whether a request of this kind was a call that nothing answered. Agents probe unknown paths
/// harmlessly with GET and HEAD; a POST to one is a wrong base URL, or an API that is not served.
pub fn is_miss(kind: &str, method: &str) -> bool {
    kind == Received::MISS || kind == Received::UNROUTED && method == "POST"
}
