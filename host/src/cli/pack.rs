//! `parity pack`: the commands that work on a folder of cassettes. They read flags and print, and
//! [`crate::pack`] does the work.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::Subcommand;

use super::FAILED;
use super::flags::LimitFlags;
use super::redact::RedactorFlags;
use crate::canonical::Json;
use crate::redact::Redactors;
use crate::report::{recording, write_file};
use crate::storage::pack::{Cassette, Event, Findings, Folder, MANIFEST, Pack, replay_inputs};
use crate::text::{excerpt, printable, shell_line};

/// How much of a cassette's key `show` prints, and how many characters of a payload or an expected result.
const SHOWN_KEY_DIGITS: usize = 12;
const MAX_SHOWN_JSON: usize = 200;

#[derive(Subcommand)]
pub enum Command {
    /// Check the schema, the references, the hashes and the file names
    #[command(after_help = "Example:\n  parity pack verify ~/pack")]
    Verify { dir: PathBuf },
    /// List the cases and their cassettes
    #[command(
        after_help = "Examples:\n  parity pack show ~/pack\n  parity pack show ~/pack --case chat --html chat.html"
    )]
    Show {
        dir: PathBuf,
        /// Only this case, with its events
        #[arg(long, value_name = "NAME")]
        case: Option<String>,
        /// Also write one self-contained HTML page, with every event
        #[arg(long, value_name = "FILE")]
        html: Option<PathBuf>,
    },
    /// Replay each case twice, and warn if its result is not the expected one
    #[command(
        after_help = "Examples:\n  parity pack gold ~/pack\n  parity pack gold ~/pack --write-gold -- python app.py"
    )]
    Gold(GoldArgs),
    /// Run a command under each of the six overlays, and judge it
    #[command(after_help = "Example:\n  parity pack matrix ~/pack --case chat -- python app.py")]
    Matrix(super::matrix::Args),
    /// Send the pack to object storage
    #[command(after_help = "Example:\n  parity pack export ~/pack --to s3://my-bucket/packs/chat")]
    Export(super::export::ExportArgs),
    /// Fetch a pack from object storage into DIR
    #[command(after_help = "Example:\n  parity pack pull ~/pack --from s3://my-bucket/packs/chat")]
    Pull(super::export::PullArgs),
    /// Print the descriptor of a rewrite, which is not available; nothing is run
    #[command(after_help = "Example:\n  parity pack rewrite ~/pack")]
    Rewrite {
        dir: PathBuf,
        /// [default: manifest.rewritten.json in DIR]
        #[arg(long, value_name = "FILE")]
        output: Option<PathBuf>,
        #[arg(long, value_name = "NAME", default_value = "omi-replay-rewrite")]
        binary: String,
    },
}

#[derive(clap::Args)]
pub struct GoldArgs {
    dir: PathBuf,
    /// Make the new results the expected ones
    #[arg(long)]
    write_gold: bool,
    #[command(flatten)]
    program: super::matrix::Program,
    #[command(flatten)]
    redactor: RedactorFlags,
    #[command(flatten)]
    limits: LimitFlags,
}

pub async fn main(command: Command) -> Result<ExitCode> {
    match command {
        Command::Verify { dir } => verify(&dir),
        Command::Show { dir, case, html } => show(&dir, case.as_deref(), html.as_deref()).await,
        Command::Gold(args) => gold(args).await,
        Command::Matrix(args) => super::matrix::main(args).await,
        Command::Export(args) => super::export::export(args).await,
        Command::Pull(args) => super::export::pull(args).await,
        Command::Rewrite {
            dir,
            output,
            binary,
        } => describe_rewrite(&dir, output, &binary),
    }
}

fn print_error(problem: impl std::fmt::Display) {
    eprintln!("error: {}", printable(&format!("{problem:#}")));
}

/// A pack, and what verifying it found.
struct Examined {
    pack: Pack,
    findings: Findings,
}

/// Verifies a pack. A manifest that cannot be read is a failed check, so it is printed and gives `None`.
fn examine(dir: &Path) -> Result<Option<Examined>> {
    ensure!(
        dir.join(MANIFEST).symlink_metadata().is_ok(),
        "{} is not a pack: it has no {MANIFEST}",
        dir.display()
    );
    let folder = Folder::open(dir).ok();
    let _lock = folder.and_then(|folder| folder.lock_for_reading());

    match Pack::open(dir) {
        Ok(pack) => {
            let findings = pack.verify();
            Ok(Some(Examined { pack, findings }))
        }
        Err(error) => {
            print_error(error);
            Ok(None)
        }
    }
}

fn print_findings(findings: &Findings) {
    for warning in &findings.warnings {
        eprintln!("warning: {}", printable(warning));
    }
    for problem in &findings.problems {
        print_error(problem);
    }
}

fn verify(dir: &Path) -> Result<ExitCode> {
    let Some(Examined { pack, findings }) = examine(dir)? else {
        return Ok(FAILED.into());
    };
    print_findings(&findings);
    if !findings.problems.is_empty() {
        return Ok(FAILED.into());
    }
    say!(
        "ok: {} (cases: {}, cassettes: {})",
        pack.id(),
        findings.cases,
        findings.cassettes
    )?;
    Ok(ExitCode::SUCCESS)
}

async fn show(dir: &Path, only_case: Option<&str>, html: Option<&Path>) -> Result<ExitCode> {
    let pack = Pack::open(dir)?;
    let cases = match only_case {
        Some(id) => vec![pack.case(id)?],
        None => pack.cases()?,
    };
    if let Some(path) = html {
        write_file(path, &recording::render(&pack, &cases).await?)?;
    }

    let mut code = ExitCode::SUCCESS;
    say!("pack {}", pack.id())?;
    for case in cases {
        say!(
            "case {}  expects {}",
            case.id,
            abridged(&case.expected_outcomes)
        )?;
        for reference in &case.cassette_refs {
            let cassette = match pack.cassette(reference) {
                Ok(cassette) => cassette,
                Err(error) => {
                    print_error(error);
                    code = FAILED.into();
                    continue;
                }
            };
            show_cassette(&cassette)?;
            if only_case.is_some() {
                show_events(&cassette.events)?;
            }
        }
    }
    Ok(code)
}

fn show_cassette(cassette: &Cassette) -> Result<()> {
    let identity = &cassette.identity;
    let counter = |name| identity.as_json().get(name).map(Json::canonical);
    let truncated = cassette
        .truncated()
        .map(|what| format!("  truncated {what}"));
    say!(
        "  {key}  {lane} {route}  call {call} retry {retry}  {count} events in {span} ms  {algorithm}{truncated}",
        key = &identity.key()[..SHOWN_KEY_DIGITS],
        lane = identity.lane(),
        route = identity.route(),
        call = counter("call_ordinal").unwrap_or_default(),
        retry = counter("retry_attempt").unwrap_or_default(),
        count = cassette.events.len(),
        span = cassette.events.last().map_or(0, |event| event.dt_ms),
        algorithm = cassette.fingerprint.algorithm,
        truncated = truncated.unwrap_or_default(),
    )?;
    Ok(())
}

fn show_events(events: &[Event]) -> Result<()> {
    for event in events {
        say!(
            "    {:>6} ms  {:<8}  {}",
            event.dt_ms,
            event.direction.as_str(),
            abridged(&event.payload)
        )?;
    }
    Ok(())
}

fn abridged(json: &Json) -> String {
    excerpt(&json.canonical(), MAX_SHOWN_JSON)
}

async fn gold(args: GoldArgs) -> Result<ExitCode> {
    let Some(Examined {
        mut pack,
        mut findings,
    }) = examine(&args.dir)?
    else {
        return Ok(FAILED.into());
    };
    findings.excuse_layout();
    print_findings(&findings);
    if !findings.problems.is_empty() {
        return Ok(FAILED.into());
    }

    let choice = args.redactor.choice(&args.limits);
    let redactors = Redactors::load(&choice).await?;
    // A missing redactor or policy is bad set-up, not a failed check.
    for case in pack.cases()? {
        pack.topology(&case, &redactors).await?;
    }
    let write = if args.write_gold {
        Some(redactors.chosen().await?)
    } else {
        None
    };

    let run_case = async |pack: &Pack, id: &str| {
        if args.program.command.is_empty() {
            replay_inputs(pack, id, &redactors).await
        } else {
            args.program.result(&args.dir, id, &choice).await
        }
    };
    let report = match pack.gold(write, run_case).await {
        Ok(report) => report,
        Err(error) => {
            print_error(error);
            return Ok(FAILED.into());
        }
    };

    say!("{}", report.to_json().indented())?;
    if args.write_gold {
        let manifest = args.dir.join(MANIFEST);
        eprintln!("wrote {}", printable(&manifest.display().to_string()));
    } else if !report.drifts.is_empty() {
        eprintln!(
            "warning: results have drifted; to accept them, run: {}",
            printable(&command_that_writes_gold())
        );
    }
    Ok(ExitCode::SUCCESS)
}

/// This run's command line, with `--write-gold` added.
fn command_that_writes_gold() -> String {
    let mut words: Vec<_> = std::env::args_os()
        .map(|word| word.to_string_lossy().into_owned())
        .collect();
    // Straight after the command's name, the flag cannot be taken for a word that follows `--`.
    let after_name = ["parity", "pack", "gold"].len();
    words.insert(after_name, "--write-gold".into());
    shell_line(words.iter().map(String::as_str))
}

fn describe_rewrite(dir: &Path, output: Option<PathBuf>, binary: &str) -> Result<ExitCode> {
    let input = dir.join(MANIFEST);
    let output = output.unwrap_or_else(|| dir.join("manifest.rewritten.json"));
    let input = &*input.to_string_lossy();
    let output = &*output.to_string_lossy();

    let command = [binary, "--manifest", input, "--output", output];
    let descriptor = Json::object([
        ("command", command.into_iter().collect()),
        ("input_manifest", input.into()),
        ("output_manifest", output.into()),
        ("available", false.into()),
    ]);
    say!("{}", descriptor.indented())?;
    Ok(ExitCode::SUCCESS)
}
