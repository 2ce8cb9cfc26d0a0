//! What a lock gives a command to load. All of it comes from the cache, checked; nothing is fetched.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::cache;
use super::lock::Lock;
use super::pin::Pin;
use crate::components::catalog::{Added, stem};
use crate::components::sandbox::World;

/// Files of added packs, each with where it is on this machine.
pub type AddedFiles = Vec<(PathBuf, Added)>;

impl Lock {
    /// Every script and compiled scenario pack.
    pub fn scenarios(&self) -> Result<AddedFiles> {
        let mut all = Vec::new();
        for pin in &self.pins {
            all.extend(pin.cached(World::Scenario, |_| true)?);
        }
        Ok(all)
    }

    /// The providers that the user has named, which may be none.
    pub fn providers(&self, name: &str) -> Result<AddedFiles> {
        self.named(World::Provider, name)
    }

    /// The file of the redactor that the user has named, if there is one.
    pub fn redactor(&self, name: &str) -> Result<Option<PathBuf>> {
        match &self.named(World::Redactor, name)?[..] {
            [] => Ok(None),
            [(path, _)] => Ok(Some(path.clone())),
            [(_, first), (_, second), ..] => bail!(
                "{} has the redactors {} and {}; name one",
                first.source,
                stem(first.file.as_ref()),
                stem(second.file.as_ref())
            ),
        }
    }

    /// The components that have this name, or else whose added pack has. They must all be of one added pack.
    fn named(&self, world: World, name: &str) -> Result<AddedFiles> {
        let has_name = |file: &str| stem(Path::new(file)) == name;
        let mut found: AddedFiles = Vec::new();
        for pin in &self.pins {
            let mut files = pin.cached(world, has_name)?;
            if files.is_empty() && pin.source.name() == name {
                files = pin.cached(world, |_| true)?;
            }
            if let (Some((_, earlier)), false) = (found.first(), files.is_empty()) {
                bail!(
                    "both {} and {} have a {world} called {name}; take one out of parity.lock",
                    earlier.source,
                    pin.source
                );
            }
            found.extend(files);
        }
        Ok(found)
    }
}

impl Pin {
    /// Its wanted files of one world. If none is wanted, the pack need not be in the cache.
    pub(super) fn cached(
        &self,
        world: World,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<AddedFiles> {
        if !self.files_of(world).iter().any(|file| is_wanted(file)) {
            return Ok(Vec::new());
        }
        let mut files = self.located_in(&cache::find(self)?, world);
        files.retain(|(_, added)| is_wanted(&added.file));
        Ok(files)
    }

    /// Its files of one world, in a folder that holds the pack.
    pub(super) fn located_in(&self, folder: &Path, world: World) -> AddedFiles {
        let locate = |file: &String| {
            let added = Added {
                pack: self.source.name(),
                source: self.source.to_string(),
                file: file.clone(),
                world,
            };
            (folder.join(file), added)
        };
        self.files_of(world).into_iter().map(locate).collect()
    }
}
