//! The routes under `/_parity/capture/`, by which a backend in any language uses the [`Tap`].
//!
//! A refusal by the gate is an answer and not an error, so that a backend needs no branch for it.

use anyhow::{Context, Result, ensure};
use tokio::sync::Mutex;

use super::open::OpenItems;
use crate::canonical::Json;
use crate::capture::{Call, Gate, Invocation, Listen, Refusal, Root, Saved, Session, Surface, Tap};
use crate::redact::Redactors;
use crate::storage::pack::{Case, Fields, Identity, Pack};

/// The id of a pack that `case` starts, unless the request gives one.
const DEFAULT_PACK_ID: &str = "captured";

pub struct CaptureRoutes {
    pub tap: Tap,
    gate: Gate,
    redactors: Redactors,
    captures: OpenItems<OpenCapture>,
}

struct OpenCapture {
    /// It is taken out when the capture ends, which a request that is waiting for the lock then sees.
    invocation: Mutex<Option<Invocation>>,
    /// Whether the backend gives the times, from a clock of its own.
    has_own_clock: bool,
}

/// The members that every way of starting a capture takes.
struct Start {
    /// The server's tap, set up as the request asks.
    tap: Tap,
    principal: String,
    has_own_clock: bool,
}

/// The members by which an adapter derives an identity.
struct SessionMembers {
    id: String,
    call_ordinal: u64,
}

impl SessionMembers {
    fn take(fields: &mut Fields) -> Result<Self> {
        Ok(Self {
            id: fields.text("session")?,
            call_ordinal: fields.optional("call_ordinal", Fields::count)?.unwrap_or(0),
        })
    }

    fn of<'a>(&'a self, principal: &'a str) -> Session<'a> {
        Session {
            principal,
            id: &self.id,
            call_ordinal: self.call_ordinal,
        }
    }
}

impl CaptureRoutes {
    pub fn new(tap: Tap, gate: Gate, redactors: Redactors) -> Self {
        Self {
            tap,
            gate,
            redactors,
            captures: OpenItems::new("capture"),
        }
    }

    pub async fn start(&self, mut fields: Fields) -> Result<Json> {
        let identity = Identity::from_json(fields.take("identity")?)?;
        let request = fields.take("request")?;
        let surface = text_or_empty(&mut fields, "surface")?;
        let source = text_or_empty(&mut fields, "source")?;
        let start = self.read_start(fields)?;

        let call = Call {
            surface: &surface,
            source: &source,
            ..Call::new(identity, &request)
        };
        let started = start.tap.start(Some(&start.principal), call).await;
        Ok(self.keep_open(started, &start))
    }

    pub async fn listen(&self, mut fields: Fields) -> Result<Json> {
        let members = SessionMembers::take(&mut fields)?;
        let request = fields.take("request")?;
        let model = text_or_empty(&mut fields, "model")?;
        let provider = text_or_empty(&mut fields, "provider")?;
        let start = self.read_start(fields)?;

        let session = members.of(&start.principal);
        let listen = Listen {
            model: &model,
            provider: &provider,
        };
        let started = start.tap.start_listen(session, listen, &request).await;
        Ok(self.keep_open(started, &start))
    }

    pub async fn surface(&self, mut fields: Fields) -> Result<Json> {
        let members = SessionMembers::take(&mut fields)?;
        let request = fields.take("request")?;
        let name = fields.text("surface")?;
        let source = text_or_empty(&mut fields, "source")?;
        let lane = fields.optional("lane", Fields::text)?;
        let route = fields.optional("route", Fields::text)?;

        let mut surface = Surface::new(&name, &source);
        surface.lane = lane.as_deref().unwrap_or(surface.lane);
        surface.route = route.as_deref().unwrap_or(surface.route);
        ensure!(
            !surface.lane.is_empty(),
            "this surface has no usual lane; give a `lane`"
        );

        let start = self.read_start(fields)?;
        let session = members.of(&start.principal);
        let started = start.tap.start_surface(session, surface, &request).await;
        Ok(self.keep_open(started, &start))
    }

    pub async fn memory_write(&self, mut fields: Fields) -> Result<Json> {
        let members = SessionMembers::take(&mut fields)?;
        let source = fields.text("source")?;
        let memories = fields.array("memories")?;
        let start = self.read_start(fields)?;

        let session = members.of(&start.principal);
        let saved = start.tap.try_memory_write(session, &source, &memories);
        Ok(match saved.await {
            Ok(saved) => saved_answer(&saved),
            Err(refusal) => refusal_answer("cassette", &refusal),
        })
    }

    pub async fn observe(&self, mut fields: Fields) -> Result<Json> {
        let id = take_capture_id(&mut fields)?;
        let direction = fields.text("direction")?.parse()?;
        let payload = fields.object("payload")?;
        let own_time = fields.optional("clock_s", Fields::number)?;
        fields.finish()?;

        let Some(id) = id else {
            return Ok(Json::object([("kept", false.into())]));
        };
        let capture = self.captures.get(&id)?;
        ensure!(
            own_time.is_some() == capture.has_own_clock,
            "give `clock_s` at the start and with every event, or never"
        );

        let mut invocation = capture.invocation.lock().await;
        let invocation = invocation
            .as_mut()
            .with_context(|| self.captures.unknown_id())?;
        let now = own_time.unwrap_or_else(|| self.tap.now());
        let kept = invocation.observe_at(now, direction, payload).await?;
        Ok(Json::object([("kept", kept.into())]))
    }

    pub async fn persist(&self, fields: Fields) -> Result<Json> {
        let Some(invocation) = self.end(fields).await? else {
            return Ok(Json::object([("cassette", Json::Null)]));
        };
        let saved = invocation.persist().await?;
        Ok(saved_answer(&saved))
    }

    pub async fn discard(&self, fields: Fields) -> Result<Json> {
        self.end(fields).await?;
        Ok(Json::object([("cassette", Json::Null)]))
    }

    pub fn discard_all(&self) {
        self.captures.remove_all();
    }

    /// Lists cassettes of the root as a case in its manifest.
    pub async fn case(&self, mut fields: Fields) -> Result<Json> {
        let id = fields.text("case")?;
        let references = fields.texts("cassettes")?;
        let principal = text_or_empty(&mut fields, "principal")?;
        let inputs = fields.optional("inputs", Fields::take)?;
        let pack_id = fields.optional("pack_id", Fields::text)?;
        fields.finish()?;

        let root = match self.root_for(&principal) {
            Ok(root) => root,
            Err(refusal) => return Ok(refusal_answer("case", &refusal)),
        };
        let redactor = self.redactors.chosen().await?;
        let inputs = redactor.mask(&inputs.unwrap_or(Json::object([]))).await?;

        let add_case = move || {
            let pack_id = pack_id.as_deref().unwrap_or(DEFAULT_PACK_ID);
            let mut pack = Pack::open_or_create(root.path(), pack_id)?;
            let mut cassettes = Vec::new();
            for reference in &references {
                cassettes.push(pack.cassette(reference)?);
            }
            let inputs = inputs.indented() + "\n";
            pack.add_case(&Case::new(&id, &cassettes)?, inputs.as_bytes())?;
            Ok(Json::object([("case", id.into())]))
        };
        tokio::task::spawn_blocking(add_case).await?
    }

    fn root_for(&self, principal: &str) -> Result<Root, Refusal> {
        self.gate.check(Some(principal))?;
        Ok(self.gate.root()?)
    }

    /// Reads the members that all starts share. They must be the last that the body has.
    fn read_start(&self, mut fields: Fields) -> Result<Start> {
        let principal = text_or_empty(&mut fields, "principal")?;
        let store_request = fields.optional("store_request", Fields::flag)?;
        let own_time = fields.optional("clock_s", Fields::number)?;
        fields.finish()?;

        let mut tap = self.tap.clone();
        tap = tap.storing_requests(store_request.unwrap_or(false));
        if let Some(seconds) = own_time {
            tap = tap.with_clock(move || seconds);
        }
        Ok(Start {
            tap,
            principal,
            has_own_clock: own_time.is_some(),
        })
    }

    /// Keeps a capture that has started, and answers with its id or else with the refusal.
    fn keep_open(&self, started: Result<Invocation, Refusal>, start: &Start) -> Json {
        let invocation = match started {
            Ok(invocation) => invocation,
            Err(refusal) => return refusal_answer("capture", &refusal),
        };
        let capture = OpenCapture {
            invocation: Mutex::new(Some(invocation)),
            has_own_clock: start.has_own_clock,
        };
        match self.captures.add(capture) {
            Ok(id) => Json::object([("capture", id.into())]),
            Err(too_many) => refusal_answer("capture", &too_many.into()),
        }
    }

    /// Closes the capture that the body names, and gives its invocation.
    async fn end(&self, mut fields: Fields) -> Result<Option<Invocation>> {
        let id = take_capture_id(&mut fields)?;
        fields.finish()?;
        let Some(id) = id else { return Ok(None) };

        let capture = self.captures.remove(&id)?;
        let mut invocation = capture.invocation.lock().await;
        Ok(invocation.take())
    }
}

fn text_or_empty(fields: &mut Fields, name: &str) -> Result<String> {
    Ok(fields.optional(name, Fields::text)?.unwrap_or_default())
}

/// The id is null after a refusal, but the member must be there.
fn take_capture_id(fields: &mut Fields) -> Result<Option<String>> {
    ensure!(fields.has("capture"), "`capture` is missing");
    fields.optional("capture", Fields::text)
}

/// The answer to a refusal, in which the member that would have held the result is null.
fn refusal_answer(member: &str, refusal: &Refusal) -> Json {
    Json::object([
        (member, Json::Null),
        ("reason", refusal.reason().into()),
        ("message", refusal.to_string().into()),
    ])
}

fn saved_answer(saved: &Saved) -> Json {
    let truncated = saved.cassette.truncated().cloned().unwrap_or_default();
    Json::object([
        ("cassette", saved.cassette.reference().into()),
        ("truncated", truncated),
    ])
}
