//! Notices changes in the drop-in folders.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use notify::{RecommendedWatcher, RecursiveMode, Watcher as _};
use tokio::sync::Notify;

use super::Loader;

/// Lets a copy or an editor's save finish before the file is read.
const SETTLE: Duration = Duration::from_millis(100);
/// Some changes raise no event: a link's target, a folder that was replaced, a network mount.
const RESCAN: Duration = Duration::from_millis(700);

pub struct Watcher {
    changed: Arc<Notify>,
    _events: RecommendedWatcher,
}

impl Watcher {
    /// `None` if the loader has no folders.
    pub fn new(loader: &Loader) -> Result<Option<Self>> {
        let folders: Vec<_> = loader
            .sources
            .scenarios
            .iter()
            .chain(&loader.sources.providers)
            .collect();
        if folders.is_empty() {
            return Ok(None);
        }
        let changed = Arc::new(Notify::new());
        let signal = changed.clone();
        let mut events =
            notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
                // Loading reads the folder, which is an event too.
                if !event.is_ok_and(|event| event.kind.is_access()) {
                    signal.notify_one();
                }
            })?;
        for folder in folders {
            events
                .watch(folder, RecursiveMode::NonRecursive)
                .with_context(|| format!("cannot watch {}", folder.display()))?;
        }
        Ok(Some(Self {
            changed,
            _events: events,
        }))
    }

    /// Returns when the folders may have changed.
    pub async fn next(&self) {
        if tokio::time::timeout(RESCAN, self.changed.notified())
            .await
            .is_ok()
        {
            tokio::time::sleep(SETTLE).await;
        }
    }
}
