//! Compiles a stranger's file in a child process first, since only a process can be held to a
//! limit of time and memory while compiling. What it leaves in the cache is then quick to load.

use std::io::Read;
use std::path::PathBuf;
use std::process::{ExitCode, Stdio};
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use rustix::process::{Resource, Rlimit, setrlimit};
use tokio::io::AsyncWriteExt;

use super::Limits;
use super::limits::MIB;

/// The hidden subcommand that runs [`main`].
pub const COMMAND: &str = "__compile";
const MAX_MEMORY: usize = 3072 * MIB;
/// Compiling may take this many times as long as a call: two minutes, by default.
const TIME_FACTOR: u32 = 24;
/// The exit code with which the child says that stdout holds what is wrong with the file.
const REFUSED: u8 = 3;

static PARITY: OnceLock<PathBuf> = OnceLock::new();

/// Names the `parity` binary. Without it, as in a program that embeds the library, there is no trial.
pub fn enable(parity: PathBuf) {
    let _ = PARITY.set(parity);
}

pub(super) async fn run(bytes: &[u8], limits: Limits) -> Result<()> {
    let Some(parity) = PARITY.get() else {
        return Ok(());
    };
    let mut command = tokio::process::Command::new(parity);
    command
        .arg(COMMAND)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .kill_on_drop(true);
    let mut child = command.spawn().context("cannot start the compiler")?;
    let compile = async {
        // If this fails the child has ended, and its exit code says how.
        let _ = child
            .stdin
            .take()
            .expect("stdin is piped")
            .write_all(bytes)
            .await;
        child.wait_with_output().await
    };
    let limit: Duration = limits.time * TIME_FACTOR;
    let late = |_| {
        anyhow!(
            "compile limit: it takes over {limit:?} to compile; if that is expected, raise --component-timeout"
        )
    };
    let output = tokio::time::timeout(limit, compile).await.map_err(late)??;
    match output.status.code() {
        Some(0) => Ok(()),
        Some(code) if code == i32::from(REFUSED) => {
            bail!("{}", String::from_utf8_lossy(&output.stdout))
        }
        _ => bail!(
            "compile limit: it crashed the compiler, or needs over {} MiB to compile",
            MAX_MEMORY / MIB
        ),
    }
}

/// The child: compiles what is on stdin.
pub fn main() -> Result<ExitCode> {
    // Not every system has these limits, and one that is already lower stays.
    let _ = setrlimit(
        Resource::Data,
        Rlimit {
            current: Some(MAX_MEMORY as u64),
            maximum: Some(MAX_MEMORY as u64),
        },
    );
    let _ = setrlimit(
        Resource::Core,
        Rlimit {
            current: Some(0),
            maximum: Some(0),
        },
    );
    let mut bytes = Vec::new();
    std::io::stdin().read_to_end(&mut bytes)?;
    let refuse = |message| {
        print!("{message}");
        ExitCode::from(REFUSED)
    };
    Ok(super::shape::compile(&bytes).map_or_else(refuse, |_| ExitCode::SUCCESS))
}
