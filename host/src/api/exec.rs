//! Runs a command against the mock, as `parity exec` does.
//!
//! Start from [`Exec`]. For a client in the test's own process, use [`MockServer`](crate::MockServer).
//!
//! ```no_run
//! use std::process::Command;
//! use parity_harness::exec::Exec;
//!
//! let outcome = Exec::new()
//!     .scenarios("tests/scenarios")
//!     .run(Command::new("python3").arg("app.py"))?;
//! assert!(outcome.passed(), "{outcome}");
//! # anyhow::Ok(())
//! ```

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use super::client::{self, Starter};
pub use super::outcome::Outcome;
use crate::components::catalog::{Change, LiveCatalog, Loader, Sources};
use crate::mock::{AllowedTools, Caller, Mock, Settings};
pub use crate::process::SealMode;
use crate::server::Server;
use crate::wrap::SubjectOptions;
use crate::wrap::exec::{self, Executed};

/// The options for running a command against a mock, named after the flags of `parity exec`.
#[derive(Default)]
#[must_use]
pub struct Exec {
    sources: Sources,
    settings: Settings,
    subject: SubjectOptions,
}

impl Exec {
    /// Starts from the default options: the built-in scenarios, and a sealed network where the machine can seal.
    pub fn new() -> Self {
        Self::default()
    }

    /// Loads the `.wasm` and `.toml` scenarios in a folder.
    pub fn scenarios(mut self, folder: impl Into<PathBuf>) -> Self {
        self.sources.scenarios.push(folder.into());
        self
    }

    /// Loads the `.wasm` providers in a folder.
    pub fn providers(mut self, folder: impl Into<PathBuf>) -> Self {
        self.sources.providers.push(folder.into());
        self
    }

    /// The scenario for requests that name none.
    pub fn scenario(mut self, name: impl Into<String>) -> Self {
        self.settings.default_scenario = Some(name.into());
        self
    }

    /// Tools that compiled scenarios may have the client run: names between commas, or `all`.
    pub fn allow_tools(mut self, names: &str) -> Self {
        self.settings.allowed_tools = AllowedTools::from(names);
        self
    }

    /// Whether the command's network is sealed, with only the mock in it.
    pub fn seal(mut self, mode: SealMode) -> Self {
        self.subject.seal = mode;
        self
    }

    /// Lets the sealed command reach this port on 127.0.0.1.
    pub fn allow_port(mut self, port: u16) -> Self {
        self.subject.allowed_ports.push(port);
        self
    }

    /// The `parity` binary, which supervises the command. The default is the one on the PATH.
    pub fn parity_bin(mut self, path: impl Into<PathBuf>) -> Self {
        self.subject.parity = Some(path.into());
        self
    }

    /// Runs the command to its end, with every SDK pointed at the mock and with fake keys.
    ///
    /// Of `command`, the program, the arguments, the working folder and what `env` and `env_remove` did
    /// count. Its stdin is empty, and it may print 16 MiB on each of stdout and stderr.
    ///
    /// It is an error if the set-up is wrong or the command cannot start. A command that fails is not one.
    pub fn run(mut self, command: &Command) -> Result<Outcome> {
        client::describe(command, &mut self.subject);
        client::run(async move |starter| self.execute(starter).await)
    }

    async fn execute(mut self, starter: Starter) -> Result<Outcome> {
        let loader = Loader::loaded(self.sources).await?;
        let first_catalog = loader.catalog();
        if let Some(name) = &self.settings.default_scenario {
            first_catalog.find(name).await?;
        }
        let catalog = LiveCatalog::following(loader, Change::warn_if_broken);
        self.settings.caller = Caller::Command;
        let server = Server::for_mock(Mock::new(catalog, self.settings), None);

        let prepared = exec::prepare(&self.subject, &first_catalog, server).await?;
        let signals = starter.ready(&prepared.subject)?;
        let Executed {
            ending, verdict, ..
        } = prepared.run(signals).await?;
        Ok(Outcome { ending, verdict })
    }
}
