//! The tap as a live backend uses it: identities are derived and anonymous, and no failure reaches the caller.

use super::call::{Call, Saved};
use super::invocation::{Invocation, Origin};
use super::tap::{Refusal, Tap};
use super::telemetry::log;
use crate::canonical::Json;
use crate::storage::pack::{Direction, Identity, anon};
use crate::text::printable;

const LISTEN_LANE: &str = "stt";

/// Whose traffic it is. Only hashes of the two ids are stored.
#[derive(Clone, Copy, Default)]
pub struct Session<'a> {
    /// The user, whom the gate must allow.
    pub principal: &'a str,
    /// The backend's own id for this user's connection or conversation.
    pub id: &'a str,
    /// Tells apart calls that would otherwise have one identity. Omi's adapters always use 0.
    pub call_ordinal: u64,
}

impl Session<'_> {
    /// Derives a call's identity. `parent` names the place in the backend that made the call.
    fn identity(&self, lane: &str, route: &str, parent: &[&str]) -> anyhow::Result<Identity> {
        let anon_session = anon(&[self.principal, self.id]);
        let parent_event = anon(&[&[self.id], parent].concat());
        let retry = 0;
        Identity::new(
            &anon_session,
            lane,
            route,
            self.call_ordinal,
            retry,
            &parent_event,
        )
    }
}

/// A live transcription. Its route is the model, or else the provider, or else `live`.
#[derive(Clone, Copy, Default)]
pub struct Listen<'a> {
    /// The name of the speech model, which may be empty.
    pub model: &'a str,
    /// The name of the speech provider, which may be empty.
    pub provider: &'a str,
}

impl Listen<'_> {
    fn route(&self) -> &str {
        let mut names = [self.model, self.provider].into_iter();
        names.find(|name| !name.is_empty()).unwrap_or("live")
    }
}

/// Any place in a backend, other than a live transcription, where a call is captured.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Surface<'a> {
    /// The name of the place, such as `ptt`.
    pub name: &'a str,
    /// What led to the call, such as `desktop_ptt_http`.
    pub source: &'a str,
    /// The identity's `provider_lane`.
    pub lane: &'a str,
    /// The identity's `route_or_model`. If it is empty, the surface's name is used.
    pub route: &'a str,
}

impl<'a> Surface<'a> {
    /// The five known surfaces get their usual lane and route. Any other needs a lane.
    pub fn new(name: &'a str, source: &'a str) -> Self {
        let is_external = source.starts_with("integration_") || source.starts_with("twitter_");
        let routed = |lane, route| Self {
            name,
            source,
            lane,
            route,
        };
        match name {
            "ptt" if source == "desktop_ptt_http" => routed("stt", "prerecorded"),
            "ptt" => routed("stt", ""),
            "screen" => routed("screen", "screen-activity-sync"),
            "conversation_finalization" => routed("memory", "memory-extraction"),
            "memory_write" if is_external => routed("memory", "external-memory-write"),
            "memory_write" => routed("memory", "memory-write"),
            "memory_import" => routed("memory", "memory-import"),
            _ => routed("", ""),
        }
    }

    fn route_or_name(&self) -> &str {
        if self.route.is_empty() {
            self.name
        } else {
            self.route
        }
    }
}

impl Tap {
    /// Starts the capture of a live transcription, and counts each of its steps.
    pub async fn listen(&self, session: Session<'_>, listen: Listen<'_>, request: &Json) -> Live {
        Live::new(self.start_listen(session, listen, request).await)
    }

    /// Starts the capture of a call from a surface. Long strings and arrays in its events are cut.
    pub async fn surface(
        &self,
        session: Session<'_>,
        surface: Surface<'_>,
        request: &Json,
    ) -> Live {
        Live::new(self.start_surface(session, surface, request).await)
    }

    /// Like [`Self::listen`], for a caller that wants the errors.
    pub(crate) async fn start_listen(
        &self,
        session: Session<'_>,
        listen: Listen<'_>,
        request: &Json,
    ) -> Result<Invocation, Refusal> {
        let telemetry = self.telemetry();
        telemetry.emit("listen", "accepted", "none");
        if let Err(denial) = self.admit(Some(session.principal), LISTEN_LANE) {
            telemetry.emit("allowlist", "rejected", denial.reason);
            return Err(denial.into());
        }
        telemetry.emit("allowlist", "accepted", "allowed");

        let begun = self.begin_listen(session, listen, request).await;
        match &begun {
            Ok(_) => telemetry.emit("initialize", "succeeded", "none"),
            Err(refusal) => telemetry.emit("initialize", "failed", refusal.reason()),
        }
        begun
    }

    async fn begin_listen(
        &self,
        session: Session<'_>,
        listen: Listen<'_>,
        request: &Json,
    ) -> Result<Invocation, Refusal> {
        let root = self.gate.root()?;
        let identity = session.identity(LISTEN_LANE, listen.route(), &["listen-stt"])?;
        let call = Call::new(identity, request);
        Ok(Invocation::begin(&self.equipment, root, call, Origin::Listen).await?)
    }

    /// Like [`Self::surface`], for a caller that wants the errors. As in Omi, the root is checked before the gate.
    pub(crate) async fn start_surface(
        &self,
        session: Session<'_>,
        surface: Surface<'_>,
        request: &Json,
    ) -> Result<Invocation, Refusal> {
        let root = self.gate.root()?;
        self.admit(Some(session.principal), surface.lane)?;

        let parent = [surface.name, surface.source];
        let identity = session.identity(surface.lane, surface.route_or_name(), &parent)?;
        let call = Call {
            surface: surface.name,
            source: surface.source,
            ..Call::new(identity, request)
        };
        Ok(Invocation::begin(&self.equipment, root, call, Origin::Surface).await?)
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

    /// Why the capture is off, if it is.
    pub fn refusal(&self) -> Option<&Refusal> {
        self.0.as_ref().err()
    }

    /// Masks an object and adds it as an event.
    pub async fn observe(&mut self, direction: Direction, payload: Json) {
        let Ok(invocation) = &mut self.0 else { return };
        if let Err(error) = invocation.observe(direction, payload).await {
            log_failure("observe", &error);
        }
    }

    /// Adds audio. From the client it is [`Direction::Client`], and to the provider it is [`Direction::Outbound`].
    pub async fn audio(&mut self, direction: Direction, audio: &[u8]) {
        let Ok(invocation) = &mut self.0 else { return };
        if let Err(error) = invocation.observe_audio(direction, audio).await {
            log_failure("observe", &error);
        }
    }

    /// Adds the segments of a transcript that came from the provider.
    pub async fn transcript(&mut self, segments: Vec<Json>) {
        let payload = Json::object([("type", "transcript".into()), ("segments", segments.into())]);
        self.observe(Direction::Inbound, payload).await;
    }

    /// Writes the cassette. It gives `None` if the capture is off or has failed.
    pub async fn persist(self) -> Option<Saved> {
        let invocation = self.0.ok()?;
        let saved = invocation.persist().await;
        if let Err(error) = &saved {
            log_failure("persist", error);
        }
        saved.ok()
    }
}

/// Logs the whole error, which is safe because no error of capture quotes a request or a payload.
pub(super) fn log_failure(step: &str, error: &anyhow::Error) {
    let line = format!("warning: capture failed to {step}: {error:#}");
    log(&printable(&line));
}
