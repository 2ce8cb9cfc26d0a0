//! Export beside a capture. It has a queue, so no capture waits for it or fails with it.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::Result;
use tokio::sync::{mpsc, oneshot};

use super::{Gate, Tap, Telemetry};
use crate::storage::export::{Settings, Store, Target, cassette_names, export};
use crate::storage::pack::commit::{NewFile, commit_loose};
use crate::storage::pack::{CASSETTES, Folder};
use crate::text::warn;

const WAIT_AT_EXIT: Duration = Duration::from_secs(10);
const ADVICE: &str =
    "the local files are kept, and `parity pack export` sends them or says why it cannot";

enum Job {
    /// Send one cassette of a root.
    Cassette {
        root: PathBuf,
        name: String,
        telemetry: Telemetry,
    },
    /// Send the whole pack in this folder.
    Pack(PathBuf),
    /// Tell the sender that all earlier jobs are done.
    Flush(oneshot::Sender<()>),
}

/// The handle by which work is queued. Clones share the queue.
#[derive(Clone)]
pub struct Exporter {
    jobs: mpsc::UnboundedSender<Job>,
    interval: Duration,
}

impl Exporter {
    /// Starts the worker. It gives `None` if no target is set.
    pub fn start(settings: Settings) -> Result<Option<Self>> {
        let Some(target) = settings.target()? else {
            return Ok(None);
        };
        let interval = settings.interval()?;
        let worker = Worker {
            target,
            settings,
            store: OnceLock::new(),
        };
        let (jobs, queue) = mpsc::unbounded_channel();
        tokio::spawn(worker.run(queue));
        Ok(Some(Self { jobs, interval }))
    }

    /// Sends each cassette that the tap writes, and all those of the root at every interval.
    pub fn attach(&self, tap: Tap, gate: Gate) -> Tap {
        let telemetry = tap.telemetry().clone();
        tokio::spawn(self.clone().resend_for_ever(gate, telemetry));

        let exporter = self.clone();
        tap.with_export(move |saved, telemetry| {
            exporter.send_cassette(&saved.root, saved.cassette.reference(), telemetry);
        })
    }

    /// Queues an export of the whole pack, which never drops or undoes a stored case.
    pub fn send_pack(&self, root: &Path) {
        self.queue(Job::Pack(root.into()));
    }

    /// Gives what is queued a last chance.
    pub async fn finish(&self) {
        let flushed = tokio::time::timeout(WAIT_AT_EXIT, self.flush()).await;
        if flushed.is_err() {
            warn(&format!(
                "export did not finish in {WAIT_AT_EXIT:?}; {ADVICE}"
            ));
        }
    }

    fn send_cassette(&self, root: &Path, name: String, telemetry: &Telemetry) {
        self.queue(Job::Cassette {
            root: root.into(),
            name,
            telemetry: telemetry.clone(),
        });
    }

    async fn flush(&self) {
        let (sender, flushed) = oneshot::channel();
        self.queue(Job::Flush(sender));
        let _ = flushed.await;
    }

    /// The worker ends only with the runtime, and then nothing is left to do.
    fn queue(&self, job: Job) {
        let _ = self.jobs.send(job);
    }

    async fn resend_for_ever(self, gate: Gate, telemetry: Telemetry) {
        loop {
            tokio::time::sleep(self.interval).await;
            let Ok(root) = gate.root() else {
                telemetry.emit("export", "skipped", "root_unconfigured");
                continue;
            };
            let listing = Folder::open(root.path()).and_then(|folder| folder.list(CASSETTES));
            for name in cassette_names(listing.unwrap_or_default()) {
                self.send_cassette(root.path(), name, &telemetry);
                // One goes at a time, so that a new cassette never queues behind the whole root.
                self.flush().await;
            }
        }
    }
}

struct Worker {
    target: Target,
    settings: Settings,
    /// It is opened for the first job, and again for each later one until that succeeds.
    store: OnceLock<Store>,
}

impl Worker {
    async fn run(self, mut queue: mpsc::UnboundedReceiver<Job>) {
        let worker = Arc::new(self);
        while let Some(job) = queue.recv().await {
            let worker = worker.clone();
            let _ = tokio::task::spawn_blocking(move || worker.do_job(job)).await;
        }
    }

    /// A store's errors may quote an account or a key's id, so only their class is logged.
    fn do_job(&self, job: Job) {
        match job {
            Job::Cassette {
                root,
                name,
                telemetry,
            } => {
                telemetry.emit("export", "attempted", "configured");
                match self.send_cassette(&root, &name) {
                    Ok(()) => telemetry.emit("export", "succeeded", "none"),
                    Err(class) => {
                        telemetry.emit("export", "failed", class);
                        warn(&format!("export failed ({class}); {ADVICE}"));
                    }
                }
            }
            Job::Pack(root) => {
                if self.send_pack(&root).is_err() {
                    warn(&format!("export failed; {ADVICE}"));
                }
            }
            Job::Flush(sender) => {
                let _ = sender.send(());
            }
        }
    }

    /// The error is one of the counter's reason classes.
    fn send_cassette(&self, root: &Path, name: &str) -> Result<(), &'static str> {
        let bytes = Folder::open(root).and_then(|folder| folder.read(name));
        let bytes = bytes.map_err(|_| "local_file_missing")?;
        let cassettes = [NewFile::from_bytes(name, &bytes)];

        let store = self.store().map_err(|_| "internal")?;
        store
            .with_destination(|destination| commit_loose(destination, &cassettes))
            .map_err(|_| "upload_error")
    }

    fn send_pack(&self, root: &Path) -> Result<usize> {
        let replace = false;
        export(root, self.store()?, replace)
    }

    fn store(&self) -> Result<&Store> {
        if let Some(store) = self.store.get() {
            return Ok(store);
        }
        let store = Store::create(&self.target, &self.settings)?;
        Ok(self.store.get_or_init(|| store))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::redact::Redactors;

    async fn until_it_holds(file: &Path, content: &str) {
        let polling = async {
            while std::fs::read_to_string(file).ok().as_deref() != Some(content) {
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
        };
        let waited = tokio::time::timeout(Duration::from_secs(60), polling).await;
        waited.expect("it was not sent");
    }

    #[tokio::test]
    async fn every_cassette_of_the_root_is_sent_again_at_each_interval() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().join("root");
        let stored = folder.path().join("stored");
        let name = "cassettes/a.json";
        Folder::create(&root)
            .unwrap()
            .write_new(name, b"{}")
            .unwrap();

        let uri = format!("file://{}", stored.display());
        let settings = Settings([("PARITY_EXPORT_URI".into(), uri)].into());
        let exporter = Exporter {
            interval: Duration::from_millis(10),
            ..Exporter::start(settings).unwrap().unwrap()
        };
        let gate =
            Gate::new(|name| (name == "PARITY_PACK_ROOT").then(|| root.display().to_string()));
        exporter.attach(Tap::new(gate.clone(), Redactors::default()), gate);
        until_it_holds(&stored.join(name), "{}").await;

        std::fs::write(root.join(name), "[]").unwrap();
        until_it_holds(&stored.join(name), "[]").await;
    }
}
