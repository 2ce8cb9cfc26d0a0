//! Opening a pack, and reading the files that its manifest vouches for.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Context, Result, bail, ensure};

use super::case::Case;
use super::cassette::{Cassette, reference_for};
use super::folder::{self, Folder, MANIFEST};
use super::hashes::{Hashing, Mismatch};
use super::manifest::{Manifest, id_of};
use super::player::Topology;
use super::requests::RequestRestorer;
use crate::canonical::Json;
use crate::redact::Redactors;
use crate::text::suggestion;

/// A folder of recorded calls, with a manifest that groups them into cases and has the hash of each file.
pub struct Pack {
    pub(super) folder: Folder,
    pub(super) manifest: Manifest,
    requests: Mutex<RequestRestorer>,
}

/// What a file holds, when that is what the manifest vouches for.
pub(super) struct Checked<T> {
    pub value: T,
    /// A message for a file whose bytes have changed while its JSON has not.
    pub reformatted: Option<String>,
}

impl Pack {
    /// Reads the manifest. Other files are read, and their hashes checked, when they are asked for.
    pub fn open(path: &Path) -> Result<Self> {
        let folder = Folder::open(path)?;
        ensure!(
            folder.has(MANIFEST),
            "{} is not a pack: it has no {MANIFEST}",
            path.display()
        );
        let manifest = read_manifest(&folder)?;
        Ok(Self::new(folder, manifest))
    }

    /// Opens a folder that may have no manifest yet, and then stands for a pack with no cases.
    pub(crate) fn open_or_empty(path: &Path, pack_id: &str) -> Result<Self> {
        let folder = Folder::open(path)?;
        let manifest = if folder.has(MANIFEST) {
            read_manifest(&folder)?
        } else {
            Manifest::empty(pack_id)
        };
        Ok(Self::new(folder, manifest))
    }

    fn new(folder: Folder, manifest: Manifest) -> Self {
        Self {
            folder,
            manifest,
            requests: Mutex::default(),
        }
    }

    /// The manifest's `pack_id`, which is empty if it has none.
    pub fn id(&self) -> &str {
        self.manifest.pack_id()
    }

    /// The ids of the cases, in the manifest's order.
    pub fn case_ids(&self) -> impl Iterator<Item = &str> {
        self.manifest.case_ids()
    }

    /// The case with this id. If there is none, the error suggests the nearest.
    pub fn case(&self, id: &str) -> Result<Case> {
        let Some(entry) = self.manifest.case(id) else {
            let nearest = suggestion(id, self.case_ids());
            bail!("the pack has no case {id:?}{nearest}");
        };
        self.parse_case(entry)
    }

    /// All of the cases, in the manifest's order.
    pub fn cases(&self) -> Result<Vec<Case>> {
        let entries = self.manifest.cases().iter();
        entries.map(|entry| self.parse_case(entry)).collect()
    }

    pub(super) fn parse_case(&self, entry: &Json) -> Result<Case> {
        Case::from_json(entry).with_context(|| {
            let id = id_of(entry).unwrap_or_default();
            format!("{}: case {id:?}", self.folder.path(MANIFEST).display())
        })
    }

    /// Reads the cassette at this path in the pack. It fails if the file was edited.
    pub fn cassette(&self, reference: &str) -> Result<Cassette> {
        let mut cassette = self.cassette_as_stored(reference)?;
        self.restore_request(&mut cassette)?;
        Ok(cassette)
    }

    /// Reads a case's cassettes, in the order in which they are played.
    pub fn cassettes(&self, case: &Case) -> Result<Vec<Cassette>> {
        let references = case.cassette_refs.iter();
        references
            .map(|reference| self.cassette(reference))
            .collect()
    }

    /// Reads what a case starts from. It fails if the file was edited.
    pub fn inputs(&self, case: &Case) -> Result<Json> {
        let parse = |bytes: &[u8], path: &Path| {
            folder::parse(bytes).with_context(|| path.display().to_string())
        };
        Ok(self.read_checked(&case.inputs_ref, parse)?.value)
    }

    /// Loads a case's cassettes, ready to be played.
    pub async fn topology(&self, case: &Case, redactors: &Redactors) -> Result<Topology> {
        Topology::new(self.cassettes(case)?, redactors).await
    }

    /// The hash that the manifest lists for a file.
    pub(crate) fn hash_of(&self, reference: &str) -> Option<&str> {
        self.manifest.hash_of(reference)
    }

    /// The path of one of the pack's files, for messages.
    pub(crate) fn path(&self, reference: &str) -> PathBuf {
        self.folder.path(reference)
    }

    /// Lets `read` take in a file piece by piece, to its end. It gives `None` unless the file has exactly its listed hash.
    pub(crate) fn read_streamed<T>(
        &self,
        reference: &str,
        read: impl FnOnce(&mut dyn Read) -> io::Result<Option<T>>,
    ) -> Result<Option<T>> {
        let mut file = Hashing::new(self.folder.open_file(reference)?);
        let value = read(&mut file).with_context(|| self.folder.cannot_read(reference))?;
        let is_intact = self.hash_of(reference) == Some(&file.finish());
        Ok(value.filter(|_| is_intact))
    }

    /// Reads a cassette that still lacks its request if that is stored as a delta.
    pub(crate) fn cassette_as_stored(&self, reference: &str) -> Result<Cassette> {
        Ok(self.read_checked(reference, Cassette::parse)?.value)
    }

    /// Gives the cassettes of a case their whole requests, with no need to read any of them again.
    pub(crate) fn restore_requests(&self, cassettes: &mut [Cassette]) -> Result<()> {
        let mut restorer = self.requests.lock().unwrap();
        restorer.restore_all(cassettes, &|key| self.cassette_with_key(key))
    }

    pub(super) fn restore_request(&self, cassette: &mut Cassette) -> Result<()> {
        self.restore_requests(std::slice::from_mut(cassette))
    }

    fn cassette_with_key(&self, key: &str) -> Result<Cassette> {
        let reference = reference_for(key);
        if self.hash_of(&reference).is_some() {
            return self.cassette_as_stored(&reference);
        }
        let mut listed = self.manifest.listed_files();
        let versioned = listed.find(|name| name.ends_with(&reference));
        self.cassette_as_stored(&versioned.unwrap_or(reference))
    }

    /// Parses a file, and then checks its hash. A fault in the content comes first, as it says more about the cause.
    pub(super) fn read_checked<T>(
        &self,
        reference: &str,
        parse: impl FnOnce(&[u8], &Path) -> Result<T>,
    ) -> Result<Checked<T>> {
        let bytes = self.folder.read(reference)?;
        let path = self.folder.path(reference);
        let value = parse(&bytes, &path)?;

        let listed_hash = self.hash_of(reference);
        let describe = |mismatch: Mismatch| {
            let cause = mismatch.explanation();
            let path = path.display();
            format!("{path}: its hash is not the one in {MANIFEST}: {cause}")
        };
        match listed_hash.and_then(|hash| Mismatch::find(&bytes, hash)) {
            Some(Mismatch::Edited) => bail!(describe(Mismatch::Edited)),
            harmless => Ok(Checked {
                value,
                reformatted: harmless.map(describe),
            }),
        }
    }
}

pub(super) fn read_manifest(folder: &Folder) -> Result<Manifest> {
    parse_manifest(folder, &folder.read(MANIFEST)?)
}

pub(super) fn parse_manifest(folder: &Folder, bytes: &[u8]) -> Result<Manifest> {
    Manifest::parse(bytes).with_context(|| folder.path(MANIFEST).display().to_string())
}
