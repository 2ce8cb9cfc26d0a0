//! Translates a scenario's portable tool calls into the agent's own, by the profile's `[tools]`.

use std::sync::Arc;

use anyhow::{Context, Result};
use serde_json::Value;

use super::{Profile, template};
use crate::model::{Call, Portable};

/// What a tool's templates have besides the tool's arguments.
pub(super) const WORKSPACE: &str = "workspace";

impl Profile {
    /// A copy of the profile for one case, whose tools see this absolute path as `workspace`.
    pub fn in_workspace(&self, workspace: String) -> Arc<Self> {
        Arc::new(Self {
            workspace: Some(workspace),
            ..self.clone()
        })
    }

    /// What the agent calls a portable tool.
    pub fn tool_name(&self, tool: Portable) -> Option<&str> {
        Some(&self.tools.get(&tool)?.name)
    }

    /// The members of the input that the profile gives to the agent's tool of this name.
    pub fn arguments_of(&self, tool_name: &str) -> Vec<&str> {
        let mut names = Vec::new();
        for tool in self.tools.values().filter(|tool| tool.name == tool_name) {
            if let Value::Object(members) = &tool.input {
                names.extend(members.keys().map(String::as_str));
            }
        }
        names
    }

    /// A portable tool call in the agent's own words.
    pub fn translate(&self, tool: Portable, input: &Value) -> Result<Call> {
        let section = format!("[tools.{}]", tool.name());
        let agent_tool = self
            .tools
            .get(&tool)
            .with_context(|| format!("the profile {} has no {section}", self.name))?;

        let mut values = input.as_object().cloned().unwrap_or_default();
        if let Some(workspace) = self.workspace() {
            values.insert(WORKSPACE.into(), workspace.into());
        }
        let input = template::render_within(&agent_tool.input, &values.into())
            .with_context(|| format!("{section} of {}", self.name))?;
        Ok(Call::named(&agent_tool.name, input))
    }

    /// Only `parity run` makes a workspace. Elsewhere the agent is taken to work where parity does.
    fn workspace(&self) -> Option<String> {
        if self.workspace.is_some() {
            return self.workspace.clone();
        }
        let current = std::env::current_dir().ok()?;
        Some(current.display().to_string())
    }
}
