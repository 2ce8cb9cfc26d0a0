//! Reads the kinds of value that several sections of a script have: counts, usage and paths.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path};

use base64::prelude::{BASE64_STANDARD, Engine};
use parity_sdk::Value;
use parity_sdk::model::Usage;

use crate::document::{Member, Node, Read};
use crate::wording::quoted;

/// The largest count or number of milliseconds.
pub const MAX_COUNT: i64 = 1_000_000_000;

pub fn count<T: TryFrom<i64>>(node: &Node) -> Read<T> {
    node.integer(0..=MAX_COUNT)
}

pub fn positive_count<T: TryFrom<i64>>(node: &Node) -> Read<T> {
    node.integer(1..=MAX_COUNT)
}

pub fn usage(node: &Node) -> Read<Usage> {
    let table = node.table(&["input_tokens", "output_tokens"])?;
    Ok(Usage {
        input_tokens: count(table.need("input_tokens")?)?,
        output_tokens: count(table.need("output_tokens")?)?,
    })
}

/// The members of a table whose keys are JSON pointers.
pub fn by_pointer(node: &Node) -> Read<BTreeMap<String, Value>> {
    let mut values = BTreeMap::new();
    for member in node.members()? {
        let pointer = pointer(&member.node, member.plain_name()?)?;
        values.insert(pointer, member.node.json(Node::plain)?);
    }
    node.ensure(!values.is_empty(), "an empty table checks nothing")?;
    Ok(values)
}

/// A mistake is placed at `node`.
pub fn pointer(node: &Node, pointer: &str) -> Read<String> {
    node.ensure(
        pointer.starts_with('/'),
        "this is no JSON pointer; write one such as \"/usage/total\", in quotes",
    )?;
    let mut after_tildes = pointer.split('~').skip(1);
    node.ensure(
        after_tildes.all(|rest| rest.starts_with(['0', '1'])),
        "in a JSON pointer, write `~0` for a tilde and `~1` for a slash",
    )?;
    Ok(pointer.into())
}

/// A file's path in the workspace, in one spelling. A mistake is placed at `node`.
pub fn workspace_path(node: &Node, path: &str) -> Read<String> {
    let outside = || {
        node.fail(format!(
            "{} is not inside the workspace; use a relative path without `..`",
            quoted(path)
        ))
    };

    let mut names = Vec::new();
    for part in Path::new(path).components() {
        match part {
            Component::Normal(name) => names.push(name.to_string_lossy()),
            Component::CurDir => {}
            _ => return outside(),
        }
    }
    if names.is_empty() || path.contains('\0') {
        return outside();
    }
    Ok(names.join("/"))
}

/// What a table of files says about one of them.
pub struct ListedFile<T> {
    pub path: String,
    pub value: T,
}

/// Reads a table whose keys are paths in the workspace.
pub fn files<T>(node: &Node, read: impl Fn(&Node) -> Read<T>) -> Read<Vec<ListedFile<T>>> {
    let mut seen = BTreeSet::new();
    let mut files = Vec::new();
    for member in node.members()? {
        let path = workspace_path(&member.node, member.plain_name()?)?;
        let is_new = seen.insert(path.clone());
        member.node.ensure(is_new, "this file is listed twice")?;

        match read(&member.node) {
            Ok(value) => files.push(ListedFile { path, value }),
            Err(mut mistake) => {
                if may_lack_quotes(&member) {
                    mistake.problem += "; a path with a dot needs quotes";
                }
                return Err(mistake);
            }
        }
    }
    Ok(files)
}

/// TOML reads `note.txt = ""` as a table `note` with a key `txt`.
fn may_lack_quotes(file: &Member) -> bool {
    file.node.is_table() && !file.name.contains('.')
}

pub fn base64(node: &Node) -> Read<Vec<u8>> {
    // The `base64` command breaks its lines.
    let encoded: String = node.plain()?.split_whitespace().collect();
    let decoded = BASE64_STANDARD.decode(encoded);
    decoded.or_else(|error| node.fail(format!("this is not base64: {error}")))
}
