//! Runs a command for the `bash` tool or for a plugin, within limits, and leaves none of its processes behind.

use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, ChildStdin, Command};
use tokio::time::timeout;

pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);
/// How much is kept of a command's stdout, and again of its stderr.
const MAX_OUTPUT_BYTES: usize = 1 << 20;
/// How long after the time limit a process that left the group may keep the pipes open.
const PIPE_GRACE: Duration = Duration::from_secs(2);

#[derive(Deserialize)]
pub struct BashInput {
    command: String,
    /// The time limit in milliseconds.
    timeout: Option<u64>,
}

/// How a command ended, as the model is told.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Finished {
    pub stdout: String,
    stderr: String,
    exit_code: Option<i32>,
    /// Whether the command ran into its time limit.
    interrupted: bool,
    /// Whether the command printed more than was kept.
    truncated: bool,
}

pub async fn bash(input: BashInput) -> Result<String> {
    let limit = input.timeout.map_or(DEFAULT_TIMEOUT, Duration::from_millis);
    let mut command = Command::new("bash");
    command.arg("-c").arg(input.command);
    let finished = run(&mut command, "", limit).await?;
    Ok(serde_json::to_string(&finished)?)
}

/// If the command fails, the error is its [`Finished`] as JSON.
pub async fn run(command: &mut Command, input: &str, limit: Duration) -> Result<Finished> {
    let group = ProcessGroup::start()?;
    let mut child = command
        .process_group(group.id()?)
        .env_remove("ANTHROPIC_API_KEY")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .with_context(|| format!("cannot run {:?}", command.as_std().get_program()))?;

    let mut stdout = Output::default();
    let mut stderr = Output::default();
    let feeding = feed(child.stdin.take().expect("stdin is piped"), input);
    let reading_stdout = stdout.read(child.stdout.take().expect("stdout is piped"));
    let reading_stderr = stderr.read(child.stderr.take().expect("stderr is piped"));
    let pipes = async { tokio::join!(feeding, reading_stdout, reading_stderr) };
    let pipes = timeout(limit.saturating_add(PIPE_GRACE), pipes);
    let (status, _) = tokio::join!(wait_then_kill(child, group, limit), pipes);

    let status = status?;
    let finished = Finished {
        stdout: stdout.text(),
        stderr: stderr.text(),
        exit_code: status.and_then(|status| status.code()),
        interrupted: status.is_none(),
        truncated: stdout.is_truncated() || stderr.is_truncated(),
    };
    if finished.exit_code != Some(0) {
        bail!(serde_json::to_string(&finished)?);
    }
    Ok(finished)
}

async fn feed(mut stdin: ChildStdin, input: &str) {
    // A command need not read its input, so it is no failure if the input cannot be written.
    let _ = stdin.write_all(input.as_bytes()).await;
}

/// Waits for the command, and then kills all that is left in its group. It has no status if it ran out of time.
async fn wait_then_kill(
    mut child: Child,
    group: ProcessGroup,
    limit: Duration,
) -> std::io::Result<Option<ExitStatus>> {
    let waited = timeout(limit, child.wait()).await;
    group.kill().await;
    match waited {
        Ok(status) => Ok(Some(status?)),
        Err(_elapsed) => Ok(None),
    }
}

/// A process group whose leader kills it when the leader's stdin closes, which happens even if the agent is killed.
struct ProcessGroup {
    leader: Child,
}

impl ProcessGroup {
    fn start() -> Result<Self> {
        let leader = Command::new("/bin/sh")
            .args(["-c", "read -r line; kill -s KILL 0"])
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .context("cannot run /bin/sh")?;
        Ok(Self { leader })
    }

    fn id(&self) -> Result<i32> {
        let id = self.leader.id().context("cannot start a process group")?;
        Ok(id.try_into()?)
    }

    async fn kill(mut self) {
        // Waiting closes the leader's stdin.
        let _ = self.leader.wait().await;
    }
}

/// The start of what a command printed on one pipe. It holds one byte more than the limit if there was more.
#[derive(Default)]
struct Output {
    bytes: Vec<u8>,
}

impl Output {
    /// Reads on past the limit, so that the command never blocks.
    async fn read(&mut self, mut pipe: impl AsyncRead + Unpin) -> std::io::Result<()> {
        let mut start = (&mut pipe).take(MAX_OUTPUT_BYTES as u64 + 1);
        start.read_to_end(&mut self.bytes).await?;
        tokio::io::copy(&mut pipe, &mut tokio::io::sink()).await?;
        Ok(())
    }

    fn is_truncated(&self) -> bool {
        self.bytes.len() > MAX_OUTPUT_BYTES
    }

    fn text(&self) -> String {
        let kept = self.bytes.len().min(MAX_OUTPUT_BYTES);
        String::from_utf8_lossy(&self.bytes[..kept]).into_owned()
    }
}
