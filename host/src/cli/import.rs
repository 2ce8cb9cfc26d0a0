//! `parity import`: reads its flags, and has `cassette::import` turn another tool's recording into a test's cassette.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use super::flags::{LimitFlags, VolatileFlags};
use super::redact::RedactorFlags;
use crate::components::catalog::{Loader, Sources};
use crate::recording::cassette::Record;
use crate::recording::cassette::import;
use crate::text::message;
use crate::wrap::{Environment, Matching};

#[derive(clap::Args)]
pub struct Args {
    /// A cassette of vcrpy, in YAML or JSON, or a HAR file
    file: PathBuf,
    /// The cassette to write
    out: PathBuf,
    #[command(flatten)]
    volatile: VolatileFlags,
    /// Load the .wasm providers in this folder (repeatable)
    #[arg(long, value_name = "DIR", help_heading = "Components")]
    providers: Vec<PathBuf>,
    #[command(flatten, next_help_heading = "Components")]
    redactor: RedactorFlags,
    #[command(flatten)]
    limits: LimitFlags,
}

pub async fn main(args: Args) -> Result<ExitCode> {
    let matching = Matching {
        volatile: args.volatile.volatile(),
        redactor: args.redactor.choice(&args.limits),
        ..Matching::default()
    };
    let surroundings = matching
        .surroundings(&Environment::of_this_process(), Some(Record::All))
        .await?;
    let sources = Sources {
        providers: args.providers,
        limits: args.limits.limits(),
        ..Sources::default()
    };
    let catalog = Loader::load(sources).await?;

    let call_count = import::import(&args.file, &args.out, &surroundings, catalog).await?;
    let summary = format!("wrote {} (calls: {call_count})", args.out.display());
    eprintln!("{}", message(&summary));
    Ok(ExitCode::SUCCESS)
}
