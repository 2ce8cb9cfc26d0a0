//! `parity inspect`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};

use super::flags::LimitFlags;
use crate::components::catalog::{Origin, Provider, ScenarioPack};
use crate::components::sandbox::data_folder;
use crate::components::sandbox::{Component, Grants, World};
use crate::model::Source;
use crate::text::excerpt;

#[derive(clap::Args)]
pub struct Args {
    /// A compiled component
    file: PathBuf,
    #[command(flatten)]
    limits: LimitFlags,
}

pub async fn main(Args { file, limits }: Args) -> Result<ExitCode> {
    let label = file.display().to_string();
    ensure!(
        !file
            .extension()
            .is_some_and(|extension| extension.eq_ignore_ascii_case("toml")),
        "{label} is TOML, not a compiled component; to check a script, pass its folder to `parity list --scenarios`"
    );
    let (component, identity) = Component::load(&file, None, limits.limits())
        .await
        .context(label.clone())?;
    let (world, allowance) = (component.world, component.allowance());
    say!(
        "file:    {label} ({} bytes)\nsha256:  {}\nworld:   {world}\nimports:",
        identity.bytes,
        identity.sha256
    )?;
    for import in &identity.imports {
        say!(
            "  {import}{}",
            if import.starts_with("wasi:sockets") {
                " (every use is refused)"
            } else {
                ""
            }
        )?;
    }

    say!("grants:")?;
    let mut grants = Grants::default();
    if let Some(folder) = data_folder(&file).filter(|_| world != World::Provider) {
        grants = grants.with_data(&folder)?;
        say!("  reads {} as /data", folder.display())?;
    }
    if world == World::Scenario {
        say!("  reads a case's finished workspace as /workspace, while checking")?;
    }
    say!("  no other file, no writing, no network, no environment")?;
    say!(
        "  for each call: {:?}, {} MiB of memory, {} MiB of output",
        component.limits.time,
        allowance.memory >> 20,
        allowance.output >> 20
    )?;

    let (component, origin) = (component.granted(&label, grants), Origin::Compiled(file));
    match world {
        World::Scenario => {
            say!("scenarios:")?;
            for scenario in ScenarioPack::new("", origin, component, Source::default())
                .scenarios()
                .await?
            {
                let (setup, description) = (&scenario.setup, excerpt(&scenario.description, 200));
                say!(
                    "  {} ({}, {} files) {description}",
                    scenario.name,
                    setup.permission.name(),
                    setup.files.len()
                )?;
            }
        }
        World::Provider => {
            say!("routes:")?;
            for route in &Provider::new("", origin, component)
                .description()
                .await?
                .routes
            {
                say!("  {} {}", route.method, route.path)?;
            }
        }
        World::Redactor => say!("redactor: {}", excerpt(&component.describe().await?, 500))?,
    }
    Ok(ExitCode::SUCCESS)
}
