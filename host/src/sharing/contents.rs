//! The files of a pack, their digest, and the limits that they are read under.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::paths::{self, shown};
use crate::components::catalog::MAX_COMPILED;
use crate::digest::sha256;

/// The most that one pack may be: as it is downloaded, and again once it is unpacked.
pub const MAX_BYTES: u64 = 256 << 20;
/// The most files, folders and links in one pack, whether they travel or not.
pub const MAX_ENTRIES: usize = 10_000;

/// The SHA-256 of each file in hex, by its path.
pub type Hashes = BTreeMap<String, String>;

/// The files of a pack that travel. Times, owners and modes are no part of it, so any machine gives it the same digest.
pub struct Contents {
    files: BTreeMap<String, Vec<u8>>,
    hashes: Hashes,
}

impl Contents {
    /// Keeps the files that travel, of those at these paths.
    pub fn new(mut files: BTreeMap<String, Vec<u8>>) -> Result<Self> {
        let loaded = Vec::from_iter(files.keys().filter(|path| paths::is_loaded(path)));
        ensure!(
            !loaded.is_empty(),
            "it has no script (.toml) or component (.wasm) at its top; subfolders are not read, \
             and a component must be built first"
        );
        let components = loaded.iter().filter(|path| paths::is_component(path));
        ensure!(
            components.count() <= MAX_COMPILED,
            "it has over {MAX_COMPILED} components"
        );

        let own_data = |file: &&String| Path::new(file).with_extension("data");
        let readable: HashSet<PathBuf> = loaded.iter().map(own_data).collect();
        let is_read = |folder: &str| readable.contains(Path::new(folder));
        files
            .retain(|path, _| paths::travels(path) && paths::data_folder(path).is_none_or(is_read));
        check_paths(files.keys())?;

        let hashes = files
            .iter()
            .map(|(path, bytes)| (path.clone(), sha256(bytes)));
        Ok(Self {
            hashes: hashes.collect(),
            files,
        })
    }

    /// Each file's bytes, in the order of their paths.
    pub fn files(&self) -> &BTreeMap<String, Vec<u8>> {
        &self.files
    }

    pub fn hashes(&self) -> &Hashes {
        &self.hashes
    }

    pub fn digest(&self) -> String {
        digest_of(&self.hashes)
    }

    /// Writes the files into an empty folder.
    pub fn write_to(&self, folder: &Path) -> Result<()> {
        for (path, bytes) in &self.files {
            let file = folder.join(path);
            let written = std::fs::create_dir_all(file.parent().unwrap_or(folder))
                .and_then(|()| std::fs::write(&file, bytes));
            written.with_context(|| format!("cannot write {}", file.display()))?;
        }
        Ok(())
    }
}

/// The digest of a pack with these files: the SHA-256 of what `sha256sum` would print for them, in order.
pub fn digest_of(hashes: &Hashes) -> String {
    let lines = hashes
        .iter()
        .map(|(path, hash)| format!("{hash}  {path}\n"));
    format!("sha256:{}", sha256(String::from_iter(lines)))
}

/// Refuses paths that some machine could not store side by side.
pub fn check_paths<'a>(all: impl Iterator<Item = &'a String>) -> Result<()> {
    let mut by_lower_case = BTreeMap::new();
    for path in all {
        paths::check(path)?;
        if let Some(twin) = by_lower_case.insert(path.to_lowercase(), path) {
            bail!("{twin} and {path} differ only in letter case; rename one");
        }
    }

    let mut folders = HashMap::new();
    for path in by_lower_case.values() {
        for (end, _) in path.match_indices('/') {
            let folder = &path[..end];
            let lower_case = folder.to_lowercase();
            if let Some(file) = by_lower_case.get(&lower_case) {
                bail!("{file} is a file, and also the folder of {path}");
            }
            let twin = *folders.entry(lower_case).or_insert(folder);
            ensure!(
                twin == folder,
                "{twin} and {folder} differ only in letter case; rename one"
            );
        }
    }
    Ok(())
}

/// Collects files from a folder, an archive or a repository, and stops at the first that passes a limit.
#[derive(Default)]
pub struct Gatherer {
    pub files: BTreeMap<String, Vec<u8>>,
    entries: usize,
    bytes: u64,
}

impl Gatherer {
    /// Counts a file, a folder or a link.
    pub fn count_entry(&mut self) -> Result<()> {
        self.entries += 1;
        ensure!(
            self.entries <= MAX_ENTRIES,
            "entry limit: a pack has at most {MAX_ENTRIES} files and folders"
        );
        Ok(())
    }

    /// Counts a file's bytes, before they are read.
    pub fn count_bytes(&mut self, size: u64) -> Result<()> {
        self.bytes = self.bytes.saturating_add(size);
        check_size(self.bytes)
    }

    /// Reads a file whose entry and `size` have been counted.
    pub fn read(&mut self, path: &str, size: u64, source: impl Read) -> Result<()> {
        let mut bytes = Vec::new();
        source
            .take(size)
            .read_to_end(&mut bytes)
            .with_context(|| format!("cannot read {}", shown(path)))?;
        ensure!(bytes.len() as u64 == size, "{} is cut short", shown(path));

        let earlier = self.files.insert(path.into(), bytes);
        ensure!(earlier.is_none(), "it has {} twice", shown(path));
        Ok(())
    }
}

/// Refuses a number of bytes that is too much for one pack.
pub fn check_size(bytes: u64) -> Result<()> {
    ensure!(
        bytes <= MAX_BYTES,
        "size limit: a pack is at most {} MiB, both as it is downloaded and unpacked",
        MAX_BYTES >> 20
    );
    Ok(())
}
