//! Changing a pack in its own folder: adding a case, and recording one again. Each change is one [`commit`].

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, ensure};

use super::case::Case;
use super::commit::{Change, Destination, Found, LockedFolder, NewFile, commit};
use super::folder::{ALREADY_EXISTS, CASSETTES, Folder, INPUTS};
use super::manifest::{ID_AND_CASE_REQUIRED, Manifest};
use super::read::{Pack, parse_manifest, read_manifest};
use crate::digest::sha256;

/// How much of its hash tells an inputs file from another of the same name.
const HASH_DIGITS_IN_NAME: usize = 12;

/// A case whose files are not in the pack yet.
pub struct RecordedCase<'a> {
    pub case: Case,
    pub inputs: &'a [u8],
    /// The cassettes, in the order of their calls.
    pub cassettes: Vec<NewFile<'a>>,
    /// Whether a case with the same id gives way.
    pub replace: bool,
}

/// What an edit of the manifest means for the pack's other files.
#[derive(Default)]
pub(super) struct FileChanges<'a> {
    added: Vec<NewFile<'a>>,
    /// The files to remove once the manifest no longer lists them.
    freed: BTreeSet<String>,
}

impl Pack {
    /// Opens a pack, or starts one whose manifest is written along with its first case.
    pub fn open_or_create(path: &Path, pack_id: &str) -> Result<Self> {
        ensure!(!pack_id.is_empty(), ID_AND_CASE_REQUIRED);
        Folder::create(path)?;
        Self::open_or_empty(path, pack_id)
    }

    /// Writes the case's inputs, which must hold nothing private, and lists it with the hashes of its files.
    ///
    /// Its cassettes must be in the pack already. If this fails, the pack is as it was.
    pub fn add_case(&mut self, case: &Case, inputs: &[u8]) -> Result<()> {
        Case::from_json(&case.to_json())?;
        self.update(|folder, manifest| {
            manifest.push_case(case.to_json())?;
            for reference in &case.cassette_refs {
                list_file(manifest, reference, &sha256(folder.read(reference)?))?;
            }

            let inputs_file = NewFile::from_bytes(&case.inputs_ref, inputs);
            ensure!(
                is_free_for(folder, manifest, &inputs_file),
                "cannot write {}: {ALREADY_EXISTS}",
                folder.path(&case.inputs_ref).display()
            );
            list_file(manifest, &inputs_file.name, &inputs_file.hash)?;
            Ok(FileChanges {
                added: vec![inputs_file],
                ..FileChanges::default()
            })
        })
    }

    /// Fails if [`Self::add_recording`] would fail for a reason that can be known before the recording is made.
    pub(crate) fn check_room_for(&self, id: &str, replace: bool) -> Result<()> {
        ensure!(
            replace || self.manifest.case(id).is_none(),
            "the pack already has a case {id:?}; pass --replace, or name another"
        );
        self.manifest.clone().hashes_mut()?;
        self.folder.check_subfolder(CASSETTES)?;
        self.folder.check_subfolder(INPUTS)
    }

    /// Adds a case with its cassettes. One that it replaces goes, with the files that only that one needs.
    pub(crate) fn add_recording(&mut self, recorded: RecordedCase) -> Result<()> {
        let RecordedCase {
            mut case,
            inputs,
            cassettes,
            replace,
        } = recorded;

        self.update(|folder, manifest| {
            let usual_names = manifest.usual_names();
            let mut freed = BTreeSet::new();
            if replace {
                freed = manifest.retire_case(&case.id)?;
            }

            // A file that is not the old case's own is kept, and the new inputs take another name.
            let mut inputs_file = NewFile::from_bytes(&case.inputs_ref, inputs);
            let was_freed = freed
                .iter()
                .any(|name| *usual_names.get(name).unwrap_or(name) == case.inputs_ref);
            if !was_freed && !is_free_for(folder, manifest, &inputs_file) {
                let digits = &inputs_file.hash[..HASH_DIGITS_IN_NAME];
                inputs_file.name = format!("{INPUTS}/{}.{digits}.json", case.id);
            }

            case.inputs_ref = inputs_file.name.clone();
            case.cassette_refs = cassettes.iter().map(|file| file.name.clone()).collect();
            manifest.push_case(case.to_json())?;

            let mut added = cassettes;
            added.push(inputs_file);
            for file in &added {
                list_file(manifest, &file.name, &file.hash)?;
            }
            Ok(FileChanges { added, freed })
        })
    }

    /// Edits the manifest as it is on disk now, so that two writers lose nothing of each other's, and commits.
    pub(super) fn update<'a>(
        &mut self,
        edit: impl FnOnce(&Folder, &mut Manifest) -> Result<FileChanges<'a>>,
    ) -> Result<()> {
        let destination = LockedFolder::new(&self.folder)?;
        let before = destination.read_manifest()?;
        let mut manifest = match &before {
            Found::Present(bytes) => parse_manifest(&self.folder, bytes)?,
            _ => self.manifest.clone(),
        };
        let FileChanges { added, freed } = edit(&self.folder, &mut manifest)?;

        let change = Change {
            before: &before,
            manifest: &manifest.to_bytes(),
            listed: &added,
            loose: &[],
        };
        commit(&destination, &change)?;

        // A commit that could not tidy up has left some files under other names, so only the disk knows what is listed.
        if let Ok(committed) = read_manifest(&self.folder) {
            manifest = committed;
            for name in freed.iter().filter(|name| manifest.hash_of(name).is_none()) {
                self.folder.remove(name);
            }
        }
        self.manifest = manifest;
        Ok(())
    }
}

/// Whether the file can have its name without displacing other content. An interrupted attempt may have left its twin.
fn is_free_for(folder: &Folder, manifest: &Manifest, file: &NewFile) -> bool {
    let listed_hash = manifest.hash_of(&file.name);
    if listed_hash.is_some_and(|hash| hash != file.hash) {
        return false;
    }
    let is_twin = |bytes| sha256(bytes) == file.hash;
    !folder.has(&file.name) || folder.read(&file.name).is_ok_and(is_twin)
}

/// Lists a file's hash. One that is listed already stays, so that an edit of the file is still noticed.
fn list_file(manifest: &mut Manifest, name: &str, hash: &str) -> Result<()> {
    let entry = manifest.hashes_mut()?.entry(name.into());
    entry.or_insert_with(|| hash.into());
    Ok(())
}
