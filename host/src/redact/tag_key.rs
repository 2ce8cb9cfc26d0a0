//! The user's key, with which `strict` tags personal data. It is never stored with a recording.

use std::io::{self, ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};

use crate::text::{read_typed, warn};

pub(super) const VARIABLE: &str = "PARITY_TAG_KEY";
/// Where the key is, below the user's configuration folder.
const FILE: &str = "parity/tag-key";
/// With a shorter key, a tag could be traced to its address by trying keys.
const SHORTEST: usize = 16;
/// Ids run from 1 to this number. 0 stands for no key.
const LAST_ID: u32 = 9999;

/// Whether a redactor gets the user's key.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Tags {
    /// It does not, and its markers have no tag. This is for text that is only shown.
    #[default]
    None,
    /// It does if there is one. This is for matching.
    IfKeyExists,
    /// It does, and one is made if there is none. This is for recording.
    Always,
}

pub(super) struct TagKey(String);

impl TagKey {
    pub fn find(tags: Tags) -> Result<Option<Self>> {
        if tags == Tags::None {
            return Ok(None);
        }
        if let Some(value) = std::env::var_os(VARIABLE) {
            let value = value.to_string_lossy();
            // A CI job that may not see a secret is given an empty variable.
            if !value.trim().is_empty() {
                return Self::new(&value, VARIABLE).map(Some);
            }
        }

        let file = dirs::config_dir().map(|folder| folder.join(FILE));
        let existing = file.as_deref().filter(|file| file.exists());
        if existing.is_none() && tags == Tags::IfKeyExists {
            return Ok(None);
        }
        let file = file.context("there is no home folder");
        let ready = file.and_then(|file| {
            create_if_absent(&file).with_context(|| format!("cannot write {}", file.display()))?;
            Ok(file)
        });
        match ready {
            Ok(file) => Self::new(&read_typed(&file)?, &file.display().to_string()).map(Some),
            Err(cause) => {
                warn(&format!(
                    "addresses and phone numbers get no tag, and so will not count in a match: {cause:#}; set {VARIABLE}"
                ));
                Ok(None)
            }
        }
    }

    fn new(text: &str, source: &str) -> Result<Self> {
        let key = text.trim();
        ensure!(
            key.len() >= SHORTEST,
            "the key in {source} is too short: give it at least {SHORTEST} random characters"
        );
        Ok(Self(key.into()))
    }

    pub fn secret(&self) -> &str {
        &self.0
    }

    /// Four digits that tell this key from others. They are part of each tag.
    pub fn id(&self) -> String {
        let hash = Sha256::new()
            .chain_update("id ")
            .chain_update(&self.0)
            .finalize();
        let number = u32::from_be_bytes([hash[0], hash[1], hash[2], hash[3]]);
        format!("{:04}", 1 + number % LAST_ID)
    }
}

/// Makes a key that only the user can read. Of two processes that do so at once, both end up with the same.
fn create_if_absent(file: &Path) -> io::Result<()> {
    let Some(folder) = file.parent().filter(|_| !file.exists()) else {
        return Ok(());
    };
    std::fs::create_dir_all(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    writeln!(draft, "{}", hex::encode(rand::random::<[u8; 32]>()))?;
    match draft.persist_noclobber(file) {
        Err(refusal) if refusal.error.kind() != ErrorKind::AlreadyExists => Err(refusal.error),
        _ => Ok(()),
    }
}
