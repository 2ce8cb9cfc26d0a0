//! Runs a command within limits, and leaves none of its processes behind.

use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};
use tokio::time::timeout;

pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);
/// For stdout, and again for stderr.
const MAX_OUTPUT: usize = 1 << 20;
/// How long after the time limit a process that left the group may keep the pipes open.
const PIPE_GRACE: Duration = Duration::from_secs(2);

#[derive(Deserialize)]
pub struct Bash {
    command: String,
    timeout: Option<u64>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Finished {
    pub stdout: String,
    stderr: String,
    exit_code: Option<i32>,
    /// It ran into its time limit.
    interrupted: bool,
    truncated: bool,
}

pub async fn bash(Bash { command, timeout }: Bash) -> Result<String> {
    let limit = timeout.map_or(DEFAULT_TIMEOUT, Duration::from_millis);
    Ok(serde_json::to_string(
        &run(Command::new("bash").arg("-c").arg(command), "", limit).await?,
    )?)
}

/// If the command fails, the error is its [`Finished`] as JSON.
pub async fn run(command: &mut Command, input: &str, limit: Duration) -> Result<Finished> {
    let mut keeper = keeper()?;
    command.process_group(
        keeper
            .id()
            .context("cannot start a process group")?
            .try_into()?,
    );
    command
        .env_remove("ANTHROPIC_API_KEY")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = command
        .spawn()
        .with_context(|| format!("cannot run {:?}", command.as_std().get_program()))?;

    let (stdin, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
    let (mut out, mut err) = (Vec::new(), Vec::new());
    // A command need not read its input, so a failure to write it is none.
    let feed = async { stdin?.write_all(input.as_bytes()).await.ok() };
    let pipes = async { tokio::join!(feed, collect(stdout, &mut out), collect(stderr, &mut err)) };
    let exit = async {
        let status = timeout(limit, child.wait()).await;
        // Waiting closes the keeper's stdin.
        let _ = keeper.wait().await;
        status.ok().transpose()
    };
    let (status, _) = tokio::join!(exit, timeout(limit.saturating_add(PIPE_GRACE), pipes));
    let status = status?;

    let text =
        |bytes: &[u8]| String::from_utf8_lossy(&bytes[..bytes.len().min(MAX_OUTPUT)]).into_owned();
    let finished = Finished {
        stdout: text(&out),
        stderr: text(&err),
        exit_code: status.and_then(|status| status.code()),
        interrupted: status.is_none(),
        truncated: out.len().max(err.len()) > MAX_OUTPUT,
    };
    ensure!(
        finished.exit_code == Some(0),
        serde_json::to_string(&finished)?
    );
    Ok(finished)
}

/// Leads a new process group, and kills it when its stdin closes: which happens even if the agent is killed.
fn keeper() -> Result<Child> {
    let mut keeper = Command::new("/bin/sh");
    keeper
        .args(["-c", "read -r line; kill -s KILL 0"])
        .process_group(0);
    keeper
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .context("cannot run /bin/sh")
}

/// Keeps one byte more than the limit, and reads on so that the command never blocks.
async fn collect(pipe: Option<impl AsyncRead + Unpin>, kept: &mut Vec<u8>) -> Option<u64> {
    let mut pipe = pipe?.take(MAX_OUTPUT as u64 + 1);
    pipe.read_to_end(kept).await.ok()?;
    tokio::io::copy(&mut pipe.into_inner(), &mut tokio::io::sink())
        .await
        .ok()
}
