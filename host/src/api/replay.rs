//! Plays a recording to a client, as `parity replay` does.
//!
//! Start from [`Replayer::builder`]. The client is a command, or code in this process:
//!
//! ```no_run
//! use parity_harness::replay::Replayer;
//!
//! let replayer = Replayer::builder("/home/me/pack", "chat").start()?;
//! // Point the client at replayer.url(), and run it.
//! let outcome = replayer.finish()?;
//! assert!(outcome.passed(), "{outcome}");
//! # anyhow::Ok(())
//! ```

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

use super::client::{self, Background, Starter};
pub use super::outcome::Outcome;
use crate::delivery::{Conditions, fault};
pub use crate::process::SealMode;
use crate::recording::replay::{Order, Overlay};
use crate::redact::Choice;
use crate::server::Browsers;
use crate::text::printable;
use crate::wrap::replay::{self, Options};
use crate::wrap::{Environment, Matching, SubjectOptions};

/// A replay on a free loopback port. It runs on threads of its own, so a test need not be async.
///
/// If it is dropped without [`finish`](Self::finish), it panics where the outcome would not have passed.
#[must_use]
pub struct Replayer(Background);

/// The options of a replay, named after the flags of `parity replay`.
#[must_use]
pub struct ReplayerBuilder {
    options: Options,
    /// The faults as they were written. They are read when the replay starts.
    faults: Vec<String>,
}

impl Replayer {
    /// Starts the options for playing `case` of the pack in the folder `pack`.
    pub fn builder(pack: impl Into<PathBuf>, case: impl Into<String>) -> ReplayerBuilder {
        let options = Options {
            pack: pack.into(),
            case: case.into(),
            order: Order::Strict,
            overlay: Overlay::Baseline,
            speed: None,
            conditions: Conditions::default(),
            harmless_hosts: Vec::new(),
            browsers: Browsers::default(),
            matching: Matching::default(),
            subject: SubjectOptions::default(),
        };
        ReplayerBuilder {
            options,
            faults: Vec::new(),
        }
    }

    /// `http://127.0.0.1:PORT`. OpenAI's SDKs want `/v1` after it.
    pub fn url(&self) -> &str {
        &self.0.url
    }

    /// Waits for the calls in flight, and judges. A miss or a cassette left unused is a failure.
    pub fn finish(mut self) -> Result<Outcome> {
        self.0.finish()
    }
}

impl Drop for Replayer {
    fn drop(&mut self) {
        // A second panic would abort the process, and hide the first.
        if self.0.is_finished() || std::thread::panicking() {
            return;
        }
        match self.0.finish() {
            Ok(outcome) => assert!(outcome.passed(), "the replay {outcome}"),
            Err(error) => panic!("the replay failed: {}", printable(&format!("{error:#}"))),
        }
    }
}

impl ReplayerBuilder {
    /// Whether calls may come in any order, as with `--order any`.
    pub fn any_order(mut self, any: bool) -> Self {
        self.options.order = if any { Order::Any } else { Order::Strict };
        self
    }

    /// A fault as `--fault` takes it, such as `429,on=1`. If it never strikes, that is a failure.
    pub fn fault(mut self, fault: impl Into<String>) -> Self {
        self.faults.push(fault.into());
        self
    }

    /// A field of requests that does not count, besides those that the recording names.
    pub fn ignore_field(mut self, json_path: impl Into<String>) -> Self {
        self.options.matching.volatile.fields.push(json_path.into());
        self
    }

    /// Text in requests that does not count, besides what the recording names.
    pub fn ignore_pattern(mut self, regex: impl Into<String>) -> Self {
        self.options.matching.volatile.patterns.push(regex.into());
        self
    }

    /// The redactor and the policy that the recording was made with, unless it was a built-in with none.
    pub fn redactor(mut self, choice: Choice) -> Self {
        self.options.matching.redactor = choice;
        self
    }

    /// Loads the `.wasm` providers in a folder.
    pub fn providers(mut self, folder: impl Into<PathBuf>) -> Self {
        self.options.matching.sources.providers.push(folder.into());
        self
    }

    /// Whether a command's network is sealed, with only the replay in it.
    pub fn seal(mut self, mode: SealMode) -> Self {
        self.options.subject.seal = mode;
        self
    }

    /// Lets a sealed command reach this port on 127.0.0.1.
    pub fn allow_port(mut self, port: u16) -> Self {
        self.options.subject.allowed_ports.push(port);
        self
    }

    /// A host that a command may try in vain. `*` is anything, and `unnamed` is a bare address.
    pub fn harmless_host(mut self, host: impl Into<String>) -> Self {
        self.options.harmless_hosts.push(host.into());
        self
    }

    /// The `parity` binary, which supervises a command. The default is the one on the PATH.
    pub fn parity_bin(mut self, path: impl Into<PathBuf>) -> Self {
        self.options.subject.parity = Some(path.into());
        self
    }

    /// Plays the recording to a command, which gets fake keys. It is taken as [`Exec::run`] takes it.
    ///
    /// [`Exec::run`]: crate::exec::Exec::run
    pub fn run(mut self, command: &Command) -> Result<Outcome> {
        client::describe(command, &mut self.options.subject);
        self.options.matching.workspace = client::working_folder(command).to_owned();
        client::run(async move |starter| self.replay(starter).await)
    }

    /// Plays the recording to whoever calls [`Replayer::url`], with nothing sealed. It returns once it listens.
    pub fn start(mut self) -> Result<Replayer> {
        self.options.subject.environment = Environment::of_this_process();
        let background = Background::start(async move |starter| self.replay(starter).await)?;
        Ok(Replayer(background))
    }

    async fn replay(mut self, starter: Starter) -> Result<Outcome> {
        for text in &self.faults {
            let fault = fault::parse(text).with_context(|| format!("the fault {text:?}"))?;
            self.options.conditions.faults.push(fault);
        }
        let prepared = replay::prepare(self.options).await?;
        let signals = starter.ready(&prepared.subject)?;
        let replayed = prepared.run(signals).await?;

        let mut verdict = replayed.verdict;
        verdict.failures.extend(replayed.idle_request);
        Ok(Outcome {
            ending: replayed.ending,
            verdict,
        })
    }
}
