//! `parity inspect`: shows what a compiled component is, what it would be granted and what it offers.
//!
//! `parity add` shows the same for each part of a pack, scripts included.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::flags::LimitFlags;
use super::list::say_line;
use crate::components::catalog::{Loader, Origin, Provider, ScenarioPack, Sources};
use crate::components::sandbox::{Component, Grants, Identity, Limits, World, data_folder};
use crate::digest::sha256;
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
    show_component(&file, &label, &component, &identity).await?;
    Ok(ExitCode::SUCCESS)
}

/// Shows the component that was loaded from `file`, and calls that `label`.
pub(super) async fn show_component(
    file: &Path,
    label: &str,
    component: &Component,
    identity: &Identity,
) -> Result<()> {
    say_line(&format!("file:    {label} ({} bytes)", identity.bytes))?;
    say!("sha256:  {}", identity.sha256)?;
    say!("world:   {}", component.world)?;
    show_imports(&identity.imports)?;
    let grants = show_grants(file, label, component)?;

    let component = component.granted(label, grants);
    let origin = Origin::Compiled(file.into());
    match component.world {
        World::Scenario => {
            show_scenarios(&ScenarioPack::new("", origin, component, Source::default())).await?;
        }
        World::Provider => show_routes(origin, component).await?,
        World::Redactor => {
            let description = excerpt(&component.describe().await?, MAX_REDACTOR_CHARS);
            say_line(&format!("redactor: {description}"))?;
        }
    }
    Ok(())
}

/// Shows the script in `file`, which holds these `bytes`, and calls it `label`.
pub(super) async fn show_script(
    file: &Path,
    label: &str,
    bytes: &[u8],
    limits: Limits,
) -> Result<()> {
    let loader = Loader::new(Sources {
        limits,
        ..Sources::default()
    });
    let pack = loader.open_pack(file).await?;

    say_line(&format!("file:    {label} ({} bytes)", bytes.len()))?;
    say!("sha256:  {}", sha256(bytes))?;
    say!("world:   {}, as a script", World::Scenario)?;
    show_grants(file, label, &pack.component)?;
    show_scenarios(&pack).await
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
fn show_grants(file: &Path, label: &str, component: &Component) -> Result<Grants> {
    say!("grants:")?;
    let mut grants = Grants::default();
    if component.world != World::Provider
        && let Some(folder) = data_folder(file)
    {
        grants = grants.with_data(&folder)?;
        let shown = Path::new(label).with_extension("data");
        say_line(&format!("  reads {} as /data", shown.display()))?;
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

async fn show_scenarios(pack: &Arc<ScenarioPack>) -> Result<()> {
    say!("scenarios:")?;
    for scenario in pack.scenarios().await? {
        let name = &scenario.name;
        let permission = scenario.setup.permission.name();
        let files = scenario.setup.files.len();
        let description = excerpt(&scenario.description, MAX_DESCRIPTION_CHARS);
        say_line(&format!(
            "  {name} ({permission}, {files} files) {description}"
        ))?;
        if !scenario.steps.is_empty() {
            say!(
                "    it has {} steps, in which it answers the agent's questions",
                scenario.steps.len()
            )?;
        }
        if scenario.when.is_some() {
            say!("    it has a `when`, so it also answers requests that do not name it")?;
        }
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
