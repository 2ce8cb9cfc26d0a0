//! The outputs of Omi's implementation, and what tests of capture and play share.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use parity_harness::canonical::Json;
use parity_harness::capture::Gate;
use parity_harness::redact::{Choice, Redactor};
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use crate::support::{Room, repo};

/// Misbehaves when its input tells it to.
pub const UNRULY: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/tests/guests/unruly-redactor.wasm"
);

pub fn path(name: &str) -> PathBuf {
    repo("tests/data/v0-vectors").join(name)
}

pub fn lines(name: &str) -> Vec<Json> {
    let lines: Vec<Json> = std::fs::read_to_string(path(name))
        .unwrap()
        .lines()
        .map(json)
        .collect();
    assert!(!lines.is_empty());
    lines
}

#[track_caller]
pub fn json(text: &str) -> Json {
    text.parse().unwrap()
}

#[track_caller]
pub fn at<'a>(value: &'a Json, name: &str) -> &'a Json {
    value
        .get(name)
        .unwrap_or_else(|| panic!("no {name} in {value}"))
}

#[track_caller]
pub fn text<'a>(value: &'a Json, name: &str) -> &'a str {
    at(value, name).as_str().unwrap()
}

#[track_caller]
pub fn items<'a>(value: &'a Json, name: &str) -> &'a [Json] {
    at(value, name).as_array().unwrap()
}

pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// Every file under a folder, by its relative path, in order.
pub fn files(folder: &Path) -> Vec<(String, String)> {
    let entries = WalkDir::new(folder)
        .sort_by_file_name()
        .into_iter()
        .flatten();
    let relative = |path: &Path| path.strip_prefix(folder).unwrap().display().to_string();
    let files = entries.filter(|entry| entry.file_type().is_file());
    files
        .map(|file| {
            (
                relative(file.path()),
                std::fs::read_to_string(file.path()).unwrap(),
            )
        })
        .collect()
}

/// A room with a copy of the pack in `pack`.
pub fn room_with_pack() -> Room {
    let room = Room::new();
    for (name, content) in files(&path("pack")) {
        room.write(&format!("pack/{name}"), content);
    }
    room
}

/// Settings that let `synthetic-user-1` be captured into the room's `root`.
pub fn open_gate(room: &Room) -> HashMap<&'static str, String> {
    HashMap::from([
        ("PARITY_STAGE", "dev".into()),
        ("PARITY_CAPTURE", "1".into()),
        ("PARITY_ALLOWED_PRINCIPALS", PRINCIPAL.into()),
        ("PARITY_PACK_ROOT", room.path("root").display().to_string()),
    ])
}

pub const PRINCIPAL: &str = "synthetic-user-1";

pub fn gate(variables: &HashMap<&str, String>) -> Gate {
    Gate::new(|name| variables.get(name).cloned())
}

/// Loaded once for all the tests that use the library.
pub async fn built_in(name: &str) -> Redactor {
    static LOADED: LazyLock<tokio::sync::Mutex<HashMap<String, Redactor>>> =
        LazyLock::new(Default::default);
    let mut loaded = LOADED.lock().await;
    if !loaded.contains_key(name) {
        loaded.insert(
            name.into(),
            Redactor::load(&Choice::named(name)).await.unwrap(),
        );
    }
    loaded[name].clone()
}

#[track_caller]
pub fn fails<T>(result: anyhow::Result<T>, words: &str) {
    let message = format!(
        "{:#}",
        result
            .err()
            .unwrap_or_else(|| panic!("no error; wanted {words:?}"))
    );
    assert!(message.contains(words), "no {words:?} in: {message}");
}
