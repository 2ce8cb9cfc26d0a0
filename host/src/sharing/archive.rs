//! A pack as a tar archive. One is read in memory, so that no path in it ever meets the file system unchecked.

use std::collections::{BTreeMap, HashSet};
use std::io::Read;

use anyhow::{Context, Result, ensure};
use flate2::Compression;
use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;
use tar::{Archive, Builder, EntryType, Header};

use super::contents::{Contents, Gatherer, MAX_BYTES, MAX_ENTRIES, check_size};
use super::paths;

const GZIP_MAGIC: &[u8] = b"\x1f\x8b";
const TAR_MAGIC: &[u8] = b"ustar";
const TAR_MAGIC_OFFSET: usize = 257;
/// Room for an entry's header, long name and padding, which the limit on a pack's size does not count.
const BYTES_AROUND_AN_ENTRY: u64 = 4096;
const DAMAGED: &str = "its archive is damaged";

/// The contents as a tar.gz, with nothing in it of this machine or this moment.
pub fn write(contents: &Contents) -> Result<Vec<u8>> {
    let mut archive = Builder::new(GzEncoder::new(Vec::new(), Compression::default()));
    let mut folders = HashSet::new();
    for (path, bytes) in contents.files() {
        // Some tools make no folder that an archive does not list.
        for (end, _) in path.match_indices('/') {
            if folders.insert(&path[..end]) {
                let mut header = header(EntryType::Directory, 0o755, 0);
                archive.append_data(&mut header, &path[..end], std::io::empty())?;
            }
        }
        let mut header = header(EntryType::Regular, 0o644, bytes.len());
        archive.append_data(&mut header, path, bytes.as_slice())?;
    }
    Ok(archive.into_inner()?.finish()?)
}

fn header(kind: EntryType, mode: u32, size: usize) -> Header {
    let mut header = Header::new_gnu();
    header.set_entry_type(kind);
    header.set_mode(mode);
    header.set_size(size as u64);
    header.set_uid(0);
    header.set_gid(0);
    header.set_mtime(0);
    header
}

pub fn is_archive(bytes: &[u8]) -> bool {
    let at_magic = bytes.get(TAR_MAGIC_OFFSET..).unwrap_or_default();
    bytes.starts_with(GZIP_MAGIC) || at_magic.starts_with(TAR_MAGIC)
}

/// Builds one pack from any number of archives and single files.
pub struct Unpacker {
    gatherer: Gatherer,
    /// The paths of links, devices and pipes.
    special: Vec<String>,
    /// How many more bytes the archives may decompress to.
    bytes_left: u64,
}

impl Unpacker {
    pub fn new() -> Self {
        Self {
            gatherer: Gatherer::default(),
            special: Vec::new(),
            bytes_left: MAX_BYTES + MAX_ENTRIES as u64 * BYTES_AROUND_AN_ENTRY,
        }
    }

    pub fn add_file(&mut self, path: &str, bytes: &[u8]) -> Result<()> {
        let path = paths::normalise(path.as_bytes())?;
        let size = bytes.len() as u64;
        self.gatherer.count_entry()?;
        self.gatherer.count_bytes(size)?;
        self.gatherer.read(&path, size, bytes)
    }

    /// Adds what a tar or a tar.gz holds.
    pub fn add_archive(&mut self, bytes: &[u8]) -> Result<()> {
        let plain: Box<dyn Read> = if bytes.starts_with(GZIP_MAGIC) {
            Box::new(MultiGzDecoder::new(bytes))
        } else {
            Box::new(bytes)
        };
        let mut bounded = plain.take(self.bytes_left);
        let added = self.add_entries(&mut Archive::new(&mut bounded));

        self.bytes_left = bounded.limit();
        if self.bytes_left == 0 {
            // At the bound the archive only seems to end, or to be damaged.
            return check_size(u64::MAX);
        }
        added
    }

    fn add_entries(&mut self, archive: &mut Archive<impl Read>) -> Result<()> {
        for entry in archive.entries().context(DAMAGED)? {
            let entry = entry.context(DAMAGED)?;
            let size = entry.size();
            self.gatherer.count_entry()?;
            self.gatherer.count_bytes(size)?;

            let path = paths::normalise(&entry.path_bytes())?;
            let target = entry.link_name_bytes().unwrap_or_default().into_owned();
            match entry.header().entry_type() {
                EntryType::Regular => self.gatherer.read(&path, size, entry).context(DAMAGED)?,
                EntryType::Directory | EntryType::XGlobalHeader => {}
                kind => {
                    if kind.is_hard_link() {
                        paths::normalise(&target)?;
                    } else {
                        paths::check_link(&path, &target)?;
                    }
                    self.special.push(path);
                }
            }
        }
        Ok(())
    }

    /// The pack. If a single folder holds everything, as when a tool was given a folder by its name, the pack is that.
    pub fn finish(self) -> Result<Contents> {
        let all = self.gatherer.files.keys().chain(&self.special);
        let start = shared_folders(Vec::from_iter(all.map(String::as_str)));
        for path in &self.special {
            paths::check_special(&path[start..])?;
        }

        let mut files = BTreeMap::new();
        for (path, bytes) in self.gatherer.files {
            ensure!(!path.is_empty(), "it has a file with no name");
            files.insert(path[start..].to_owned(), bytes);
        }
        Contents::new(files)
    }
}

/// The length of the folders, with their slashes, that all the paths start with.
fn shared_folders(all: Vec<&str>) -> usize {
    // What the least and the greatest path start with, all do.
    let (Some(least), Some(greatest)) = (all.iter().min(), all.iter().max()) else {
        return 0;
    };
    let pairs = least.bytes().zip(greatest.bytes());
    let shared = pairs.take_while(|(one, other)| one == other).count();
    let last_slash = least.bytes().take(shared).rposition(|byte| byte == b'/');
    last_slash.map_or(0, |index| index + 1)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 64,
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn what_is_written_is_read_back(
            mut files in prop::collection::btree_map(
                r"a\.data/([a-zé ]{1,60}/){0,3}[0-9]{1,9}",
                prop::collection::vec(any::<u8>(), 0..600),
                0..6,
            )
        ) {
            files.insert("a.toml".into(), Vec::new());
            let contents = Contents::new(files.clone()).unwrap();

            let mut unpacker = Unpacker::new();
            unpacker.add_archive(&write(&contents).unwrap()).unwrap();
            let unpacked = unpacker.finish().unwrap();
            prop_assert_eq!(unpacked.files(), &files);
        }
    }

    #[test]
    fn only_whole_folders_are_shared() {
        assert_eq!(shared_folders(vec!["a/b/c.toml", "a/b/c.data/d"]), 4);
        assert_eq!(shared_folders(vec!["ab/c", "a/c"]), 0);
        assert_eq!(shared_folders(vec!["a.toml"]), 0);
    }
}
