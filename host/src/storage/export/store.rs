//! A target, opened. Export writes to it and pull reads from it, by the names that a pack gives its files.

use std::fs::File;

use anyhow::{Result, ensure};

use super::bucket::Bucket;
use super::settings::{Settings, Target};
use crate::storage::pack::Folder;
use crate::storage::pack::commit::{Destination, LockedFolder};

/// The place that holds one exported pack. Its methods block their thread.
pub enum Store {
    Folder(Folder),
    Bucket(Bucket),
}

impl Store {
    /// A bucket's requests will run on the tokio runtime that this is called in.
    pub fn open(target: &Target, settings: &Settings) -> Result<Self> {
        match target {
            Target::S3(location) => Bucket::s3(location, settings).map(Self::Bucket),
            Target::Google(location) => Bucket::google(location, settings).map(Self::Bucket),
            Target::Folder(path) => {
                ensure!(
                    path.is_dir(),
                    "{} is not a folder, so no pack is stored there",
                    path.display()
                );
                Ok(Self::Folder(Folder::open(path)?.shared()))
            }
        }
    }

    /// Like [`Self::open`], but makes a folder, private, if it is missing. A bucket must exist.
    pub fn create(target: &Target, settings: &Settings) -> Result<Self> {
        if let Target::Folder(path) = target {
            Folder::create(path)?;
        }
        Self::open(target, settings)
    }

    /// Lets `write` commit to the store. A folder is locked meanwhile.
    pub fn with_destination(
        &self,
        write: impl FnOnce(&dyn Destination) -> Result<()>,
    ) -> Result<()> {
        match self {
            Self::Folder(folder) => write(&LockedFolder::new(folder)?),
            Self::Bucket(bucket) => write(bucket),
        }
    }

    /// Keeps a folder's writers waiting. A bucket needs no lock, as no object that a manifest has listed ever changes.
    pub(super) fn lock_for_reading(&self) -> Option<File> {
        match self {
            Self::Folder(folder) => folder.lock_for_reading(),
            Self::Bucket(_) => None,
        }
    }

    pub(super) fn reads_at_once(&self) -> usize {
        match self {
            Self::Folder(_) => 1,
            Self::Bucket(_) => Bucket::REQUESTS_AT_ONCE,
        }
    }

    /// The bytes of a file, or `None` if there is no such file.
    pub(super) fn read(&self, name: &str) -> Result<Option<Vec<u8>>> {
        match self {
            Self::Folder(folder) if folder.exists(name)? => folder.read(name).map(Some),
            Self::Folder(_) => Ok(None),
            Self::Bucket(bucket) => bucket.read(name),
        }
    }

    /// The names of the files directly in a subfolder.
    pub(super) fn list(&self, subfolder: &str) -> Result<Vec<String>> {
        match self {
            Self::Folder(folder) => folder.list(subfolder),
            Self::Bucket(bucket) => bucket.list(subfolder),
        }
    }
}
