//! Runs the user's own command with its files and environment, fake keys, and a sealed network.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::net::Ipv4Addr;
use std::time::Duration;

use anyhow::Result;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

use super::flags::SealMode;
use crate::process::{Bubblewrap, Egress, Launch, Seal, Streams, Supervised};
use crate::recording::traffic::FAKE_KEY;
use crate::wrap::{KEYS, sdk_variables};

/// Other names for the same credentials, replaced only where they are set.
const OTHER_KEYS: [&str; 5] = [
    "ANTHROPIC_AUTH_TOKEN",
    "CLAUDE_CODE_OAUTH_TOKEN",
    "CODEX_API_KEY",
    "AZURE_OPENAI_AD_TOKEN",
    "GOOGLE_API_KEY",
];
/// How long the command has to act on a Ctrl-C before it is killed.
const GRACE: Duration = Duration::from_secs(3);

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

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Mock,
    /// A command keeps its real keys, and its network unless the user asks for the seal.
    Record,
    /// Attempts to leave are watched.
    Replay,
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
            launch.env.extend(
                Egress::proxy_variables(&url).map(|(name, value)| (name.into(), value.into())),
            );
        }
        Ok(())
    }
}

pub struct Wrapped {
    pub process: Supervised,
    launch: Launch,
    _relays: JoinSet<()>,
}

impl WrapFlags {
    pub fn asks_for_seal(&self) -> bool {
        self.seal == SealMode::On || !self.allow_port.is_empty()
    }

    /// Returns the listener that the command will call.
    pub async fn prepare(&self, purpose: Purpose) -> Result<(Wrapped, TcpListener)> {
        let mode = if purpose == Purpose::Record && self.seal == SealMode::Auto {
            SealMode::Off
        } else {
            self.seal
        };
        let unsealed = purpose == Purpose::Record && mode == SealMode::Off;
        anyhow::ensure!(
            !unsealed || self.allow_port.is_empty(),
            "under `record`, --allow-port needs --seal on"
        );
        let (seal, mut ports) = match mode.resolve(None)? {
            Some(bubblewrap) => (
                Seal::Network(purpose.equip(bubblewrap)?),
                self.allow_port.clone(),
            ),
            None => (Seal::Off, Vec::new()),
        };
        ports.sort_unstable();
        ports.dedup();
        // Last, so that it cannot take a port that was asked for.
        ports.push(0);
        let (process, mut listeners) =
            Supervised::open(&std::env::current_exe()?, &seal, &ports, Streams::Shared).await?;
        let listener = listeners.pop().expect("there is a listener for each port");
        let mut launch = Launch {
            command: self.command.clone(),
            env: environment(&format!("http://{}", listener.local_addr()?), purpose),
            folder: std::env::current_dir()?.into(),
        };
        purpose.route(&mut launch, &listener)?;
        let relays = listeners
            .into_iter()
            .zip(ports)
            .map(|(inside, port)| relay(inside, port))
            .collect();
        Ok((
            Wrapped {
                process,
                launch,
                _relays: relays,
            },
            listener,
        ))
    }
}

impl Wrapped {
    /// Returns the command's exit code, as a shell would give it.
    pub async fn run(self) -> Result<u8> {
        let interruption = super::signals::interruption()?;
        let stop = async {
            interruption.await;
            tokio::time::sleep(GRACE).await;
        };
        match self
            .process
            .run(&self.launch, std::io::stdin(), stop)
            .await?
        {
            Ok(exit) => exit.code(self.launch.command[0].display()),
            Err(()) => Ok(super::INTERRUPTED),
        }
    }
}

/// The keys that the user has set.
pub fn real_keys() -> impl Iterator<Item = String> {
    KEYS.into_iter()
        .chain(OTHER_KEYS)
        .filter_map(|name| Some(std::env::var(name).ok()?.trim().to_owned()))
}

fn environment(url: &str, purpose: Purpose) -> Vec<(OsString, OsString)> {
    let mut env: BTreeMap<OsString, OsString> = std::env::vars_os().collect();
    // Where a real key is set, a fake one beside it could be the one that the client picks.
    let keeps_keys = purpose == Purpose::Record && real_keys().any(|key| !key.is_empty());
    for (name, value) in sdk_variables(url) {
        if !(keeps_keys && KEYS.contains(&name.as_str())) {
            env.insert(name.into(), value.into());
        }
    }
    for name in OTHER_KEYS {
        if !keeps_keys && std::env::var_os(name).is_some() {
            env.insert(name.into(), FAKE_KEY.into());
        }
    }
    // A proxy that the user has set must not be asked for the mock.
    for name in ["NO_PROXY", "no_proxy"] {
        let hosts = env.entry(name.into()).or_default();
        hosts.push(if hosts.is_empty() {
            "127.0.0.1"
        } else {
            ",127.0.0.1"
        });
    }
    env.into_iter().collect()
}

/// Joins each connection inside the seal to the same port outside.
async fn relay(inside: TcpListener, port: u16) {
    while let Ok((mut client, _)) = inside.accept().await {
        tokio::spawn(async move {
            let mut service = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?;
            tokio::io::copy_bidirectional(&mut client, &mut service).await
        });
    }
}
