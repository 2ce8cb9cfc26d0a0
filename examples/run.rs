//! Runs two built-in scenarios against the reference agent, and saves JUnit XML if it is given a file.
//!
//! With `parity` on the PATH: `cargo run --example run -- junit.xml`

use std::process::ExitCode;

use parity_harness::run::Run;

fn main() -> anyhow::Result<ExitCode> {
    // To test an agent of your own, add `.agent("my-agent.toml")`.
    let run = Run::builder()
        .pattern("portable/plain_text")
        .pattern("portable/file_read")
        .run()?;

    for warning in run.warnings() {
        eprintln!("warning: {warning}");
    }
    println!("{run}");

    if let Some(file) = std::env::args_os().nth(1) {
        std::fs::write(file, run.to_junit()?)?;
    }
    if run.passed() {
        Ok(ExitCode::SUCCESS)
    } else {
        Ok(ExitCode::FAILURE)
    }
}
