//! Reads `[setup]`: how `parity run` prepares the agent and its workspace.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use parity_sdk::model::{File, Message, Setup};

use super::{mcp, step, values};
use crate::document::{Node, Read};
use crate::template;

const KEYS: [&str; 12] = [
    "permission",
    "prompt",
    "files",
    "only_tools",
    "stdin",
    "resume",
    "any_exit",
    "slow_retries",
    "options",
    "mcp",
    "mcp_transport",
    "interrupt",
];
/// What the host replaces in a file that has `expand = true`.
const WORKSPACE_TAG: &str = "{{workspace}}";

pub fn read(node: &Node) -> Read<Setup> {
    let table = node.table(&KEYS)?;
    if let Some(node) = table.get("mcp_transport") {
        node.ensure(table.has("mcp"), "there is no server in `setup.mcp` for it")?;
    }
    Ok(Setup {
        permission: table.or_default("permission", Node::choice)?,
        prompt: table.or_default("prompt", Node::plain)?,
        files: table.or_default("files", files)?,
        only_tools: table.or_default("only_tools", tool_names)?,
        stdin: table.or_default("stdin", Node::plain)?,
        resume: table.list("resume", message)?,
        any_exit: table.or_default("any_exit", Node::flag)?,
        slow_retries: table.or_default("slow_retries", Node::flag)?,
        options: table.list("options", Node::filled)?,
        mcp: table.or_default("mcp", mcp::servers)?,
        mcp_transport: table.or_default("mcp_transport", Node::choice)?,
        interrupt: table.optional("interrupt", step::interrupt)?,
        ..Setup::default()
    })
}

/// Refuses the keys that only a launch with one prompt has.
pub fn refuse_beside_steps(node: &Node) -> Read<()> {
    let table = node.table(&KEYS)?;
    for key in ["prompt", "only_tools", "stdin", "resume", "interrupt"] {
        if let Some(node) = table.get(key) {
            return node.fail("this is for a launch with one prompt, and the script has steps");
        }
    }
    Ok(())
}

fn tool_names(node: &Node) -> Read<Vec<String>> {
    let names = node.each(Node::filled)?;
    node.ensure(
        !names.is_empty(),
        "an empty list would allow every tool; name some, or remove it",
    )?;
    Ok(names)
}

fn files(node: &Node) -> Read<BTreeMap<String, File>> {
    let mut files = BTreeMap::new();
    for listed in values::files(node, file)? {
        files.insert(listed.path, listed.value);
    }
    Ok(files)
}

fn file(node: &Node) -> Read<File> {
    if !node.is_table() {
        return node.plain().map(File::from);
    }
    let table = node.table(&["text", "base64", "executable", "expand"])?;
    if table.has("base64") {
        return binary_file(node);
    }
    // With `expand` either way, the script has said what is to become of the workspace's tag.
    let text = if table.has("expand") {
        plain_but_for_the_workspace(table.need("text")?)?
    } else {
        table.need("text")?.plain()?
    };
    Ok(File {
        text,
        base64: None,
        executable: table.or_default("executable", Node::flag)?,
        expand: table.or_default("expand", Node::flag)?,
    })
}

fn binary_file(node: &Node) -> Read<File> {
    let table = node.table(&["base64", "executable"])?;
    let bytes = values::base64(table.need("base64")?)?;
    Ok(File {
        base64: Some(BASE64_STANDARD.encode(bytes)),
        executable: table.or_default("executable", Node::flag)?,
        ..File::default()
    })
}

fn plain_but_for_the_workspace(node: &Node) -> Read<String> {
    let text = node.verbatim()?;
    if let Some(inside) = template::inside_raw_block(text) {
        return Ok(inside.into());
    }
    let rest = text.replace(WORKSPACE_TAG, "/");
    node.blame(template::plain(&rest))?;
    Ok(text.into())
}

fn message(node: &Node) -> Read<Message> {
    let table = node.table(&["role", "text"])?;
    let role = table.need("role")?.choice()?;
    let text = table.need("text")?.filled()?;
    Ok(Message::new(role, text))
}
