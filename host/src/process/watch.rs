//! The supervisor's watch over what the processes of a tight seal use.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Context, Result};

use super::limits::Limit;
use super::system;

const INTERVAL: Duration = Duration::from_millis(100);

/// Runs `work`, and measures meanwhile. Returns what it gave, or the limit that was passed.
///
/// `stop` must make `work` end. It is called when a limit is passed, and also if measuring fails.
pub fn during<T>(
    work: impl FnOnce() -> Result<T>,
    stop: impl FnOnce() + Send,
) -> Result<Result<T, Limit>> {
    let (working, ended) = mpsc::channel::<()>();
    let watch = move || {
        while ended.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout) {
            if let Some(finding) = system::passed_limit().transpose() {
                stop();
                return finding.map(Some);
            }
        }
        Ok(None)
    };

    std::thread::scope(|scope| {
        let watcher = std::thread::Builder::new()
            .spawn_scoped(scope, watch)
            .context("cannot watch the program")?;
        let outcome = work();
        drop(working);

        let finding = watcher.join().expect("measuring does not panic");
        match finding.context("cannot measure what the program uses")? {
            Some(limit) => Ok(Err(limit)),
            None => outcome.map(Ok),
        }
    })
}
