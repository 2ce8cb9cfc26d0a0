//! `parity list`: loads the catalog, and prints its scenarios, its providers and the built-in agents.

use std::process::ExitCode;

use anyhow::Result;

use super::flags::SourceFlags;
use crate::agents::profile::Profile;
use crate::components::catalog::{Catalog, Loader, Scenario};
use crate::text::{excerpt, one_line};

const MAX_DESCRIPTION_CHARS: usize = 200;

#[derive(clap::Args)]
pub struct Args {
    /// List only the scenarios that match, as for `parity run`
    #[arg(value_name = "PATTERN")]
    patterns: Vec<String>,
    #[command(flatten)]
    sources: SourceFlags,
}

pub async fn main(args: Args) -> Result<ExitCode> {
    let catalog = Loader::load(args.sources.sources()?).await?;
    let scenarios = catalog.select(&args.patterns).await?;
    list_scenarios(&scenarios)?;

    if args.patterns.is_empty() {
        list_providers(&catalog).await?;
        list_agents()?;
    }
    Ok(ExitCode::SUCCESS)
}

fn list_scenarios(scenarios: &[Scenario]) -> Result<()> {
    let id_width = |scenario: &Scenario| scenario.id().chars().count();
    let width = scenarios.iter().map(id_width).max().unwrap_or(0);

    for of_one_pack in scenarios.chunk_by(share_a_scenario_pack) {
        let pack = &of_one_pack[0].pack;
        say_line(&format!("Pack {} ({})", pack.name, pack.origin))?;

        for scenario in of_one_pack {
            let first_line = scenario.description.lines().next().unwrap_or_default();
            let description = excerpt(first_line, MAX_DESCRIPTION_CHARS);
            let row = format!("  {:<width$}  {description}", scenario.id());
            say_line(row.trim_end())?;
        }
    }
    Ok(())
}

fn share_a_scenario_pack(a: &Scenario, b: &Scenario) -> bool {
    a.pack.origin == b.pack.origin && a.pack.name == b.pack.name
}

async fn list_providers(catalog: &Catalog) -> Result<()> {
    for provider in &catalog.providers {
        say_line(&format!("Provider {} ({})", provider.name, provider.origin))?;
        for route in &provider.description().await?.routes {
            say_line(&format!("  {} {}", route.method, route.path))?;
        }
    }
    Ok(())
}

fn list_agents() -> Result<()> {
    say!("Agents (built-in)")?;
    for profile in Profile::built_in() {
        say!("  {:<12} {}", profile.name, profile.description)?;
    }
    Ok(())
}

/// Prints exactly one line, whatever the names and descriptions in it hold.
pub(super) fn say_line(line: &str) -> std::io::Result<()> {
    say!("{}", one_line(line))
}
