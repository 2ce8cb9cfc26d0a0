//! A folder that no path or link can lead out of, and in which a file appears whole or not at all.

use std::fs::{DirBuilder, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt as _;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use cap_std::ambient_authority;
use cap_std::fs::{Dir, DirBuilderExt, OpenOptions, OpenOptionsExt};

use crate::canonical::Json;

/// Twice what a capture holds at most.
pub const MAX_FILE_BYTES: u64 = 512 << 20;
/// How deep a pack's files put the values that they hold.
const ENVELOPE: usize = 8;

pub struct Folder {
    dir: Dir,
    path: PathBuf,
}

impl Folder {
    pub fn open(path: &Path) -> Result<Self> {
        let dir = Dir::open_ambient_dir(path, ambient_authority());
        Ok(Self {
            dir: dir.with_context(|| format!("cannot open the folder {}", path.display()))?,
            path: path.into(),
        })
    }

    pub fn create(path: &Path) -> Result<Self> {
        let created = DirBuilder::new().recursive(true).mode(0o700).create(path);
        created.with_context(|| format!("cannot create the folder {}", path.display()))?;
        Self::open(path)
    }

    /// For messages.
    pub fn path(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    pub fn has(&self, name: &str) -> bool {
        self.dir.symlink_metadata(name).is_ok()
    }

    /// The names in a subfolder, in order, without hidden ones such as the remains of an interrupted write.
    pub fn list(&self, folder: &str) -> Result<Vec<String>> {
        if !self.has(folder) {
            return Ok(Vec::new());
        }
        let list = || {
            self.dir
                .read_dir(folder)?
                .map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()))
                .collect()
        };
        let names: io::Result<Vec<String>> = list();
        let mut names =
            names.with_context(|| format!("cannot list {}", self.path(folder).display()))?;
        names.retain(|name| !name.starts_with('.'));
        names.sort();
        Ok(names)
    }

    pub fn read(&self, name: &str) -> Result<Vec<u8>> {
        check_inside(name)?;
        let read = || {
            // Opening a pipe would wait for ever.
            let about = self.dir.metadata(name)?;
            ensure!(about.is_file(), "it is not a regular file");
            ensure!(
                about.len() <= MAX_FILE_BYTES,
                "it is over {} MiB",
                MAX_FILE_BYTES >> 20
            );
            Ok(self.dir.read(name)?)
        };
        read().with_context(|| format!("cannot read {}", self.path(name).display()))
    }

    /// Fails if the name is taken, even by a link.
    pub fn write_new(&self, name: &str, bytes: &[u8]) -> Result<()> {
        self.write(name, bytes, |dir, temporary, name| {
            dir.hard_link(temporary, dir, name)
        })
    }

    pub fn replace(&self, name: &str, bytes: &[u8]) -> Result<()> {
        self.write(name, bytes, |dir, temporary, name| {
            dir.rename(temporary, dir, name)
        })
    }

    /// A file that cannot be removed stays, and `verify` warns of it.
    pub fn remove(&self, names: &[String]) {
        names
            .iter()
            .for_each(|name| drop(self.dir.remove_file(name)));
    }

    fn write(
        &self,
        name: &str,
        bytes: &[u8],
        publish: fn(&Dir, &str, &str) -> io::Result<()>,
    ) -> Result<()> {
        check_inside(name)?;
        ensure!(
            bytes.len() as u64 <= MAX_FILE_BYTES,
            "{name} would be over {} MiB",
            MAX_FILE_BYTES >> 20
        );
        let failed = || format!("cannot write {}", self.path(name).display());
        let (parent, file_name) = name.rsplit_once('/').unwrap_or((".", name));
        let created = self.dir.create_dir_with(
            parent,
            cap_std::fs::DirBuilder::new().recursive(true).mode(0o700),
        );
        let dir = created
            .and_then(|()| self.dir.open_dir(parent))
            .with_context(failed)?;
        let temporary = format!(".{:016x}.tmp", rand::random::<u64>());
        let file = dir.open_with(
            &temporary,
            OpenOptions::new().write(true).create_new(true).mode(0o600),
        );
        let written =
            file.and_then(|mut file| file.write_all(bytes).and_then(|()| file.sync_all()));
        let published = written.and_then(|()| publish(&dir, &temporary, file_name));
        let _ = dir.remove_file(&temporary);
        match published.and_then(|()| dir.open(".")?.sync_all()) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Err(anyhow!(
                "it already exists and is kept; delete it to record it again"
            )
            .context(failed())),
            other => other.with_context(failed),
        }
    }

    /// Keeps other processes from changing the manifest until the result is dropped.
    pub fn lock(&self) -> Result<File> {
        let lock = || {
            self.dir
                .open(".")
                .map(cap_std::fs::File::into_std)
                .and_then(|file| file.lock().map(|()| file))
        };
        lock().with_context(|| format!("cannot lock {}", self.path.display()))
    }
}

fn check_inside(name: &str) -> Result<()> {
    let inside = Path::new(name)
        .components()
        .all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
    ensure!(
        inside && !name.is_empty(),
        "the reference {name:?} must be a relative path that stays inside the pack"
    );
    Ok(())
}

/// Reads the bytes of one of a pack's files.
pub fn parse(bytes: &[u8]) -> Result<Json> {
    let text = str::from_utf8(bytes).context("it is not UTF-8 text")?;
    Json::parse_envelope(text.trim_start_matches('\u{feff}'), ENVELOPE)
        .context("it is truncated or is not JSON")
}
