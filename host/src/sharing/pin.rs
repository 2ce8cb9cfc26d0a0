//! One pack in the lock: where it came from, and exactly what it holds.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::contents::{Hashes, check_paths, digest_of};
use super::paths;
use super::source::Source;
use crate::components::sandbox::World;

const SHA256_HEX_CHARS: usize = 64;
const COMMIT_HEX_CHARS: usize = 40;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pin {
    pub source: Source,
    /// What the source's tag stood for: a manifest's digest, or a commit. It is what `parity fetch` asks for.
    pub revision: String,
    /// The digest of `files`, and so of the pack.
    pub digest: String,
    /// The files that are providers. A script or a component that is in neither list is a scenario pack.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub providers: Vec<String>,
    /// The files that are redactors.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub redactors: Vec<String>,
    pub files: Hashes,
}

impl Pin {
    /// Refuses a pin that `parity add` cannot have written. A lock may be anyone's, and its words become paths.
    pub(super) fn check(&self) -> Result<()> {
        let is_revision = match self.source {
            Source::Registry(_) => is_digest(&self.revision),
            Source::Git(_) => is_hex(&self.revision, COMMIT_HEX_CHARS),
        };
        ensure!(
            is_revision,
            "its `revision` is not a manifest's digest or a whole commit"
        );

        check_paths(self.files.keys())?;
        let mut hashes = self.files.values();
        ensure!(
            hashes.all(|hash| is_hex(hash, SHA256_HEX_CHARS))
                && digest_of(&self.files) == self.digest,
            "its `digest` is not that of its `files`"
        );
        ensure!(
            self.files.keys().any(|file| paths::is_loaded(file)),
            "its `files` have no script or component"
        );
        for file in self.providers.iter().chain(&self.redactors) {
            ensure!(
                self.files.contains_key(file) && paths::is_component(file),
                "{} is not a component among its `files`",
                paths::shown(file)
            );
        }
        Ok(())
    }

    /// The names of its scripts and components of one world.
    pub(super) fn files_of(&self, world: World) -> Vec<&String> {
        let loaded = self.files.keys().filter(|file| paths::is_loaded(file));
        loaded.filter(|file| self.world_of(file) == world).collect()
    }

    fn world_of(&self, file: &String) -> World {
        if self.providers.contains(file) {
            World::Provider
        } else if self.redactors.contains(file) {
            World::Redactor
        } else {
            World::Scenario
        }
    }
}

/// Whether the text is a SHA-256, as a registry spells it.
pub(super) fn is_digest(text: &str) -> bool {
    let hex = text.strip_prefix("sha256:");
    hex.is_some_and(|hex| is_hex(hex, SHA256_HEX_CHARS))
}

fn is_hex(text: &str, length: usize) -> bool {
    let is_digit = |c| matches!(c, '0'..='9' | 'a'..='f');
    text.len() == length && text.chars().all(is_digit)
}
