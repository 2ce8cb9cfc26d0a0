//! What a tap is set up with, and hands to each capture that it starts.

use std::sync::Arc;

use super::bounds::Bounds;
use super::call::Saved;
use super::telemetry::Telemetry;
use crate::redact::Redactors;

/// Gives the reading of a monotonic clock, in seconds.
type Clock = dyn Fn() -> f64 + Send + Sync;
/// Is told of each cassette that has been written.
type Export = dyn Fn(&Saved, &Telemetry) + Send + Sync;

#[derive(Clone)]
pub struct Equipment {
    pub redactors: Redactors,
    /// The bounds that the user chose in place of the usual ones.
    pub bounds: Option<Bounds>,
    pub clock: Arc<Clock>,
    pub stores_requests: bool,
    pub export: Option<Arc<Export>>,
    pub telemetry: Telemetry,
}

impl Equipment {
    pub fn now(&self) -> f64 {
        (self.clock)()
    }
}
