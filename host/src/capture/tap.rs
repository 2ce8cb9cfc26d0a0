//! Where a capture starts.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use super::{Bounds, Denial, Gate, Invocation, RootError, Saved, Telemetry};
use crate::canonical::Json;
use crate::redact::Redactors;
use crate::storage::pack::Identity;

const MAX_DENIALS: usize = 100;
const MAX_DENIED_LANE: usize = 200;

/// Why a capture did not start. Nothing was written, and the message is safe to log.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    #[error(transparent)]
    Denied(#[from] Denial),
    #[error(transparent)]
    Root(#[from] RootError),
    #[error("{0:#}")]
    Failed(#[from] anyhow::Error),
}

impl Refusal {
    /// One of the counter's reason classes.
    pub fn reason(&self) -> &'static str {
        match self {
            Self::Denied(denial) => denial.reason,
            Self::Root(_) => "root_invalid",
            Self::Failed(_) => "internal",
        }
    }
}

/// A call to capture.
#[non_exhaustive]
pub struct Call<'a> {
    pub identity: Identity,
    /// Not redacted yet.
    pub request: &'a Json,
    pub surface: &'a str,
    pub source: &'a str,
    /// The clock's reading when the call began, if that is not now.
    pub started: Option<f64>,
}

impl<'a> Call<'a> {
    pub fn new(identity: Identity, request: &'a Json) -> Self {
        Self {
            identity,
            request,
            surface: "",
            source: "",
            started: None,
        }
    }
}

type Export = dyn Fn(&Saved, &Telemetry) + Send + Sync;

/// Clones share the denials and the counter.
#[derive(Clone)]
pub struct Tap {
    pub(super) gate: Gate,
    pub(super) redactors: Redactors,
    pub(super) bounds: Option<Bounds>,
    pub(super) export: Option<Arc<Export>>,
    clock: Arc<dyn Fn() -> f64 + Send + Sync>,
    pub(super) stores_requests: bool,
    telemetry: Telemetry,
    denied_lanes: Arc<Mutex<VecDeque<String>>>,
}

impl Tap {
    /// Takes a [`Redactor`](crate::redact::Redactor), or [`Redactors`] whose chosen one is compiled when a capture is first allowed.
    pub fn new(gate: Gate, redactors: impl Into<Redactors>) -> Self {
        let origin = Instant::now();
        Self {
            telemetry: Telemetry::new(gate.is_dev()),
            gate,
            redactors: redactors.into(),
            bounds: None,
            export: None,
            clock: Arc::new(move || origin.elapsed().as_secs_f64()),
            stores_requests: false,
            denied_lanes: Arc::default(),
        }
    }

    /// A monotonic clock, in seconds.
    pub fn with_clock(self, clock: impl Fn() -> f64 + Send + Sync + 'static) -> Self {
        Self {
            clock: Arc::new(clock),
            ..self
        }
    }

    /// In place of [`Bounds::TAP`], and of [`Bounds::ADAPTER`] in the adapters.
    pub fn with_bounds(self, bounds: Bounds) -> Self {
        Self {
            bounds: Some(bounds),
            ..self
        }
    }

    /// Whether a cassette keeps the request as it was hashed, so that a mismatch can name the field.
    pub fn storing_requests(self, stores_requests: bool) -> Self {
        Self {
            stores_requests,
            ..self
        }
    }

    /// Called after each cassette is written. It must not block, and it reports the `export` stage itself.
    pub fn with_export(self, export: impl Fn(&Saved, &Telemetry) + Send + Sync + 'static) -> Self {
        Self {
            export: Some(Arc::new(export)),
            ..self
        }
    }

    pub fn now(&self) -> f64 {
        (self.clock)()
    }

    pub fn telemetry(&self) -> &Telemetry {
        &self.telemetry
    }

    /// The last 100 refusals by the gate, oldest first. They name only the lane.
    pub fn denials(&self) -> Vec<Json> {
        let entry = |lane: &String| {
            Json::object([
                ("provider_lane", lane.as_str().into()),
                ("reason", "whitelist_miss".into()),
            ])
        };
        self.denied_lanes
            .lock()
            .unwrap()
            .iter()
            .map(entry)
            .collect()
    }

    /// Checks the gate and the root, fingerprints the request, and starts the clock.
    pub async fn start(
        &self,
        principal: Option<&str>,
        call: Call<'_>,
    ) -> Result<Invocation, Refusal> {
        self.admit(principal, call.identity.lane())?;
        Ok(Invocation::begin(self, self.gate.root()?, call, Bounds::TAP).await?)
    }

    pub(super) fn admit(&self, principal: Option<&str>, lane: &str) -> Result<(), Denial> {
        self.gate.check(principal).inspect_err(|_| {
            let mut lanes = self.denied_lanes.lock().unwrap();
            if lanes.len() == MAX_DENIALS {
                lanes.pop_front();
            }
            lanes.push_back(lane.chars().take(MAX_DENIED_LANE).collect());
        })
    }
}
