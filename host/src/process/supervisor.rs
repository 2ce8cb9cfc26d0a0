//! The process between the host and the program. Its stdin is the `channel` to the host.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, anyhow, ensure};
use rustix::process::{Pid, Signal, WaitOptions, getpgid, kill_process, kill_process_group, wait};

use super::channel::{self, Ended, Launch, PROTOCOL, Report};
use super::exit::Exit;
use super::limits::Limit;
use super::shortage::Shortage;
use super::signals::{INTERRUPTING, PASSED_ON};
use super::{probes, system, watch};

/// The hidden subcommand that runs [`main`].
pub const COMMAND: &str = "__supervise";

#[derive(clap::Args)]
pub struct Args {
    /// The version of the channel that the host speaks.
    #[arg(long)]
    protocol: u32,
    /// Starts the program in a process group of its own.
    #[arg(long)]
    detach: bool,
    /// Gives up the capabilities with which the program could undo the seal.
    #[arg(long)]
    sealed: bool,
    /// Puts the program under the seccomp filter and the limits. It needs a seal with processes of its own.
    #[arg(long)]
    tight: bool,
    /// Also sends what shows attempts to leave the sealed network.
    #[arg(long)]
    probes: bool,
    /// Loopback ports to listen on, in the order in which to bind them; 0 is any free one.
    ports: Vec<u16>,
}

pub fn main(args: Args) -> Result<ExitCode> {
    ensure!(
        args.protocol == PROTOCOL,
        "this `parity` binary is of another release than the library; install the same one"
    );
    let mut host = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);

    let outcome = match prepare(&args, &host) {
        Ok(caught) => supervise(&args, &host, &caught),
        Err(error) => {
            channel::send_descriptors(&host, &[])?;
            Err(error)
        }
    };
    // When a seal's first process ends, the kernel kills the rest at once, however fast they multiply.
    if !args.tight {
        end_orphans();
    }

    let report = outcome.unwrap_or_else(|error| Report::Failed(format!("{error:#}")));
    // The host may have gone.
    let _ = writeln!(host, "{}", serde_json::to_string(&report)?);
    Ok(ExitCode::SUCCESS)
}

/// Readies this process, and sends the host what it has to listen to.
fn prepare(args: &Args, host: &UnixStream) -> Result<Caught> {
    system::adopt_orphans()?;
    let caught = Caught::register()?;

    let mut descriptors = Vec::new();
    for &port in &args.ports {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))
            .with_context(|| format!("cannot listen on port {port}"))?;
        descriptors.push(OwnedFd::from(listener));
    }
    if args.probes {
        descriptors.extend(probes::open()?);
    }
    if args.sealed {
        system::drop_capabilities().context("cannot give up the supervisor's capabilities")?;
    }
    if args.tight {
        system::tighten()?;
    }

    let borrowed: Vec<_> = descriptors.iter().map(AsFd::as_fd).collect();
    channel::send_descriptors(host, &borrowed)?;
    Ok(caught)
}

/// Starts the program that the host names, and follows the host's orders until the program has ended.
fn supervise(args: &Args, host: &UnixStream, caught: &Caught) -> Result<Report> {
    let stdin = channel::receive_descriptors(host)?.pop();
    let stdin = stdin.context("the host has gone")?;
    let mut orders = BufReader::new(host);
    let mut line = String::new();
    orders.read_line(&mut line)?;
    let launch: Launch = serde_json::from_str(&line)?;

    // The program has had none of the signals that came before it.
    caught.forget();
    let end = match start(&launch, stdin, args.detach) {
        Ok(pid) if args.tight => Program::new(pid).attend_within_limits(orders, caught)?,
        Ok(pid) => Ok(Program::new(pid).attend(orders, caught)?),
        Err(error) => {
            let message = format!("cannot run {}: {error}", launch.command[0].display());
            if Shortage::of(&error).is_some() {
                return Err(anyhow!(message));
            }
            Ok(Exit::NotStarted(message))
        }
    };
    Ok(match end {
        Ok(exit) => Report::Ended(Ended {
            exit,
            interrupted: caught.interrupted.load(Ordering::SeqCst),
        }),
        Err(limit) => Report::OverLimit(limit),
    })
}

fn start(launch: &Launch, stdin: OwnedFd, detach: bool) -> io::Result<Pid> {
    let mut program = Command::new(&launch.command[0]);
    program.args(&launch.command[1..]);
    program.env_clear().envs(launch.env.iter().cloned());
    program.current_dir(&launch.folder).stdin(stdin);
    if detach {
        program.process_group(0);
    }
    Ok(Pid::from_child(&program.spawn()?))
}

/// The signals that the supervisor itself has been sent.
///
/// It shares a process group with the host and a user's command. So a signal that reaches it, as
/// Ctrl-C does, was sent to the whole group, and the command must not get it a second time.
struct Caught {
    /// For each signal of [`PASSED_ON`], whether it has come since the host last told of it.
    flags: [Arc<AtomicBool>; PASSED_ON.len()],
    /// Whether a signal has asked the program to end, through the group or through the host.
    interrupted: Arc<AtomicBool>,
}

impl Caught {
    /// Catches the signals. A handler, unlike ignoring a signal, is not inherited by the program.
    fn register() -> io::Result<Self> {
        let caught = Self {
            flags: Default::default(),
            interrupted: Arc::default(),
        };
        for (signal, flag) in PASSED_ON.iter().zip(&caught.flags) {
            signal_hook::flag::register(signal.as_raw(), flag.clone())?;
        }
        for signal in INTERRUPTING {
            signal_hook::flag::register(signal.as_raw(), caught.interrupted.clone())?;
        }
        Ok(caught)
    }

    fn forget(&self) {
        for flag in &self.flags {
            flag.store(false, Ordering::SeqCst);
        }
    }

    /// Takes note that the host got a signal, and returns whether the whole process group got it.
    fn host_got(&self, signal: Signal) -> bool {
        if INTERRUPTING.contains(&signal) {
            self.interrupted.store(true, Ordering::SeqCst);
        }
        let index = PASSED_ON.iter().position(|known| *known == signal);
        index.is_some_and(|index| self.flags[index].swap(false, Ordering::SeqCst))
    }
}

/// The program, once it has been started.
struct Program {
    pid: Pid,
    /// Once it has ended, its number may be given to another process.
    has_ended: AtomicBool,
}

impl Program {
    fn new(pid: Pid) -> Self {
        Self {
            pid,
            has_ended: AtomicBool::new(false),
        }
    }

    /// Passes signals on until the program ends. If the host stops writing first, kills the program.
    ///
    /// The orders are read on the main thread, where handlers run too. A signal to the group has
    /// therefore been noted by the time that the host's word of it is read.
    fn attend(&self, orders: BufReader<&UnixStream>, caught: &Caught) -> Result<Exit> {
        let host = *orders.get_ref();
        std::thread::scope(|scope| {
            let waiter = std::thread::Builder::new().spawn_scoped(scope, || {
                let exit = self.wait();
                // This ends the reading of orders.
                let _ = host.shutdown(Shutdown::Read);
                exit
            });
            if waiter.is_ok() {
                self.pass_signals_on(orders, caught);
            }
            self.send(Signal::KILL);

            let waiter = waiter.context("cannot wait for the program")?;
            waiter.join().expect("waiting does not panic")
        })
    }

    /// As [`Self::attend`], but kills the program if it passes a limit, and then returns that limit.
    fn attend_within_limits(
        &self,
        orders: BufReader<&UnixStream>,
        caught: &Caught,
    ) -> Result<Result<Exit, Limit>> {
        let end = watch::during(|| self.attend(orders, caught), || self.send(Signal::KILL))?;
        Ok(match end {
            Ok(Exit::Signal(signal)) if signal == Signal::XFSZ.as_raw() => Err(Limit::FileSize),
            end => end,
        })
    }

    fn pass_signals_on(&self, orders: impl BufRead, caught: &Caught) {
        for number in orders.bytes().map_while(Result::ok) {
            let Some(signal) = Signal::from_named_raw(number.into()) else {
                continue;
            };
            let group_got_it = caught.host_got(signal);
            let is_in_group = getpgid(Some(self.pid)) == getpgid(None);
            if !(group_got_it && is_in_group) {
                self.send(signal);
            }
        }
    }

    fn send(&self, signal: Signal) {
        if !self.has_ended.load(Ordering::SeqCst) {
            let _ = kill_process(self.pid, signal);
        }
    }

    /// Reaps children, orphans included, until the program is among them. Then kills its process group.
    fn wait(&self) -> Result<Exit> {
        let status = loop {
            let reaped = rustix::io::retry_on_intr(|| wait(WaitOptions::empty()))?;
            if let Some((pid, status)) = reaped
                && pid == self.pid
            {
                break status;
            }
        };
        self.has_ended.store(true, Ordering::SeqCst);
        let _ = kill_process_group(self.pid, Signal::KILL);

        Ok(match status.exit_status() {
            Some(code) => Exit::Code(code),
            None => Exit::Signal(status.terminating_signal().unwrap_or(0)),
        })
    }
}

/// Kills children until there are none. Each one's own children come to this process as it dies.
fn end_orphans() {
    while let Ok(reaped) = wait(WaitOptions::NOHANG) {
        if reaped.is_some() {
            continue;
        }
        let mut killed_any = false;
        for child in system::children() {
            killed_any |= kill_process(child, Signal::KILL).is_ok();
        }
        if !killed_any {
            return;
        }
        let _ = wait(WaitOptions::empty());
    }
}
