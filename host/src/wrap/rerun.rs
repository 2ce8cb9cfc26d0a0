//! Runs `parity replay` as a process of its own, for `matrix` and `stress`.
//!
//! Each of their replays is therefore just what the user gets by running one.

use std::ffi::OsString;
use std::fs::File;
use std::io::{Read, Seek};
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use tokio::process::Command;

use crate::process::MAX_OUTPUT_BYTES;
use crate::recording::replay::matrix::Played;
use crate::redact::Redactor;
use crate::text::excerpt;

/// How many of the last lines of a failed run's stderr are shown.
const SHOWN_LINES: usize = 20;
const MAX_CAUSE_CHARS: usize = 2000;

/// Replays `case`, with an empty stdin. `arguments` are all that follows `parity replay`.
pub async fn play(
    parity: &Path,
    case: &str,
    arguments: &[OsString],
    limit: Duration,
) -> Result<Played> {
    let verdict_file = tempfile::NamedTempFile::new()?;
    let stdout = tempfile::tempfile()?;
    let stderr = tempfile::tempfile()?;

    let mut replay = Command::new(parity);
    replay.args(["replay", "--verdict"]);
    replay.arg(verdict_file.path()).args(arguments);
    replay.env("PARITY_CASE", case).stdin(Stdio::null());
    replay.stdout(stdout.try_clone()?);
    replay.stderr(stderr.try_clone()?);
    replay.kill_on_drop(true);
    let status = tokio::time::timeout(limit, replay.status()).await;
    let status_in_time = status.ok().transpose()?;

    let mut played = Played {
        verdict: None,
        stdout: read_printed(stdout)?,
        stderr: String::from_utf8_lossy(&read_printed(stderr)?).into_owned(),
    };
    if status_in_time.is_some() {
        let verdict = serde_json::from_slice(&std::fs::read(verdict_file.path())?);
        played.verdict = Some(verdict.map_err(|_| cannot_replay(case, &played.stderr))?);
    }
    Ok(played)
}

/// The error for a replay that wrote no verdict, made from what it printed.
fn cannot_replay(case: &str, stderr: &str) -> anyhow::Error {
    let lead = format!("cannot replay the case {case:?}: ");
    let cause = stderr.trim().trim_start_matches("error: ");
    let cause = cause.trim_start_matches(&lead);
    anyhow!("{lead}{}", excerpt(cause, MAX_CAUSE_CHARS))
}

fn read_printed(mut file: File) -> Result<Vec<u8>> {
    ensure!(
        file.metadata()?.len() <= MAX_OUTPUT_BYTES as u64,
        "the command printed over {} MiB",
        MAX_OUTPUT_BYTES >> 20
    );
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The last lines that a run printed on stderr, masked. It is `None` if it printed nothing there.
pub async fn end_of_stderr(played: &Played, strict: &Redactor) -> Result<Option<String>> {
    if played.stderr.is_empty() {
        return Ok(None);
    }
    let masked = strict.mask(&played.stderr.as_str().into()).await?;
    let lines: Vec<_> = masked.as_str().unwrap_or_default().lines().collect();
    let first_shown = lines.len().saturating_sub(SHOWN_LINES);
    Ok(Some(lines[first_shown..].join("\n")))
}
