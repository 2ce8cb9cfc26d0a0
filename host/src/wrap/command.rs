//! Runs the user's own command with its files and environment, fake keys, and a sealed network.

use std::ffi::OsString;
use std::net::Ipv4Addr;
use std::os::fd::OwnedFd;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use futures_util::StreamExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

use super::ending::Ending;
use super::options::{Purpose, Signals, SubjectOptions, UserCommand};
use super::variables::{Environment, proxy_variables};
use crate::http::listener;
use crate::model::Variables;
use crate::process::signals::INTERRUPTING;
use crate::process::{Bubblewrap, Cut, Launch, Seal, Signaller, Streams, Supervised, find_parity};

/// How long the command has to act on a signal that asks it to end, before it is killed.
const GRACE: Duration = Duration::from_secs(3);

/// A command that is ready to start.
pub struct ReadyCommand {
    pub process: Supervised,
    launch: Launch,
    streams: Streams,
    /// Dropping these ends them.
    _relays: JoinSet<()>,
}

impl ReadyCommand {
    /// Starts the command's supervisor, and returns the listener that the command will call.
    pub async fn prepare(
        command: &UserCommand,
        options: &SubjectOptions,
        declared: &Variables,
        purpose: Purpose,
        bubblewrap: Option<Bubblewrap>,
    ) -> Result<(Self, TcpListener)> {
        ensure!(
            command.folder.is_dir(),
            "the command's working folder {} is not a folder",
            command.folder.display()
        );
        let parity = find_parity(options.parity.as_deref())?;
        let seal = match bubblewrap {
            Some(bubblewrap) => Seal::Network(bubblewrap.watching()?),
            None => Seal::Off,
        };

        let mut ports = Vec::new();
        if seal.is_on() {
            ports.extend(&options.allowed_ports);
            ports.sort_unstable();
            ports.dedup();
        }
        // The server's port is bound last, so that it cannot take one that was asked for.
        ports.push(0);
        let (process, mut listeners) =
            Supervised::open(&parity, &seal, &ports, command.streams).await?;
        let listener = listeners.pop().expect("there is a listener for each port");

        let mut relays = JoinSet::new();
        for (inside, port) in listeners.into_iter().zip(ports) {
            relays.spawn(relay(inside, port));
        }

        let url = format!("http://{}", listener.local_addr()?);
        let launch = Launch {
            command: command.words.clone(),
            env: variables(options.environment.clone(), declared, &url, purpose, &seal),
            folder: std::path::absolute(&command.folder)?.into(),
        };
        let ready = Self {
            process,
            launch,
            streams: command.streams,
            _relays: relays,
        };
        Ok((ready, listener))
    }

    /// Runs the command to its end, and passes `signals` on to it.
    pub async fn run(self, signals: Signals) -> Result<Ending> {
        let stdin: OwnedFd = match self.streams {
            Streams::Shared => rustix::io::fcntl_dupfd_cloexec(std::io::stdin(), 0)?,
            Streams::Captured => std::fs::File::open("/dev/null")?.into(),
        };
        let out_of_grace = pass_on(signals, self.process.signaller());
        let ran = self.process.run(&self.launch, stdin, out_of_grace).await?;

        let mut ending = match ran.end {
            Ok(ended) => Ending::of(&ended.exit, ended.interrupted)?,
            Err(Cut::Stopped(())) => Ending::interrupted(),
            Err(Cut::OverLimit(limit)) => bail!("the command was stopped; it may use {limit}"),
            Err(Cut::TooMuchOutput) => {
                bail!("the command was stopped, because it printed too much")
            }
        };
        ending.stdout = ran.stdout;
        ending.stderr = ran.stderr;
        Ok(ending)
    }
}

/// The user's environment, changed so that the command calls the server at `url`.
fn variables(
    mut environment: Environment,
    declared: &Variables,
    url: &str,
    purpose: Purpose,
    seal: &Seal,
) -> Vec<(OsString, OsString)> {
    match purpose {
        Purpose::Record => environment.point_at_recorder(declared, url),
        Purpose::Mock | Purpose::Replay => environment.point_at(declared, url, false),
    }

    // A host that the command asks the server for is one that can be named.
    if purpose == Purpose::Replay {
        for (name, value) in proxy_variables(url) {
            environment.set(name, value);
        }
    } else if seal.is_on() {
        environment.offer_https_proxy(url);
    }
    environment.into_variables()
}

/// Passes each signal on. Returns once one has asked the command to end, and [`GRACE`] has run out.
async fn pass_on(mut signals: Signals, command: Signaller) {
    loop {
        let Some(signal) = signals.next().await else {
            return std::future::pending().await;
        };
        command.pass_on(signal);
        if INTERRUPTING.contains(&signal) {
            break;
        }
    }

    let pass_on_later_ones = async {
        while let Some(signal) = signals.next().await {
            command.pass_on(signal);
        }
        std::future::pending::<()>().await;
    };
    let _ = tokio::time::timeout(GRACE, pass_on_later_ones).await;
}

/// Joins each connection inside the seal to the same port outside.
async fn relay(inside: TcpListener, port: u16) {
    loop {
        let mut client = listener::accept(&inside).await;
        tokio::spawn(async move {
            let mut service = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?;
            tokio::io::copy_bidirectional(&mut client, &mut service).await
        });
    }
}
