//! Export beside a capture. It has a queue, so no capture waits for it or fails with it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use tokio::sync::{OnceCell, mpsc, oneshot};

use super::transfer::{cassettes_in, export};
use super::{Settings, Store, Target};
use crate::capture::{Gate, Tap, Telemetry};
use crate::storage::pack::Folder;
use crate::text::warn;

const WAIT_AT_EXIT: Duration = Duration::from_secs(10);
const ADVICE: &str =
    "the local files are kept, and `parity pack export` sends them or says why it cannot";

enum Job {
    Cassette(PathBuf, String, Telemetry),
    Pack(PathBuf),
    Flush(oneshot::Sender<()>),
}

/// Clones share the queue.
#[derive(Clone)]
pub struct Exporter {
    jobs: mpsc::UnboundedSender<Job>,
    interval: Duration,
}

impl Exporter {
    /// `None` if no target is set.
    pub fn start(settings: Settings) -> Result<Option<Self>> {
        let Some(target) = settings.target()? else {
            return Ok(None);
        };
        let (interval, (jobs, queue)) = (settings.interval()?, mpsc::unbounded_channel());
        tokio::spawn(
            Worker {
                target,
                settings,
                store: OnceCell::new(),
            }
            .run(queue),
        );
        Ok(Some(Self { jobs, interval }))
    }

    /// Sends each cassette that the tap writes, and all those of the root at every interval.
    pub fn attach(&self, tap: Tap, gate: Gate) -> Tap {
        tokio::spawn(self.clone().resend(gate, tap.telemetry().clone()));
        let jobs = self.jobs.clone();
        tap.with_export(move |saved, telemetry| {
            let _ = jobs.send(Job::Cassette(
                saved.root.clone(),
                saved.cassette.reference(),
                telemetry.clone(),
            ));
        })
    }

    pub fn send_pack(&self, root: &Path) {
        let _ = self.jobs.send(Job::Pack(root.into()));
    }

    /// Gives what is queued a last chance.
    pub async fn finish(&self) {
        if tokio::time::timeout(WAIT_AT_EXIT, self.flush())
            .await
            .is_err()
        {
            warn(&format!(
                "export did not finish in {WAIT_AT_EXIT:?}; {ADVICE}"
            ));
        }
    }

    async fn flush(&self) {
        let (done, reached) = oneshot::channel();
        let _ = self.jobs.send(Job::Flush(done));
        let _ = reached.await;
    }

    async fn resend(self, gate: Gate, telemetry: Telemetry) {
        loop {
            tokio::time::sleep(self.interval).await;
            let Ok(root) = gate.root() else {
                telemetry.emit("export", "skipped", "root_unconfigured");
                continue;
            };
            for name in cassettes_in(root.path()).unwrap_or_default() {
                let _ = self
                    .jobs
                    .send(Job::Cassette(root.path().into(), name, telemetry.clone()));
                // One at a time, so that a new cassette never queues behind the whole root.
                self.flush().await;
            }
        }
    }
}

struct Worker {
    target: Target,
    settings: Settings,
    store: OnceCell<Store>,
}

impl Worker {
    /// A store's errors may quote an account or a key's id, so only their class is logged.
    async fn run(self, mut queue: mpsc::UnboundedReceiver<Job>) {
        while let Some(job) = queue.recv().await {
            match job {
                Job::Cassette(root, name, telemetry) => {
                    match self.cassette(&root, &name, &telemetry).await {
                        Ok(()) => telemetry.emit("export", "succeeded", "none"),
                        Err(class) => {
                            telemetry.emit("export", "failed", class);
                            warn(&format!("export failed ({class}); {ADVICE}"));
                        }
                    }
                }
                Job::Pack(root) if self.pack(&root).await.is_err() => {
                    warn(&format!("export failed; {ADVICE}"))
                }
                Job::Pack(_) => {}
                Job::Flush(done) => drop(done),
            }
        }
    }

    async fn cassette(
        &self,
        root: &Path,
        name: &str,
        telemetry: &Telemetry,
    ) -> Result<(), &'static str> {
        telemetry.emit("export", "attempted", "configured");
        let bytes = Folder::open(root)
            .and_then(|folder| folder.read(name))
            .map_err(|_| "local_file_missing")?;
        self.store()
            .await
            .map_err(|_| "internal")?
            .put(name, bytes)
            .await
            .map_err(|_| "upload_error")
    }

    async fn pack(&self, root: &Path) -> Result<usize> {
        export(root, self.store().await?, false).await
    }

    async fn store(&self) -> Result<&Store> {
        self.store
            .get_or_try_init(|| async { Store::create(&self.target, &self.settings) })
            .await
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::redact::Redactors;

    #[tokio::test]
    async fn every_cassette_of_the_root_is_sent_again_at_each_interval() {
        let folder = tempfile::tempdir().unwrap();
        let (root, stored) = (folder.path().join("root"), folder.path().join("stored"));
        Folder::create(&root)
            .unwrap()
            .write_new("cassettes/a.json", b"{}")
            .unwrap();
        let settings = Settings(
            [(
                "PARITY_EXPORT_URI".into(),
                format!("file://{}", stored.display()),
            )]
            .into(),
        );
        let exporter = Exporter {
            interval: Duration::from_millis(10),
            ..Exporter::start(settings).unwrap().unwrap()
        };
        let gate =
            Gate::new(|name| (name == "PARITY_PACK_ROOT").then(|| root.display().to_string()));
        exporter.attach(Tap::new(gate.clone(), Redactors::default()), gate);
        let sent_and_lost = async {
            while std::fs::remove_file(stored.join("cassettes/a.json")).is_err() {
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
            Folder::open(&root)
                .unwrap()
                .replace("cassettes/a.json", b"[]")
                .unwrap();
            while std::fs::read(stored.join("cassettes/a.json"))
                .ok()
                .as_deref()
                != Some(b"[]")
            {
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
        };
        tokio::time::timeout(Duration::from_secs(60), sent_and_lost)
            .await
            .expect("it was not sent twice");
    }
}
