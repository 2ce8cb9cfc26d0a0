//! `parity pack`: work on a folder of cassettes.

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
use crate::storage::pack::{Cassette, MANIFEST, Pack, replay_inputs};
use crate::text::{excerpt, printable, shell_line};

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
        Command::Show { dir, case, html } => {
            show(&Pack::open(&dir)?, case.as_deref(), html.as_deref()).await
        }
        Command::Gold(args) => gold(args).await,
        Command::Matrix(args) => super::matrix::main(args).await,
        Command::Export(args) => super::export::export(args).await,
        Command::Pull(args) => super::export::pull(args).await,
        Command::Rewrite {
            dir,
            output,
            binary,
        } => rewrite(
            &dir.join(MANIFEST),
            &output.unwrap_or_else(|| dir.join("manifest.rewritten.json")),
            &binary,
        ),
    }
}

fn fail(problem: impl std::fmt::Display) -> ExitCode {
    eprintln!("error: {}", printable(&format!("{problem:#}")));
    ExitCode::from(FAILED)
}

/// The pack and a summary of it, if it passes. Otherwise the problems have been printed.
fn verified(dir: &Path) -> Result<Option<(Pack, String)>> {
    ensure!(
        dir.join(MANIFEST).symlink_metadata().is_ok(),
        "{} is not a pack: it has no {MANIFEST}",
        dir.display()
    );
    let Ok(pack) = Pack::open(dir).map_err(fail) else {
        return Ok(None);
    };
    let findings = pack.verify();
    for warning in &findings.warnings {
        eprintln!("warning: {}", printable(warning));
    }
    for problem in &findings.problems {
        fail(problem);
    }
    let summary = format!(
        "{} (cases: {}, cassettes: {})",
        pack.id(),
        findings.cases,
        findings.cassettes
    );
    Ok(findings.problems.is_empty().then_some((pack, summary)))
}

fn verify(dir: &Path) -> Result<ExitCode> {
    let Some((_, summary)) = verified(dir)? else {
        return Ok(FAILED.into());
    };
    say!("ok: {summary}")?;
    Ok(ExitCode::SUCCESS)
}

async fn show(pack: &Pack, only: Option<&str>, html: Option<&Path>) -> Result<ExitCode> {
    let cases = only.map_or_else(|| pack.cases(), |id| pack.case(id).map(|case| vec![case]))?;
    if let Some(path) = html {
        write_file(path, &recording::render(pack, &cases).await?)?;
    }
    let mut code = ExitCode::SUCCESS;
    say!("pack {}", pack.id())?;
    for case in cases {
        say!(
            "case {}  expects {}",
            case.id,
            excerpt(&case.expected_outcomes.canonical(), 200)
        )?;
        for reference in &case.cassette_refs {
            match pack.cassette(reference) {
                Ok(cassette) => show_cassette(&cassette, only.is_some())?,
                Err(error) => code = fail(error),
            }
        }
    }
    Ok(code)
}

fn show_cassette(cassette: &Cassette, with_events: bool) -> Result<()> {
    let Cassette {
        identity, events, ..
    } = cassette;
    let counter = |name| {
        identity
            .as_json()
            .get(name)
            .map(Json::canonical)
            .unwrap_or_default()
    };
    let truncated = cassette
        .truncated()
        .map(|what| format!("  truncated {what}"))
        .unwrap_or_default();
    say!(
        "  {}  {} {}  call {} retry {}  {} events in {} ms  {}{truncated}",
        &identity.key()[..12],
        identity.lane(),
        identity.route(),
        counter("call_ordinal"),
        counter("retry_attempt"),
        events.len(),
        events.last().map_or(0, |event| event.dt_ms),
        cassette.fingerprint.algorithm,
    )?;
    for event in events.iter().filter(|_| with_events) {
        say!(
            "    {:>6} ms  {:<8}  {}",
            event.dt_ms,
            event.direction.as_str(),
            excerpt(&event.payload.canonical(), 200)
        )?;
    }
    Ok(())
}

async fn gold(args: GoldArgs) -> Result<ExitCode> {
    let Some((mut pack, _)) = verified(&args.dir)? else {
        return Ok(FAILED.into());
    };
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
    let run = async |pack: &Pack, id: &str| match args.program.command.is_empty() {
        true => replay_inputs(pack, id, &redactors).await,
        false => args.program.result(&args.dir, id, &choice).await,
    };
    let report = match pack.gold(write, run).await {
        Ok(report) => report,
        Err(error) => return Ok(fail(error)),
    };
    say!("{}", report.to_json().indented())?;
    if args.write_gold {
        eprintln!(
            "wrote {}",
            printable(&args.dir.join(MANIFEST).display().to_string())
        );
    } else if !report.drifts.is_empty() {
        let mut words: Vec<_> = std::env::args_os()
            .map(|word| word.to_string_lossy().into_owned())
            .collect();
        // Straight after `parity pack gold`, it cannot be taken for a word that follows `--`.
        words.insert(3, "--write-gold".into());
        let accept = shell_line(words.iter().map(String::as_str));
        eprintln!(
            "warning: results have drifted; to accept them, run: {}",
            printable(&accept)
        );
    }
    Ok(ExitCode::SUCCESS)
}

fn rewrite(input: &Path, output: &Path, binary: &str) -> Result<ExitCode> {
    let (input, output) = (&*input.to_string_lossy(), &*output.to_string_lossy());
    let descriptor = Json::object([
        (
            "command",
            [binary, "--manifest", input, "--output", output]
                .into_iter()
                .collect(),
        ),
        ("input_manifest", input.into()),
        ("output_manifest", output.into()),
        ("available", false.into()),
    ]);
    say!("{}", descriptor.indented())?;
    Ok(ExitCode::SUCCESS)
}
