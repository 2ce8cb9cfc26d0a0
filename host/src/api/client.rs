//! The two kinds of client that a Rust test has: a command, or code in the test's own process.

use std::path::Path;
use std::process::Command;
use std::sync::mpsc;
use std::thread::JoinHandle;

use anyhow::{Context, Result, anyhow};
use futures_util::{StreamExt, stream};
use tokio::sync::oneshot;

use super::outcome::Outcome;
use crate::process::signals::Signal;
use crate::process::{Streams, start_runtime};
use crate::text::{divert_warnings, warn};
use crate::wrap::{Client, Environment, Signals, Subject, SubjectOptions, UserCommand};

/// How many warnings an outcome keeps of those that come while the client is served.
const MAX_WARNINGS: usize = 100;

/// Makes `command` the client: its program, arguments, working folder and changes to the environment.
pub fn describe(command: &Command, options: &mut SubjectOptions) {
    let mut words = vec![command.get_program().to_owned()];
    words.extend(command.get_args().map(ToOwned::to_owned));
    options.client = Client::Command(UserCommand {
        words,
        folder: working_folder(command).to_owned(),
        streams: Streams::Captured,
    });

    options.environment = Environment::of_this_process();
    for (name, value) in command.get_envs() {
        match value {
            Some(value) => options.environment.set(name, value),
            None => options.environment.remove(name),
        }
    }
}

pub fn working_folder(command: &Command) -> &Path {
    command.get_current_dir().unwrap_or(Path::new("."))
}

/// What a server's thread holds of the test that started it.
pub struct Starter {
    url: mpsc::Sender<String>,
    signals: Signals,
}

impl Starter {
    /// Tells the test where the server listens, and returns the signals that will end it.
    pub fn ready(self, subject: &Subject) -> Result<Signals> {
        for warning in &subject.warnings {
            warn(warning);
        }
        let address = subject.listener.local_addr()?;
        // A test that waits for a command to end does not read this.
        let _ = self.url.send(format!("http://{address}"));
        Ok(self.signals)
    }
}

/// Does `work` for a command, which gets no signals from the library, and waits for it.
pub fn run(work: impl AsyncFnOnce(Starter) -> Result<Outcome> + Send + 'static) -> Result<Outcome> {
    let (url, _) = mpsc::channel();
    let signals = stream::pending().boxed();
    join(spawn(work, Starter { url, signals })?)
}

/// Starts `work` on a runtime of its own, since the test may be inside another.
///
/// What that runtime's threads warn of is not printed, but goes into the outcome.
fn spawn(
    work: impl AsyncFnOnce(Starter) -> Result<Outcome> + Send + 'static,
    starter: Starter,
) -> Result<JoinHandle<Result<Outcome>>> {
    let thread = std::thread::Builder::new().spawn(move || {
        let (sender, warnings) = mpsc::sync_channel(MAX_WARNINGS);
        divert_warnings(sender.clone());
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        builder.on_thread_start(move || divert_warnings(sender.clone()));
        let runtime = start_runtime(builder)?;

        let outcome = runtime.block_on(work(starter));
        // A thread may still be compiling, or be blocked in a guest's file.
        runtime.shutdown_background();

        let mut outcome = outcome?;
        outcome.verdict.warnings.splice(..0, warnings.try_iter());
        Ok(outcome)
    })?;
    Ok(thread)
}

fn join(thread: JoinHandle<Result<Outcome>>) -> Result<Outcome> {
    let joined = thread.join();
    joined.map_err(|_| anyhow!("the server's thread panicked"))?
}

/// A server for a client in this process. Dropping it abandons the work, and waits until that has ended.
pub struct Background {
    pub url: String,
    stop: Option<oneshot::Sender<Signal>>,
    thread: Option<JoinHandle<Result<Outcome>>>,
}

impl Background {
    /// Starts `work`, and returns once its server listens.
    pub fn start(
        work: impl AsyncFnOnce(Starter) -> Result<Outcome> + Send + 'static,
    ) -> Result<Self> {
        let (url, listening) = mpsc::channel();
        let (stop, stopped) = oneshot::channel();
        let signals = stream::once(stopped).flat_map(stream::iter).boxed();
        let thread = spawn(work, Starter { url, signals })?;

        let Ok(url) = listening.recv() else {
            return Err(join(thread).expect_err("work that never listened has failed"));
        };
        Ok(Self {
            url,
            stop: Some(stop),
            thread: Some(thread),
        })
    }

    pub fn is_finished(&self) -> bool {
        self.thread.is_none()
    }

    /// Ends the server as SIGTERM ends the command line's, and waits for its outcome.
    pub fn finish(&mut self) -> Result<Outcome> {
        if let Some(stop) = self.stop.take() {
            // The server may have failed already.
            let _ = stop.send(Signal::TERM);
        }
        join(self.thread.take().context("the server has ended already")?)
    }

    /// Ends the server as if its client had been interrupted, and waits for its outcome.
    pub fn abandon(&mut self) -> Result<Outcome> {
        // With no signal sent, the server takes itself to be abandoned.
        self.stop = None;
        self.finish()
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        let _ = self.abandon();
    }
}
