//! One download or upload: its settings, its time limit, and how far it has come.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use anyhow::{Result, bail, ensure};

use super::contents::Contents;
use super::pin::Pin;
use super::source::Source;
use super::{git, registry};

/// How long a server may leave a download waiting for a connection, or for its next byte.
pub(super) const MAX_SILENCE: Duration = Duration::from_secs(30);

pub struct Transfer {
    /// Whether a registry is spoken to without TLS.
    pub plain_http: bool,
    /// How long the whole transfer may take.
    pub timeout: Duration,
    /// Docker's `config.json`, which need not exist.
    pub docker_config: Option<PathBuf>,
    pub progress: Arc<Progress>,
}

/// The bytes of a transfer so far, for whoever shows them.
#[derive(Default)]
pub struct Progress {
    done: AtomicU64,
    /// 0 for as long as it is not known.
    total: AtomicU64,
}

/// A pack as it has arrived.
pub struct Download {
    pub contents: Contents,
    /// The manifest's digest, or the commit.
    pub revision: String,
}

impl Transfer {
    /// Downloads what the source's tag stands for now.
    pub async fn download(&self, source: &Source) -> Result<Download> {
        self.download_at(source, None).await
    }

    /// Downloads what was pinned, wherever the source's tag has moved since.
    pub async fn download_pinned(&self, pin: &Pin) -> Result<Contents> {
        let download = self.download_at(&pin.source, Some(&pin.revision)).await?;
        let digest = download.contents.digest();
        ensure!(
            digest == pin.digest,
            "its digest is {digest}, but parity.lock pins {}; nothing was stored",
            pin.digest
        );
        Ok(download.contents)
    }

    async fn download_at(&self, source: &Source, revision: Option<&str>) -> Result<Download> {
        match source {
            Source::Registry(reference) => {
                let reference = match revision {
                    Some(digest) => reference.clone_with_digest(digest.into()),
                    None => reference.clone(),
                };
                self.in_time(registry::pull(&reference, self)).await
            }
            Source::Git(repository) => {
                let revision = revision.or(repository.revision.as_deref());
                let pull = git::pull(&repository.url, revision, &self.progress);
                self.in_time(pull).await
            }
        }
    }

    pub(super) async fn in_time<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        match tokio::time::timeout(self.timeout, work).await {
            Ok(outcome) => outcome,
            Err(_) => bail!(
                "time limit: it took over {:?}; --timeout gives it longer",
                self.timeout
            ),
        }
    }
}

impl Progress {
    pub fn done(&self) -> u64 {
        self.done.load(Ordering::Relaxed)
    }

    pub fn total(&self) -> Option<u64> {
        Some(self.total.load(Ordering::Relaxed)).filter(|total| *total > 0)
    }

    pub(super) fn start(&self, total: u64) {
        self.set_done(0);
        self.total.store(total, Ordering::Relaxed);
    }

    pub(super) fn set_done(&self, bytes: u64) {
        self.done.store(bytes, Ordering::Relaxed);
    }

    pub(super) fn advance(&self, bytes: usize) {
        self.done.fetch_add(bytes as u64, Ordering::Relaxed);
    }
}
