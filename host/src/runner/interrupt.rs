//! Waits for the moment at which a scenario has the user interrupt.

use std::path::Path;
use std::time::Duration;

use crate::mock::{Bookmark, Progress};
use crate::model::Interrupt;

/// How long after its moment an interrupt comes, so that the agent has taken up the reply or the tool call.
pub const SETTLE_TIME: Duration = Duration::from_millis(500);
const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// Ends once the moment has come. Without an interrupt, it never ends.
pub async fn moment(interrupt: Option<&Interrupt>, bookmark: &Bookmark, workspace: &Path) {
    let wants_tool_call = match interrupt {
        None => return std::future::pending().await,
        Some(Interrupt::File(path)) => return appearance(&workspace.join(path)).await,
        Some(Interrupt::Streaming) => false,
        Some(Interrupt::Tool) => true,
    };
    let has_come = |progress: &Progress| {
        let latest = progress.latest.as_ref();
        latest.is_some_and(|latest| (latest.calls_a_tool && !latest.was_struck) == wants_tool_call)
    };
    // The bookmark outlives this call, so the wait cannot fail.
    let _ = bookmark.follow().wait_for(has_come).await;
}

async fn appearance(path: &Path) {
    while path.symlink_metadata().is_err() {
        tokio::time::sleep(POLL_INTERVAL).await;
    }
}
