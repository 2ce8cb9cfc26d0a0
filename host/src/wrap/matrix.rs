//! Replays a pack's cases around one command many times: under each overlay for `parity pack matrix`,
//! and as recorded for gold. `recording::replay::matrix` judges each run.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;

use super::rerun;
use crate::canonical::Json;
use crate::components::sandbox::Limits;
use crate::digest::sha256;
use crate::recording::replay::Overlay;
use crate::recording::replay::matrix::{Judgement, Played, judge};
use crate::redact::{Choice, Redactor};

const MIB: usize = 1 << 20;

/// A command, and how to replay a pack around it.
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
        if !baseline_passed {
            stderr = rerun::end_of_stderr(&baseline, strict).await?;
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
        let mut arguments = vec![
            flag("--pack", self.pack),
            flag("--case", case),
            flag("--overlay", overlay.name()),
        ];
        arguments.extend_from_slice(self.replay_flags);
        arguments.extend(self.redactor_flags());
        arguments.push("--".into());
        arguments.extend_from_slice(self.command);
        rerun::play(&self.parity, case, &arguments, self.timeout).await
    }

    fn redactor_flags(&self) -> Vec<OsString> {
        let mut flags = Vec::new();
        if let Some(name) = &self.redactor.redactor {
            flags.push(flag("--redactor", name));
        }
        if let Some(file) = &self.redactor.policy {
            flags.push(flag("--policy", file));
        }
        let Limits { time, memory } = self.redactor.limits;
        if time != Limits::default().time {
            flags.push(flag("--component-timeout", time.as_secs_f64().to_string()));
        }
        if let Some(bytes) = memory {
            flags.push(flag("--component-memory", (bytes / MIB).to_string()));
        }
        flags
    }
}

/// A flag joined to its value, which may then start with a hyphen.
fn flag(name: &str, value: impl AsRef<OsStr>) -> OsString {
    let mut word = OsString::from(format!("{name}="));
    word.push(value);
    word
}
