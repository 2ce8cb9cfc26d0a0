//! `[setup]`.

use parity_sdk::Result;
use parity_sdk::model::{File, Message, Role, Setup};

use super::by_path;
use crate::node::Node;

pub fn read(node: &Node) -> Result<Setup> {
    let table = node.table(&[
        "permission",
        "prompt",
        "files",
        "only_tools",
        "stdin",
        "resume",
        "any_exit",
        "slow_retries",
    ])?;
    Ok(Setup {
        permission: table.or_default("permission", Node::choice)?,
        prompt: table.or_default("prompt", Node::string)?,
        files: table
            .or_default("files", |node| by_path(node, file))?
            .into_iter()
            .collect(),
        only_tools: table.or_default("only_tools", tools)?,
        stdin: table.or_default("stdin", Node::string)?,
        resume: table.list("resume", message)?,
        any_exit: table.or_default("any_exit", Node::flag)?,
        slow_retries: table.or_default("slow_retries", Node::flag)?,
    })
}

fn tools(node: &Node) -> Result<Vec<String>> {
    let names = node.each(Node::words)?;
    node.ensure(
        !names.is_empty(),
        "an empty list would allow every tool; name some, or remove it",
    )?;
    Ok(names)
}

fn file(node: &Node) -> Result<File> {
    if !node.is_table() {
        return node.string().map(File::from);
    }
    let table = node.table(&["text", "executable", "expand"])?;
    Ok(File {
        text: table.need("text")?.string()?,
        executable: table.or_default("executable", Node::flag)?,
        expand: table.or_default("expand", Node::flag)?,
    })
}

fn message(node: &Node) -> Result<Message> {
    let table = node.table(&["role", "text"])?;
    Ok(Message::new(
        table.need("role")?.choice::<Role>()?,
        table.need("text")?.words()?,
    ))
}
