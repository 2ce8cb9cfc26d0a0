//! Tools from the external plugins that `settings.json` enables, in claw's formats.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::process::Command;

use super::{Action, Call, Mode, Tool, process};
use crate::text::read_typed;

const MANIFEST: &str = ".claude-plugin/plugin.json";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Settings {
    enabled_plugins: HashMap<String, bool>,
    plugins: Sources,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Sources {
    external_directories: Vec<PathBuf>,
}

#[derive(Deserialize)]
struct Manifest {
    name: String,
    #[serde(default)]
    tools: Vec<Declared>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Declared {
    name: String,
    description: String,
    input_schema: Value,
    command: String,
    #[serde(default)]
    args: Vec<String>,
    required_permission: Option<Mode>,
}

pub struct Program {
    plugin: String,
    path: PathBuf,
    args: Vec<String>,
}

impl Program {
    pub async fn run(&self, call: &Call) -> Result<String> {
        let mut command = Command::new(&self.path);
        command
            .args(&self.args)
            .env("CLAWD_PLUGIN_ID", &self.plugin)
            .env("CLAWD_TOOL_NAME", &call.name);
        let finished = process::run(
            &mut command,
            &call.input.to_string(),
            process::DEFAULT_TIMEOUT,
        )
        .await?;
        Ok(finished.stdout.trim().to_owned())
    }
}

pub(super) fn load(config_home: &Path) -> Result<Vec<Tool>> {
    let path = config_home.join("settings.json");
    let settings = if path.exists() {
        read_json(&path)?
    } else {
        Settings::default()
    };
    let mut tools = Vec::new();
    for directory in &settings.plugins.external_directories {
        for entry in walkdir::WalkDir::new(config_home.join(directory))
            .min_depth(1)
            .max_depth(1)
            .sort_by_file_name()
        {
            let root = entry
                .with_context(|| format!("{}: plugins.externalDirectories", path.display()))?
                .into_path();
            if !root.join(MANIFEST).exists() {
                continue;
            }
            let manifest: Manifest = read_json(&root.join(MANIFEST))?;
            let id = format!("{}@external", manifest.name);
            if settings.enabled_plugins.get(&id) == Some(&true) {
                tools.extend(
                    manifest
                        .tools
                        .into_iter()
                        .map(|declared| tool(declared, &id, &root)),
                );
            }
        }
    }
    Ok(tools)
}

fn tool(declared: Declared, plugin: &str, root: &Path) -> Tool {
    // As in a shell, a bare name is looked up in PATH.
    let path = if declared.command.contains('/') {
        root.join(declared.command)
    } else {
        declared.command.into()
    };
    Tool {
        name: declared.name,
        description: declared.description,
        schema: declared.input_schema,
        needs: declared
            .required_permission
            .unwrap_or(Mode::DangerFullAccess),
        action: Action::Plugin(Program {
            plugin: plugin.to_owned(),
            path,
            args: declared.args,
        }),
    }
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_str(&read_typed(path)?)
        .with_context(|| format!("{} is not valid", path.display()))
}
