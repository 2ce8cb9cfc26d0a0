//! The flags that say which command is wrapped, and how it is sealed.

use std::ffi::OsString;

use anyhow::Result;
use tokio::net::TcpListener;

use super::flags::SealMode;
use crate::process::{Bubblewrap, Launch, Streams, signals};
pub use crate::wrap::Purpose;
use crate::wrap::{Environment, UserCommand, proxy_variables};

#[derive(clap::Args)]
pub struct WrapFlags {
    /// Whether the command's network is sealed, with only parity in it; under `record`, only `on` seals it
    #[arg(long, default_value = "auto")]
    pub seal: SealMode,
    /// Let the sealed command reach this port on 127.0.0.1 (repeatable)
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    allow_port: Vec<u16>,
    /// The command and its arguments
    #[arg(last = true, value_name = "CMD")]
    pub command: Vec<OsString>,
}

impl Purpose {
    pub fn equip(self, bubblewrap: Bubblewrap) -> Result<Bubblewrap> {
        if self == Self::Replay {
            bubblewrap.watching()
        } else {
            Ok(bubblewrap)
        }
    }

    /// Under replay, has the program ask the listener for every other host, which is how they get named.
    pub fn route(self, launch: &mut Launch, listener: &TcpListener) -> Result<()> {
        if self == Self::Replay {
            let url = format!("http://{}", listener.local_addr()?);
            launch.env.extend(proxy_variables(&url));
        }
        Ok(())
    }
}

pub use crate::wrap::Wrapped;

impl WrapFlags {
    pub fn asks_for_seal(&self) -> bool {
        self.seal == SealMode::On || !self.allow_port.is_empty()
    }

    /// Returns the listener that the command will call.
    pub async fn prepare(&self, purpose: Purpose) -> Result<(Wrapped, TcpListener)> {
        let unsealed = purpose == Purpose::Record && self.seal != SealMode::On;
        anyhow::ensure!(
            !unsealed || self.allow_port.is_empty(),
            "under `record`, --allow-port needs --seal on"
        );
        let mode = if unsealed { SealMode::Off } else { self.seal };
        let command = UserCommand {
            words: self.command.clone(),
            folder: std::env::current_dir()?,
            streams: Streams::Shared,
            allowed_ports: self.allow_port.clone(),
        };
        let environment = std::env::vars_os().collect();
        let parity = std::env::current_exe()?;
        command
            .prepare(purpose, &environment, &parity, mode.resolve(None)?)
            .await
    }
}

impl Wrapped {
    /// Returns the command's exit code, as a shell would give it.
    pub async fn run(self) -> Result<u8> {
        let signals = super::signals::listen(&signals::PASSED_ON)?;
        Ok(self.run_with(signals).await?.code)
    }
}

/// The keys that the user has set.
pub fn real_keys() -> impl Iterator<Item = String> {
    let environment: Environment = std::env::vars_os().collect();
    environment.real_keys().into_iter()
}
