//! How a mock behaves, as flags, a library call or a case of `parity run` set it.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::complete::AllowedTools;
use crate::agents::profile::Profile;
use crate::components::catalog::Scenario;
use crate::delivery::Conditions;

#[derive(Clone, Default)]
pub struct Settings {
    pub caller: Caller,
    /// The scenario for requests that name none and fit no `when`.
    pub default_scenario: Option<String>,
    /// In a case of `parity run`, the only scenario that answers.
    pub case: Option<Scenario>,
    /// The client's profile. If absent, each request's User-Agent may name one.
    pub agent: Option<Arc<Profile>>,
    pub allowed_tools: AllowedTools,
    pub conditions: Conditions,
    /// How many turns the scenario may be asked for before the case is stopped.
    pub max_turns: Option<usize>,
    pub live_limits: LiveLimits,
}

/// Whose requests the mock answers, as its verdict names them.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Caller {
    #[default]
    Test,
    /// The command that `parity exec` wraps.
    Command,
}

impl Caller {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Test => "test",
            Self::Command => "command",
        }
    }
}

/// The limits of a stream of live audio.
#[derive(Clone, Copy, Default)]
pub struct LiveLimits {
    /// How long the client may send nothing. If absent, the provider's own limit holds.
    pub idle: Option<Duration>,
    /// How long the stream may last.
    pub length: Option<Duration>,
}

/// Counts the turns that a scenario is asked for, against [`Settings::max_turns`].
pub struct TurnLimit {
    max: Option<usize>,
    asked: AtomicUsize,
    /// Cancelled by the first turn over the limit.
    pub exceeded: CancellationToken,
}

impl TurnLimit {
    pub(super) fn new(max: Option<usize>) -> Self {
        Self {
            max,
            asked: AtomicUsize::new(0),
            exceeded: CancellationToken::new(),
        }
    }

    pub(super) fn count_turn(&self) {
        let Some(max) = self.max else {
            return;
        };
        let earlier_turns = self.asked.fetch_add(1, Ordering::Relaxed);
        if earlier_turns >= max {
            self.exceeded.cancel();
        }
    }
}
