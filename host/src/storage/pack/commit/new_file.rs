//! A file that a commit is to store, and where its bytes come from.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;

use anyhow::{Result, ensure};

use crate::digest::sha256;
use crate::storage::pack::folder::Folder;
use crate::storage::pack::hashes::Hashing;

pub struct NewFile<'a> {
    /// Its usual name in the pack.
    pub name: String,
    pub hash: String,
    pub content: Content<'a>,
}

/// The bytes are fetched only when they are written, so that a large pack is never in memory.
pub enum Content<'a> {
    Bytes(&'a [u8]),
    /// A part of a spool. Reading it moves the file's position, so only one thread may do so.
    Spooled {
        spool: &'a File,
        range: Range<u64>,
    },
    /// A file of another pack.
    Copied {
        folder: &'a Folder,
        name: String,
    },
}

impl<'a> NewFile<'a> {
    pub fn from_bytes(name: &str, bytes: &'a [u8]) -> Self {
        Self {
            name: name.into(),
            hash: sha256(bytes),
            content: Content::Bytes(bytes),
        }
    }

    /// A copy of a file that no manifest has a hash of.
    pub fn copy_of(folder: &'a Folder, name: &str) -> Result<Self> {
        Ok(Self {
            name: name.into(),
            hash: sha256(folder.read(name)?),
            content: Content::Copied {
                folder,
                name: name.into(),
            },
        })
    }

    /// Writes the bytes, and fails if they are not those that were hashed.
    pub fn write_to(&self, output: &mut dyn Write) -> Result<()> {
        let mut input = Hashing::new(self.open()?);
        io::copy(&mut input, output)?;
        ensure!(
            input.finish() == self.hash,
            "{} changed while it was being copied; try again",
            self.name
        );
        Ok(())
    }

    fn open(&self) -> Result<Box<dyn Read + 'a>> {
        Ok(match &self.content {
            Content::Bytes(bytes) => Box::new(*bytes),
            Content::Spooled { spool, range } => {
                let mut spool = *spool;
                spool.seek(SeekFrom::Start(range.start))?;
                Box::new(spool.take(range.end - range.start))
            }
            Content::Copied { folder, name } => Box::new(folder.open_file(name)?),
        })
    }
}
