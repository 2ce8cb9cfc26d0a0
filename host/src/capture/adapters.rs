//! Capture for a live backend: identities are derived and anonymous, and no failure reaches the caller.

use super::invocation::Origin;
use super::telemetry::log;
use super::{Bounds, Call, Invocation, Refusal, Saved, Tap};
use crate::canonical::Json;
use crate::storage::pack::{Direction, Identity, anon};
use crate::text::printable;

/// Whose traffic it is. Only hashes of the two ids are stored.
#[derive(Clone, Copy, Default)]
pub struct Session<'a> {
    pub principal: &'a str,
    pub id: &'a str,
    /// Tells apart calls that would otherwise have one identity. Omi's adapters always use 0.
    pub call_ordinal: u64,
}

/// A live transcription. Its route is the model, or else the provider, or else `live`.
#[derive(Clone, Copy, Default)]
pub struct Listen<'a> {
    pub model: &'a str,
    pub provider: &'a str,
}

/// Any other place in a backend where a call is captured.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Surface<'a> {
    pub name: &'a str,
    pub source: &'a str,
    pub lane: &'a str,
    /// The name, if this is empty.
    pub route: &'a str,
}

impl<'a> Surface<'a> {
    /// The five known surfaces get their usual lane and route. Any other needs a lane.
    pub fn new(name: &'a str, source: &'a str) -> Self {
        let external = source.starts_with("integration_") || source.starts_with("twitter_");
        let (lane, route) = match name {
            "ptt" if source == "desktop_ptt_http" => ("stt", "prerecorded"),
            "ptt" => ("stt", ""),
            "screen" => ("screen", "screen-activity-sync"),
            "conversation_finalization" => ("memory", "memory-extraction"),
            "memory_write" if external => ("memory", "external-memory-write"),
            "memory_write" => ("memory", "memory-write"),
            "memory_import" => ("memory", "memory-import"),
            _ => ("", ""),
        };
        Self {
            name,
            source,
            lane,
            route,
        }
    }
}

impl Session<'_> {
    fn identity(&self, lane: &str, route: &str, parent: &[&str]) -> anyhow::Result<Identity> {
        let parent = anon(&[&[self.id], parent].concat());
        Identity::new(
            &anon(&[self.principal, self.id]),
            lane,
            route,
            self.call_ordinal,
            0,
            &parent,
        )
    }
}

impl Tap {
    pub async fn listen(&self, session: Session<'_>, listen: Listen<'_>, request: &Json) -> Live {
        Live::new(self.start_listen(session, listen, request).await)
    }

    pub async fn surface(
        &self,
        session: Session<'_>,
        surface: Surface<'_>,
        request: &Json,
    ) -> Live {
        Live::new(self.start_surface(session, surface, request).await)
    }

    pub(crate) async fn start_listen(
        &self,
        session: Session<'_>,
        listen: Listen<'_>,
        request: &Json,
    ) -> Result<Invocation, Refusal> {
        let telemetry = self.telemetry();
        telemetry.emit("listen", "accepted", "none");
        self.admit(Some(session.principal), "stt")
            .inspect_err(|denial| telemetry.emit("allowlist", "rejected", denial.reason))?;
        telemetry.emit("allowlist", "accepted", "allowed");
        let route = [listen.model, listen.provider]
            .into_iter()
            .find(|name| !name.is_empty())
            .unwrap_or("live");
        let begin = async {
            let root = self.gate.root()?;
            let call = Call::new(session.identity("stt", route, &["listen-stt"])?, request);
            Ok(Invocation::begin(self, root, call, Bounds::ADAPTER).await?)
        };
        let mut invocation = begin.await.inspect_err(|refusal: &Refusal| {
            telemetry.emit("initialize", "failed", refusal.reason())
        })?;
        telemetry.emit("initialize", "succeeded", "none");
        invocation.origin = Origin::Listen;
        Ok(invocation)
    }

    pub(crate) async fn start_surface(
        &self,
        session: Session<'_>,
        surface: Surface<'_>,
        request: &Json,
    ) -> Result<Invocation, Refusal> {
        let Surface {
            name,
            source,
            lane,
            route,
        } = surface;
        let root = self.gate.root()?;
        self.admit(Some(session.principal), lane)?;
        let identity = session.identity(
            lane,
            if route.is_empty() { name } else { route },
            &[name, source],
        )?;
        let call = Call {
            surface: name,
            source,
            ..Call::new(identity, request)
        };
        let mut invocation = Invocation::begin(self, root, call, Bounds::ADAPTER).await?;
        invocation.origin = Origin::Surface;
        Ok(invocation)
    }
}

/// A capture that may be off. Its methods then do nothing, and when they fail they only log.
pub struct Live(Result<Invocation, Refusal>);

impl Live {
    fn new(started: Result<Invocation, Refusal>) -> Self {
        if let Err(Refusal::Failed(error)) = &started {
            log_failure("initialize", error);
        }
        Self(started)
    }

    /// Why it is off, if it is.
    pub fn refusal(&self) -> Option<&Refusal> {
        self.0.as_ref().err()
    }

    pub async fn observe(&mut self, direction: Direction, payload: Json) {
        if let Ok(invocation) = &mut self.0 {
            logged("observe", invocation.observe(direction, payload).await);
        }
    }

    /// Audio from the client is [`Direction::Client`]; audio sent to the provider is [`Direction::Outbound`].
    pub async fn audio(&mut self, direction: Direction, audio: &[u8]) {
        if let Ok(invocation) = &mut self.0 {
            logged("observe", invocation.observe_audio(direction, audio).await);
        }
    }

    pub async fn transcript(&mut self, segments: Vec<Json>) {
        self.observe(
            Direction::Inbound,
            Json::object([("type", "transcript".into()), ("segments", segments.into())]),
        )
        .await;
    }

    pub async fn persist(self) -> Option<Saved> {
        logged("persist", self.0.ok()?.persist().await)
    }
}

fn logged<T>(step: &str, result: anyhow::Result<T>) -> Option<T> {
    result.inspect_err(|error| log_failure(step, error)).ok()
}

/// No error of capture quotes a request or a payload.
pub(super) fn log_failure(step: &str, error: &anyhow::Error) {
    log(&printable(&format!(
        "warning: capture failed to {step}: {error:#}"
    )));
}
