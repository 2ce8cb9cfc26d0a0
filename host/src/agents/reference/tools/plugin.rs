//! Tools from the external plugins that `settings.json` enables, in claw's formats. The toolbox adds them to its own.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::process::Command;
use walkdir::WalkDir;

use super::process;
use crate::agents::reference::permission::Mode;
use crate::agents::reference::reply::ToolCall;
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
    tools: Vec<DeclaredTool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct DeclaredTool {
    name: String,
    description: String,
    input_schema: Value,
    command: String,
    #[serde(default)]
    args: Vec<String>,
    required_permission: Option<Mode>,
}

/// A tool that an enabled plugin offers.
pub struct PluginTool {
    pub name: String,
    pub description: String,
    pub schema: Value,
    pub needs: Mode,
    pub program: Program,
}

/// The command that carries out a plugin's tool. It gets the tool's input on stdin.
pub struct Program {
    plugin_id: String,
    path: PathBuf,
    args: Vec<String>,
}

impl Program {
    pub async fn run(&self, tool_call: &ToolCall) -> Result<String> {
        let mut command = Command::new(&self.path);
        command
            .args(&self.args)
            .env("CLAWD_PLUGIN_ID", &self.plugin_id)
            .env("CLAWD_TOOL_NAME", &tool_call.name);
        let input = tool_call.input.to_string();
        let finished = process::run(&mut command, &input, process::DEFAULT_TIMEOUT).await?;
        Ok(finished.stdout.trim().to_owned())
    }
}

/// The tools of all plugins that the settings in this folder enable.
pub fn load(config_home: &Path) -> Result<Vec<PluginTool>> {
    let settings_file = config_home.join("settings.json");
    if !settings_file.exists() {
        return Ok(Vec::new());
    }
    let settings: Settings = read_json(&settings_file)?;

    let mut tools = Vec::new();
    for directory in &settings.plugins.external_directories {
        let entries = WalkDir::new(config_home.join(directory))
            .min_depth(1)
            .max_depth(1)
            .sort_by_file_name();
        for entry in entries {
            let entry = entry.with_context(|| {
                format!("{}: plugins.externalDirectories", settings_file.display())
            })?;
            tools.extend(load_plugin(entry.path(), &settings)?);
        }
    }
    Ok(tools)
}

/// The tools in a folder, if it holds a plugin that is enabled.
fn load_plugin(root: &Path, settings: &Settings) -> Result<Vec<PluginTool>> {
    let manifest_file = root.join(MANIFEST);
    if !manifest_file.exists() {
        return Ok(Vec::new());
    }
    let manifest: Manifest = read_json(&manifest_file)?;

    let plugin_id = format!("{}@external", manifest.name);
    if settings.enabled_plugins.get(&plugin_id) != Some(&true) {
        return Ok(Vec::new());
    }
    let declared = manifest.tools.into_iter();
    Ok(declared
        .map(|tool| tool.resolve(&plugin_id, root))
        .collect())
}

impl DeclaredTool {
    fn resolve(self, plugin_id: &str, root: &Path) -> PluginTool {
        // As in a shell, a bare name is looked up in PATH.
        let path = if self.command.contains('/') {
            root.join(self.command)
        } else {
            self.command.into()
        };
        PluginTool {
            name: self.name,
            description: self.description,
            schema: self.input_schema,
            needs: self.required_permission.unwrap_or(Mode::DangerFullAccess),
            program: Program {
                plugin_id: plugin_id.to_owned(),
                path,
                args: self.args,
            },
        }
    }
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let text = read_typed(path)?;
    serde_json::from_str(&text).with_context(|| format!("{} is not valid", path.display()))
}
