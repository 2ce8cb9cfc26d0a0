//! `parity redact`, which shows what a redactor makes of each line of stdin.
//!
//! The flags that choose a redactor are here too, for every command that has them.

use std::io::BufRead;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, ensure};

use super::flags::LimitFlags;
use crate::canonical::{Json, SyntaxError};
use crate::redact::{Choice, RedactError, Redactor, Tags};
use crate::sharing::LOCK_FILE;

/// A longer line would not fit in a redactor's memory, which holds a value several times over.
const MAX_LINE_BYTES: u64 = 64 << 20;

#[derive(clap::Args)]
pub struct RedactorFlags {
    /// A built-in redactor (strict, none, strict-v1, v0), a .wasm file or an added one [default: strict]
    #[arg(long, value_name = "NAME|FILE")]
    redactor: Option<String>,
    /// A TOML policy for the redactor
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
}

impl RedactorFlags {
    pub fn choice(&self, limits: &LimitFlags) -> Choice {
        Choice {
            redactor: self.redactor.clone(),
            lock: Some(LOCK_FILE.into()),
            policy: self.policy.clone(),
            limits: limits.limits(),
            tags: Tags::IfKeyExists,
            keeps_examples: false,
        }
    }
}

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    redactor: RedactorFlags,
    #[command(flatten)]
    limits: LimitFlags,
    /// Show the error text of a .wasm redactor, which may quote the input
    #[arg(long)]
    show_errors: bool,
}

pub async fn main(args: Args) -> Result<ExitCode> {
    let choice = args.redactor.choice(&args.limits).with_tags(Tags::Always);
    let redactor = Redactor::load(&choice).await?;
    let mut input = std::io::stdin().lock();
    for number in 1.. {
        let Some(line) = read_line(&mut input).with_context(|| format!("line {number}"))? else {
            break;
        };
        let line = line.trim_start_matches('\u{feff}').trim_ascii_end();
        if line.is_empty() {
            continue;
        }

        let value = parse_line(line, number)?;
        let redacted = redact_both_ways(&redactor, &value)
            .await
            .map_err(|error| anyhow!("line {number}: {}", explain(&error, args.show_errors)))?;

        // Canonical JSON is printable ASCII, so it needs none of the escaping that `say!` does.
        let is_still_read = super::print(&redacted)?;
        if !is_still_read {
            break;
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// The next line with its line end, or `None` at the end of the input.
fn read_line(input: impl BufRead) -> Result<Option<String>> {
    let mut line = Vec::new();
    let mut bounded = input.take(MAX_LINE_BYTES + 1);
    let length = bounded.read_until(b'\n', &mut line)?;
    if length == 0 {
        return Ok(None);
    }
    ensure!(
        length as u64 <= MAX_LINE_BYTES,
        "it is over {} MiB",
        MAX_LINE_BYTES >> 20
    );

    let text = String::from_utf8(line).map_err(|_| anyhow!("it is not UTF-8 text"))?;
    Ok(Some(text))
}

fn parse_line(line: &str, number: usize) -> Result<Json> {
    line.parse().map_err(|error: SyntaxError| {
        anyhow!(
            "line {number}, column {}: {}; give one JSON value a line",
            error.column,
            error.problem
        )
    })
}

/// One line of output: the value as it would be stored, as it would be hashed, and its fingerprint.
async fn redact_both_ways(redactor: &Redactor, value: &Json) -> Result<String, RedactError> {
    let text = value.canonical();
    let masked = redactor.mask_text(&text).await?;
    let dropped = redactor.dropped(&text).await?;
    Ok(format!(
        "{{\"masked\":{masked},\"dropped\":{},\"fingerprint\":\"{}\"}}\n",
        dropped.json, dropped.fingerprint.digest
    ))
}

fn explain(error: &RedactError, show_withheld: bool) -> String {
    match &error.withheld {
        Some(said) if show_withheld => format!("the redactor said: {said}"),
        Some(_) => format!("{error}; --show-errors shows it"),
        None => error.to_string(),
    }
}
