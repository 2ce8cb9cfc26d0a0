//! The routes under `/_parity/`, by which a test steers the server and asks what it has seen.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use hyper::header::HOST;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::browsers::may_be_from_a_page;
use super::listing::Listing;
use super::sessions::{SESSION_PREFIX, Sessions, random_id};
use super::variables::sdk_variables;
use crate::components::catalog::Provider;
use crate::http::body;
use crate::http::listener::{self, Request, Response, error};
use crate::mock::{CaptureAndPlay, Mock};
use crate::model::ApiError;
use crate::recording::cassette::{Named, NeedsRecording, Shelf};
use crate::session::{EARLY_CLIENT, InlineReply, Session, Verdict};

pub const PREFIX: &str = "/_parity/";
/// How often the server looks for abandoned sessions.
const RECLAIM_INTERVAL: Duration = Duration::from_secs(60);
const ROUTES: &str = "GET health, GET requests and POST reset; POST sessions, POST sessions/ID/replies, \
                      GET sessions/ID/requests and PATCH or DELETE sessions/ID";

/// Which of the routes a server has.
pub enum Control {
    /// None: an agent under test must not read or reset the journal that it is judged by.
    Forbidden,
    /// Only `health`. The rest is never forwarded, recorded or counted as a miss.
    HealthOnly,
    Mock(Box<MockControl>),
}

pub struct MockControl {
    /// The responder of every session that a test opens.
    mock: Arc<Mock>,
    sessions: Sessions,
    capture_and_play: Option<CaptureAndPlay>,
    /// Where sessions may name cassettes, if anywhere.
    pub shelf: Option<Shelf>,
}

/// The body that ends a session.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Ending {
    /// Only the cassette of a test that passed is written.
    passed: bool,
    /// The test may yet fail, as in its teardown. A recording then waits under a new id, to be ended once more.
    hold: bool,
    /// Whether the answer is to have the journal too.
    journal: bool,
}

/// The answer to that.
#[derive(Serialize)]
struct Ended {
    ok: bool,
    failures: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
    /// The id under which the recording waits.
    #[serde(skip_serializing_if = "Option::is_none")]
    held: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    journal: Option<Listing>,
}

/// The body that opens a session, or changes one.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Wanted {
    /// A runner that gives each of its tests in turn the same id gives them the same URL.
    id: Option<String>,
    scenario: Option<String>,
    allowed_misses: Option<usize>,
    cassette: Option<Named>,
}

impl Wanted {
    fn apply_to(self, session: &Session) {
        session.change_options(|options| {
            if self.scenario.is_some() {
                options.scenario = self.scenario;
            }
            if let Some(count) = self.allowed_misses {
                options.allowed_misses = count;
            }
        });
    }
}

impl Control {
    /// Answers a request under [`PREFIX`]. `id` is that of the session whose URL it was sent to, if any.
    pub async fn handle(
        &self,
        default_session: &Arc<Session>,
        id: Option<String>,
        request: Request,
    ) -> Response {
        let path = request.uri().path()[PREFIX.len()..].to_owned();
        let is_from_a_page = may_be_from_a_page(request.headers());
        match self {
            Self::Forbidden => error(403, "an agent under test cannot use /_parity/"),
            Self::HealthOnly if path == "health" && !is_from_a_page => health(),
            Self::HealthOnly => error(
                404,
                "under `record` and `replay`, /_parity/ has only GET health",
            ),
            Self::Mock(_) if is_from_a_page => error(
                403,
                "a web page cannot use /_parity/; send no Origin, and call it by address or a name without dots",
            ),
            Self::Mock(control) => {
                let answered = control.route(default_session, id, &path, request).await;
                answered.unwrap_or_else(|refusal| error(refusal.status, &refusal.message))
            }
        }
    }

    pub fn has_sessions(&self) -> bool {
        matches!(self, Self::Mock(_))
    }

    /// Runs `action` on the open session that has this id.
    pub fn with_session<T>(&self, id: &str, action: impl FnOnce(&Arc<Session>) -> T) -> Result<T> {
        match self {
            Self::Mock(control) => control.sessions.with(id, action),
            Self::Forbidden | Self::HealthOnly => bail!("this server has no sessions"),
        }
    }

    /// Ends abandoned sessions now and then, for as long as it is polled.
    pub async fn reclaim_sessions(&self) -> Infallible {
        loop {
            tokio::time::sleep(RECLAIM_INTERVAL).await;
            if let Self::Mock(control) = self {
                control.sessions.reclaim(Instant::now()).await;
            }
        }
    }

    /// Ends all that was opened through the routes and is still open, and judges it.
    pub async fn end(&self, default_session: &Session) -> Verdict {
        let Self::Mock(control) = self else {
            return Verdict::default();
        };
        let mut verdict = control.sessions.end_all().await;
        if let Some(capture_and_play) = &control.capture_and_play
            && let Some(failure) = capture_and_play.close_all().await
        {
            verdict.failures.push(format!("a play failed: {failure}"));
        }
        if default_session.request_count() == 0 && !control.sessions.were_used() {
            let doubt = "the mock's journal is empty: the command may never have called it";
            verdict.warnings.push(doubt.into());
        }
        if default_session.misses.read().is_some() && control.sessions.were_used() {
            let advice = format!("calls missed outside every test's session: {EARLY_CLIENT}");
            verdict.warnings.push(advice);
        }
        verdict
    }
}

impl MockControl {
    pub fn new(mock: &Mock, capture_and_play: Option<CaptureAndPlay>) -> Self {
        Self {
            mock: mock.for_tests(),
            sessions: Sessions::default(),
            capture_and_play,
            shelf: None,
        }
    }

    async fn route(
        &self,
        default_session: &Arc<Session>,
        id: Option<String>,
        path: &str,
        request: Request,
    ) -> Result<Response, ApiError> {
        if let Some(capture_and_play) = &self.capture_and_play
            && CaptureAndPlay::serves(path)
        {
            return Ok(capture_and_play.handle(path, request).await);
        }
        let own_session = || match &id {
            Some(id) => self.session(id),
            None => Ok(default_session.clone()),
        };
        let method = request.method().clone();
        let segments: Vec<&str> = path.split('/').collect();
        match (method.as_str(), segments.as_slice()) {
            ("GET", ["health"]) => Ok(health()),
            ("GET", ["requests"]) => Ok(journal(own_session()?).await),
            ("POST", ["reset"]) => {
                own_session()?.reset();
                // Captures and plays belong to no session, so only the whole server's reset ends them.
                if id.is_none()
                    && let Some(capture_and_play) = &self.capture_and_play
                {
                    capture_and_play.close_all().await;
                }
                Ok(listener::json(200, &json!({ "status": "ok" })))
            }
            ("POST", ["sessions"]) => self.open_session(request).await,
            ("POST", ["sessions", id, "replies"]) => self.queue_reply(id, request).await,
            ("GET", ["sessions", id, "requests"]) => Ok(journal(self.session(id)?).await),
            ("PATCH", ["sessions", id]) => self.change_session(id, request).await,
            ("DELETE", ["sessions", id]) => self.end_session(id, request).await,
            _ => {
                let more = match self.capture_and_play {
                    Some(_) => "; and GET metrics, capture/ and play/",
                    None => "",
                };
                Err(ApiError::new(404, format!("/_parity/ has {ROUTES}{more}")))
            }
        }
    }

    fn session(&self, id: &str) -> Result<Arc<Session>, ApiError> {
        self.sessions.with(id, Arc::clone).map_err(not_found)
    }

    async fn open_session(&self, request: Request) -> Result<Response, ApiError> {
        let host = host_of(&request).map_err(invalid)?;
        let mut wanted = self.read_wanted(request).await?;
        let id = wanted.id.take().unwrap_or_else(random_id);
        let session = Session::new(self.mock.clone());
        self.open_cassette(&mut wanted, &session).await?;
        wanted.apply_to(&session);
        let opening = self.sessions.open(&id, session, Instant::now());
        opening.await.map_err(invalid)?;

        let url = format!("http://{host}{SESSION_PREFIX}{id}");
        let catalog = self.mock.catalog.current().await;
        let declared = Provider::variables_of(&catalog.providers);
        let mut env = Map::new();
        for (name, value) in sdk_variables(&declared, &url) {
            env.insert(name, value.into());
        }
        let opened = json!({ "id": id, "url": url, "env": env, "unset": declared.other_keys });
        Ok(listener::json(200, &opened))
    }

    async fn change_session(&self, id: &str, request: Request) -> Result<Response, ApiError> {
        let mut wanted = self.read_wanted(request).await?;
        if wanted.id.is_some() {
            return Err(ApiError::invalid("a session's `id` cannot change"));
        }
        let session = self.session(id)?;
        self.open_cassette(&mut wanted, &session).await?;
        let changed = self.sessions.with(id, |session| wanted.apply_to(session));
        changed.map_err(not_found)?;
        Ok(listener::json(200, &json!({ "status": "ok" })))
    }

    async fn open_cassette(&self, wanted: &mut Wanted, session: &Session) -> Result<(), ApiError> {
        let Some(named) = wanted.cassette.take() else {
            return Ok(());
        };
        let shelf = self
            .shelf
            .as_ref()
            .context("this server has no folder for cassettes; start it with --cassettes DIR");
        let catalog = self.mock.catalog.current().await;
        let cassette = shelf.map_err(invalid)?.open(named, catalog).await;
        let cassette = cassette.map_err(|error| {
            let status = if error.is::<NeedsRecording>() {
                409
            } else {
                400
            };
            ApiError::new(status, format!("{error:#}"))
        })?;
        session.use_cassette(cassette).map_err(invalid)
    }

    async fn read_wanted(&self, request: Request) -> Result<Wanted, ApiError> {
        let wanted: Wanted = read_json(request).await?;
        if let Some(name) = &wanted.scenario {
            let catalog = self.mock.catalog.current().await;
            catalog.find(name).await.map_err(invalid)?;
        }
        Ok(wanted)
    }

    async fn queue_reply(&self, id: &str, request: Request) -> Result<Response, ApiError> {
        let json = read_json(request).await?;
        if self.session(id)?.has_cassette() {
            return Err(ApiError::invalid(
                "the session has a cassette, which gives all its replies",
            ));
        }
        let catalog = self.mock.catalog.current().await;
        let reply = InlineReply::read(json, &catalog).await.map_err(invalid)?;
        // The session is looked up last, so that no reply is accepted after its verdict.
        let queued = self
            .sessions
            .with(id, |session| session.replies.queue(reply));
        let number = queued.map_err(not_found)?.map_err(invalid)?;
        Ok(listener::json(200, &json!({ "number": number })))
    }

    async fn end_session(&self, id: &str, request: Request) -> Result<Response, ApiError> {
        let ending: Ending = read_json(request).await?;
        let removed = self.sessions.remove(id).map_err(not_found)?;
        let session = removed.session;
        let mut verdict = Verdict::default();
        if !removed.is_judged {
            verdict = session.end().await.map_err(invalid)?;
        }

        let is_recording =
            session.has_cassette() && self.shelf.as_ref().is_some_and(Shelf::records);
        let mut held = None;
        if ending.hold && is_recording && verdict.is_ok() {
            held = Some(self.sessions.hold(session.clone()));
        } else if ending.passed {
            session.keep(&mut verdict).await;
        }

        let mut ended = Ended {
            ok: verdict.is_ok(),
            failures: verdict.failures,
            warnings: verdict.warnings,
            held,
            journal: None,
        };
        if ending.journal {
            ended.journal = Some(Listing::of(&session).await);
        }
        Ok(listener::json(200, &ended))
    }
}

fn health() -> Response {
    let body = json!({ "status": "ok", "version": env!("CARGO_PKG_VERSION") });
    listener::json(200, &body)
}

async fn journal(session: Arc<Session>) -> Response {
    listener::json(200, &Listing::of(&session).await)
}

/// The address by which the test reached the server, which may not be the one that the server is bound to.
fn host_of(request: &Request) -> Result<String> {
    let host = request.headers().get(HOST);
    let host = host.context("send a Host header; the session's URL is made from it")?;
    Ok(host.to_str()?.to_owned())
}

/// Reads a JSON body. No body at all reads as an empty object.
async fn read_json<T: DeserializeOwned>(request: Request) -> Result<T, ApiError> {
    let (parts, incoming) = request.into_parts();
    let bytes = body::read(&parts.headers, incoming).await?;
    let text = str::from_utf8(&bytes).map_err(|_| ApiError::invalid("the body is not UTF-8"))?;
    let text = match text.trim_start_matches('\u{feff}').trim() {
        "" => "{}",
        text => text,
    };
    let json: Value = serde_json::from_str(text)
        .context("the body is not JSON")
        .map_err(invalid)?;
    if !json.is_object() {
        return Err(ApiError::invalid("the body must be a JSON object"));
    }
    serde_path_to_error::deserialize(json).map_err(|error| invalid(error.into()))
}

fn invalid(error: anyhow::Error) -> ApiError {
    ApiError::invalid(format!("{error:#}"))
}

fn not_found(error: anyhow::Error) -> ApiError {
    ApiError::new(404, format!("{error:#}"))
}
