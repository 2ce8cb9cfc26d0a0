//! `parity exec`: reads its flags, has `wrap::exec` run the command, and prints the verdict.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, ensure};

use super::flags::VolatileFlags;
use super::serve::MockFlags;
use super::signals;
use super::wrap::WrapFlags;
use crate::components::catalog::{Change, LiveCatalog, Loader};
use crate::process::signals::PASSED_ON;
use crate::recording::cassette::{NeedsRecording, TestCassette};
use crate::text::{message, shell_line, warn};
use crate::wrap::exec::{self, Executed};

#[derive(clap::Args)]
#[command(mut_arg("command", |command| command.required(true)))]
pub struct Args {
    #[command(flatten)]
    wrap: WrapFlags,
    /// Answer from this cassette, in place of the mock
    #[arg(long, value_name = "FILE")]
    cassette: Option<PathBuf>,
    #[command(flatten)]
    mock: MockFlags,
    #[command(flatten)]
    volatile: VolatileFlags,
}

pub async fn main(mut args: Args) -> Result<ExitCode> {
    if args.mock.cassettes.is_empty() {
        ensure!(
            args.mock.record.is_none() || args.cassette.is_some(),
            "--record needs --cassette FILE, or --cassettes DIR for tests that name their own"
        );
        args.mock.cassettes.push(".".into());
    }

    let loader = Loader::loaded(args.mock.sources.sources()?).await?;
    let first_catalog = loader.catalog();
    let catalog = LiveCatalog::following(loader, Change::warn_if_broken);
    let surroundings = args.mock.surroundings(args.volatile.volatile()).await?;
    let server = args.mock.server(catalog, &surroundings).await?;
    if let Some(file) = &args.cassette {
        let opened = TestCassette::open(file, &surroundings, first_catalog.clone()).await;
        let cassette = opened.map_err(|error| NeedsRecording::advise(error, &to_record("all")))?;
        server.default_session.use_cassette(cassette)?;
    }

    let options = args.wrap.options(args.wrap.command()?)?;
    let prepared = exec::prepare(&options, &first_catalog, server).await?;
    for warning in &prepared.subject.warnings {
        warn(warning);
    }

    let executed = prepared.run(signals::listen(&PASSED_ON)?).await?;
    for failure in &executed.verdict.failures {
        eprintln!("error: {}", message(failure));
    }
    for warning in &executed.verdict.warnings {
        warn(warning);
    }
    if let Some(file) = &args.cassette
        && let Some(note) = note_on_cassette(file, args.mock.record.is_some(), &executed)
    {
        eprintln!("{}", message(&note));
    }

    if executed.ending.code != 0 {
        return Ok(executed.ending.code.into());
    }
    Ok(super::verdict(executed.verdict.is_ok()))
}

/// What became of a recording, or how to mend a replay that failed.
fn note_on_cassette(file: &Path, is_recording: bool, executed: &Executed) -> Option<String> {
    if is_recording {
        let unwritten = || {
            format!(
                "{} was not written, because the run did not pass",
                file.display()
            )
        };
        return Some(executed.kept.clone().unwrap_or_else(unwritten));
    }
    (!executed.verdict.is_ok()).then(|| to_record("missing"))
}

/// The command that was typed, with this record mode in place of its own.
fn to_record(mode: &str) -> String {
    let mut words = Vec::from(["parity", "exec", "--record", mode].map(String::from));
    let typed = std::env::args_os().skip(2);
    let mut typed = typed.map(|word| word.to_string_lossy().into_owned());
    while let Some(word) = typed.next() {
        match word.as_str() {
            "--record" => drop(typed.next()),
            "--" => {
                words.push(word);
                words.extend(&mut typed);
            }
            flag if flag.starts_with("--record=") => {}
            _ => words.push(word),
        }
    }
    let command = shell_line(words.iter().map(String::as_str));
    format!("to record it: {command}")
}
