//! The command line. Flags and the environment are read here, and nowhere below.
//!
//! [`main`] takes the `defaults` from parity.toml, parses the command line, has `outputs` check that nothing which
//! the command reads will be overwritten, and hands over to the command's own module. That module turns its flags
//! into a call of the library, and prints what comes back.

// This comes first, so that the modules below can use its macro.
#[macro_use]
mod stdout;

mod add;
mod cases;
mod completions;
mod conditions;
mod defaults;
mod diff;
mod exec;
mod exit;
mod explore;
mod export;
mod fetch;
mod flags;
#[cfg(test)]
mod help_tests;
mod import;
mod inputs;
mod inspect;
mod list;
mod matrix;
mod merge;
mod new;
mod outputs;
mod pack;
mod push;
mod record;
mod redact;
mod replay;
mod reports;
mod run;
mod serve;
mod signals;
mod subject;
mod transfer;
mod wrap;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::components::builtin;
pub use crate::components::sandbox::precompiled::enable as enable_precompiled;
use crate::components::sandbox::{dry_run, precompiled};
use crate::mcp::bridge;
use crate::process::{self, supervisor};
use exit::{FAILED, INTERRUPTED, UNUSABLE, verdict};
use inputs::Inputs;
use reports::ReportFlags;
use stdout::print;

/// How long an ending command waits for a thread that is still compiling, or is blocked in a guest's file.
const SHUTDOWN_WAIT: Duration = Duration::from_millis(100);

/// Deterministic, offline, end-to-end tests for AI agents and LLM/STT backends
#[derive(Parser)]
#[command(
    name = "parity",
    version,
    after_help = "Examples:\n  parity run claw\n  parity exec --scenarios ./scenarios -- pytest\n\nExit codes: 0 all held, 1 a check failed, 2 bad usage or set-up"
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run scenarios against an agent
    #[command(
        after_help = "Examples:\n  parity run claw\n  parity run portable --agent codex --agent claude-code\n  parity run --scenarios ./scenarios --report report.json"
    )]
    Run(run::Args),
    /// Find bugs in an agent with no test written, and write a short script for each
    #[command(
        after_help = "Examples:\n  parity explore --agent codex\n  parity explore --agent my-agent.toml --cases 500 --seed 7 --out found"
    )]
    Explore(explore::Args),
    /// Serve the mock APIs until interrupted
    #[command(
        after_help = "Example:\n  parity serve --bind 127.0.0.1:8080 --scenarios ./scenarios"
    )]
    Serve(serve::Args),
    /// Run a command with every SDK pointed at a mock or a cassette
    #[command(
        after_help = "Examples:\n  parity exec --scenarios ./scenarios -- pytest\n  parity exec --cassette chat.json --record missing -- python app.py"
    )]
    Exec(exec::Args),
    /// Forward traffic to a real API, and record it if the gate allows
    #[command(
        after_help = "Example:\n  export PARITY_STAGE=dev PARITY_CAPTURE=1\n  export PARITY_ALLOWED_PRINCIPALS=me PARITY_PACK_ROOT=~/pack\n  parity record --upstream https://api.anthropic.com --principal me \\\n    --case chat -- pytest"
    )]
    Record(record::Args),
    /// Serve a recording, and fail on any call that differs from it
    #[command(after_help = "Example:\n  parity replay --pack ~/pack --case chat -- pytest")]
    Replay(replay::Args),
    /// Turn a cassette of vcrpy or a HAR file into a test's cassette
    #[command(
        after_help = "Example:\n  parity import cassettes/test_chat.yaml cassettes/test_chat.json"
    )]
    Import(import::Args),
    /// Show the scenarios, providers and agents that are loaded, and from where
    #[command(
        after_help = "Examples:\n  parity list\n  parity list 'claw/bash_*'\n  parity list --scenarios ./scenarios"
    )]
    List(list::Args),
    /// Show what a component is, what it imports and what it would be granted
    #[command(after_help = "Example:\n  parity inspect my-check/my-check.wasm")]
    Inspect(inspect::Args),
    /// Start a scenario, a redactor or a provider, in a folder that `make` builds
    #[command(
        after_help = "Examples:\n  parity new scenario my-check\n  parity new scenario my-check --lang python"
    )]
    New(new::Args),
    /// Publish a component, or a folder of scripts and data, to an OCI registry
    #[command(
        after_help = "Examples:\n  parity push scenarios oci://registry.example.com/team/checks:1\n  parity push my-check/my-check.wasm oci://localhost:5000/my-check --plain-http"
    )]
    Push(push::Args),
    /// Download a pack from a registry or from git, show it, and pin it in parity.lock
    #[command(
        after_help = "Examples:\n  parity add oci://registry.example.com/team/checks:1\n  parity add git+https://example.com/team/checks.git@v1"
    )]
    Add(add::Args),
    /// Download what parity.lock pins and the cache lacks
    #[command(after_help = "Example:\n  parity fetch && parity run")]
    Fetch(fetch::Args),
    /// Compare two reports, or check a manifest against a parity document and a run
    #[command(
        after_help = "Examples:\n  parity diff old.json new.json\n  parity diff --manifest mock_parity_scenarios.json --doc PARITY.md --no-run"
    )]
    Diff(diff::Args),
    /// Join the reports of a run's shards, and exit as the whole run would have
    #[command(
        after_help = "Example:\n  parity merge shard-*.json --junit junit.xml --html report.html"
    )]
    Merge(merge::Args),
    /// Work on a pack of cassettes
    #[command(
        subcommand,
        after_help = "Examples:\n  parity pack verify ~/pack\n  parity pack show ~/pack --case chat"
    )]
    Pack(pack::Command),
    /// Redact JSON values, one a line, and print each masked, dropped and fingerprinted
    #[command(
        after_help = "Examples:\n  echo '{\"password\": \"hunter2\"}' | parity redact\n  parity redact --policy policy.toml < values.jsonl"
    )]
    Redact(redact::Args),
    /// The reference agent: a small real agent, and the default of `parity run`
    #[command(
        after_help = "Example:\n  parity agent --base-url http://127.0.0.1:8080 --api-key any \\\n    PARITY_SCENARIO:streaming_text"
    )]
    Agent(crate::agents::reference::Args),
    /// Print a script that completes commands and flags in a shell
    #[command(
        after_help = "Examples:\n  parity completions bash > ~/.parity.bash && source ~/.parity.bash\n  parity completions fish > ~/.config/fish/completions/parity.fish"
    )]
    Completions(completions::Args),
    #[command(name = supervisor::COMMAND, hide = true)]
    Supervise(supervisor::Args),
    #[command(name = bridge::COMMAND, hide = true)]
    Bridge(bridge::Args),
    #[command(name = dry_run::COMMAND, hide = true)]
    Compile,
    #[command(name = precompiled::COMMAND, hide = true)]
    Precompile { folder: PathBuf },
}

/// Runs the `parity` binary.
pub fn main() -> ExitCode {
    match parse().and_then(start) {
        Ok(code) => code,
        Err(error) => {
            let error = process::explain_shortage(error);
            let message = crate::text::message(&format!("{error:#}"));
            // Unlike `eprintln!`, this does not panic when stderr is closed or full.
            let _ = writeln!(std::io::stderr(), "error: {message}");
            ExitCode::from(UNUSABLE)
        }
    }
}

/// Reads the command line, and refuses one that would overwrite its own inputs.
fn parse() -> Result<Command> {
    let mut cli = Cli::command();
    if takes_defaults() {
        cli = match defaults::apply(cli) {
            Ok(cli) => cli,
            Err(error) => {
                // The error in parity.toml is the one to show.
                let _ = clear_reports_without_defaults();
                return Err(error);
            }
        };
    }

    let matches = cli.get_matches_mut();
    let command = Cli::from_arg_matches(&matches)?.command;
    if !command.ignores_report_flags() {
        outputs::check(&cli, &matches, Inputs::default())?;
    }
    Ok(command)
}

/// Whether parity.toml applies. It does not to the commands that run in a case's workspace, as a shell starts, or on
/// parity's own behalf: no file may steer those.
fn takes_defaults() -> bool {
    let name = std::env::args_os().nth(1).unwrap_or_default();
    let is_hidden = name.as_encoded_bytes().starts_with(b"__");
    !is_hidden && name != "agent" && name != "completions"
}

/// Clears the earlier reports of a command that a broken parity.toml keeps from starting.
fn clear_reports_without_defaults() -> Result<()> {
    let cli = Cli::command();
    let matches = cli.clone().try_get_matches()?;
    let command = Cli::from_arg_matches(&matches)?.command;
    let Some(reports) = command.reports() else {
        return Ok(());
    };

    let mut inputs = Inputs::default();
    inputs.add_unknown(Path::new(defaults::FILE));
    outputs::check(&cli, &matches, inputs)?;
    reports.clear()
}

impl Command {
    /// The reports that the command will write.
    fn reports(&self) -> Option<&ReportFlags> {
        match self {
            Self::Run(args) => Some(&args.reports),
            Self::Explore(args) => Some(&args.reports),
            Self::Merge(args) => Some(&args.reports),
            Self::Diff(args) if args.runs_cases() => Some(&args.reports),
            _ => None,
        }
    }

    /// A `diff` that runs nothing leaves the file in `MOCK_PARITY_REPORT_PATH` alone, and so may read it.
    fn ignores_report_flags(&self) -> bool {
        matches!(self, Self::Diff(args) if !args.runs_cases())
    }
}

/// Runs a command to its end.
fn start(command: Command) -> Result<ExitCode> {
    // The supervisor starts once for each case, and needs no threads.
    if let Command::Supervise(args) = command {
        return supervisor::main(args);
    }
    // Whatever ends the command early, no earlier report is left to pass for its own.
    if let Some(reports) = command.reports() {
        reports.clear()?;
    }

    dry_run::enable(process::own_executable()?);
    let runtime = process::runtime()?;
    let code = runtime.block_on(dispatch(command));
    runtime.block_on(export::finish());
    runtime.shutdown_timeout(SHUTDOWN_WAIT);
    code
}

async fn dispatch(command: Command) -> Result<ExitCode> {
    match command {
        Command::Run(args) => run::main(args).await,
        Command::Explore(args) => explore::main(args).await,
        Command::Serve(args) => serve::main(args).await,
        Command::Exec(args) => exec::main(args).await,
        Command::Record(args) => record::main(args).await,
        Command::Replay(args) => replay::main(args).await,
        Command::Import(args) => import::main(args).await,
        Command::List(args) => list::main(args).await,
        Command::Inspect(args) => inspect::main(args).await,
        Command::New(args) => new::main(args),
        Command::Push(args) => transfer::until_interrupted(push::main(args)).await,
        Command::Add(args) => transfer::until_interrupted(add::main(args)).await,
        Command::Fetch(args) => transfer::until_interrupted(fetch::main(args)).await,
        Command::Completions(args) => completions::main(args, Cli::command()),
        Command::Merge(args) => merge::main(&args),
        Command::Diff(args) => diff::main(args).await,
        Command::Supervise(args) => supervisor::main(args),
        Command::Bridge(args) => bridge::main(args).await,
        Command::Compile => dry_run::main(),
        Command::Precompile { folder } => {
            precompiled::write(&builtin::binaries(), &folder).map_err(anyhow::Error::msg)?;
            Ok(ExitCode::SUCCESS)
        }
        Command::Agent(args) => crate::agents::reference::main(args).await,
        Command::Pack(command) => pack::main(command).await,
        Command::Redact(args) => redact::main(args).await,
    }
}
