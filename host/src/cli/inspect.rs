//! `parity inspect`: shows what a compiled component is, what it would be granted and what it offers.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};

use super::flags::LimitFlags;
use super::list::say_line;
use crate::components::catalog::{Origin, Provider, ScenarioPack};
use crate::components::sandbox::{Component, Grants, World, data_folder};
use crate::model::Source;
use crate::text::excerpt;

const MIB: usize = 1 << 20;
const MAX_DESCRIPTION_CHARS: usize = 200;
const MAX_REDACTOR_CHARS: usize = 500;

#[derive(clap::Args)]
pub struct Args {
    /// A compiled component
    file: PathBuf,
    #[command(flatten)]
    limits: LimitFlags,
}

pub async fn main(Args { file, limits }: Args) -> Result<ExitCode> {
    let label = file.display().to_string();
    let extension = file.extension().unwrap_or_default();
    ensure!(
        !extension.eq_ignore_ascii_case("toml"),
        "{label} is TOML, not a compiled component; to check a script, pass its folder to `parity list --scenarios`"
    );
    let (component, identity) = Component::load(&file, None, limits.limits())
        .await
        .context(label.clone())?;

    say_line(&format!("file:    {label} ({} bytes)", identity.bytes))?;
    say!("sha256:  {}", identity.sha256)?;
    say!("world:   {}", component.world)?;
    show_imports(&identity.imports)?;
    let grants = show_grants(&file, &component)?;

    let component = component.granted(&label, grants);
    let origin = Origin::Compiled(file);
    match component.world {
        World::Scenario => show_scenarios(origin, component).await?,
        World::Provider => show_routes(origin, component).await?,
        World::Redactor => {
            let description = excerpt(&component.describe().await?, MAX_REDACTOR_CHARS);
            say_line(&format!("redactor: {description}"))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn show_imports(imports: &[String]) -> Result<()> {
    say!("imports:")?;
    for import in imports {
        if import.starts_with("wasi:sockets") {
            say_line(&format!("  {import} (every use is refused)"))?;
        } else {
            say_line(&format!("  {import}"))?;
        }
    }
    Ok(())
}

/// Shows what the component in `file` would be granted, and returns that.
fn show_grants(file: &Path, component: &Component) -> Result<Grants> {
    say!("grants:")?;
    let mut grants = Grants::default();
    if component.world != World::Provider
        && let Some(folder) = data_folder(file)
    {
        grants = grants.with_data(&folder)?;
        say_line(&format!("  reads {} as /data", folder.display()))?;
    }
    if component.world == World::Scenario {
        say!("  reads a case's finished workspace as /workspace, while checking")?;
    }
    say!("  no other file, no writing, no network, no environment")?;

    let allowance = component.allowance();
    say!(
        "  for each call: {:?}, {} MiB of memory, {} MiB of output",
        component.limits.time,
        allowance.memory / MIB,
        allowance.output / MIB
    )?;
    Ok(grants)
}

async fn show_scenarios(origin: Origin, component: Component) -> Result<()> {
    say!("scenarios:")?;
    let pack = ScenarioPack::new("", origin, component, Source::default());
    for scenario in pack.scenarios().await? {
        let name = &scenario.name;
        let permission = scenario.setup.permission.name();
        let files = scenario.setup.files.len();
        let description = excerpt(&scenario.description, MAX_DESCRIPTION_CHARS);
        say_line(&format!(
            "  {name} ({permission}, {files} files) {description}"
        ))?;
    }
    Ok(())
}

async fn show_routes(origin: Origin, component: Component) -> Result<()> {
    say!("routes:")?;
    let provider = Provider::new("", origin, component);
    for route in &provider.description().await?.routes {
        say_line(&format!("  {} {}", route.method, route.path))?;
    }
    Ok(())
}
