//! `parity replay`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use super::conditions::ConditionFlags;
use super::subject::SubjectFlags;
use super::wrap::Purpose;
use crate::recording::replay::matrix::Verdict;
use crate::recording::replay::{Order, Overlay, Recording, Replay, Settings};
use crate::recording::traffic::{Paths, Rules};
use crate::redact::Redactors;
use crate::server::Server;
use crate::session::Session;
use crate::text::printable;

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
}

fn factor(text: &str) -> Result<f64, &'static str> {
    let factor = text
        .trim_end_matches(['x', 'X'])
        .parse()
        .ok()
        .filter(|factor: &f64| factor.is_finite() && *factor >= 0.0);
    factor.ok_or("give a number: 1 is as recorded, 2 is twice as fast, and 0 does not wait")
}

pub async fn main(args: Args) -> Result<ExitCode> {
    let late = Rules::compile(&args.subject.volatile()?)?;
    let redactors = Redactors::load(&args.subject.redactor()).await?;
    let recording = Recording::open(&args.pack, &args.case, &redactors).await?;
    let mut subject = args.subject.prepare(Purpose::Replay).await?;
    let paths = Paths::for_replay(&subject.folders, &recording.inputs.folders)?;
    let lens = args
        .subject
        .lens(&recording.inputs.volatile, paths, None)
        .await?;
    let speed = args.speed.filter(|speed| *speed > 0.0);
    let replay = Replay::new(
        recording,
        lens,
        Settings {
            order: args.order,
            overlay: args.overlay,
            speed,
            late,
            conditions: args.conditions.conditions()?,
            harmless_hosts: args.harmless_host.clone(),
        },
    );
    subject.watch(&replay.egress)?;

    let server = Server::for_recording(Session::new(replay.clone()))
        .browsers(args.subject.origins.browsers())
        .watching(replay.egress.clone());
    let served = subject.run(server).await?;
    let code = served.outcome?;
    let failures = served.verdict?.failures;
    let idle_request = replay.idle_request();
    let verdict = Verdict {
        exit_code: code,
        crash_signal: (code > 128).then(|| i32::from(code - 128)),
        failures,
        calls: replay.calls(),
        idle: idle_request.is_some(),
    };
    if let Some(path) = &args.verdict {
        std::fs::write(path, serde_json::to_vec(&verdict)?)?;
        return Ok(ExitCode::SUCCESS);
    }
    for failure in &verdict.failures {
        eprintln!("error: {}", printable(failure));
    }
    if !verdict.failures.is_empty() {
        return Ok(super::FAILED.into());
    }
    if let Some(idle_request) = idle_request {
        anyhow::bail!(idle_request);
    }
    eprintln!(
        "{}",
        printable(&format!(
            "replayed {:?} (calls: {})",
            args.case,
            replay.calls()
        ))
    );
    Ok(code.into())
}
