//! Records a client's traffic, as `parity record` does.
//!
//! Start from [`Recorder::builder`]. The client is a command, or code in this process:
//!
//! ```no_run
//! use parity_harness::capture::Gate;
//! use parity_harness::record::Recorder;
//!
//! let gate = Gate::new(|name| std::env::var(name).ok());
//! let recorder = Recorder::builder(gate, "https://api.anthropic.com", "chat")
//!     .principal("me")
//!     .start()?;
//! // Point the client at recorder.url(), and run it.
//! let outcome = recorder.finish()?;
//! assert!(outcome.passed(), "{outcome}");
//! # anyhow::Ok(())
//! ```

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use super::client::{self, Background, Starter};
pub use super::outcome::Outcome;
use crate::capture::Gate;
use crate::redact::Choice;
use crate::server::Browsers;
use crate::session::Verdict;
use crate::wrap::record::{self, NO_CALL, Options, Stored};
use crate::wrap::{Environment, Matching, SubjectOptions};

/// A recorder on a free loopback port. It runs on threads of its own, so a test need not be async.
///
/// Only [`finish`](Self::finish) stores the case. If it is dropped, as by a panic, the pack stays as it was.
#[must_use = "only `finish` stores the case"]
pub struct Recorder(Background);

/// The options of a recording, named after the flags of `parity record`.
#[must_use]
pub struct RecorderBuilder(Options);

impl Recorder {
    /// Starts the options for recording traffic to the API at `upstream`, as `case` in the gate's pack.
    ///
    /// If the gate is shut, traffic is only forwarded, and the outcome has a warning that says why.
    pub fn builder(
        gate: Gate,
        upstream: impl Into<String>,
        case: impl Into<String>,
    ) -> RecorderBuilder {
        RecorderBuilder(Options {
            gate,
            upstream: upstream.into(),
            principal: None,
            case: case.into(),
            replace: false,
            key_variable: None,
            matched_headers: Vec::new(),
            browsers: Browsers::default(),
            matching: Matching::default(),
            subject: SubjectOptions::default(),
        })
    }

    /// `http://127.0.0.1:PORT`. OpenAI's SDKs want `/v1` after it.
    pub fn url(&self) -> &str {
        &self.0.url
    }

    /// Waits for the calls in flight, and stores the case. If no call came, that is a failure.
    pub fn finish(mut self) -> Result<Outcome> {
        self.0.finish()
    }
}

impl RecorderBuilder {
    /// Whose traffic this is. The gate must list them.
    pub fn principal(mut self, id: impl Into<String>) -> Self {
        self.0.principal = Some(id.into());
        self
    }

    /// Whether to replace a case of this name, once the new one is whole and its command has succeeded.
    pub fn replace(mut self, replace: bool) -> Self {
        self.0.replace = replace;
        self
    }

    /// A field of requests that does not count, such as `$.body.input[*].id`.
    pub fn ignore_field(mut self, json_path: impl Into<String>) -> Self {
        self.0.matching.volatile.fields.push(json_path.into());
        self
    }

    /// Text in requests that does not count, such as `\d{4}-\d\d-\d\d`.
    pub fn ignore_pattern(mut self, regex: impl Into<String>) -> Self {
        self.0.matching.volatile.patterns.push(regex.into());
        self
    }

    /// The redactor and its policy. The default is `strict`, with none.
    pub fn redactor(mut self, choice: Choice) -> Self {
        self.0.matching.redactor = choice;
        self
    }

    /// Loads the `.wasm` providers in a folder.
    pub fn providers(mut self, folder: impl Into<PathBuf>) -> Self {
        self.0.matching.sources.providers.push(folder.into());
        self
    }

    /// The `parity` binary, which supervises a command. The default is the one on the PATH.
    pub fn parity_bin(mut self, path: impl Into<PathBuf>) -> Self {
        self.0.subject.parity = Some(path.into());
        self
    }

    /// Records a command, which keeps its keys and its network. It is taken as [`Exec::run`] takes it.
    ///
    /// [`Exec::run`]: crate::exec::Exec::run
    pub fn run(mut self, command: &Command) -> Result<Outcome> {
        client::describe(command, &mut self.0.subject);
        self.0.matching.workspace = client::working_folder(command).to_owned();
        client::run(async move |starter| self.record(starter).await)
    }

    /// Records whoever calls [`Recorder::url`]. It returns once the recorder listens.
    pub fn start(mut self) -> Result<Recorder> {
        self.0.subject.environment = Environment::of_this_process();
        let background = Background::start(async move |starter| self.record(starter).await)?;
        Ok(Recorder(background))
    }

    async fn record(self, starter: Starter) -> Result<Outcome> {
        let prepared = record::prepare(self.0).await?;
        let signals = starter.ready(&prepared.subject)?;
        let recorded = prepared.run(signals).await?;

        let failure = match recorded.stored {
            Stored::Case { .. } | Stored::NotAllowed => None,
            Stored::NoCall => Some(NO_CALL.to_owned()),
            Stored::Failed(error) => Some(format!("nothing was recorded: {error:#}")),
        };
        Ok(Outcome {
            ending: recorded.ending,
            verdict: Verdict {
                failures: Vec::from_iter(failure),
                warnings: recorded.warnings,
            },
        })
    }
}
