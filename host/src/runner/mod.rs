//! Runs scenarios against agents.
//!
//! A case gets a `folder`, the `agent` runs in it against a mock of its own, and `judge` says
//! what was wrong.

mod agent;
mod case;
mod folder;
mod judge;
mod stress;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use futures_util::{Stream, StreamExt, stream};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use crate::components::catalog::{Catalog, Scenario};
use crate::mock::AllowedTools;
use crate::process::Bubblewrap;
use crate::report::CaseReport;
pub use agent::{Agent, Cut, Prepared};
pub use folder::Folder;
pub use stress::Stress;

/// What all the cases of a run share.
pub struct Runner {
    pub catalog: Arc<Catalog>,
    /// The `parity` binary, which supervises each agent.
    pub parity: PathBuf,
    /// Absent if the run is not sealed.
    pub bubblewrap: Option<Bubblewrap>,
    /// For a run that is not sealed.
    pub allowed_tools: AllowedTools,
    pub timeout: Duration,
    pub max_requests: usize,
    pub keep: bool,
    pub stress: Option<Stress>,
    pub seed: u64,
    /// Ends the cases that are running, and starts no more.
    pub interrupt: CancellationToken,
}

#[derive(Clone)]
pub struct Case {
    pub scenario: Scenario,
    pub agent: Arc<Agent>,
}

impl Runner {
    /// Runs `jobs` cases at a time, and yields them in the order given; `None` for one that was
    /// interrupted. A slow case holds up the reports behind it, but not the work.
    pub fn run(
        self: &Arc<Self>,
        cases: Vec<Case>,
        jobs: usize,
    ) -> impl Stream<Item = Result<Option<CaseReport>>> + use<> {
        let slots = Arc::new(Semaphore::new(jobs));
        let runner = self.clone();
        let (started, mut queue) = tokio::sync::mpsc::unbounded_channel();
        tokio::spawn(async move {
            for case in cases {
                let (slot, runner) = (slots.clone().acquire_owned().await, runner.clone());
                if runner.interrupt.is_cancelled() {
                    break;
                }
                let _ = started.send(tokio::spawn(
                    async move { (case.run(&runner).await, slot).0 },
                ));
            }
        });
        stream::poll_fn(move |context| queue.poll_recv(context)).then(|case| async { case.await? })
    }
}
