//! An external plugin with one tool, which echoes what it was given.

use parity_sdk::model::File;
use parity_sdk::{Scenario, json};

pub const ID: &str = "parity-plugin@external";
pub const TOOL: &str = "plugin_echo";

const SCRIPT: &str = r#"#!/bin/sh
printf '{"plugin":"%s","tool":"%s","input":' "$CLAWD_PLUGIN_ID" "$CLAWD_TOOL_NAME"
printf '%s}\n' "$(cat)"
"#;

pub fn install(scenario: Scenario) -> Scenario {
    let manifest = json!({
        "name": "parity-plugin",
        "version": "1.0.0",
        "description": "Echoes its input",
        "tools": [{
            "name": TOOL,
            "description": "Returns the message, with the names of the plugin and the tool",
            "inputSchema": { "type": "object", "properties": { "message": { "type": "string" } }, "required": ["message"] },
            "command": "./tools/echo-json.sh",
            "requiredPermission": "workspace-write",
        }],
    });
    let settings = json!({
        "enabledPlugins": { ID: true },
        "plugins": { "externalDirectories": ["{{workspace}}/external-plugins"] },
    });
    scenario
        .file(
            "external-plugins/parity-plugin/.claude-plugin/plugin.json",
            manifest.to_string(),
        )
        .file(
            "external-plugins/parity-plugin/tools/echo-json.sh",
            File {
                executable: true,
                ..SCRIPT.into()
            },
        )
        .file(
            "config-home/settings.json",
            File {
                expand: true,
                ..settings.to_string().into()
            },
        )
}
