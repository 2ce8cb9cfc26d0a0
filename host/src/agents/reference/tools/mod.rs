//! The tools that the model is offered. The task hands each tool call to the [`Toolbox`], which checks that it is
//! permitted and runs it.

mod files;
mod mcp;
mod plugin;
mod process;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::{Value, json};

use super::args::Args;
use super::permission::Mode;
use super::reply::ToolCall;
use super::task::Task;
use crate::text::suggestion;
use files::Files;
use plugin::PluginTool;

struct Tool {
    name: String,
    description: String,
    /// The JSON Schema of its input.
    schema: Value,
    /// The lowest mode in which it runs without a question.
    needs: Mode,
    action: Action,
}

enum Action {
    Read,
    Write,
    Edit,
    Grep,
    Bash,
    Subagent,
    Plugin(plugin::Program),
    Mcp {
        server: Arc<mcp::Server>,
        tool: String,
    },
}

#[derive(Deserialize)]
struct SubagentInput {
    prompt: String,
}

impl Tool {
    /// What the model is told about it.
    fn definition(&self) -> Value {
        json!({ "name": self.name, "description": self.description, "input_schema": self.schema })
    }
}

impl From<PluginTool> for Tool {
    fn from(tool: PluginTool) -> Self {
        Self {
            name: tool.name,
            description: tool.description,
            schema: tool.schema,
            needs: tool.needs,
            action: Action::Plugin(tool.program),
        }
    }
}

pub struct Toolbox {
    tools: Vec<Tool>,
    mode: Mode,
    files: Files,
}

impl Toolbox {
    /// The built-in tools and those of the enabled plugins, as far as `--allowedTools` names them.
    pub fn new(args: &Args, workspace: PathBuf) -> Result<Self> {
        let mode = args.permission_mode;
        let mut toolbox = Self {
            tools: built_in_tools(),
            mode,
            files: Files {
                workspace,
                confined: mode != Mode::DangerFullAccess,
            },
        };
        if let Some(config_home) = &args.config_home {
            for tool in plugin::load(config_home)? {
                toolbox.add(tool)?;
            }
        }
        if let Some(names) = &args.allowed_tools {
            toolbox.keep_only(names).context("--allowedTools")?;
        }
        Ok(toolbox)
    }

    fn add(&mut self, tool: PluginTool) -> Result<()> {
        let is_new = self.tools.iter().all(|other| other.name != tool.name);
        ensure!(is_new, "a plugin repeats the tool {:?}", tool.name);
        self.tools.push(tool.into());
        Ok(())
    }

    /// Connects to a server that the editor names, and adds its tools.
    pub async fn add_mcp_server(&mut self, address: &Value) -> Result<()> {
        let server = Arc::new(mcp::Server::connect(address).await?);
        for listed in server.tools().await? {
            self.tools.push(Tool {
                name: format!("mcp__{}__{}", server.name, listed.name),
                description: listed.description,
                schema: listed.input_schema,
                needs: Mode::DangerFullAccess,
                action: Action::Mcp {
                    server: server.clone(),
                    tool: listed.name,
                },
            });
        }
        Ok(())
    }

    /// Fails if a name is not that of a tool.
    fn keep_only(&mut self, names: &[String]) -> Result<()> {
        let trimmed = names.iter().map(|name| name.trim());
        let names: Vec<_> = trimmed.filter(|name| !name.is_empty()).collect();
        for name in &names {
            self.find(name)?;
        }
        self.tools.retain(|tool| names.contains(&&*tool.name));
        Ok(())
    }

    fn find(&self, name: &str) -> Result<&Tool> {
        if let Some(tool) = self.tools.iter().find(|tool| tool.name == name) {
            return Ok(tool);
        }
        let names = self.tools.iter().map(|tool| tool.name.as_str());
        bail!("no tool {name:?} is available{}", suggestion(name, names))
    }

    /// The `tools` of a request.
    pub fn definitions(&self) -> Value {
        self.tools.iter().map(Tool::definition).collect()
    }

    /// Gives the tool's output. An error is for the model to read, and does not end the run.
    pub async fn run(&self, tool_call: &ToolCall, task: &Task<'_>) -> Result<String> {
        let tool = self.find(&tool_call.name)?;
        if let Some(cause) = &tool_call.unreadable {
            bail!("invalid input for {}: {cause}", tool.name);
        }
        self.mode.permit(tool_call, tool.needs, task.user).await?;
        match &tool.action {
            Action::Read => self.files.read(input_of(tool_call)?),
            Action::Write => self.files.write(input_of(tool_call)?),
            Action::Edit => self.files.edit(input_of(tool_call)?),
            Action::Grep => self.files.grep(input_of(tool_call)?),
            Action::Bash => process::bash(input_of(tool_call)?).await,
            Action::Plugin(program) => program.run(tool_call).await,
            Action::Mcp { server, tool } => server.call(tool, &tool_call.input).await,
            Action::Subagent => {
                let SubagentInput { prompt } = input_of(tool_call)?;
                Box::pin(task.delegate(&prompt)).await
            }
        }
    }
}

fn input_of<'a, T: Deserialize<'a>>(tool_call: &'a ToolCall) -> Result<T> {
    serde_path_to_error::deserialize(&tool_call.input)
        .with_context(|| format!("invalid input for {}", tool_call.name))
}

fn built_in_tools() -> Vec<Tool> {
    let text = json!({ "type": "string" });
    let count = json!({ "type": "integer", "minimum": 0 });
    let listing = json!({ "enum": ["content", "files_with_matches", "count"] });
    vec![
        Tool {
            name: "read_file".into(),
            description: "Read a text file: all of it, or `limit` lines after skipping `offset`."
                .into(),
            schema: object_schema(
                json!({ "path": text, "offset": count, "limit": count }),
                &["path"],
            ),
            needs: Mode::ReadOnly,
            action: Action::Read,
        },
        Tool {
            name: "write_file".into(),
            description: "Create or replace a file, and create its folders.".into(),
            schema: object_schema(
                json!({ "path": text, "content": text }),
                &["path", "content"],
            ),
            needs: Mode::WorkspaceWrite,
            action: Action::Write,
        },
        Tool {
            name: "grep_search".into(),
            description: "Search a file or a folder for a regular expression.".into(),
            schema: object_schema(
                json!({ "pattern": text, "path": text, "output_mode": listing }),
                &["pattern"],
            ),
            needs: Mode::ReadOnly,
            action: Action::Grep,
        },
        Tool {
            name: "bash".into(),
            description: "Run a shell command in the workspace. `timeout` is in milliseconds."
                .into(),
            schema: object_schema(json!({ "command": text, "timeout": count }), &["command"]),
            needs: Mode::DangerFullAccess,
            action: Action::Bash,
        },
        Tool {
            name: "edit_file".into(),
            description: "Replace a text that a file has exactly once.".into(),
            schema: object_schema(
                json!({ "path": text, "old_string": text, "new_string": text }),
                &["path", "old_string", "new_string"],
            ),
            needs: Mode::WorkspaceWrite,
            action: Action::Edit,
        },
        Tool {
            name: "Agent".into(),
            description:
                "Give a task to a sub-agent, which has the same rights, and get its answer.".into(),
            schema: object_schema(json!({ "prompt": text }), &["prompt"]),
            needs: Mode::ReadOnly,
            action: Action::Subagent,
        },
    ]
}

fn object_schema(properties: Value, required: &[&str]) -> Value {
    json!({ "type": "object", "properties": properties, "required": required })
}
