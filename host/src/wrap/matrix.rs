//! Replays a pack's cases around one command many times: under each overlay for `parity pack matrix`,
//! and as recorded for gold. `recording::replay::matrix` judges each run.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use clap::ValueEnum;
use tokio::process::Command;

use crate::canonical::Json;
use crate::components::sandbox::Limits;
use crate::digest::sha256;
use crate::process::MAX_OUTPUT_BYTES;
use crate::recording::replay::Overlay;
use crate::recording::replay::matrix::{Judgement, Played, judge};
use crate::redact::{Choice, Redactor};
use crate::text::excerpt;

const MIB: usize = 1 << 20;
/// How many of the last lines of a failed baseline's stderr are shown.
const SHOWN_LINES: usize = 20;
const MAX_CAUSE_CHARS: usize = 2000;

/// A command, and how to replay a pack around it.
///
/// Each replay is a `parity replay` process, so that it is just what the user gets by running one.
pub struct Matrix<'a> {
    pub parity: PathBuf,
    pub pack: &'a Path,
    pub command: &'a [OsString],
    /// How long one run of the command may take.
    pub timeout: Duration,
    /// More flags for each `parity replay`.
    pub replay_flags: &'a [OsString],
    pub redactor: &'a Choice,
}

/// How the command fared with one case under one overlay.
pub struct Cell {
    pub overlay: Overlay,
    pub judgement: Judgement,
    /// For a baseline that failed, the masked end of what the command printed on stderr.
    pub stderr: Option<String>,
}

impl Matrix<'_> {
    /// Judges a case under each overlay, and hands over each result as soon as it is known.
    ///
    /// What the command printed is quoted only through the `strict` redactor.
    pub async fn judge_case(
        &self,
        case: &str,
        strict: &Redactor,
        mut show: impl FnMut(Cell) -> io::Result<()>,
    ) -> Result<()> {
        let baseline = self.play(case, Overlay::Baseline).await?;
        let judgement = judge(Overlay::Baseline, &baseline, &baseline.stdout, strict).await?;
        let baseline_passed = matches!(judgement, Judgement::Pass);
        let mut stderr = None;
        if !baseline_passed && !baseline.stderr.is_empty() {
            stderr = Some(masked_end(&baseline.stderr, strict).await?);
        }
        show(Cell {
            overlay: Overlay::Baseline,
            judgement,
            stderr,
        })?;

        for &overlay in Overlay::value_variants() {
            if overlay == Overlay::Baseline {
                continue;
            }
            let judgement = if baseline_passed {
                let played = self.play(case, overlay).await?;
                judge(overlay, &played, &baseline.stdout, strict).await?
            } else {
                Judgement::Skip("the baseline failed")
            };
            show(Cell {
                overlay,
                judgement,
                stderr: None,
            })?;
        }
        Ok(())
    }

    /// A case's result, for gold. It holds only a hash of what was printed, which may be private.
    pub async fn result(&self, case: &str) -> Result<Json> {
        let played = self.play(case, Overlay::Baseline).await?;
        let verdict = played
            .verdict
            .context("the command did not end in time (--timeout)")?;
        ensure!(verdict.failures.is_empty(), verdict.failures.join("\n"));
        ensure!(
            verdict.exit_code == 0,
            "the command exited with {}",
            verdict.exit_code
        );
        Ok(Json::object([
            ("status", "finalized".into()),
            ("calls", verdict.calls.into()),
            ("stdout_sha256", sha256(&played.stdout).into()),
        ]))
    }

    async fn play(&self, case: &str, overlay: Overlay) -> Result<Played> {
        let verdict_file = tempfile::NamedTempFile::new()?;
        let stdout = tempfile::tempfile()?;
        let stderr = tempfile::tempfile()?;

        let mut replay = self.replay_command(case, overlay, verdict_file.path());
        replay.stdin(Stdio::null());
        replay.stdout(stdout.try_clone()?);
        replay.stderr(stderr.try_clone()?);
        replay.kill_on_drop(true);
        let ended_in_time = match tokio::time::timeout(self.timeout, replay.status()).await {
            Ok(status) => status.map(|_| true)?,
            Err(_) => false,
        };

        let mut played = Played {
            verdict: None,
            stdout: read_printed(stdout)?,
            stderr: String::from_utf8_lossy(&read_printed(stderr)?).into_owned(),
        };
        if ended_in_time {
            let verdict = serde_json::from_slice(&std::fs::read(verdict_file.path())?);
            played.verdict = Some(verdict.map_err(|_| cannot_replay(case, &played.stderr))?);
        }
        Ok(played)
    }

    fn replay_command(&self, case: &str, overlay: Overlay, verdict_file: &Path) -> Command {
        let mut replay = Command::new(&self.parity);
        replay.arg("replay").arg(format!("--case={case}"));
        replay.arg("--overlay").arg(overlay.name());
        replay.arg("--pack").arg(self.pack);
        replay.arg("--verdict").arg(verdict_file);
        replay.args(self.replay_flags);

        if let Some(name) = &self.redactor.redactor {
            replay.arg("--redactor").arg(name);
        }
        if let Some(file) = &self.redactor.policy {
            replay.arg("--policy").arg(file);
        }
        let Limits { time, memory } = self.redactor.limits;
        if time != Limits::default().time {
            replay.arg(format!("--component-timeout={}", time.as_secs_f64()));
        }
        if let Some(bytes) = memory {
            replay.arg(format!("--component-memory={}", bytes / MIB));
        }

        replay.arg("--").args(self.command).env("PARITY_CASE", case);
        replay
    }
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
        MAX_OUTPUT_BYTES / MIB
    );
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

async fn masked_end(stderr: &str, strict: &Redactor) -> Result<String> {
    let masked = strict.mask(&stderr.into()).await?;
    let lines: Vec<_> = masked.as_str().unwrap_or_default().lines().collect();
    let first_shown = lines.len().saturating_sub(SHOWN_LINES);
    Ok(lines[first_shown..].join("\n"))
}
