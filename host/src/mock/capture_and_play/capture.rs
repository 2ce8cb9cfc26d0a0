//! `/_parity/capture/`. A refusal is an answer, not an error, so that a backend needs no branch for it.

use anyhow::{Context, Result, ensure};
use tokio::sync::Mutex;

use super::CaptureAndPlay;
use crate::canonical::Json;
use crate::capture::{Call, Invocation, Listen, Refusal, Saved, Session, Surface, Tap};
use crate::storage::pack::{Case, Fields, Identity, Pack};

pub struct Capture {
    /// Empty once it has ended.
    invocation: Mutex<Option<Invocation>>,
    /// Whether the backend reads the clock.
    timed: bool,
}

/// What every way of starting a capture takes.
struct Start {
    tap: Tap,
    principal: String,
    timed: bool,
}

impl Start {
    fn session<'a>(&'a self, (id, call_ordinal): &'a (String, u64)) -> Session<'a> {
        Session {
            principal: &self.principal,
            id,
            call_ordinal: *call_ordinal,
        }
    }
}

fn text_or_empty(fields: &mut Fields, name: &str) -> Result<String> {
    Ok(fields.optional(name, Fields::text)?.unwrap_or_default())
}

fn session_of(fields: &mut Fields) -> Result<(String, u64)> {
    Ok((
        fields.text("session")?,
        fields.optional("call_ordinal", Fields::count)?.unwrap_or(0),
    ))
}

fn refused(member: &str, refusal: &Refusal) -> Json {
    Json::object([
        (member, Json::Null),
        ("reason", refusal.reason().into()),
        ("message", refusal.to_string().into()),
    ])
}

fn written(saved: &Saved) -> Json {
    let truncated = saved.cassette.truncated().cloned().unwrap_or_default();
    Json::object([
        ("cassette", saved.cassette.reference().into()),
        ("truncated", truncated),
    ])
}

impl CaptureAndPlay {
    /// Takes the last of the members.
    fn common(&self, mut fields: Fields) -> Result<Start> {
        let principal = text_or_empty(&mut fields, "principal")?;
        let tap = self.tap.clone().storing_requests(
            fields
                .optional("store_request", Fields::flag)?
                .unwrap_or(false),
        );
        let start = match fields.optional("clock_s", Fields::number)? {
            Some(seconds) => Start {
                tap: tap.with_clock(move || seconds),
                principal,
                timed: true,
            },
            None => Start {
                tap,
                principal,
                timed: false,
            },
        };
        fields.finish().map(|()| start)
    }

    fn opened(&self, started: Result<Invocation, Refusal>, timed: bool) -> Json {
        let add = |invocation| {
            Ok(self.captures.add(Capture {
                invocation: Some(invocation).into(),
                timed,
            })?)
        };
        match started.and_then(add) {
            Ok(id) => Json::object([("capture", id.into())]),
            Err(refusal) => refused("capture", &refusal),
        }
    }

    pub(super) async fn start(&self, mut fields: Fields) -> Result<Json> {
        let (identity, request) = (
            Identity::from_json(fields.take("identity")?)?,
            fields.take("request")?,
        );
        let (surface, source) = (
            text_or_empty(&mut fields, "surface")?,
            text_or_empty(&mut fields, "source")?,
        );
        let call = Call {
            surface: &surface,
            source: &source,
            ..Call::new(identity, &request)
        };
        let start = self.common(fields)?;
        Ok(self.opened(
            start.tap.start(Some(&start.principal), call).await,
            start.timed,
        ))
    }

    pub(super) async fn listen(&self, mut fields: Fields) -> Result<Json> {
        let (session, request) = (session_of(&mut fields)?, fields.take("request")?);
        let (model, provider) = (
            text_or_empty(&mut fields, "model")?,
            text_or_empty(&mut fields, "provider")?,
        );
        let (start, listen) = (
            self.common(fields)?,
            Listen {
                model: &model,
                provider: &provider,
            },
        );
        Ok(self.opened(
            start
                .tap
                .start_listen(start.session(&session), listen, &request)
                .await,
            start.timed,
        ))
    }

    pub(super) async fn surface(&self, mut fields: Fields) -> Result<Json> {
        let (session, request) = (session_of(&mut fields)?, fields.take("request")?);
        let (name, source) = (
            fields.text("surface")?,
            text_or_empty(&mut fields, "source")?,
        );
        let (lane, route) = (
            fields.optional("lane", Fields::text)?,
            fields.optional("route", Fields::text)?,
        );
        let usual = Surface::new(&name, &source);
        let lane = lane.as_deref().unwrap_or(usual.lane);
        ensure!(
            !lane.is_empty(),
            "this surface has no usual lane; give a `lane`"
        );
        let (start, surface) = (
            self.common(fields)?,
            Surface {
                lane,
                route: route.as_deref().unwrap_or(usual.route),
                ..usual
            },
        );
        Ok(self.opened(
            start
                .tap
                .start_surface(start.session(&session), surface, &request)
                .await,
            start.timed,
        ))
    }

    pub(super) async fn memory_write(&self, mut fields: Fields) -> Result<Json> {
        let (session, source, memories) = (
            session_of(&mut fields)?,
            fields.text("source")?,
            fields.array("memories")?,
        );
        let start = self.common(fields)?;
        let saved = start
            .tap
            .try_memory_write(start.session(&session), &source, &memories)
            .await;
        Ok(saved.map_or_else(
            |refusal| refused("cassette", &refusal),
            |saved| written(&saved),
        ))
    }

    pub(super) async fn observe(&self, mut fields: Fields) -> Result<Json> {
        let id = capture_id(&mut fields)?;
        let (direction, payload) = (
            fields.text("direction")?.parse()?,
            fields.object("payload")?,
        );
        let clock = fields.optional("clock_s", Fields::number)?;
        fields.finish()?;
        let Some(id) = id else {
            return Ok(Json::object([("kept", false.into())]));
        };
        let capture = self.captures.get(&id)?;
        ensure!(
            clock.is_some() == capture.timed,
            "give `clock_s` at the start and with every event, or never"
        );
        let mut invocation = capture.invocation.lock().await;
        let invocation = invocation
            .as_mut()
            .with_context(|| self.captures.unknown())?;
        let kept = invocation
            .observe_at(clock.unwrap_or_else(|| self.tap.now()), direction, payload)
            .await?;
        Ok(Json::object([("kept", kept.into())]))
    }

    async fn end(&self, mut fields: Fields) -> Result<Option<Invocation>> {
        let id = capture_id(&mut fields)?;
        fields.finish()?;
        let Some(id) = id else { return Ok(None) };
        Ok(self.captures.remove(&id)?.invocation.lock().await.take())
    }

    pub(super) async fn persist(&self, fields: Fields) -> Result<Json> {
        match self.end(fields).await? {
            Some(invocation) => Ok(written(&invocation.persist().await?)),
            None => Ok(Json::object([("cassette", Json::Null)])),
        }
    }

    pub(super) async fn discard(&self, fields: Fields) -> Result<Json> {
        self.end(fields)
            .await
            .map(|_| Json::object([("cassette", Json::Null)]))
    }

    /// Lists cassettes of the root as a case in its manifest.
    pub(super) async fn add_case(&self, mut fields: Fields) -> Result<Json> {
        let (id, references) = (fields.text("case")?, fields.texts("cassettes")?);
        let (principal, inputs) = (
            text_or_empty(&mut fields, "principal")?,
            fields.optional("inputs", Fields::take)?,
        );
        let pack_id = fields
            .optional("pack_id", Fields::text)?
            .unwrap_or_else(|| "captured".into());
        fields.finish()?;
        let allowed = self.gate.check(Some(&principal)).map_err(Refusal::from);
        let root = match allowed.and_then(|()| Ok(self.gate.root()?)) {
            Ok(root) => root,
            Err(refusal) => return Ok(refused("case", &refusal)),
        };
        let inputs = self
            .redactors
            .chosen()
            .await?
            .mask(&inputs.unwrap_or(Json::object([])))
            .await?;
        let add = move || {
            let mut pack = Pack::open_or_create(root.path(), &pack_id)?;
            let cassettes = references
                .iter()
                .map(|reference| pack.cassette(reference))
                .collect::<Result<Vec<_>>>()?;
            pack.add_case(
                &Case::new(&id, &cassettes)?,
                (inputs.indented() + "\n").as_bytes(),
            )?;
            Ok(Json::object([("case", id.into())]))
        };
        tokio::task::spawn_blocking(add).await?
    }
}

/// It is null after a refusal, but it must be there.
fn capture_id(fields: &mut Fields) -> Result<Option<String>> {
    ensure!(
        fields.0.contains_key("capture".as_bytes()),
        "`capture` is missing"
    );
    fields.optional("capture", Fields::text)
}
