//! Which files of a pack an export or a pull copies.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};

use crate::storage::pack::commit::{
    Change, Content, Destination, Found, NewFile, commit, commit_loose,
};
use crate::storage::pack::{CASSETTES, Folder, MANIFEST, Manifest, Pack};

/// A pack in a folder, verified and ready to be copied. Each of its files goes by its usual name.
pub struct Contents<'a> {
    /// A root that was only captured into has no manifest.
    pub manifest: Option<Vec<u8>>,
    listed: Vec<NewFile<'a>>,
    loose: Vec<NewFile<'a>>,
}

impl<'a> Contents<'a> {
    pub fn of(folder: &'a Folder) -> Result<Self> {
        let _lock = folder.lock_for_reading();
        let mut contents = Self {
            manifest: None,
            listed: Vec::new(),
            loose: Vec::new(),
        };
        if folder.exists(MANIFEST)? {
            contents.add_manifest(folder)?;
        }

        let listed: BTreeSet<_> = contents.listed.iter().map(|file| &file.name).collect();
        for name in cassette_names(folder.list(CASSETTES)?) {
            if !listed.contains(&name) {
                contents.loose.push(NewFile::copy_of(folder, &name)?);
            }
        }
        Ok(contents)
    }

    /// Takes in the manifest and the files that it lists.
    fn add_manifest(&mut self, folder: &'a Folder) -> Result<()> {
        let mut bytes = folder.read(MANIFEST)?;
        let names = listed_names(&bytes)?;
        let problems = Pack::open(&folder.path(""))?.verify().problems;
        ensure!(
            problems.is_empty(),
            "the pack does not verify:\n  {}",
            problems.join("\n  ")
        );

        let mut manifest = Manifest::parse(&bytes)?;
        let usual_names = manifest.usual_names();
        for name in names {
            self.listed.push(NewFile {
                name: usual_names.get(&name).unwrap_or(&name).clone(),
                hash: manifest.hash_of(&name).unwrap_or_default().into(),
                content: Content::Copied { folder, name },
            });
        }
        if !usual_names.is_empty() {
            manifest.rename_files(&usual_names);
            bytes = manifest.to_bytes();
        }
        self.manifest = Some(bytes);
        Ok(())
    }

    /// Every file other than the manifest.
    pub fn files(&self) -> impl Iterator<Item = &NewFile<'a>> {
        self.listed.iter().chain(&self.loose)
    }

    /// The number of files, the manifest included.
    pub fn file_count(&self) -> usize {
        self.files().count() + usize::from(self.manifest.is_some())
    }

    /// Makes this the destination's pack. `approve` sees the old manifest and the new one first, and may refuse.
    pub fn commit_to(
        &self,
        destination: &dyn Destination,
        approve: impl FnOnce(&Found<Vec<u8>>, &[u8]) -> Result<()>,
    ) -> Result<()> {
        let Some(manifest) = &self.manifest else {
            return commit_loose(destination, &self.loose);
        };
        let before = destination.read_manifest()?;
        approve(&before, manifest)?;
        let change = Change {
            before: &before,
            manifest,
            listed: &self.listed,
            loose: &self.loose,
        };
        commit(destination, &change)
    }
}

/// The names of the files that a manifest has hashes of. It fails if one is not safe to write.
pub fn listed_names(manifest: &[u8]) -> Result<BTreeSet<String>> {
    let manifest = Manifest::parse_unchecked(manifest).context(MANIFEST)?;
    let names: BTreeSet<String> = manifest.listed_files().collect();
    for name in &names {
        // Hidden names are refused too: in `.git`, a file is code.
        let is_plain = |part: &str| !part.is_empty() && !part.starts_with('.');
        ensure!(
            name.split('/').all(is_plain),
            "{MANIFEST} lists {name:?}, which is hidden or leads out of the pack"
        );
    }
    Ok(names)
}

/// Picks the cassettes out of a listing of their subfolder, and gives their names in the pack.
pub fn cassette_names(listing: Vec<String>) -> impl Iterator<Item = String> {
    listing
        .into_iter()
        .filter(|name| name.ends_with(".json") && !name.starts_with('.'))
        .map(|name| format!("{CASSETTES}/{name}"))
}
