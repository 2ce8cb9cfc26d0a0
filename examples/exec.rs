//! Runs a command against the mock, and shows what came of it.
//!
//! With `parity` on the PATH: `cargo run --example exec -- parity agent hello`

use std::process::{Command, ExitCode};

use anyhow::Context;
use parity_harness::exec::Exec;

fn main() -> anyhow::Result<ExitCode> {
    let mut words = std::env::args_os().skip(1);
    let mut command = Command::new(words.next().context("give a command to run")?);
    command.args(words);

    // For scripts of your own, add `.scenarios("tests/scenarios")`.
    let outcome = Exec::new().scenario("streaming_text").run(&command)?;

    print!("{}", String::from_utf8_lossy(outcome.stdout()));
    println!("{outcome}");
    if outcome.passed() {
        Ok(ExitCode::SUCCESS)
    } else {
        Ok(ExitCode::FAILURE)
    }
}
