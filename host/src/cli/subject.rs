//! What `record` and `replay` share: whose traffic it is, and what in it may differ from run to run.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use tokio::net::TcpListener;

use super::flags::{LimitFlags, seconds};
use super::redact::RedactorFlags;
use super::wrap::{Purpose, WrapFlags, Wrapped};
use crate::agents::profile::Profile;
use crate::components::catalog::{Loader, Sources};
use crate::model::{Permission, Scenario, Setup, Volatile};
use crate::process::Egress;
use crate::recording::traffic::{Lens, Paths, Rules};
use crate::runner::{Agent, Cut, Folder, Prepared};
use crate::server::http::listener;
use crate::server::{Served, Server};
use crate::text::printable;

/// What `timeout` exits with.
pub const TIMED_OUT: u8 = 124;
const PERMISSIONS: [Permission; 3] = [
    Permission::ReadOnly,
    Permission::WorkspaceWrite,
    Permission::DangerFullAccess,
];

#[derive(clap::Args)]
pub struct SubjectFlags {
    /// Where to listen, without a command or a prompt; port 0 picks a free one
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:0", conflicts_with_all = ["command", "prompt"])]
    bind: String,
    #[command(flatten)]
    wrap: WrapFlags,
    #[command(flatten)]
    pub origins: super::serve::OriginFlags,
    /// The agent to run with --prompt, or else the client's profile [default: by its User-Agent]
    #[arg(long, value_name = "NAME|FILE", help_heading = "An agent")]
    agent: Option<String>,
    /// Run the agent with this prompt, on a copy of the workspace
    #[arg(long, value_name = "TEXT", requires = "agent", conflicts_with_all = ["command", "allow_port"], help_heading = "An agent")]
    prompt: Option<String>,
    /// What the agent may do
    #[arg(long, value_name = "MODE", default_value = "read-only", value_parser = permission(), requires = "prompt", conflicts_with = "command", help_heading = "An agent")]
    permission: Permission,
    /// The agent's program, in place of the profile's
    #[arg(
        long,
        value_name = "PATH",
        requires = "prompt",
        conflicts_with = "command",
        help_heading = "An agent"
    )]
    agent_bin: Option<PathBuf>,
    /// Show this file or folder to the sealed agent, read-only (repeatable)
    #[arg(
        long,
        value_name = "PATH",
        requires = "prompt",
        conflicts_with = "command",
        help_heading = "An agent"
    )]
    mount: Vec<PathBuf>,
    /// How long the agent may take
    #[arg(long, value_name = "SECONDS", default_value = "1800", value_parser = seconds, requires = "prompt", conflicts_with = "command", help_heading = "An agent")]
    timeout: Duration,
    /// The folder that the client works in
    #[arg(
        long,
        value_name = "DIR",
        default_value = ".",
        help_heading = "Matching"
    )]
    workspace: PathBuf,
    /// Another folder that moves between runs, or where `home` or `tmp` is (repeatable)
    #[arg(long, value_name = "NAME=DIR", value_parser = mapping, help_heading = "Matching")]
    map: Vec<(String, PathBuf)>,
    /// A field of requests that does not count, such as '$.body.input[*].id' (repeatable)
    #[arg(long, value_name = "JSONPATH", help_heading = "Matching")]
    ignore_field: Vec<String>,
    /// Text in requests that does not count, such as '\d{4}-\d\d-\d\d' (repeatable)
    #[arg(long, value_name = "REGEX", help_heading = "Matching")]
    ignore_pattern: Vec<String>,
    /// A WebSocket message that the client may send at any time (repeatable)
    #[arg(long, value_name = "JSON", value_parser = |text: &str| text.parse::<serde_json::Value>(), help_heading = "Matching")]
    ignore_message: Vec<serde_json::Value>,
    /// Load the .wasm providers in this folder (repeatable)
    #[arg(long, value_name = "DIR", help_heading = "Components")]
    providers: Vec<PathBuf>,
    #[command(flatten, next_help_heading = "Components")]
    redactor: RedactorFlags,
    #[command(flatten)]
    limits: LimitFlags,
}

fn permission() -> impl TypedValueParser<Value = Permission> {
    let named = |name: String| {
        PERMISSIONS
            .into_iter()
            .find(|mode| mode.name() == name)
            .unwrap_or_default()
    };
    PossibleValuesParser::new(PERMISSIONS.map(Permission::name)).map(named)
}

fn mapping(text: &str) -> Result<(String, PathBuf)> {
    let plain = |name: &str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric());
    let pair = text.split_once('=').filter(|(name, _)| plain(name));
    let (name, folder) = pair.context(
        "give a name of letters and digits, then =, then a folder, as in data=/srv/data",
    )?;
    Ok((name.to_lowercase(), std::path::absolute(folder)?))
}

/// A client that is ready to start, and the socket that it will call.
pub struct Subject {
    client: Client,
    listener: TcpListener,
    /// By the names that cassettes know them by.
    pub folders: BTreeMap<String, PathBuf>,
}

enum Client {
    /// Whoever calls, until a signal.
    Anyone,
    Command(Wrapped),
    Agent(Prepared, Folder, Duration),
}

impl SubjectFlags {
    pub fn volatile(&self) -> Result<Volatile> {
        let (fields, patterns, messages) = (
            self.ignore_field.clone(),
            self.ignore_pattern.clone(),
            self.ignore_message.clone(),
        );
        let volatile = Volatile {
            fields,
            patterns,
            messages,
        };
        Rules::compile(&volatile).map(|_| volatile)
    }

    pub fn redactor(&self) -> crate::redact::Choice {
        self.redactor.choice(&self.limits)
    }

    pub fn profile(&self) -> Result<Option<Arc<Profile>>> {
        self.agent.as_deref().map(Profile::load).transpose()
    }

    pub fn runs_agent(&self) -> bool {
        self.prompt.is_some()
    }

    pub fn only_serves(&self) -> bool {
        self.prompt.is_none() && self.wrap.command.is_empty()
    }

    /// `key` is one more credential to keep out of cassettes and messages, besides those in the environment.
    pub async fn lens(&self, own: &Volatile, paths: Paths, key: Option<String>) -> Result<Lens> {
        let sources = Sources {
            providers: self.providers.clone(),
            limits: self.limits.limits(),
            ..Sources::default()
        };
        let keys: Vec<_> = super::wrap::real_keys().chain(key).collect();
        Lens::new(
            Loader::load(sources).await?,
            self.profile()?,
            own,
            paths,
            &keys,
        )
    }

    pub async fn prepare(&self, purpose: Purpose) -> Result<Subject> {
        ensure!(
            self.workspace.is_dir(),
            "--workspace {} is not a folder",
            self.workspace.display()
        );
        let (client, listener) = match (&self.prompt, self.profile()?) {
            (Some(prompt), Some(profile)) => self.prepare_agent(profile, prompt, purpose).await?,
            _ if self.only_serves() => {
                ensure!(
                    !self.wrap.asks_for_seal(),
                    "--seal on and --allow-port need a command to seal; give one after `--`"
                );
                (Client::Anyone, listener::bind(&self.bind).await?)
            }
            _ => self
                .wrap
                .prepare(purpose)
                .await
                .map(|(wrapped, listener)| (Client::Command(wrapped), listener))?,
        };
        let own = match &client {
            Client::Agent(_, folder, _) => {
                Folder::WRITABLE.map(|name| Some(folder.root().join(name)))
            }
            _ => [
                Some(self.workspace.canonicalize()?),
                dirs::home_dir(),
                Some(std::env::temp_dir()),
            ],
        };
        let own = Folder::WRITABLE
            .into_iter()
            .zip(own)
            .filter_map(|(name, path)| Some((name.to_owned(), path?)));
        let folders = own
            .filter(|(_, path)| path.is_absolute())
            .chain(self.map.iter().cloned())
            .collect();
        Ok(Subject {
            client,
            listener,
            folders,
        })
    }

    async fn prepare_agent(
        &self,
        profile: Arc<Profile>,
        prompt: &str,
        purpose: Purpose,
    ) -> Result<(Client, TcpListener)> {
        let parity = std::env::current_exe()?;
        let agent = Agent::find(profile, self.agent_bin.as_deref(), &self.mount, &parity)?;
        // What the agent runs is chosen by a model, or by whoever wrote the pack.
        let bubblewrap = self
            .wrap
            .seal
            .resolve(Some("the model or recording that answers".into()))?
            .map(|found| purpose.equip(found));
        let folder = Folder::new(false)?;
        folder.copy_workspace(&self.workspace)?;
        let setup = Setup {
            permission: self.permission,
            ..Setup::default()
        };
        let scenario = Scenario {
            name: "--permission".into(),
            setup,
            ..Scenario::default()
        };
        let bubblewrap = bubblewrap.transpose()?;
        let (mut prepared, listener) = agent
            .prepare(&scenario, prompt, &folder, &parity, bubblewrap.as_ref())
            .await?;
        purpose.route(&mut prepared.launch, &listener)?;
        Ok((Client::Agent(prepared, folder, self.timeout), listener))
    }
}

impl Subject {
    pub fn watch(&mut self, egress: &Arc<Egress>) -> Result<()> {
        egress.watch(match &mut self.client {
            Client::Anyone => Vec::new(),
            Client::Command(wrapped) => std::mem::take(&mut wrapped.process.probes),
            Client::Agent(prepared, ..) => std::mem::take(&mut prepared.process.probes),
        })
    }

    /// Serves the client until it ends. The outcome is its exit code.
    pub async fn run(self, server: Server) -> Result<Served<Result<u8>>> {
        let interruption = super::signals::interruption()?;
        if matches!(self.client, Client::Anyone) {
            super::serve::announce(&self.listener)?;
        }
        let run = async {
            match self.client {
                Client::Anyone => {
                    interruption.await;
                    Ok(0)
                }
                Client::Command(wrapped) => wrapped.run().await,
                Client::Agent(prepared, _folder, timeout) => {
                    run_agent(prepared, timeout, interruption).await
                }
            }
        };
        Ok(server.serve(self.listener, run).await)
    }
}

async fn run_agent(
    prepared: Prepared,
    timeout: Duration,
    interruption: impl Future<Output = ()>,
) -> Result<u8> {
    let finished = prepared
        .run(tokio::time::timeout(timeout, interruption))
        .await?;
    eprint!("{}", printable(&finished.stderr));
    finished
        .stdout
        .lines()
        .try_for_each(|line| say!("{line}"))?;
    match finished.end {
        Ok(exit) => exit.code("the agent"),
        Err(Cut::Stopped(Ok(()))) => Ok(super::INTERRUPTED),
        Err(Cut::Stopped(Err(_))) => {
            eprintln!("error: the agent was stopped after {timeout:?}; --timeout gives it longer");
            Ok(TIMED_OUT)
        }
        Err(Cut::TooMuchOutput) => bail!("the agent was stopped, because it printed too much"),
    }
}
