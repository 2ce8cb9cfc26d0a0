//! `parity pack matrix`, and `parity pack gold -- CMD`: many replays around one command.

use std::ffi::OsString;
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{ExitCode, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clap::ValueEnum;

use super::flags::{LimitFlags, seconds};
use super::redact::RedactorFlags;
use crate::canonical::Json;
use crate::components::sandbox::Limits;
use crate::digest::sha256;
use crate::recording::replay::Overlay;
use crate::recording::replay::matrix::{Judgement, Played, expected, judge};
use crate::redact::{Choice, Redactor};
use crate::storage::pack::Pack;
use crate::text::excerpt;

/// Of stdout, and again of stderr.
const MAX_OUTPUT_BYTES: u64 = 16 << 20;

#[derive(clap::Args)]
#[command(mut_arg("command", |command| command.required(true)))]
pub struct Args {
    dir: PathBuf,
    /// Only this case (repeatable)
    #[arg(long, value_name = "NAME")]
    case: Vec<String>,
    #[command(flatten)]
    program: Program,
    #[command(flatten)]
    redactor: RedactorFlags,
    #[command(flatten)]
    limits: LimitFlags,
}

/// A command, and how to replay around it.
#[derive(clap::Args)]
pub struct Program {
    /// How long one run of the command may take
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = seconds, requires = "command")]
    timeout: Duration,
    /// A flag for each `parity replay`, as in --replay-flag=--order=any (repeatable)
    #[arg(
        long,
        value_name = "FLAG",
        allow_hyphen_values = true,
        requires = "command"
    )]
    replay_flag: Vec<OsString>,
    /// The command and its arguments. PARITY_CASE names the case
    #[arg(last = true, value_name = "CMD")]
    pub command: Vec<OsString>,
}

pub async fn main(args: Args) -> Result<ExitCode> {
    let pack = Pack::open(&args.dir)?;
    let cases = if args.case.is_empty() {
        pack.case_ids().map(str::to_owned).collect()
    } else {
        args.case.clone()
    };
    let choice = args.redactor.choice(&args.limits);
    let strict = Redactor::load(&Choice::default()).await?;
    let (mut passed, mut failed, mut skipped) = (0, 0, 0);
    for case in &cases {
        let mut baseline: Option<Vec<u8>> = None;
        for &overlay in Overlay::value_variants() {
            let judgement = if overlay == Overlay::Baseline || baseline.is_some() {
                let played = args.program.play(&args.dir, case, overlay, &choice).await?;
                let judgement = judge(
                    overlay,
                    &played,
                    baseline.as_ref().unwrap_or(&played.stdout),
                    &strict,
                )
                .await?;
                match (overlay, &judgement) {
                    (Overlay::Baseline, Judgement::Pass) => baseline = Some(played.stdout),
                    (Overlay::Baseline, _) if !played.stderr.is_empty() => {
                        eprintln!("{}", tail(&played.stderr, &strict).await?)
                    }
                    _ => {}
                }
                judgement
            } else {
                Judgement::Skip("the baseline failed")
            };
            let (count, word, why) = match judgement {
                Judgement::Pass => (&mut passed, "PASS", String::new()),
                Judgement::Fail(why) => (&mut failed, "FAIL", format!(": {why}")),
                Judgement::Skip(why) => (&mut skipped, "SKIP", format!(": {why}")),
            };
            *count += 1;
            say!(
                "{word}  {case}  {:<19}  {}{why}",
                overlay.name(),
                expected(overlay)
            )?;
        }
    }
    say!("\n{passed} passed, {failed} failed, {skipped} skipped")?;
    ensure!(passed + failed > 0, "nothing ran: the pack has no cases");
    Ok(super::verdict(failed == 0))
}

impl Program {
    /// A case's result, for gold. It holds only a hash of what was printed, which may be private.
    pub async fn result(&self, pack: &Path, case: &str, redactor: &Choice) -> Result<Json> {
        let played = self.play(pack, case, Overlay::Baseline, redactor).await?;
        let verdict = played
            .verdict
            .context("the command did not end in time (--timeout)")?;
        ensure!(verdict.failures.is_empty(), verdict.failures.join("\n"));
        ensure!(
            verdict.exit_code == 0,
            "the command exited with {}",
            verdict.exit_code
        );
        let stdout = sha256(&played.stdout).into();
        Ok(Json::object([
            ("status", "finalized".into()),
            ("calls", verdict.calls.into()),
            ("stdout_sha256", stdout),
        ]))
    }

    /// Each replay is a process of its own, so that it is just what the user gets by running it.
    async fn play(
        &self,
        pack: &Path,
        case: &str,
        overlay: Overlay,
        redactor: &Choice,
    ) -> Result<Played> {
        let (verdict, stdout, stderr) = (
            tempfile::NamedTempFile::new()?,
            tempfile::tempfile()?,
            tempfile::tempfile()?,
        );
        let mut replay = tokio::process::Command::new(std::env::current_exe()?);
        replay
            .args([
                "replay",
                &format!("--case={case}"),
                "--overlay",
                &overlay.name(),
            ])
            .arg("--pack")
            .arg(pack);
        replay
            .arg("--verdict")
            .arg(verdict.path())
            .args(&self.replay_flag);
        replay.args(
            redactor
                .redactor
                .iter()
                .flat_map(|name| ["--redactor", name]),
        );
        replay.args(
            redactor
                .policy
                .iter()
                .flat_map(|file| [Path::new("--policy"), file]),
        );
        let Limits { time, memory } = redactor.limits;
        replay.args(
            (time != Limits::default().time)
                .then(|| format!("--component-timeout={}", time.as_secs_f64())),
        );
        replay.args(memory.map(|bytes| format!("--component-memory={}", bytes >> 20)));
        replay
            .arg("--")
            .args(&self.command)
            .env("PARITY_CASE", case)
            .stdin(Stdio::null());
        replay
            .stdout(stdout.try_clone()?)
            .stderr(stderr.try_clone()?)
            .kill_on_drop(true);
        let ended = tokio::time::timeout(self.timeout, replay.status())
            .await
            .ok()
            .transpose()?;

        let (stdout, stderr) = (
            printed(stdout)?,
            String::from_utf8_lossy(&printed(stderr)?).into_owned(),
        );
        let verdict = match ended.map(|_| serde_json::from_reader(verdict.as_file())) {
            Some(Err(_)) => {
                let cause = stderr.trim().trim_start_matches("error: ");
                let lead = format!("cannot replay the case {case:?}: ");
                bail!("{lead}{}", excerpt(cause.trim_start_matches(&lead), 2000))
            }
            Some(Ok(verdict)) => Some(verdict),
            None => None,
        };
        Ok(Played {
            verdict,
            stdout,
            stderr,
        })
    }
}

fn printed(mut file: std::fs::File) -> Result<Vec<u8>> {
    ensure!(
        file.metadata()?.len() <= MAX_OUTPUT_BYTES,
        "the command printed over {} MiB",
        MAX_OUTPUT_BYTES >> 20
    );
    let mut bytes = Vec::new();
    file.rewind().and_then(|()| file.read_to_end(&mut bytes))?;
    Ok(bytes)
}

/// The last lines, masked and escaped.
async fn tail(stderr: &str, strict: &Redactor) -> Result<String> {
    let masked = strict.mask(&stderr.into()).await?;
    let lines: Vec<_> = masked.as_str().unwrap_or_default().lines().collect();
    Ok(crate::text::printable(
        &lines[lines.len().saturating_sub(20)..].join("\n"),
    ))
}
