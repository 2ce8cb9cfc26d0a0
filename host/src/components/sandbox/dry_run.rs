//! Compiles a stranger's file in a child process before parity loads it, since only a process can be held to a
//! limit of time and memory while compiling. What the child leaves in the cache is then quick to load.

use std::io::Read;
use std::path::PathBuf;
use std::process::{ExitCode, Output, Stdio};
use std::sync::OnceLock;

use anyhow::{Context, Result, bail};
use rustix::process::{Resource, Rlimit, setrlimit};
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, Command};

use super::engine::OPTIMISING;
use super::limits::{Limits, MIB};
use super::{code, system_memory};
use crate::digest::sha256;

/// The hidden subcommand that runs [`main`].
pub const COMMAND: &str = "__compile";
const MAX_MEMORY: usize = 3072 * MIB;
/// Compiling may take this many times as long as an invocation: two minutes, by default.
const TIME_FACTOR: u32 = 24;
/// The exit code with which the child says that its stdout holds what is wrong with the file.
const REFUSED: u8 = 3;

static PARITY: OnceLock<PathBuf> = OnceLock::new();

/// Names the `parity` binary. Without it, as in a program that embeds the library, there is no dry run.
pub fn enable(parity: PathBuf) {
    let _ = PARITY.set(parity);
}

/// The parent's side: fails unless a child can compile the bytes within the limits.
pub(super) async fn run(bytes: &[u8], limits: Limits) -> Result<()> {
    let Some(parity) = PARITY.get() else {
        return Ok(());
    };
    let child = Command::new(parity)
        .arg(COMMAND)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .kill_on_drop(true)
        .spawn()
        .context("cannot start the compiler")?;

    let limit = limits.time * TIME_FACTOR;
    let Ok(output) = tokio::time::timeout(limit, feed_and_wait(child, bytes)).await else {
        bail!(
            "compile limit: it takes over {limit:?} to compile; if that is expected, raise --component-timeout"
        );
    };

    let output = output?;
    match output.status.code() {
        Some(0) => Ok(()),
        Some(code) if code == i32::from(REFUSED) => {
            bail!("{}", String::from_utf8_lossy(&output.stdout))
        }
        _ => bail!(
            "compile limit: it crashed the compiler, or needs over {} MiB to compile{}",
            MAX_MEMORY / MIB,
            system_memory::advice()
        ),
    }
}

async fn feed_and_wait(mut child: Child, bytes: &[u8]) -> std::io::Result<Output> {
    let mut stdin = child.stdin.take().expect("stdin is piped");
    // If writing fails the child has ended, and its exit code says how.
    let _ = stdin.write_all(bytes).await;
    drop(stdin);
    child.wait_with_output().await
}

/// The child's side: compiles what is on stdin.
pub fn main() -> Result<ExitCode> {
    lower_limit(Resource::Data, MAX_MEMORY as u64);
    lower_limit(Resource::Core, 0);

    let mut bytes = Vec::new();
    std::io::stdin().read_to_end(&mut bytes)?;
    match code::compile(&OPTIMISING, &sha256(&bytes), &bytes) {
        Ok(_) => Ok(ExitCode::SUCCESS),
        Err(problem) => {
            print!("{problem}");
            Ok(ExitCode::from(REFUSED))
        }
    }
}

fn lower_limit(resource: Resource, value: u64) {
    let limit = Rlimit {
        current: Some(value),
        maximum: Some(value),
    };
    // Not every system has each limit, and one that is already lower stays.
    let _ = setrlimit(resource, limit);
}
