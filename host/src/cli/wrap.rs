//! The flags that say which command is wrapped and how it is sealed, for `exec`, `record` and `replay`.

use std::ffi::OsString;

use anyhow::Result;

use crate::process::{SealMode, Streams};
use crate::wrap::{Client, Environment, SubjectOptions, UserCommand};

#[derive(clap::Args)]
pub struct WrapFlags {
    /// Whether the command's network is sealed, with only parity in it; under `record`, only `on` seals it
    #[arg(long, default_value = "auto")]
    seal: SealMode,
    /// Let the sealed command reach this port on 127.0.0.1 (repeatable)
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    allow_port: Vec<u16>,
    /// The command and its arguments
    #[arg(last = true, value_name = "CMD")]
    pub command: Vec<OsString>,
}

impl WrapFlags {
    /// The command, in this process's folder and terminal.
    pub fn command(&self) -> Result<Client> {
        Ok(Client::Command(UserCommand {
            words: self.command.clone(),
            folder: std::env::current_dir()?,
            streams: Streams::Shared,
        }))
    }

    /// The options for wrapping `client`, with this process's environment and this binary as its supervisor.
    pub fn options(&self, client: Client) -> Result<SubjectOptions> {
        Ok(SubjectOptions {
            client,
            seal: self.seal,
            allowed_ports: self.allow_port.clone(),
            environment: Environment::of_this_process(),
            parity: Some(std::env::current_exe()?),
        })
    }
}
