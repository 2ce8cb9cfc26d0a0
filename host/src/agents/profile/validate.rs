//! Finds, as a profile loads, what would otherwise fail in the middle of a run or never apply.

use std::collections::BTreeMap;
use std::path::{Component, Path};

use serde_json::{Value, json};

use super::launch::Place;
use super::mistake::Mistake;
use super::tools::{TEXT, WORKSPACE};
use super::{Layer, Profile, Tool, template};
use crate::model::{Message, Portable, Role, Setup};

/// Stands for any text while templates are tried.
const SAMPLE: &str = "sample";

impl Profile {
    pub(super) fn validate(&self) -> Result<(), Mistake> {
        if self.command.first().is_none_or(String::is_empty) {
            let problem = "`command` is empty; name the agent's program";
            return Err(Mistake::at(&["command"], problem));
        }
        if self.user_agent.as_deref() == Some("") {
            let problem = "`user_agent` is empty, and would match every client";
            return Err(Mistake::at(&["user_agent"], problem));
        }
        for (index, folder) in self.scratch.iter().enumerate() {
            if !is_directly_in_tmp(folder) {
                let problem = format!("`scratch` has {folder:?}; name a folder directly in /tmp");
                return Err(Mistake::at(&["scratch", &index.to_string()], problem));
            }
        }

        self.validate_layers()?;
        validate_tools(&self.tools)?;
        validate_finish(&self.finish)?;

        for (index, side_request) in self.side_requests.iter().enumerate() {
            side_request
                .validate()
                .and_then(|()| validate_finish(&side_request.finish))
                .map_err(|mistake| mistake.under(&["side_request", &index.to_string()]))?;
        }
        for (index, expected) in self.expected_failures.entries.iter().enumerate() {
            if let Err(error) = expected.validate() {
                let keys = ["expected_failure", &index.to_string()];
                return Err(Mistake::at(&keys, format!("{error:#}")));
            }
        }

        self.output
            .validate()
            .map_err(|mistake| mistake.under(&["output"]))
    }

    fn validate_layers(&self) -> Result<(), Mistake> {
        let setup = Setup {
            only_tools: vec![SAMPLE.into()],
            resume: vec![Message::new(Role::User, SAMPLE)],
            ..Setup::default()
        };
        let samples = self.layer_values(&setup, SAMPLE, &Place::default());
        let validate = |keys: &[&str], layer: &Layer| {
            validate_layer(&keys.join("."), layer, &samples).map_err(|mistake| mistake.under(keys))
        };

        validate(&["launch"], &self.launch)?;
        if let Some(layer) = &self.restrict {
            validate(&["restrict"], layer)?;
        }
        if let Some(layer) = &self.resume {
            validate(&["resume"], layer)?;
        }
        validate(&["prompt"], &self.prompt)?;
        for (mode, layer) in &self.permission {
            validate(&["permission", mode.name()], layer)?;
        }
        for (name, layer) in &self.options {
            validate(&["option", name], layer)?;
        }
        if let Some(live) = &self.live {
            validate(&["live", "launch"], &live.launch)?;
            for (mode, layer) in &live.permission {
                validate(&["live", "permission", mode.name()], layer)?;
            }
        }
        Ok(())
    }
}

fn validate_layer(section: &str, layer: &Layer, samples: &Value) -> Result<(), Mistake> {
    let check_templates = |key: &str, templates: Value| {
        let context = format!("`{key}` of [{section}]");
        template::check_within(&templates, samples)
            .map_err(|mistake| mistake.under(&[key]).context(context))
    };
    check_templates("args", json!(layer.args))?;
    check_templates("env", json!(layer.env))?;
    check_templates("files", json!(layer.files))?;
    validate_tools(&layer.tools)?;

    for name in layer.env.keys() {
        if name.is_empty() || name.contains('=') {
            let problem = format!("[{section}] has {name:?}, which is no variable name");
            return Err(Mistake::at(&["env", name], problem));
        }
    }
    for path in layer.files.keys() {
        if !is_in_case_folder(Path::new(path)) {
            let problem = format!(
                "[{section}] has the file {path:?}; \
                 start its path with home/, workspace/ or tmp/, and use no `..`"
            );
            return Err(Mistake::at(&["files", path], problem));
        }
    }
    Ok(())
}

fn validate_tools(tools: &BTreeMap<Portable, Tool>) -> Result<(), Mistake> {
    for (&portable, tool) in tools {
        let section = format!("[tools.{}]", portable.name());
        let validated = match portable {
            Portable::Mcp => validate_mcp_tool(tool),
            _ => validate_tool(&section, portable.arguments(), tool),
        };
        validated.map_err(|mistake| mistake.under(&["tools", portable.name()]))?;
    }
    Ok(())
}

fn validate_finish(finish: &Option<Tool>) -> Result<(), Mistake> {
    let Some(tool) = finish else {
        return Ok(());
    };
    validate_tool("[finish]", &[TEXT], tool).map_err(|mistake| mistake.under(&["finish"]))
}

/// An MCP tool's name says which tool of which server it is, so it alone is a template.
fn validate_mcp_tool(tool: &Tool) -> Result<(), Mistake> {
    let samples = json!({ "server": SAMPLE, "tool": SAMPLE, WORKSPACE: SAMPLE });
    let templates = json!({ "name": tool.name, "namespace": tool.namespace });
    template::check_within(&templates, &samples)?;
    if tool.name.is_empty() || !tool.input.is_null() {
        let problem = "[tools.mcp] needs a `name`, and has no `input`: it passes on the call's own";
        return Err(Mistake::at(&[], problem));
    }
    Ok(())
}

fn validate_tool(section: &str, arguments: &[&str], tool: &Tool) -> Result<(), Mistake> {
    let names = arguments.iter().chain([&WORKSPACE]);
    let samples = names.map(|&name| (name, SAMPLE)).collect();
    template::check_within(&tool.input, &samples)
        .map_err(|mistake| mistake.under(&["input"]).context(section))?;
    if tool.result.is_some() {
        return Err(Mistake::at(&["result"], "only [tools.mcp] has a `result`"));
    }

    let has_input = tool.input.is_object() || tool.input.is_string();
    if tool.name.is_empty() || !has_input {
        let problem =
            format!("{section} needs a `name`, and an `input` that is a table or a string");
        return Err(Mistake::at(&[], problem));
    }
    if tool.name.contains("{{") || tool.name.contains("{%") {
        let problem = format!("{section} has a template in `name`, which is sent as it is written");
        return Err(Mistake::at(&["name"], problem));
    }
    Ok(())
}

fn is_directly_in_tmp(folder: &Path) -> bool {
    let Ok(rest) = folder.strip_prefix("/tmp") else {
        return false;
    };
    rest.file_name() == Some(rest.as_os_str())
}

fn is_in_case_folder(path: &Path) -> bool {
    let is_under = |folder| path.starts_with(folder) && path != Path::new(folder);
    let climbs = path.components().any(|part| part == Component::ParentDir);
    ["home", "workspace", "tmp"].into_iter().any(is_under) && !climbs
}
