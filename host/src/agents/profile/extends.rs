//! Lays a profile over the one that it `extends`.

use std::path::Path;

use toml::{Table, Value};

/// The lists whose entries are added to those of the base. Any other list replaces the base's.
const ADDED_UP: [&str; 2] = ["side_request", "expected_failure"];
/// The tables whose members are each replaced whole, since half a tool or a selector makes no sense.
const OF_WHOLE_MEMBERS: [&str; 2] = ["tools", "output"];

/// Changes `base` as `own` says: tables are merged key by key.
pub fn merge(base: &mut Table, own: Table) {
    for (key, value) in own {
        match (base.get_mut(&key), value) {
            (Some(Value::Table(base)), Value::Table(own)) => {
                if OF_WHOLE_MEMBERS.contains(&key.as_str()) {
                    base.extend(own);
                } else {
                    merge(base, own);
                }
            }
            // The profile's own entries come first, which keeps their indexes for error messages.
            (Some(Value::Array(base)), Value::Array(own)) if ADDED_UP.contains(&key.as_str()) => {
                base.splice(0..0, own);
            }
            (_, value) => _ = base.insert(key, value),
        }
    }
}

/// Makes the paths of a base absolute, so that they still start from its own `folder`.
pub fn anchor(base: &mut Table, folder: &Path) {
    let anchored = |path: &str| Value::from(folder.join(path).display().to_string());
    if let Some(Value::Array(mounts)) = base.get_mut("mounts") {
        for mount in mounts {
            if let Some(path) = mount.as_str() {
                *mount = anchored(path);
            }
        }
    }

    let anchor_command = |command: Option<&mut Value>| {
        let words = command.and_then(Value::as_array_mut).into_iter().flatten();
        for (index, word) in words.enumerate() {
            let text = word.as_str().unwrap_or_default();
            let is_path = match index {
                0 => text.contains('/'),
                _ => text.contains(['.', '/']) && folder.join(text).is_file(),
            };
            if is_path {
                *word = anchored(text);
            }
        }
    };
    anchor_command(base.get_mut("command"));
    anchor_command(
        base.get_mut("live")
            .and_then(|live| live.get_mut("adapter")),
    );
}
