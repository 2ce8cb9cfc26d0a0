//! `parity list`

use std::process::ExitCode;

use anyhow::Result;

use super::flags::SourceFlags;
use crate::agents::profile::Profile;
use crate::components::catalog::Loader;
use crate::text::excerpt;

#[derive(clap::Args)]
pub struct Args {
    /// List only the scenarios that match, as for `parity run`
    #[arg(value_name = "PATTERN")]
    patterns: Vec<String>,
    #[command(flatten)]
    sources: SourceFlags,
}

pub async fn main(args: Args) -> Result<ExitCode> {
    let catalog = Loader::load(args.sources.sources()).await?;
    let scenarios = catalog.select(&args.patterns).await?;
    let width = scenarios
        .iter()
        .map(|scenario| scenario.id().chars().count())
        .max()
        .unwrap_or(0);
    for pack in
        scenarios.chunk_by(|a, b| a.pack.origin == b.pack.origin && a.pack.name == b.pack.name)
    {
        say!("Pack {} ({})", pack[0].pack.name, pack[0].pack.origin)?;
        for scenario in pack {
            let description = excerpt(scenario.description.lines().next().unwrap_or_default(), 200);
            say!(
                "{}",
                format!("  {:<width$}  {description}", scenario.id()).trim_end()
            )?;
        }
    }
    if !args.patterns.is_empty() {
        return Ok(ExitCode::SUCCESS);
    }
    for provider in &catalog.providers {
        say!("Provider {} ({})", provider.name, provider.origin)?;
        for route in &provider.description().await?.routes {
            say!("  {} {}", route.method, route.path)?;
        }
    }
    say!("Agents (built-in)")?;
    for profile in Profile::built_in() {
        say!("  {:<12} {}", profile.name, profile.description)?;
    }
    Ok(ExitCode::SUCCESS)
}
