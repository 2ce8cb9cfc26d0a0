//! The process between the host and the program. Its stdin is the socket to the host.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, WaitOptions, kill_process, wait};

use super::channel::{self, Exit, Launch};

/// The hidden subcommand that runs [`main`].
pub const COMMAND: &str = "__supervise";

#[derive(clap::Args)]
pub struct Args {
    /// Starts the program in a process group of its own.
    #[arg(long)]
    detach: bool,
    /// Also sends what shows attempts to leave the sealed network.
    #[arg(long)]
    probes: bool,
    /// Loopback ports to listen on, in the order in which to bind them; 0 is any free one.
    ports: Vec<u16>,
}

pub fn main(
    Args {
        detach,
        probes,
        ports,
    }: Args,
) -> Result<ExitCode> {
    #[cfg(target_os = "linux")]
    {
        // Orphans come to this process, and the program cannot trace it.
        rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
        rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable)?;
    }
    // Survives Ctrl-C. A handler, unlike ignoring the signal, is not passed on to the program.
    signal_hook::flag::register(Signal::INT.as_raw(), Arc::default())?;

    let mut host = UnixStream::from(std::io::stdin().as_fd().try_clone_to_owned()?);
    let bind = |&port| {
        TcpListener::bind((Ipv4Addr::LOCALHOST, port))
            .with_context(|| format!("cannot listen on port {port}"))
    };
    let listeners = ports.iter().map(bind).collect::<Result<Vec<_>>>()?;
    let probes = if probes {
        super::egress::open_probes()?
    } else {
        Vec::new()
    };
    let descriptors: Vec<_> = listeners
        .into_iter()
        .map(OwnedFd::from)
        .chain(probes)
        .collect();
    channel::send_descriptors(
        &host,
        &descriptors.iter().map(AsFd::as_fd).collect::<Vec<_>>(),
    )?;
    drop(descriptors);

    let Some(stdin) = channel::receive_descriptors(&host)?.pop() else {
        return Ok(ExitCode::SUCCESS);
    };
    let mut line = String::new();
    BufReader::new(&host).read_line(&mut line)?;
    let exit = match start(serde_json::from_str(&line)?, stdin, detach) {
        Ok(program) => watch(program, host.try_clone()?)?,
        Err(error) => Exit::NotStarted(error.to_string()),
    };
    end_orphans();
    // The host may have gone.
    let _ = writeln!(host, "{}", serde_json::to_string(&exit)?);
    Ok(ExitCode::SUCCESS)
}

fn start(
    Launch {
        command,
        env,
        folder,
    }: Launch,
    stdin: OwnedFd,
    detach: bool,
) -> std::io::Result<Pid> {
    let mut program = Command::new(&command[0]);
    program
        .args(&command[1..])
        .env_clear()
        .envs(env)
        .current_dir(folder)
        .stdin(stdin);
    if detach {
        program.process_group(0);
    }
    program.spawn().map(|child| Pid::from_child(&child))
}

/// Waits for the program, and kills it if the host stops writing.
fn watch(program: Pid, mut host: UnixStream) -> Result<Exit> {
    let running = Arc::new(Mutex::new(Some(program)));
    let victim = running.clone();
    std::thread::spawn(move || {
        let _ = host.read_to_end(&mut Vec::new());
        victim
            .lock()
            .unwrap()
            .map(|program| kill_process(program, Signal::KILL))
    });
    loop {
        let ended = rustix::io::retry_on_intr(|| wait(WaitOptions::empty()))?;
        if let Some((_, status)) = ended.filter(|(pid, _)| *pid == program) {
            running.lock().unwrap().take();
            let _ = rustix::process::kill_process_group(program, Signal::KILL);
            return Ok(status.exit_status().map_or(
                Exit::Signal(status.terminating_signal().unwrap_or(0)),
                Exit::Code,
            ));
        }
    }
}

/// Kills children until there are none. Each one's own children come to this process as it dies.
fn end_orphans() {
    while let Ok(reaped) = wait(WaitOptions::NOHANG) {
        if reaped.is_none() {
            let killed = children()
                .filter(|&child| kill_process(child, Signal::KILL).is_ok())
                .count();
            if killed == 0 {
                return;
            }
            let _ = wait(WaitOptions::empty());
        }
    }
}

fn children() -> impl Iterator<Item = Pid> {
    let own = std::process::id().to_string();
    std::fs::read_dir("/proc")
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(move |entry| {
            let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
            // "pid (name) state parent ...", where the name may hold anything.
            let stat = std::fs::read(entry.path().join("stat")).ok()?;
            (String::from_utf8_lossy(&stat)
                .rsplit_once(") ")?
                .1
                .split(' ')
                .nth(1)?
                == own)
                .then_some(pid)
        })
}
