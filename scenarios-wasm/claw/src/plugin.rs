//! The scenario that runs an external plugin, whose one tool echoes what it was given.

use parity_sdk::model::{File, Permission, ToolResult};
use parity_sdk::{Call, Scenario, json};

use crate::contract::{Step, two_turns};
use crate::evidence::{member, result_member};

const ID: &str = "parity-plugin@external";
const TOOL: &str = "plugin_echo";
const FOLDER: &str = "external-plugins/parity-plugin";

/// The tool. Its `mkdir` fails on a second run, which then leaves the file `ran-twice`.
const SCRIPT: &str = r#"#!/bin/sh
mkdir "${0%/*}/ran" 2>/dev/null || : > "${0%/*}/ran-twice"
printf '{"plugin":"%s","tool":"%s","input":' "$CLAWD_PLUGIN_ID" "$CLAWD_TOOL_NAME"
printf '%s}\n' "$(cat)"
"#;

pub fn plugin_tool_roundtrip() -> Scenario {
    const MESSAGE: &str = "hello from plugin parity";

    let tool_call = Call::named(TOOL, json!({ "message": MESSAGE })).with_id("toolu_plugin_echo");
    let answer = |results: &[&ToolResult]| {
        let message = member(results[0], "/input/message");
        format!("plugin tool completed: {message}")
    };
    let scenario = two_turns("plugin_tool_roundtrip", [Step::succeeds(tool_call)], answer);
    let description = "Loads an external plugin and runs its tool.";
    install(scenario)
        .describe("plugin-paths", description)
        .backs("Plugin tools are loaded and run")
        .permission(Permission::WorkspaceWrite)
        .check(|run, checks| {
            let echoed = |pointer| result_member(run, 0, pointer);
            checks.equal("the plugin in the result", echoed("/plugin"), ID);
            checks.equal("the tool in the result", echoed("/tool"), TOOL);
            checks.equal("the input in the result", echoed("/input/message"), MESSAGE);
            checks.absent(&format!("{FOLDER}/tools/ran-twice"));
        })
}

/// Puts the plugin in the workspace, along with the settings that enable it.
fn install(scenario: Scenario) -> Scenario {
    let manifest = json!({
        "name": "parity-plugin",
        "version": "1.0.0",
        "description": "Echoes its input",
        "tools": [{
            "name": TOOL,
            "description": "Returns the message, with the names of the plugin and the tool",
            "inputSchema": {
                "type": "object",
                "properties": { "message": { "type": "string" } },
                "required": ["message"],
            },
            "command": "./tools/echo-json.sh",
            "requiredPermission": "workspace-write",
        }],
    });
    let script = File {
        executable: true,
        ..SCRIPT.into()
    };
    let settings = json!({
        "enabledPlugins": { ID: true },
        "plugins": { "externalDirectories": ["{{workspace}}/external-plugins"] },
    });
    let settings = File {
        expand: true,
        ..settings.to_string().into()
    };

    let manifest_path = format!("{FOLDER}/.claude-plugin/plugin.json");
    scenario
        .file(&manifest_path, manifest.to_string())
        .file(&format!("{FOLDER}/tools/echo-json.sh"), script)
        .file("config-home/settings.json", settings)
}
