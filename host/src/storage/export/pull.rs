//! Pull: fetching the stored pack into a temporary folder, verifying it there, and committing it to the user's.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::contents::{Contents, cassette_names, listed_names};
use super::store::Store;
use crate::storage::pack::commit::{Destination, Found, LockedFolder, NewFile};
use crate::storage::pack::{CASSETTES, Folder, MANIFEST};
use crate::storage::parallel;

/// Returns the number of files that it wrote. It blocks its thread.
///
/// Unless `replace` is set, it writes nothing if a local file differs from the stored one.
pub fn pull(store: &Store, dir: &Path, replace: bool) -> Result<usize> {
    let staging = tempfile::tempdir().context("cannot create a temporary folder")?;
    let fetched = Folder::create(&staging.path().join("fetched"))?;
    fetch(store, &fetched)?;
    let contents = Contents::of(&fetched).context("the stored pack was not pulled")?;

    let folder = Folder::create(dir)?;
    let destination = LockedFolder::new(&folder)?;
    let comparison = compare(&contents, &destination)?;
    ensure!(
        replace || comparison.differing.is_empty(),
        "nothing was written, because these files in {} differ from the stored ones; --replace overwrites them:\n  {}",
        dir.display(),
        comparison.differing.join("\n  ")
    );

    contents.commit_to(&destination, |_, _| Ok(()))?;
    Ok(comparison.missing + comparison.differing.len())
}

fn fetch(store: &Store, into: &Folder) -> Result<()> {
    let _lock = store.lock_for_reading();
    let manifest = store.read(MANIFEST)?;
    let mut names = BTreeSet::new();
    if let Some(manifest) = &manifest {
        names = listed_names(manifest)?;
    }
    names.extend(cassette_names(store.list(CASSETTES)?));
    ensure!(
        !names.is_empty(),
        "no pack and no cassettes are stored there"
    );

    parallel::map(&Vec::from_iter(names), store.reads_at_once(), |name| {
        let bytes = store.read(name)?;
        let bytes = bytes.with_context(|| format!("{name} is listed, but is not stored"))?;
        into.write_new(name, &bytes)
    })?;
    if let Some(manifest) = manifest {
        into.write_new(MANIFEST, &manifest)?;
    }
    Ok(())
}

/// How the local files stand to the stored ones.
#[derive(Default)]
struct Comparison {
    missing: usize,
    differing: Vec<String>,
}

fn compare(stored: &Contents, local: &LockedFolder) -> Result<Comparison> {
    let manifest = stored.manifest.as_deref();
    let manifest = manifest.map(|bytes| NewFile::from_bytes(MANIFEST, bytes));

    let mut comparison = Comparison::default();
    for file in stored.files().chain(&manifest) {
        match local.hash_of(&file.name)? {
            Found::Present(hash) if hash == file.hash => {}
            Found::Present(_) => comparison.differing.push(file.name.clone()),
            Found::Absent | Found::Forbidden => comparison.missing += 1,
        }
    }
    Ok(comparison)
}
