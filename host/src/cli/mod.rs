//! The command line: flags and the environment are read here, and nowhere below.

use std::io::{ErrorKind, Write};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::components::sandbox::trial;
use crate::process::supervisor;
use crate::text::printable;

/// Prints a line of results, with control characters escaped.
macro_rules! say {
    ($($arg:tt)*) => {
        $crate::cli::print(&($crate::text::printable(&format!($($arg)*)) + "\n")).map(drop)
    };
}

/// Returns whether anyone is still reading. If not, a command carries on to its real exit code.
fn print(text: &str) -> std::io::Result<bool> {
    match std::io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(false),
        written => written.map(|()| true),
    }
}

mod cases;
mod completions;
mod conditions;
mod defaults;
mod diff;
mod exec;
mod export;
mod flags;
#[cfg(test)]
mod help_tests;
mod inspect;
mod list;
mod matrix;
mod new;
mod pack;
mod record;
mod redact;
mod replay;
mod reports;
mod run;
mod serve;
mod signals;
mod subject;
mod wrap;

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
    /// Serve the mock APIs until interrupted
    #[command(
        after_help = "Example:\n  parity serve --bind 127.0.0.1:8080 --scenarios ./scenarios"
    )]
    Serve(serve::Args),
    /// Run a command with every SDK pointed at a mock
    #[command(after_help = "Example:\n  parity exec --scenarios ./scenarios -- pytest")]
    Exec(exec::Args),
    /// Forward traffic to a real API, and record it if the gate allows
    #[command(
        after_help = "Example:\n  export PARITY_STAGE=dev PARITY_CAPTURE=1\n  export PARITY_ALLOWED_PRINCIPALS=me PARITY_PACK_ROOT=~/pack\n  parity record --upstream https://api.anthropic.com --principal me \\\n    --case chat -- pytest"
    )]
    Record(record::Args),
    /// Serve a recording, and fail on any call that differs from it
    #[command(after_help = "Example:\n  parity replay --pack ~/pack --case chat -- pytest")]
    Replay(replay::Args),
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
    /// Compare two reports, or check a manifest against a parity document and a run
    #[command(
        after_help = "Examples:\n  parity diff old.json new.json\n  parity diff --manifest mock_parity_scenarios.json --doc PARITY.md --no-run"
    )]
    Diff(diff::Args),
    /// Join the reports of a run's shards, and exit as the whole run would have
    #[command(
        after_help = "Example:\n  parity merge shard-*.json --junit junit.xml --html report.html"
    )]
    Merge(reports::MergeArgs),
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
    #[command(name = trial::COMMAND, hide = true)]
    Compile,
}

/// A check failed.
const FAILED: u8 = 1;
/// Bad usage or set-up, or nothing ran.
const UNUSABLE: u8 = 2;
/// What a shell reports for Ctrl-C.
const INTERRUPTED: u8 = 130;

fn verdict(held: bool) -> ExitCode {
    if held {
        ExitCode::SUCCESS
    } else {
        ExitCode::from(FAILED)
    }
}

pub fn main() -> ExitCode {
    parse().and_then(start).unwrap_or_else(|error| {
        eprintln!("error: {}", printable(&format!("{error:#}")));
        ExitCode::from(UNUSABLE)
    })
}

fn parse() -> Result<Command> {
    // These run in a case's workspace, as a shell starts, or on parity's behalf, where no file may steer them.
    let unsteered = std::env::args_os().nth(1).is_some_and(|name| {
        name == "agent" || name == "completions" || name.as_encoded_bytes().starts_with(b"__")
    });
    let command = if unsteered {
        Cli::command()
    } else {
        defaults::apply(Cli::command())?
    };
    Ok(Cli::from_arg_matches(&command.get_matches())?.command)
}

fn start(command: Command) -> Result<ExitCode> {
    // It starts once for each case, and needs no threads.
    if let Command::Supervise(args) = command {
        return supervisor::main(args);
    }
    // On Linux this path still works after the binary has been replaced, as under a long `serve`.
    trial::enable(if cfg!(target_os = "linux") {
        "/proc/self/exe".into()
    } else {
        std::env::current_exe()?
    });
    let runtime = tokio::runtime::Runtime::new()?;
    let code = runtime.block_on(dispatch(command));
    runtime.block_on(export::finish());
    // A thread may still be compiling, or blocked in a guest's file.
    runtime.shutdown_timeout(Duration::from_millis(100));
    code
}

async fn dispatch(command: Command) -> Result<ExitCode> {
    match command {
        Command::Run(args) => run::main(args).await,
        Command::Serve(args) => serve::main(args).await,
        Command::Exec(args) => exec::main(args).await,
        Command::Record(args) => record::main(args).await,
        Command::Replay(args) => replay::main(args).await,
        Command::List(args) => list::main(args).await,
        Command::Inspect(args) => inspect::main(args).await,
        Command::New(args) => new::main(args),
        Command::Completions(args) => completions::main(args, Cli::command()),
        Command::Merge(args) => reports::merge(&args),
        Command::Diff(args) => diff::main(args).await,
        Command::Supervise(args) => supervisor::main(args),
        Command::Compile => trial::main(),
        Command::Agent(args) => crate::agents::reference::main(args).await,
        Command::Pack(command) => pack::main(command).await,
        Command::Redact(args) => redact::main(args).await,
    }
}
