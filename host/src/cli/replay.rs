//! `parity replay`: reads its flags, has `wrap::replay` play the recording, and prints the verdict.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};

use super::conditions::ConditionFlags;
use super::matrix::tally::Tally;
use super::subject::{SubjectFlags, print_ending};
use crate::recording::replay::{Order, Overlay, matrix};
use crate::text::{printable, warn};
use crate::wrap::Client;
use crate::wrap::replay::{self, Options, Replayed};
use crate::wrap::stress::{Stress, Tried};

#[derive(clap::Args)]
pub struct Args {
    /// The folder that holds manifest.json
    #[arg(long, value_name = "DIR")]
    pack: PathBuf,
    /// The recording
    #[arg(long, value_name = "NAME")]
    case: String,
    /// Whether the order of calls counts
    #[arg(long, default_value = "strict", ignore_case = true)]
    order: Order,
    /// Play the recording with something wrong in it
    #[arg(
        long,
        value_name = "NAME",
        default_value = "baseline",
        ignore_case = true
    )]
    overlay: Overlay,
    /// For `parity pack matrix`: where to write what was found
    #[arg(long, hide = true)]
    verdict: Option<PathBuf>,
    /// Keep the recorded timing, this many times as fast [default: no waiting]
    #[arg(long, value_name = "FACTOR", num_args = 0..=1, default_missing_value = "1", value_parser = factor)]
    speed: Option<f64>,
    /// A host that the program may try in vain; `*` is anything, `unnamed` a bare address (repeatable)
    #[arg(long, value_name = "HOST")]
    harmless_host: Vec<String>,
    #[command(flatten)]
    subject: SubjectFlags,
    #[command(flatten)]
    conditions: ConditionFlags,
    /// Rerun the program under every variant that is legal for the recording, and require the same result
    #[arg(long, conflicts_with_all = ["variant", "fault", "overlay"], help_heading = "Faults and pacing")]
    stress: bool,
}

fn factor(text: &str) -> Result<f64, &'static str> {
    match text.trim_end_matches(['x', 'X']).parse::<f64>() {
        Ok(factor) if factor.is_finite() && factor >= 0.0 => Ok(factor),
        _ => Err("give a number: 1 is as recorded, 2 is twice as fast, and 0 does not wait"),
    }
}

pub async fn main(args: Args) -> Result<ExitCode> {
    if args.stress {
        return stress(&args).await;
    }
    let prepared = replay::prepare(args.options()?).await?;
    let signals = args.subject.begin(&prepared.subject)?;
    let replayed = prepared.run(signals).await?;

    print_ending(&replayed.ending)?;
    if let Some(file) = &args.verdict {
        write_verdict(file, replayed)?;
        return Ok(ExitCode::SUCCESS);
    }

    for warning in &replayed.verdict.warnings {
        warn(warning);
    }
    for failure in &replayed.verdict.failures {
        eprintln!("error: {}", printable(failure));
    }
    if !replayed.verdict.is_ok() {
        return Ok(super::FAILED.into());
    }
    if let Some(idle_request) = replayed.idle_request {
        bail!(idle_request);
    }
    let summary = format!("replayed {:?} (calls: {})", args.case, replayed.calls);
    eprintln!("{}", printable(&summary));
    Ok(replayed.ending.code.into())
}

impl Args {
    fn options(&self) -> Result<Options> {
        let matching = self.subject.matching()?;
        Ok(Options {
            pack: self.pack.clone(),
            case: self.case.clone(),
            order: self.order,
            overlay: self.overlay,
            speed: self.speed.filter(|speed| *speed > 0.0),
            conditions: self.conditions.conditions()?,
            harmless_hosts: self.harmless_host.clone(),
            browsers: self.subject.origins.browsers(),
            subject: self.subject.options(&matching)?,
            matching,
        })
    }
}

/// Has `wrap::stress` rerun this command line, and prints a row for each run.
async fn stress(args: &Args) -> Result<ExitCode> {
    ensure!(
        !args.subject.only_serves(),
        "--stress needs a command to rerun, after `--`, or an agent and --prompt"
    );
    let options = args.options()?;
    let agent = match options.subject.client {
        Client::Agent(run) => Some(run.profile),
        _ => None,
    };
    let stress = Stress {
        parity: std::env::current_exe()?,
        case: options.case,
        arguments: plain_arguments(),
        agent,
    };

    let mut tally = Tally::default();
    let show = |tried: Tried| {
        let name = if tried.variants.is_empty() {
            "plain".to_owned()
        } else {
            format!("--variant {}", tried.variants)
        };
        tally.show(&name, &tried.judgement, tried.stderr.as_deref())
    };
    tokio::select! {
        biased;
        () = super::signals::interruption()? => return Ok(super::INTERRUPTED.into()),
        ran = stress.run(show) => ran?,
    }

    tally.summarise()?;
    ensure!(
        tally.failed > 0 || tally.passed > 1,
        "no variant changed any recorded response, so --stress has shown nothing"
    );
    Ok(super::verdict(tally.failed == 0))
}

/// What follows `parity replay` on this command line, without `--stress`.
fn plain_arguments() -> Vec<OsString> {
    let mut arguments: Vec<_> = std::env::args_os().skip(2).collect();
    if let Some(index) = arguments.iter().position(|word| word == "--stress") {
        arguments.remove(index);
    }
    arguments
}

/// Leaves what was found for the `pack matrix` or the `--stress` that started this process.
fn write_verdict(file: &Path, replayed: Replayed) -> Result<()> {
    let verdict = matrix::Verdict {
        exit_code: replayed.ending.code,
        crash_signal: replayed.ending.crash_signal,
        failures: replayed.verdict.failures,
        calls: replayed.calls,
        idle: replayed.idle_request.is_some(),
    };
    std::fs::write(file, serde_json::to_vec(&verdict)?)?;
    Ok(())
}
