//! Where a capture starts: the tap asks the gate, and then begins an invocation.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use super::bounds::Bounds;
use super::call::{Call, Saved};
use super::equipment::Equipment;
use super::gate::{Denial, Gate};
use super::invocation::{Invocation, Origin};
use super::root::RootError;
use super::telemetry::Telemetry;
use crate::canonical::Json;
use crate::redact::Redactors;

/// How many of the latest denials are remembered, and how many characters of each one's lane.
const MAX_DENIALS: usize = 100;
const MAX_DENIED_LANE: usize = 200;

/// Why a capture did not start. Nothing was written, and the message is safe to log.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// The gate is shut for this principal.
    #[error(transparent)]
    Denied(#[from] Denial),
    /// There is no folder that may be captured into.
    #[error(transparent)]
    Root(#[from] RootError),
    /// Something else went wrong, such as the redactor.
    #[error("{0:#}")]
    Failed(#[from] anyhow::Error),
}

impl Refusal {
    /// The cause, as one of the counter's reason classes.
    pub fn reason(&self) -> &'static str {
        match self {
            Self::Denied(denial) => denial.reason,
            Self::Root(_) => "root_invalid",
            Self::Failed(_) => "internal",
        }
    }
}

/// Starts captures for the principals that its gate allows. Clones share the denials and the counter.
#[derive(Clone)]
pub struct Tap {
    pub(super) gate: Gate,
    pub(super) equipment: Equipment,
    denied_lanes: Arc<Mutex<VecDeque<String>>>,
}

impl Tap {
    /// Takes a [`Redactor`](crate::redact::Redactor), or [`Redactors`] whose chosen one is compiled when a capture is first allowed.
    pub fn new(gate: Gate, redactors: impl Into<Redactors>) -> Self {
        let created = Instant::now();
        let equipment = Equipment {
            redactors: redactors.into(),
            bounds: None,
            clock: Arc::new(move || created.elapsed().as_secs_f64()),
            stores_requests: false,
            export: None,
            telemetry: Telemetry::new(gate.is_dev()),
        };
        Self {
            gate,
            equipment,
            denied_lanes: Arc::default(),
        }
    }

    /// Times events by another monotonic clock, which gives seconds.
    pub fn with_clock(mut self, clock: impl Fn() -> f64 + Send + Sync + 'static) -> Self {
        self.equipment.clock = Arc::new(clock);
        self
    }

    /// Uses these bounds in place of [`Bounds::TAP`], and of [`Bounds::ADAPTER`] in the adapters.
    pub fn with_bounds(mut self, bounds: Bounds) -> Self {
        self.equipment.bounds = Some(bounds);
        self
    }

    /// Sets whether a cassette keeps the request as it was hashed, so that a mismatch can name the field.
    pub fn storing_requests(mut self, stores_requests: bool) -> Self {
        self.equipment.stores_requests = stores_requests;
        self
    }

    /// Runs `export` after each cassette is written. It must not block, and it reports the `export` stage itself.
    pub fn with_export(
        mut self,
        export: impl Fn(&Saved, &Telemetry) + Send + Sync + 'static,
    ) -> Self {
        self.equipment.export = Some(Arc::new(export));
        self
    }

    /// The reading of the tap's clock, in seconds.
    pub fn now(&self) -> f64 {
        self.equipment.now()
    }

    /// The counter of this tap's steps.
    pub fn telemetry(&self) -> &Telemetry {
        &self.equipment.telemetry
    }

    /// The last 100 refusals by the gate, oldest first. They name only the lane.
    pub fn denials(&self) -> Vec<Json> {
        let entry = |lane: &String| {
            Json::object([
                ("provider_lane", lane.as_str().into()),
                ("reason", "whitelist_miss".into()),
            ])
        };
        let lanes = self.denied_lanes.lock().unwrap();
        lanes.iter().map(entry).collect()
    }

    /// Checks the gate and the root, fingerprints the request, and starts the clock.
    pub async fn start(
        &self,
        principal: Option<&str>,
        call: Call<'_>,
    ) -> Result<Invocation, Refusal> {
        self.admit(principal, call.identity.lane())?;
        let root = self.gate.root()?;
        Ok(Invocation::begin(&self.equipment, root, call, Origin::Tap).await?)
    }

    /// Asks the gate, and remembers the lane if it denies.
    pub(super) fn admit(&self, principal: Option<&str>, lane: &str) -> Result<(), Denial> {
        let answer = self.gate.check(principal);
        if answer.is_err() {
            let mut lanes = self.denied_lanes.lock().unwrap();
            if lanes.len() == MAX_DENIALS {
                lanes.pop_front();
            }
            lanes.push_back(lane.chars().take(MAX_DENIED_LANE).collect());
        }
        answer
    }
}
