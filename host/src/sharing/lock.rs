//! `parity.lock`: the packs that a project has added. It names content, and can grant nothing.

use std::collections::HashSet;
use std::fs::Permissions;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use super::pin::Pin;
use super::source::Source;
use crate::text::{excerpt, one_line, read_typed};

/// The lock's name. Commands look for it in the current folder.
pub const LOCK_FILE: &str = "parity.lock";
const VERSION: u32 = 1;
const MAX_BYTES: u64 = 64 << 20;
const MAX_CAUSE_CHARS: usize = 300;
const HEADING: &str = "\
# Written by `parity add`. Commit it; `parity fetch` downloads what it pins.
# To drop a pack, delete its [[pack]] and its [pack.files].
";

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lock {
    version: u32,
    #[serde(default, rename = "pack")]
    pub pins: Vec<Pin>,
}

/// What can be read of a lock of any version.
#[derive(Deserialize)]
struct Versioned {
    version: u32,
}

impl Lock {
    /// Reads and checks the file. If there is none, nothing is pinned.
    pub fn read(file: &Path) -> Result<Self> {
        if file.symlink_metadata().is_err() {
            return Ok(Self {
                version: VERSION,
                pins: Vec::new(),
            });
        }

        let shown = file.display();
        let damaged = |cause: anyhow::Error| {
            anyhow!(
                "{shown} is damaged: {cause:#}; restore it from version control, \
                 or delete it and `parity add` each pack again"
            )
        };
        let text = read_text(file).map_err(damaged)?;
        if let Some(index) = text.lines().position(|line| line.starts_with("<<<<<<<")) {
            let line = index + 1;
            bail!(
                "{shown} has a merge conflict at line {line}; keep one side, and `parity add` the other's pack again"
            );
        }
        let Versioned { version } = parse(&text).map_err(damaged)?;
        ensure!(
            version == VERSION,
            "{shown} has version {version}, and this parity reads version {VERSION}; upgrade parity"
        );
        let lock: Self = parse(&text).map_err(damaged)?;
        lock.check().map_err(damaged)?;
        Ok(lock)
    }

    fn check(&self) -> Result<()> {
        let mut places = HashSet::new();
        for pin in &self.pins {
            let place = pin.source.place();
            pin.check().context(place.clone())?;
            ensure!(places.insert(place.clone()), "it pins {place} twice");
        }
        Ok(())
    }

    /// Takes out the pin of the same place as `source`, under whichever tag it was added.
    pub fn remove(&mut self, source: &Source) -> Option<Pin> {
        let mut pins = self.pins.iter();
        let index = pins.position(|pin| pin.source.place() == source.place())?;
        Some(self.pins.remove(index))
    }

    /// Adds a pin. The order in which packs are added leaves no trace.
    pub fn insert(&mut self, pin: Pin) {
        self.pins.push(pin);
        self.pins.sort_by_cached_key(|pin| pin.source.place());
    }

    /// Writes the lock into a new file in `folder`, which can then be moved over the old one.
    pub fn draft(&self, folder: &Path) -> Result<NamedTempFile> {
        let mut draft = tempfile::Builder::new()
            .prefix(".parity.lock.")
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(folder)?;
        write!(draft, "{HEADING}{}", toml::to_string(self)?)?;
        draft.as_file().sync_all()?;
        Ok(draft)
    }
}

fn read_text(file: &Path) -> Result<String> {
    let metadata = file.metadata()?;
    ensure!(
        metadata.is_file() && metadata.len() <= MAX_BYTES,
        "it is not a regular file of at most {} MiB",
        MAX_BYTES >> 20
    );
    read_typed(file)
}

/// An error gives the line's number but not its text, which someone may have typed a login into.
fn parse<T: DeserializeOwned>(text: &str) -> Result<T> {
    toml::from_str(text).map_err(|error| {
        let start = error.span().map_or(0, |span| span.start);
        let line = 1 + text
            .bytes()
            .take(start)
            .filter(|byte| *byte == b'\n')
            .count();
        let cause = one_line(&excerpt(error.message(), MAX_CAUSE_CHARS));
        anyhow!("line {line}: {cause}")
    })
}
