//! A folder as the destination of a commit. A lock on it makes writers take turns.

use std::fs::File;
use std::io;
use std::sync::Mutex;

use anyhow::{Context, Result};

use super::destination::{Destination, Found};
use super::new_file::NewFile;
use crate::storage::pack::folder::{Folder, IfTaken, MANIFEST};
use crate::storage::pack::hashes::Hashing;

/// Other writers wait until this is dropped, or the process ends.
pub struct LockedFolder<'a> {
    folder: &'a Folder,
    _lock: File,
    written: Mutex<Vec<Written>>,
}

struct Written {
    name: String,
    /// Whether nothing had the name before.
    is_new: bool,
}

impl<'a> LockedFolder<'a> {
    pub fn new(folder: &'a Folder) -> Result<Self> {
        Ok(Self {
            folder,
            _lock: folder.lock_for_writing()?,
            written: Mutex::default(),
        })
    }

    /// Makes all that has been written outlast a power cut.
    fn sync(&self) -> Result<()> {
        let written = self.written.lock().unwrap();
        let names = written.iter().map(|file| file.name.as_str());
        self.folder.sync_names(names)
    }

    fn write(&self, name: &str, if_taken: IfTaken, file: &NewFile) -> Result<()> {
        let is_new = !self.folder.has(name);
        self.folder
            .write(name, if_taken, |output| file.write_to(output))?;
        self.written.lock().unwrap().push(Written {
            name: name.into(),
            is_new,
        });
        Ok(())
    }
}

impl Destination for LockedFolder<'_> {
    /// One at a time needs the fewest descriptors.
    fn writes_at_once(&self) -> usize {
        1
    }

    fn read_manifest(&self) -> Result<Found<Vec<u8>>> {
        if !self.folder.exists(MANIFEST)? {
            return Ok(Found::Absent);
        }
        self.folder.read(MANIFEST).map(Found::Present)
    }

    fn hash_of(&self, name: &str) -> Result<Found<String>> {
        if !self.folder.exists(name)? {
            return Ok(Found::Absent);
        }
        let mut file = Hashing::new(self.folder.open_file(name)?);
        io::copy(&mut file, &mut io::sink()).with_context(|| self.folder.cannot_read(name))?;
        Ok(Found::Present(file.finish()))
    }

    fn create(&self, file: &NewFile) -> Result<bool> {
        if self.folder.exists(&file.name)? {
            return Ok(false);
        }
        // The tap adds cassettes to its root without the lock, which `Fail` guards against with a hard link.
        // An export's folder has no such writer, and may be on a file system that has no hard links.
        let if_taken = if self.folder.is_shared() {
            IfTaken::Replace
        } else {
            IfTaken::Fail
        };
        self.write(&file.name, if_taken, file)?;
        Ok(true)
    }

    fn overwrite(&self, name: &str, file: &NewFile) -> Result<()> {
        self.write(name, IfTaken::Replace, file)
    }

    fn swap_manifest(&self, expected: &Found<Vec<u8>>, manifest: &[u8]) -> Result<bool> {
        let stored = self.read_manifest()?;
        if stored != *expected {
            return Ok(false);
        }
        // No manifest may outlast a power cut that its files do not.
        self.sync()?;
        if !matches!(stored, Found::Present(stored) if stored == manifest) {
            self.folder.write(MANIFEST, IfTaken::Replace, |output| {
                Ok(output.write_all(manifest)?)
            })?;
            self.folder.sync_names([MANIFEST])?;
        }
        Ok(true)
    }

    fn roll_back(&self) {
        for file in self.written.lock().unwrap().drain(..) {
            if file.is_new {
                self.folder.remove(&file.name);
            }
        }
    }

    fn locked_folder(&self) -> Option<&Folder> {
        Some(self.folder)
    }
}
