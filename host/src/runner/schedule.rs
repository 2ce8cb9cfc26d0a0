//! Starts the cases of a run, a few at a time, and hands their reports back in order.

use std::sync::Arc;

use anyhow::Result;
use futures_util::{Stream, StreamExt, stream};
use tokio::sync::{Semaphore, mpsc};
use tokio::task::JoinHandle;

use super::plan::{Case, Runner};
use crate::report::CaseReport;

/// A case that has been started.
type Task = JoinHandle<Result<Option<CaseReport>>>;

impl Runner {
    /// Runs `jobs` cases at a time, and yields them in the order given; `None` for one that was
    /// interrupted. A slow case holds up the reports behind it, but not the work.
    pub fn run(
        self: &Arc<Self>,
        cases: Vec<Case>,
        jobs: usize,
    ) -> impl Stream<Item = Result<Option<CaseReport>>> + use<> {
        let (sender, mut receiver) = mpsc::unbounded_channel();
        tokio::spawn(self.clone().start_each(cases, jobs, sender));

        let tasks = stream::poll_fn(move |context| receiver.poll_recv(context));
        tasks.then(|task| async { task.await? })
    }

    /// Starts each case as soon as fewer than `jobs` are running.
    async fn start_each(
        self: Arc<Self>,
        cases: Vec<Case>,
        jobs: usize,
        started: mpsc::UnboundedSender<Task>,
    ) {
        let slots = Arc::new(Semaphore::new(jobs));
        for case in cases {
            let slot = slots.clone().acquire_owned().await;
            if self.interrupt.is_cancelled() {
                return;
            }

            let runner = self.clone();
            let task = tokio::spawn(async move {
                let _slot = slot;
                case.run(&runner).await
            });
            if started.send(task).is_err() {
                // The caller has dropped the stream, so nobody would see more cases.
                return;
            }
        }
    }
}
