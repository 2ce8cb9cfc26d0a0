//! The one way in which a stored pack changes. Recording, gold, export and pull all end here.
//!
//! A pack is what its manifest lists, so replacing the manifest is the single step from the old state to the new:
//!
//! 1. The new files are written, and no file that exists is touched. A file whose name is taken by other content
//!    gets a versioned name, which holds its hash.
//! 2. The manifest is swapped for one that lists those names, unless another writer has changed it meanwhile.
//! 3. In a folder, whose lock keeps other writers out, versioned files then move to their usual names.
//!
//! The process may die between any two writes, and any reader of Parity Pack v0 still finds a whole pack.

mod destination;
mod locked;
mod new_file;
mod spool;

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};

pub use destination::{Destination, Found};
pub use locked::LockedFolder;
pub use new_file::{Content, NewFile};
pub use spool::Spool;

use super::folder::MANIFEST;
use super::manifest::{Manifest, VERSIONS, versioned_name};
use crate::storage::parallel;
use crate::text::warn;

/// A pack's step from one manifest to the next.
pub struct Change<'a> {
    /// The destination's manifest as it was read when this change was decided on.
    pub before: &'a Found<Vec<u8>>,
    /// The bytes of the new manifest.
    pub manifest: &'a [u8],
    /// The files of the new manifest that the destination may lack.
    pub listed: &'a [NewFile<'a>],
    /// Cassettes that belong to no case, and go along.
    pub loose: &'a [NewFile<'a>],
}

/// The error of a commit that another writer got ahead of. It may be tried again.
#[derive(Debug, thiserror::Error)]
#[error(
    "another writer changed the stored pack meanwhile, and it is left as they wrote it; try again"
)]
pub struct Overtaken;

/// Applies the change, or else fails and leaves the pack as it was.
pub fn commit(destination: &dyn Destination, change: &Change) -> Result<()> {
    let staged = stage(destination, change).inspect_err(|_| destination.roll_back())?;
    swap(destination, change.before, &staged.manifest)?;

    // The change has happened, so no failure from here on is a failure of the commit.
    if let Err(error) = tidy(destination, staged, change.manifest) {
        warn(&format!(
            "the pack is stored whole, but could not be tidied: {error:#}"
        ));
    }
    Ok(())
}

/// Stores cassettes that come with no manifest. Each is a change of its own, and none may damage a stored case.
pub fn commit_loose(destination: &dyn Destination, cassettes: &[NewFile]) -> Result<()> {
    let add_and_check = || {
        let outdated = add_all(destination, cassettes)?;
        check_unlisted(destination, &outdated)?;
        anyhow::Ok(outdated)
    };
    let outdated = add_and_check().inspect_err(|_| destination.roll_back())?;
    overwrite_all(destination, &outdated)?;

    match destination.locked_folder() {
        Some(folder) => folder.sync_names(cassettes.iter().map(|file| file.name.as_str())),
        None => Ok(()),
    }
}

/// A change whose files are in place, and which no manifest lists yet.
struct Staged<'a> {
    /// The new manifest, with the names that the files were given.
    manifest: Vec<u8>,
    /// Listed files whose usual names are taken by other content.
    versioned: Vec<&'a NewFile<'a>>,
    /// Loose cassettes whose names are taken by other content. They have yet to be written.
    outdated: Vec<&'a NewFile<'a>>,
}

/// Writes all that can be written without changing the pack.
fn stage<'a>(destination: &dyn Destination, change: &Change<'a>) -> Result<Staged<'a>> {
    let versioned = add_all(destination, change.listed)?;
    parallel::map(&versioned, destination.writes_at_once(), |file| {
        // Whatever has this name should have this content, so overwriting can only mend it.
        destination.overwrite(&versioned_name(&file.name, &file.hash), file)
    })?;

    Ok(Staged {
        manifest: with_versioned_names(change.manifest, &versioned)?,
        versioned,
        outdated: add_all(destination, change.loose)?,
    })
}

/// Stores each file under its usual name, and returns those whose names are taken by other content.
fn add_all<'a>(
    destination: &dyn Destination,
    files: &'a [NewFile<'a>],
) -> Result<Vec<&'a NewFile<'a>>> {
    let taken = parallel::map(files, destination.writes_at_once(), |file| {
        let is_stored = add(destination, file)?;
        Ok((!is_stored).then_some(file))
    })?;
    Ok(taken.into_iter().flatten().collect())
}

/// Says whether the file is now stored under its usual name.
fn add(destination: &dyn Destination, file: &NewFile) -> Result<bool> {
    if let Found::Present(hash) = destination.hash_of(&file.name)? {
        return Ok(hash == file.hash);
    }
    if destination.create(file)? {
        return Ok(true);
    }
    // Another writer has just taken the name, perhaps for the same content.
    Ok(destination.hash_of(&file.name)? == Found::Present(file.hash.clone()))
}

/// Fails if overwriting one of these cassettes would damage a case of the manifest that stays in place.
fn check_unlisted(destination: &dyn Destination, cassettes: &[&NewFile]) -> Result<()> {
    if cassettes.is_empty() {
        return Ok(());
    }
    let Found::Present(manifest) = destination.read_manifest()? else {
        return Ok(());
    };
    let manifest = Manifest::parse(&manifest).context(MANIFEST)?;
    for cassette in cassettes {
        let listed_hash = manifest.hash_of(&cassette.name);
        ensure!(
            listed_hash.is_none_or(|hash| hash == cassette.hash),
            "{} is kept as it is, because a case needs it and the new one differs",
            cassette.name
        );
    }
    Ok(())
}

fn with_versioned_names(manifest: &[u8], versioned: &[&NewFile]) -> Result<Vec<u8>> {
    if versioned.is_empty() {
        return Ok(manifest.to_vec());
    }
    let new_names: BTreeMap<String, String> = versioned
        .iter()
        .map(|file| (file.name.clone(), versioned_name(&file.name, &file.hash)))
        .collect();
    let mut manifest = Manifest::parse(manifest)?;
    manifest.rename_files(&new_names);
    Ok(manifest.to_bytes())
}

/// Takes the step from the old state to the new one.
fn swap(destination: &dyn Destination, before: &Found<Vec<u8>>, manifest: &[u8]) -> Result<()> {
    let failure = match destination.swap_manifest(before, manifest) {
        Ok(true) => return Ok(()),
        Ok(false) => Overtaken.into(),
        Err(error) => error,
    };
    // A write can take effect and still report a failure, so only the manifest itself can tell.
    match destination.read_manifest() {
        Ok(Found::Present(stored)) if stored == manifest => Ok(()),
        Ok(_) => {
            destination.roll_back();
            Err(failure)
        }
        Err(_) => bail!("{failure:#}; the pack is whole, but may be the old one or the new one"),
    }
}

fn overwrite_all(destination: &dyn Destination, files: &[&NewFile]) -> Result<()> {
    for file in files {
        destination.overwrite(&file.name, file)?;
    }
    Ok(())
}

/// Writes to the names that were taken, now that the manifest in place does not list them.
fn tidy(destination: &dyn Destination, staged: Staged, manifest: &[u8]) -> Result<()> {
    overwrite_all(destination, &staged.outdated)?;

    // A bucket keeps its versioned names. It has no lock, so another writer may be about to list the usual ones.
    let Some(folder) = destination.locked_folder() else {
        return Ok(());
    };
    if !staged.versioned.is_empty() {
        overwrite_all(destination, &staged.versioned)?;
        let swapped = destination.swap_manifest(&Found::Present(staged.manifest), manifest)?;
        ensure!(swapped, Overtaken);
    }

    if folder.has(VERSIONS) {
        let is_versioned = |name: String| name.starts_with(VERSIONS);
        if !Manifest::parse(manifest)?.listed_files().any(is_versioned) {
            folder.remove_subfolder(VERSIONS);
        }
    }
    Ok(())
}
