//! The client whose traffic a server gets, from deciding on its seal until it has ended.

use std::os::fd::OwnedFd;
use std::sync::Arc;

use anyhow::{Result, ensure};
use futures_util::StreamExt;
use tokio::net::TcpListener;

use super::agent::ReadyAgent;
use super::command::ReadyCommand;
use super::ending::Ending;
use super::options::{Client, Purpose, Signals, SubjectOptions};
use crate::http::listener;
use crate::model::Variables;
use crate::process::{Egress, SealChoice, SealMode};
use crate::runner::Folder;
use crate::server::{Served, Server};

/// A client that is ready to start, and the socket that it will call.
pub struct Subject {
    client: ReadyClient,
    pub listener: TcpListener,
    is_sealed: bool,
    /// What the user should know before the client starts.
    pub warnings: Vec<String>,
}

enum ReadyClient {
    Anyone,
    Command(ReadyCommand),
    Agent(ReadyAgent),
}

impl Subject {
    /// `declared` names the variables that point a command at the server.
    pub async fn prepare(
        options: &SubjectOptions,
        declared: &Variables,
        purpose: Purpose,
    ) -> Result<Self> {
        let SealChoice {
            bubblewrap,
            warning,
        } = choose_seal(options, purpose)?;
        let is_sealed = bubblewrap.is_some();
        let subject = |client, listener| Self {
            client,
            listener,
            is_sealed,
            warnings: Vec::from_iter(warning),
        };

        Ok(match &options.client {
            Client::Anyone { address } => {
                subject(ReadyClient::Anyone, listener::bind(address).await?)
            }
            Client::Command(command) => {
                let (ready, listener) =
                    ReadyCommand::prepare(command, options, declared, purpose, bubblewrap).await?;
                subject(ReadyClient::Command(ready), listener)
            }
            Client::Agent(run) => {
                let (ready, listener) =
                    ReadyAgent::prepare(run, options, purpose, bubblewrap).await?;
                subject(ReadyClient::Agent(ready), listener)
            }
        })
    }

    /// The temporary folder that an agent works in. Other clients have none.
    pub fn agent_folder(&self) -> Option<&Folder> {
        match &self.client {
            ReadyClient::Agent(agent) => Some(&agent.folder),
            _ => None,
        }
    }

    /// Has `egress` watch the client's sealed network.
    pub fn watch(&mut self, egress: &Arc<Egress>) -> Result<()> {
        let probes: Vec<OwnedFd> = match &mut self.client {
            ReadyClient::Anyone => Vec::new(),
            ReadyClient::Command(command) => std::mem::take(&mut command.process.probes),
            ReadyClient::Agent(agent) => std::mem::take(&mut agent.prepared.process.probes),
        };
        egress.watch(probes)
    }

    /// If the client is a sealed command, has `server` be its proxy for HTTPS, and watches its network.
    ///
    /// This is for `exec` and `record`, which only warn of an attempt to leave.
    pub fn watch_if_sealed(&mut self, server: Server, egress: &Arc<Egress>) -> Result<Server> {
        if !self.is_sealed || !matches!(self.client, ReadyClient::Command(_)) {
            return Ok(server);
        }
        self.watch(egress)?;
        Ok(server.watching(egress.clone()))
    }

    /// Starts the client, and serves it until it has ended.
    pub async fn run(self, server: Server, mut signals: Signals) -> Served<Result<Ending>> {
        let client = async {
            match self.client {
                ReadyClient::Command(command) => command.run(signals).await,
                ReadyClient::Agent(agent) => agent.run(signals).await,
                // With no program, a signal is the ordinary way to end.
                ReadyClient::Anyone => match signals.next().await {
                    Some(_) => Ok(Ending::default()),
                    None => Ok(Ending::interrupted()),
                },
            }
        };
        server.serve(self.listener, client).await
    }
}

/// The warning for a sealed command that tried to leave, from what [`Egress::unexpected`] says of it.
pub fn blocked_warning(attempts: &str) -> String {
    format!("{attempts}, and the seal stopped it; --allow-port N opens a port on 127.0.0.1")
}

fn choose_seal(options: &SubjectOptions, purpose: Purpose) -> Result<SealChoice> {
    let insists = options.seal == SealMode::On;
    let allows_ports = !options.allowed_ports.is_empty();
    match options.client {
        Client::Anyone { .. } => {
            ensure!(
                !insists && !allows_ports,
                "--seal on and --allow-port need a command to seal; give one after `--`"
            );
            Ok(SealChoice::default())
        }
        Client::Command(_) if purpose == Purpose::Record && !insists => {
            ensure!(
                !allows_ports,
                "under `record`, --allow-port needs --seal on"
            );
            Ok(SealChoice::default())
        }
        Client::Command(_) => options.seal.choose(None),
        // What an agent runs is chosen by a model, or by whoever wrote the pack.
        Client::Agent(_) => {
            let untrusted = "the model or recording that answers";
            options.seal.choose(Some(untrusted.into()))
        }
    }
}
