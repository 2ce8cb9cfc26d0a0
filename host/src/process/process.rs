//! The host's end of a supervised program.

use std::os::fd::{AsFd, OwnedFd};
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use tokio::io::{AsyncReadExt, AsyncWriteExt, Interest};
use tokio::net::{TcpListener, UnixStream};
use tokio::process::{Child, ChildStderr, ChildStdout, Command};
use tokio::time::timeout;

use super::channel::{self, Exit, Launch};
use super::{Seal, supervisor};

/// How long the supervisor has to clear up before it is killed too.
const STOP_TIME: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Streams {
    /// The program shares the user's terminal, and its Ctrl-C.
    Shared,
    /// The host reads what the program prints.
    Captured,
}

/// Dropping this ends the program and all that it started.
pub struct Supervised {
    supervisor: Child,
    socket: UnixStream,
    /// For [`Egress::watch`](super::Egress::watch), if the seal is watched.
    pub probes: Vec<OwnedFd>,
}

impl Supervised {
    /// Starts the supervisor, which is `parity`, and returns a listener for each port.
    pub async fn open(
        parity: &Path,
        seal: &Seal,
        ports: &[u16],
        streams: Streams,
    ) -> Result<(Self, Vec<TcpListener>)> {
        let (socket, theirs) = std::os::unix::net::UnixStream::pair()?;
        socket.set_nonblocking(true)?;
        let socket = UnixStream::from_std(socket)?;
        let mut command = Command::from(seal.command(parity)?);
        command
            .arg(supervisor::COMMAND)
            .args(seal.is_watched().then_some("--probes"))
            .args(ports.iter().map(u16::to_string))
            .env_clear()
            .stdin(OwnedFd::from(theirs));
        if streams == Streams::Captured {
            command
                .arg("--detach")
                .process_group(0)
                .stdout(Stdio::piped())
                .stderr(Stdio::piped());
        }
        let supervisor = command
            .spawn()
            .with_context(|| format!("cannot start {}", parity.display()))?;
        // It holds the other end of the socket, which would hide the supervisor's death.
        drop(command);

        let mut descriptors = socket
            .async_io(Interest::READABLE, || channel::receive_descriptors(&socket))
            .await?;
        if descriptors.len() < ports.len() {
            let output = supervisor.wait_with_output().await?;
            bail!(
                "cannot prepare the program's surroundings: {}",
                String::from_utf8_lossy(&output.stderr).trim()
            );
        }
        let probes = descriptors.split_off(ports.len());
        let listen = |descriptor| {
            let listener = std::net::TcpListener::from(descriptor);
            listener.set_nonblocking(true)?;
            TcpListener::from_std(listener)
        };
        Ok((
            Self {
                supervisor,
                socket,
                probes,
            },
            descriptors
                .into_iter()
                .map(listen)
                .collect::<Result<_, _>>()?,
        ))
    }

    /// With [`Streams::Captured`], and only once.
    pub fn output(&mut self) -> Option<(ChildStdout, ChildStderr)> {
        self.supervisor
            .stdout
            .take()
            .zip(self.supervisor.stderr.take())
    }

    /// Runs the program until it ends or `stop` comes. Nothing that it started is alive afterwards.
    pub async fn run<S>(
        mut self,
        launch: &Launch,
        stdin: impl AsFd,
        stop: impl Future<Output = S>,
    ) -> Result<Result<Exit, S>> {
        let socket = &mut self.socket;
        socket
            .async_io(Interest::WRITABLE, || {
                channel::send_descriptors(&*socket, &[stdin.as_fd()])
            })
            .await?;
        socket
            .write_all((serde_json::to_string(launch)? + "\n").as_bytes())
            .await?;
        let mut line = String::new();
        let stopped = tokio::select! {
            _ = socket.read_to_string(&mut line) => None,
            reason = stop => Some(reason),
        };
        let _ = socket.shutdown().await;
        if timeout(STOP_TIME, self.supervisor.wait()).await.is_err() {
            self.supervisor.kill().await?;
        }
        Ok(match stopped {
            Some(reason) => Err(reason),
            // An unsealed program can kill its supervisor.
            None => Ok(serde_json::from_str(&line)
                .unwrap_or(Exit::Signal(rustix::process::Signal::KILL.as_raw()))),
        })
    }
}
