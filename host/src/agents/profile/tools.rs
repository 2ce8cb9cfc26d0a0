//! Translates a scenario's portable tool calls into the agent's own, by the profile's `[tools]`.

use std::sync::Arc;

use anyhow::{Context, Result};
use serde_json::{Map, Value};

use super::{Profile, SideRequest, Tool, template};
use crate::model::{Call, Message, Output, Part, Portable, Reply, Scenario, Stop};

/// What a tool's templates have besides the tool's arguments.
pub(super) const WORKSPACE: &str = "workspace";
/// What the templates of a finishing tool call the answer.
pub(super) const TEXT: &str = "text";

impl Profile {
    /// A copy of the profile for one case. It has the tools of the case's layers, which see this path as `workspace`.
    pub fn for_case(&self, scenario: &Scenario, workspace: String) -> Result<Arc<Self>> {
        let mut profile = self.clone();
        profile.workspace = Some(workspace);
        for layer in self.layers_for(scenario)? {
            profile.tools.extend(layer.tools.clone());
        }
        Ok(Arc::new(profile))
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

        let values = input.as_object().cloned().unwrap_or_default();
        self.call(agent_tool, values)
            .with_context(|| format!("{section} of {}", self.name))
    }

    /// The reply as a call to the tool that ends the conversation, if there is such a tool and the reply is an answer.
    pub fn as_finishing_call(
        &self,
        reply: &Reply,
        side: Option<&SideRequest>,
    ) -> Result<Option<Reply>> {
        let Some(tool) = side.map_or(&self.finish, |side| &side.finish) else {
            return Ok(None);
        };
        if reply.stop_reason() != Stop::EndTurn || reply.says_nothing() {
            return Ok(None);
        }

        let mut finishing = reply.clone();
        let is_text = |part: &mut Output| matches!(part, Output::Text(_));
        let texts = finishing.parts.extract_if(.., is_text);
        let text: String = texts.map(|part| part.chunks().concat()).collect();
        let call = self
            .call(tool, Map::from_iter([(TEXT.into(), text.into())]))
            .with_context(|| format!("`finish` of {}", self.name))?;
        finishing.parts.push(Output::ToolCall(call));
        finishing.stop = None;
        Ok(Some(finishing))
    }

    fn call(&self, tool: &Tool, mut values: Map<String, Value>) -> Result<Call> {
        if let Some(workspace) = self.workspace() {
            values.insert(WORKSPACE.into(), workspace.into());
        }
        let values = Value::Object(values);
        let input = match &tool.input {
            Value::Null => values["input"].clone(),
            templates => template::render_within(templates, &values)?,
        };
        Ok(Call {
            namespace: template::render(&tool.namespace, &values)?,
            ..Call::named(template::render(&tool.name, &values)?, input)
        })
    }

    /// Leaves of each MCP result only what the server said, where the agent has put words of its own around that.
    pub fn unwrap_mcp_results(&self, messages: &mut [Message], is_mcp_tool: impl Fn(&str) -> bool) {
        let tool = self.tools.get(&Portable::Mcp);
        let Some(pattern) = tool.and_then(|tool| tool.result.as_ref()) else {
            return;
        };
        let mut open_ids = Vec::new();
        for part in messages.iter_mut().flat_map(|message| &mut message.parts) {
            match part {
                Part::ToolCall(call) if is_mcp_tool(&call.name) => open_ids.push(call.id.clone()),
                Part::ToolResult(result) if open_ids.contains(&result.id) => {
                    open_ids.retain(|id| *id != result.id);
                    if let Some(own) = pattern.find_all(&result.text).first() {
                        result.text = (*own).to_owned();
                    }
                }
                _ => {}
            }
        }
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
