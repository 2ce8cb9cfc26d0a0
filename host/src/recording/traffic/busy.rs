//! Ending a server without losing the calls that it is in the middle of.

use std::time::Duration;

use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

const FINISH_TIME: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct Busy {
    calls: watch::Sender<()>,
    /// Tells the calls that are still open to end.
    pub closing: CancellationToken,
}

impl Busy {
    /// A call is open for as long as it holds this.
    pub fn enter(&self) -> impl Send + Sync + use<> {
        self.calls.subscribe()
    }

    /// Gives open calls a moment to end by themselves, and then ends them.
    pub async fn settle(&self) {
        let _ = tokio::time::timeout(FINISH_TIME, self.calls.closed()).await;
        self.closing.cancel();
        self.calls.closed().await;
    }
}
