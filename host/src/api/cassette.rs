//! Plays and records a test's cassette, as `parity exec --cassette` does.
//!
//! Start from [`Cassette::builder`]. The client is a command, or code in this process:
//!
//! ```no_run
//! use parity_harness::cassette::{Cassette, Record};
//!
//! let cassette = Cassette::builder("tests/cassettes/summary.json")
//!     .record(Record::from_env()?)
//!     .start()?;
//! // Point the client at cassette.url(), run it, and check what it did.
//! let outcome = cassette.finish()?;
//! assert!(outcome.passed(), "{outcome}");
//! # anyhow::Ok(())
//! ```

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, anyhow};
use clap::ValueEnum;

use super::client::{self, Background, Starter};
pub use super::outcome::Outcome;
use crate::components::catalog::{LiveCatalog, Loader};
use crate::mock::{Mock, Settings};
pub use crate::process::SealMode;
pub use crate::recording::cassette::Record;
use crate::recording::cassette::{NeedsRecording, TestCassette};
use crate::recording::traffic::FAKE_KEY;
use crate::redact::Choice;
use crate::server::{Browsers, Server};
use crate::text::printable;
use crate::wrap::exec::{self, Executed};
use crate::wrap::{Environment, Matching, SubjectOptions};

const RECORD_VARIABLE: &str = "PARITY_RECORD";

impl Record {
    /// The mode that the variable `PARITY_RECORD` names, if it is set.
    pub fn from_env() -> Result<Option<Self>> {
        let environment = Environment::of_this_process();
        let mode = environment
            .text(RECORD_VARIABLE)
            .map(|mode| Self::from_str(mode, true));
        mode.transpose()
            .map_err(|_| anyhow!("{RECORD_VARIABLE} must be `missing` or `all`"))
    }
}

/// A test's cassette on a free loopback port. It runs on threads of its own, so a test need not be async.
///
/// Only [`finish`](Self::finish) writes the file, so call it last, once the test's checks have held. If it
/// is dropped instead, nothing is written, and it panics where a call missed or was not made.
#[must_use]
pub struct Cassette(Background);

/// The options of a cassette, named after the flags of `parity exec`.
#[must_use]
pub struct CassetteBuilder {
    file: PathBuf,
    record: Option<Record>,
    /// Variables that count as set, besides this process's own.
    variables: Vec<(OsString, OsString)>,
    matching: Matching,
    subject: SubjectOptions,
}

impl Cassette {
    /// The key for a client to send. While recording, each API gets its own real key in its place.
    pub const KEY: &str = FAKE_KEY;

    /// Starts the options for playing this file.
    pub fn builder(file: impl Into<PathBuf>) -> CassetteBuilder {
        CassetteBuilder {
            file: file.into(),
            record: None,
            variables: Vec::new(),
            matching: Matching::default(),
            subject: SubjectOptions::default(),
        }
    }

    /// `http://127.0.0.1:PORT`. OpenAI's SDKs want `/v1` after it.
    pub fn url(&self) -> &str {
        &self.0.url
    }

    /// Waits for the calls in flight, and judges. In a record mode it then writes the file, unless something failed.
    pub fn finish(mut self) -> Result<Outcome> {
        self.0.finish()
    }
}

impl Drop for Cassette {
    fn drop(&mut self) {
        // A second panic would abort the process, and hide the first.
        if self.0.is_finished() || std::thread::panicking() {
            return;
        }
        let failures = match self.0.abandon() {
            Ok(outcome) => outcome.verdict.failures,
            Err(error) => vec![format!("{error:#}")],
        };
        assert!(failures.is_empty(), "{}", printable(&failures.join("\n")));
    }
}

impl CassetteBuilder {
    /// Which calls to forward and record. With `None`, the default, nothing leaves and nothing is written.
    pub fn record(mut self, mode: impl Into<Option<Record>>) -> Self {
        self.record = mode.into();
        self
    }

    /// Takes a variable to be set, such as the base URL or the key of an API to record.
    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.variables.push((name.into(), value.into()));
        self
    }

    /// A field of requests that does not count, such as `$.body.input[*].id`.
    pub fn ignore_field(mut self, json_path: impl Into<String>) -> Self {
        self.matching.volatile.fields.push(json_path.into());
        self
    }

    /// Text in requests that does not count, such as `\d{4}-\d\d-\d\d`.
    pub fn ignore_pattern(mut self, regex: impl Into<String>) -> Self {
        self.matching.volatile.patterns.push(regex.into());
        self
    }

    /// The redactor and its policy. The default is `strict`, with none.
    pub fn redactor(mut self, choice: Choice) -> Self {
        self.matching.redactor = choice;
        self
    }

    /// Loads the `.wasm` providers in a folder.
    pub fn providers(mut self, folder: impl Into<PathBuf>) -> Self {
        self.matching.sources.providers.push(folder.into());
        self
    }

    /// Whether a command's network is sealed, with only the cassette in it.
    pub fn seal(mut self, mode: SealMode) -> Self {
        self.subject.seal = mode;
        self
    }

    /// The `parity` binary, which supervises a command. The default is the one on the PATH.
    pub fn parity_bin(mut self, path: impl Into<PathBuf>) -> Self {
        self.subject.parity = Some(path.into());
        self
    }

    /// Answers a command, which gets fake keys, and passes if it exits with 0. It is taken as [`Exec::run`] takes it.
    ///
    /// [`Exec::run`]: crate::exec::Exec::run
    pub fn run(mut self, command: &Command) -> Result<Outcome> {
        client::describe(command, &mut self.subject);
        self.matching.workspace = client::working_folder(command).to_owned();
        client::run(async move |starter| self.serve(starter).await)
    }

    /// Answers whoever calls [`Cassette::url`], with nothing sealed. It returns once it listens.
    pub fn start(mut self) -> Result<Cassette> {
        self.subject.environment = Environment::of_this_process();
        Ok(Cassette(Background::start(async move |starter| {
            self.serve(starter).await
        })?))
    }

    async fn serve(mut self, starter: Starter) -> Result<Outcome> {
        for (name, value) in self.variables {
            self.subject.environment.set(name, value);
        }
        let catalog = Loader::load(self.matching.sources.clone()).await?;
        let surroundings = self
            .matching
            .surroundings(&self.subject.environment, self.record)
            .await?;
        let opened = TestCassette::open(&self.file, &surroundings, catalog.clone()).await;
        let cassette = opened.map_err(|error| NeedsRecording::advise(error, &to_record("All")))?;

        let mock = Mock::new(LiveCatalog::fixed(catalog.clone()), Settings::default());
        let mut server = Server::for_mock(mock, None);
        server.default_session.use_cassette(cassette)?;
        if self.record.is_some() {
            server = server.browsers(Browsers::KeptFromKey);
        }

        let prepared = exec::prepare(&self.subject, &catalog, server).await?;
        let signals = starter.ready(&prepared.subject)?;
        let Executed {
            ending,
            mut verdict,
            ..
        } = prepared.run(signals).await?;
        if self.record.is_none()
            && let Some(failure) = verdict.failures.last_mut()
        {
            *failure += &format!("\n{}", to_record("Missing"));
        }
        Ok(Outcome { ending, verdict })
    }
}

/// Takes the name of a variant of [`Record`].
fn to_record(mode: &str) -> String {
    let value = mode.to_lowercase();
    format!(
        "to record it, pass `Record::{mode}`, as `Record::from_env` does under {RECORD_VARIABLE}={value}"
    )
}
