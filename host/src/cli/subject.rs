//! The flags that `record` and `replay` share: whose traffic it is, and what in it may differ from run to run.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::flags::{MatchingFlags, seconds};
use super::signals;
use super::wrap::WrapFlags;
use crate::agents::profile::Profile;
use crate::model::Permission;
use crate::process::signals::{INTERRUPTING, PASSED_ON};
use crate::text::{printable, warn};
use crate::wrap::{AgentRun, Client, Ending, Matching, Signals, Subject, SubjectOptions};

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
    map: Vec<Mapping>,
    #[command(flatten)]
    matching: MatchingFlags,
}

/// A folder that `--map` names.
#[derive(Clone)]
struct Mapping {
    name: String,
    folder: PathBuf,
}

fn mapping(text: &str) -> Result<Mapping> {
    let is_plain = |name: &str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric());
    let halves = text.split_once('=').filter(|(name, _)| is_plain(name));
    let (name, folder) = halves.context(
        "give a name of letters and digits, then =, then a folder, as in data=/srv/data",
    )?;
    Ok(Mapping {
        name: name.to_lowercase(),
        folder: std::path::absolute(folder)?,
    })
}

fn permission() -> impl TypedValueParser<Value = Permission> {
    let by_name = |name: String| {
        let found = PERMISSIONS.into_iter().find(|mode| mode.name() == name);
        found.unwrap_or_default()
    };
    PossibleValuesParser::new(PERMISSIONS.map(Permission::name)).map(by_name)
}

impl SubjectFlags {
    /// Whether there is neither a command nor an agent to run.
    pub fn only_serves(&self) -> bool {
        self.prompt.is_none() && self.wrap.command.is_empty()
    }

    pub fn matching(&self) -> Result<Matching> {
        let mappings = self.map.iter().cloned();
        let mapped_folders = mappings.map(|mapping| (mapping.name, mapping.folder));
        Ok(Matching {
            workspace: self.workspace.clone(),
            mapped_folders: mapped_folders.collect(),
            profile: self.agent.as_deref().map(Profile::load).transpose()?,
            ..self.matching.matching()?
        })
    }

    /// The client and its seal. An agent's profile is the one in `matching`.
    pub fn options(&self, matching: &Matching) -> Result<SubjectOptions> {
        let client = match (&self.prompt, &matching.profile) {
            (Some(prompt), Some(profile)) => Client::Agent(AgentRun {
                profile: profile.clone(),
                prompt: prompt.clone(),
                permission: self.permission,
                bin: self.agent_bin.clone(),
                mounts: self.mount.clone(),
                workspace: self.workspace.clone(),
                timeout: self.timeout,
            }),
            _ if self.only_serves() => Client::Anyone {
                address: self.bind.clone(),
            },
            _ => self.wrap.command()?,
        };
        self.wrap.options(client)
    }

    /// Prints what is known before the client starts, and takes over the signals that concern it.
    pub fn begin(&self, subject: &Subject) -> Result<Signals> {
        for warning in &subject.warnings {
            warn(warning);
        }
        if !self.wrap.command.is_empty() {
            return Ok(signals::listen(&PASSED_ON)?);
        }
        // Whoever reads the URL may send a signal at once.
        let signals = signals::listen(&INTERRUPTING)?;
        if self.only_serves() {
            super::serve::announce(&subject.listener)?;
        }
        Ok(signals)
    }
}

/// Prints an agent's output, and why it was stopped. A command has printed for itself.
pub fn print_ending(ending: &Ending) -> Result<()> {
    eprint!("{}", printable(&String::from_utf8_lossy(&ending.stderr)));
    for line in String::from_utf8_lossy(&ending.stdout).lines() {
        say!("{line}")?;
    }
    if let Some(limit) = ending.timed_out_after {
        eprintln!("error: the agent was stopped after {limit:?}; --timeout gives it longer");
    }
    Ok(())
}
