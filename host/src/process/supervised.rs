//! The host's end of a supervised program: [`Supervised::open`] starts the supervisor, and
//! [`Supervised::run`] has it start the program.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use rustix::process::Signal;
use tokio::io::{AsyncReadExt, AsyncWriteExt, Interest};
use tokio::net::{TcpListener, UnixStream};
use tokio::process::{Child, ChildStdout, Command};
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::channel::{self, Ended, Launch, PROTOCOL, Report};
use super::exit::Exit;
use super::limits::Limit;
use super::output::Capture;
use super::seal::Seal;
use super::shortage::explain_shortage;
use super::supervisor;

/// How long the supervisor has to open its listeners.
const START_TIME: Duration = Duration::from_secs(60);
/// How long the supervisor has to clear up before it is killed too.
const STOP_TIME: Duration = Duration::from_secs(10);
const CANNOT_PREPARE: &str = "cannot prepare the program's surroundings";

/// Where a program's stdout and stderr go.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Streams {
    /// The program shares the user's terminal, and its Ctrl-C.
    Shared,
    /// The host reads what the program prints.
    Captured,
}

/// A supervisor that waits for its program. Dropping this ends the program and all that it started.
pub struct Supervised {
    supervisor: Child,
    socket: UnixStream,
    signaller: Signaller,
    signals: mpsc::UnboundedReceiver<Signal>,
    /// What [`Egress::watch`](super::Egress::watch) takes, if the seal is watched.
    pub probes: Vec<OwnedFd>,
}

/// A run of a program, once it is over. With [`Streams::Shared`], its output is not kept here.
pub struct Ran<S> {
    pub end: Result<Ended, Cut<S>>,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

/// Why a program was killed.
pub enum Cut<S> {
    TooMuchOutput,
    /// It passed this limit of a tight seal.
    OverLimit(Limit),
    /// The caller stopped it, for this reason.
    Stopped(S),
}

/// Sends signals to a supervised program while it runs.
#[derive(Clone)]
pub struct Signaller(mpsc::UnboundedSender<Signal>);

impl Signaller {
    /// Sends the program a signal, unless the host's whole process group got it and the program with it.
    pub fn pass_on(&self, signal: Signal) {
        // The program may have ended.
        let _ = self.0.send(signal);
    }
}

impl Supervised {
    /// Starts the supervisor, which is `parity`, and returns a listener for each port.
    pub async fn open(
        parity: &Path,
        seal: &Seal,
        ports: &[u16],
        streams: Streams,
    ) -> Result<(Self, Vec<TcpListener>)> {
        let mut process = Self::spawn(parity, seal, ports, streams)
            .with_context(|| format!("cannot start {}", parity.display()))
            .map_err(explain_shortage)?;
        match process.receive_listeners(ports.len()).await {
            Ok(listeners) => Ok((process, listeners)),
            Err(error) => {
                let cause = process.abandon(error).await;
                Err(explain_shortage(cause.context(CANNOT_PREPARE)))
            }
        }
    }

    fn spawn(parity: &Path, seal: &Seal, ports: &[u16], streams: Streams) -> Result<Self> {
        let (socket, supervisors_end) = std::os::unix::net::UnixStream::pair()?;
        socket.set_nonblocking(true)?;
        let socket = UnixStream::from_std(socket)?;

        let mut command = Command::from(seal.command(parity)?);
        command.arg(supervisor::COMMAND);
        command.arg(format!("--protocol={PROTOCOL}"));
        if seal.is_on() {
            command.arg("--sealed");
        }
        if seal.is_watched() {
            command.arg("--probes");
        }
        if seal.is_tight() {
            command.arg("--tight");
        }
        if streams == Streams::Captured {
            command.arg("--detach").process_group(0);
            command.stdout(Stdio::piped()).stderr(Stdio::piped());
        }
        command.args(ports.iter().map(u16::to_string));
        // The command is dropped on return. Its copy of this end would hide the supervisor's death.
        command.env_clear().stdin(OwnedFd::from(supervisors_end));

        let (sender, signals) = mpsc::unbounded_channel();
        Ok(Self {
            supervisor: command.spawn()?,
            socket,
            signaller: Signaller(sender),
            signals,
            probes: Vec::new(),
        })
    }

    async fn receive_listeners(&mut self, count: usize) -> Result<Vec<TcpListener>> {
        let socket = &self.socket;
        let arrival = socket.async_io(Interest::READABLE, || channel::receive_descriptors(socket));
        let mut descriptors = timeout(START_TIME, arrival)
            .await
            .map_err(|_| anyhow!("the supervisor did not start within {START_TIME:?}"))??;
        if descriptors.len() < count {
            match self.read_report().await {
                Some(Report::Failed(cause)) => bail!(cause),
                _ => bail!("the supervisor ended early"),
            }
        }

        self.probes = descriptors.split_off(count);
        let mut listeners = Vec::new();
        for descriptor in descriptors {
            let listener = std::net::TcpListener::from(descriptor);
            listener.set_nonblocking(true)?;
            listeners.push(TcpListener::from_std(listener)?);
        }
        Ok(listeners)
    }

    /// What a supervisor that failed to start had to say.
    async fn read_report(&mut self) -> Option<Report> {
        let mut line = Vec::new();
        let _ = timeout(STOP_TIME, self.socket.read_to_end(&mut line)).await;
        serde_json::from_slice(&line).ok()
    }

    /// Ends a supervisor that failed to start, and adds what it or the seal printed to the error.
    async fn abandon(mut self, error: anyhow::Error) -> anyhow::Error {
        let _ = self.end().await;
        let mut printed = String::new();
        if let Some(stderr) = &mut self.supervisor.stderr {
            let _ = timeout(STOP_TIME, stderr.read_to_string(&mut printed)).await;
        }
        match printed.trim() {
            "" => error,
            printed => anyhow!("{error:#}: {printed}"),
        }
    }

    pub fn signaller(&self) -> Signaller {
        self.signaller.clone()
    }

    /// Leaves a captured stdout to the caller, who must read it while the program runs.
    pub fn take_stdout(&mut self) -> Option<ChildStdout> {
        self.supervisor.stdout.take()
    }

    /// Runs the program until it ends or `stop` comes. Nothing that it started is alive afterwards.
    pub async fn run<S>(
        mut self,
        launch: &Launch,
        stdin: impl AsFd,
        stop: impl Future<Output = S>,
    ) -> Result<Ran<S>> {
        let capture = Capture::default();
        let over = CancellationToken::new();
        let stdout = capture.read(self.supervisor.stdout.take(), &over);
        let stderr = capture.read(self.supervisor.stderr.take(), &over);

        let program = async {
            let _over = over.drop_guard_ref();
            let end = tokio::select! {
                end = self.converse(launch, stdin) => end,
                reason = stop => Ok(Err(Cut::Stopped(reason))),
                () = capture.overflow.cancelled() => Ok(Err(Cut::TooMuchOutput)),
            };
            self.end().await?;
            end
        };
        let (end, stdout, stderr) = tokio::join!(program, stdout, stderr);

        let end = if capture.overflow.is_cancelled() {
            Err(Cut::TooMuchOutput)
        } else {
            end.map_err(explain_shortage)?
        };
        Ok(Ran {
            end,
            stdout,
            stderr,
        })
    }

    /// Has the supervisor start the program, passes signals on, and waits for the report.
    async fn converse<S>(
        &mut self,
        launch: &Launch,
        stdin: impl AsFd,
    ) -> Result<Result<Ended, Cut<S>>> {
        let sent = self.send_launch(launch, stdin).await;

        let mut line = Vec::new();
        let (mut reader, mut writer) = self.socket.split();
        let pass_signals_on = async {
            while let Some(signal) = self.signals.recv().await {
                let _ = writer.write_u8(signal.as_raw() as u8).await;
            }
        };
        if sent.is_err() {
            // The supervisor's own report says more than a broken pipe does.
            let _ = timeout(STOP_TIME, reader.read_to_end(&mut line)).await;
        } else {
            tokio::select! {
                _ = reader.read_to_end(&mut line) => {}
                () = pass_signals_on => {}
            }
        }

        match serde_json::from_slice(&line) {
            Ok(Report::Ended(ended)) => Ok(Ok(ended)),
            Ok(Report::OverLimit(limit)) => Ok(Err(Cut::OverLimit(limit))),
            Ok(Report::Failed(cause)) => Err(anyhow!(cause)),
            Err(_) => {
                sent.context(CANNOT_PREPARE)?;
                // An unsealed program can kill its supervisor.
                Ok(Ok(Ended {
                    exit: Exit::Signal(Signal::KILL.as_raw()),
                    interrupted: false,
                }))
            }
        }
    }

    async fn send_launch(&mut self, launch: &Launch, stdin: impl AsFd) -> io::Result<()> {
        let socket = &self.socket;
        let send_stdin = || channel::send_descriptors(socket, &[stdin.as_fd()]);
        socket.async_io(Interest::WRITABLE, send_stdin).await?;

        let line = serde_json::to_string(launch)? + "\n";
        self.socket.write_all(line.as_bytes()).await
    }

    /// Tells the supervisor to end all that still runs, and waits until it has.
    async fn end(&mut self) -> io::Result<()> {
        let _ = self.socket.shutdown().await;
        if timeout(STOP_TIME, self.supervisor.wait()).await.is_err() {
            self.supervisor.kill().await?;
        }
        Ok(())
    }
}
