//! `parity redact`, and the flags that choose a redactor.

use std::io::BufRead;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, ensure};

use super::flags::LimitFlags;
use crate::canonical::Json;
use crate::redact::{Choice, RedactError, Redactor};

/// A redactor holds a value several times over.
const MAX_LINE_BYTES: u64 = 64 << 20;

#[derive(clap::Args)]
pub struct RedactorFlags {
    /// A built-in redactor (strict, v0) or a .wasm file [default: strict]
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
            policy: self.policy.clone(),
            limits: limits.limits(),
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
    let redactor = Redactor::load(&args.redactor.choice(&args.limits)).await?;
    let mut input = std::io::stdin().lock();
    for number in 1.. {
        let Some(line) = read_line(&mut input).with_context(|| format!("line {number}"))? else {
            break;
        };
        let line = line.trim_start_matches('\u{feff}').trim_ascii_end();
        if line.is_empty() {
            continue;
        }
        let value = line
            .parse()
            .map_err(|error: crate::canonical::SyntaxError| {
                anyhow!(
                    "line {number}, column {}: {}; give one JSON value a line",
                    error.column,
                    error.problem
                )
            })?;
        let redacted =
            both_ways(&redactor, &value)
                .await
                .map_err(|error| match &error.withheld {
                    Some(said) if args.show_errors => {
                        anyhow!("line {number}: the redactor said: {said}")
                    }
                    Some(_) => anyhow!("line {number}: {error}; --show-errors shows it"),
                    None => anyhow!("line {number}: {error}"),
                })?;
        // Canonical JSON is printable ASCII, so it needs none of the escaping that `say!` does.
        if !super::print(&redacted)? {
            break;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn read_line(input: impl BufRead) -> Result<Option<String>> {
    let mut line = Vec::new();
    let length = input
        .take(MAX_LINE_BYTES + 1)
        .read_until(b'\n', &mut line)?;
    ensure!(
        length as u64 <= MAX_LINE_BYTES,
        "it is over {} MiB",
        MAX_LINE_BYTES >> 20
    );
    (length > 0)
        .then(|| String::from_utf8(line).map_err(|_| anyhow!("it is not UTF-8 text")))
        .transpose()
}

async fn both_ways(redactor: &Redactor, value: &Json) -> Result<String, RedactError> {
    let text = value.canonical();
    let (masked, dropped) = (
        redactor.mask_text(&text).await?,
        redactor.dropped(&text).await?,
    );
    let digest = dropped.fingerprint.digest;
    Ok(format!(
        "{{\"masked\":{masked},\"dropped\":{},\"fingerprint\":\"{digest}\"}}\n",
        dropped.json
    ))
}
