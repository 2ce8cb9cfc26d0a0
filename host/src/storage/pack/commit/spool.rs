//! Where a recording's cassettes wait for their commit.
//!
//! They go into one file that has no name, so a recording that is killed leaves nothing behind, and one that runs out of
//! descriptors can go on.

use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::new_file::{Content, NewFile};
use crate::storage::pack::folder::MAX_FILE_BYTES;
use crate::storage::pack::hashes::Hashing;

/// A commit has four descriptors open at most: the pack, its lock, a subfolder and a file. Following a path takes more.
const RESERVED_DESCRIPTORS: usize = 6;

pub struct Spool {
    file: File,
    /// The pack that the cassettes are for, which messages name.
    pack: PathBuf,
    entries: Vec<Entry>,
    /// Descriptors that are held only so that the commit can have them.
    reserve: Vec<File>,
}

struct Entry {
    name: String,
    hash: String,
    range: Range<u64>,
}

impl Spool {
    /// Opens a spool on the disk that the pack is on, or will be on.
    pub fn new(pack: &Path) -> Result<Self> {
        let failed = || cannot_write(pack);
        let nearest = pack.ancestors().find(|folder| folder.exists());
        let file = tempfile::tempfile_in(nearest.unwrap_or(pack)).with_context(failed)?;

        let mut reserve = Vec::new();
        for _ in 0..RESERVED_DESCRIPTORS {
            reserve.push(file.try_clone().with_context(failed)?);
        }
        Ok(Self {
            file,
            pack: pack.into(),
            entries: Vec::new(),
            reserve,
        })
    }

    /// Lets `fill` write the file that is to have this name in the pack.
    pub fn add(
        &mut self,
        name: String,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        let entry = self
            .append(name, fill)
            .with_context(|| cannot_write(&self.pack))?;
        ensure!(
            entry.range.end - entry.range.start <= MAX_FILE_BYTES,
            "{} would be over {} MiB",
            entry.name,
            MAX_FILE_BYTES >> 20
        );
        self.entries.push(entry);
        Ok(())
    }

    fn append(
        &mut self,
        name: String,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<Entry> {
        let start = self.file.stream_position()?;
        let mut writer = BufWriter::new(Hashing::new(&self.file));
        fill(&mut writer)?;
        let hash = writer.into_inner()?.finish();
        let end = self.file.stream_position()?;
        Ok(Entry {
            name,
            hash,
            range: start..end,
        })
    }

    pub fn file_count(&self) -> usize {
        self.entries.len()
    }

    /// Closes the reserved descriptors. This comes just before the commit, when no listener is left to take them.
    pub fn free_reserve(&mut self) {
        self.reserve.clear();
    }

    /// The files for the commit, in the order in which they were added.
    pub fn files(&self) -> Vec<NewFile<'_>> {
        let new_file = |entry: &Entry| NewFile {
            name: entry.name.clone(),
            hash: entry.hash.clone(),
            content: Content::Spooled {
                spool: &self.file,
                range: entry.range.clone(),
            },
        };
        self.entries.iter().map(new_file).collect()
    }
}

fn cannot_write(pack: &Path) -> String {
    format!("cannot write to {}", pack.display())
}
