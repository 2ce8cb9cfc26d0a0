//! The tools that the model is offered, and who may run them.

mod files;
mod plugin;
mod process;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Args;
use super::permission::Mode;
use super::reply::Call;
use crate::text::suggestion;
use files::Files;

struct Tool {
    name: String,
    description: String,
    schema: Value,
    needs: Mode,
    action: Action,
}

enum Action {
    Read,
    Write,
    Grep,
    Bash,
    Plugin(plugin::Program),
}

pub struct Toolbox {
    tools: Vec<Tool>,
    mode: Mode,
    files: Files,
}

impl Toolbox {
    pub fn new(args: &Args, workspace: PathBuf) -> Result<Self> {
        let mut tools = Vec::from(built_in());
        for tool in args
            .config_home
            .as_deref()
            .map(plugin::load)
            .transpose()?
            .unwrap_or_default()
        {
            ensure!(
                tools.iter().all(|other| other.name != tool.name),
                "a plugin repeats the tool {:?}",
                tool.name
            );
            tools.push(tool);
        }
        if let Some(allowed) = &args.allowed_tools {
            let allowed: Vec<_> = allowed
                .iter()
                .map(|name| name.trim())
                .filter(|name| !name.is_empty())
                .collect();
            for name in &allowed {
                find(&tools, name).context("--allowedTools")?;
            }
            tools.retain(|tool| allowed.contains(&tool.name.as_str()));
        }
        let mode = args.permission_mode;
        Ok(Self {
            tools,
            mode,
            files: Files {
                workspace,
                confined: mode != Mode::DangerFullAccess,
            },
        })
    }

    pub fn definitions(&self) -> Value {
        let define = |tool: &Tool| json!({ "name": tool.name, "description": tool.description, "input_schema": tool.schema });
        self.tools.iter().map(define).collect()
    }

    /// An error is for the model to read, not the end of the run.
    pub async fn run(&self, call: &Call) -> Result<String> {
        let tool = find(&self.tools, &call.name)?;
        self.mode.permit(call, tool.needs)?;
        match &tool.action {
            Action::Read => self.files.read(input(call)?),
            Action::Write => self.files.write(input(call)?),
            Action::Grep => self.files.grep(input(call)?),
            Action::Bash => process::bash(input(call)?).await,
            Action::Plugin(program) => program.run(call).await,
        }
    }
}

fn find<'a>(tools: &'a [Tool], name: &str) -> Result<&'a Tool> {
    let nearest = || suggestion(name, tools.iter().map(|tool| tool.name.as_str()));
    tools
        .iter()
        .find(|tool| tool.name == name)
        .with_context(|| format!("no tool {name:?} is available{}", nearest()))
}

fn input<'a, T: Deserialize<'a>>(call: &'a Call) -> Result<T> {
    serde_path_to_error::deserialize(&call.input)
        .with_context(|| format!("invalid input for {}", call.name))
}

fn built_in() -> [Tool; 4] {
    let (text, count) = (
        json!({ "type": "string" }),
        json!({ "type": "integer", "minimum": 0 }),
    );
    let tool =
        |name: &str, action, needs, description: &str, properties: Value, required: &[&str]| Tool {
            name: name.into(),
            description: description.into(),
            schema: json!({ "type": "object", "properties": properties, "required": required }),
            needs,
            action,
        };
    [
        tool(
            "read_file",
            Action::Read,
            Mode::ReadOnly,
            "Read a text file: all of it, or `limit` lines after skipping `offset`.",
            json!({ "path": text, "offset": count, "limit": count }),
            &["path"],
        ),
        tool(
            "write_file",
            Action::Write,
            Mode::WorkspaceWrite,
            "Create or replace a file, and create its folders.",
            json!({ "path": text, "content": text }),
            &["path", "content"],
        ),
        tool(
            "grep_search",
            Action::Grep,
            Mode::ReadOnly,
            "Search a file or a folder for a regular expression.",
            json!({ "pattern": text, "path": text, "output_mode": { "enum": ["content", "files_with_matches", "count"] } }),
            &["pattern"],
        ),
        tool(
            "bash",
            Action::Bash,
            Mode::DangerFullAccess,
            "Run a shell command in the workspace. `timeout` is in milliseconds.",
            json!({ "command": text, "timeout": count }),
            &["command"],
        ),
    ]
}
