//! What a trial hands over to be judged.

use std::sync::Arc;
use std::time::Instant;

use crate::runner::agent::Finished;
use crate::runner::live::Seen;
use crate::session::{Entry, Verdict};

/// All that the agent and its session left behind, apart from the files.
pub struct Evidence {
    pub finished: Finished<Stop>,
    pub driven: Driven,
    /// The session's journal.
    pub entries: Vec<Arc<Entry>>,
    /// How many requests did not fit in the journal.
    pub dropped: u64,
    /// How many misses the session counted. The journal lacks those in the middle of a live stream.
    pub misses: usize,
    pub verdict: Verdict,
}

/// What the user did, and saw.
pub enum Driven {
    OnePrompt { interrupted_at: Option<Instant> },
    Live(Seen),
}

impl Evidence {
    /// Whether the agent was killed, or broke down before its last step.
    pub fn was_cut_off(&self) -> bool {
        let broke_down = matches!(&self.driven, Driven::Live(seen) if seen.breakdown.is_some());
        self.finished.end.is_err() || broke_down
    }
}

/// Why the runner killed an agent.
pub enum Stop {
    TimedOut,
    /// It sent more requests than `--max-requests`.
    Flooded,
    /// In a rerun, it asked the model more often than this, which is how often it had at first.
    Repeated(usize),
    Interrupted,
}
