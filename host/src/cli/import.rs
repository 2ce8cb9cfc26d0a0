//! `parity import`: reads its flags, and has `cassette::import` turn another tool's recording into a test's cassette.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use super::flags::MatchingFlags;
use crate::components::catalog::Loader;
use crate::recording::cassette::Record;
use crate::recording::cassette::import;
use crate::text::message;
use crate::wrap::Environment;

#[derive(clap::Args)]
pub struct Args {
    /// A cassette of vcrpy, in YAML or JSON, or a HAR file
    file: PathBuf,
    /// The cassette to write
    out: PathBuf,
    #[command(flatten)]
    matching: MatchingFlags,
}

pub async fn main(args: Args) -> Result<ExitCode> {
    let matching = args.matching.matching()?;
    let surroundings = matching
        .surroundings(&Environment::of_this_process(), Some(Record::All))
        .await?;
    let catalog = Loader::load(matching.sources).await?;

    let call_count = import::import(&args.file, &args.out, &surroundings, catalog).await?;
    let summary = format!("wrote {} (calls: {call_count})", args.out.display());
    eprintln!("{}", message(&summary));
    Ok(ExitCode::SUCCESS)
}
