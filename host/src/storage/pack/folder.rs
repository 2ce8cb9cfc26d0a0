//! A folder that no path or link can lead out of, and in which a file appears whole or not at all.
//!
//! Every read and write of a pack's files goes through it.

use std::collections::BTreeSet;
use std::fs::{File, TryLockError};
use std::io::{self, BufWriter, ErrorKind, Read, Write};
use std::os::unix::fs::DirBuilderExt as _;
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use cap_std::ambient_authority;
use cap_std::fs::{Dir, DirBuilder, DirBuilderExt, OpenOptions, OpenOptionsExt};

use crate::canonical::Json;
use crate::text::warn;

/// The file that lists a pack's cases.
pub const MANIFEST: &str = "manifest.json";
/// The subfolder that holds a pack's cassettes.
pub const CASSETTES: &str = "cassettes";
/// The subfolder that holds what each case starts from.
pub const INPUTS: &str = "inputs";

/// The size of a pack's largest file, which is twice what a capture holds at most.
pub const MAX_FILE_BYTES: u64 = 512 << 20;
/// How many levels of JSON a pack's files put around the values that they hold.
const ENVELOPE_LEVELS: usize = 8;

/// A lock that is taken is tried this often, and this far apart, before the user is told of the wait.
const QUIET_TRIES: usize = 200;
const BETWEEN_TRIES: Duration = Duration::from_millis(10);

/// The permissions of what is created, before the umask applies.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Modes {
    file: u32,
    folder: u32,
}

const PRIVATE: Modes = Modes {
    file: 0o600,
    folder: 0o700,
};
const SHARED: Modes = Modes {
    file: 0o666,
    folder: 0o777,
};

/// What a write does when its name is taken, even by a link.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IfTaken {
    Fail,
    Replace,
}

/// An open folder. Its methods take names that are relative to it.
pub struct Folder {
    dir: Dir,
    path: PathBuf,
    modes: Modes,
}

impl Folder {
    pub fn open(path: &Path) -> Result<Self> {
        let dir = Dir::open_ambient_dir(path, ambient_authority())
            .with_context(|| format!("cannot open the folder {}", path.display()))?;
        Ok(Self {
            dir,
            path: path.into(),
            modes: PRIVATE,
        })
    }

    /// Opens the folder, after making it if it is missing. Only its owner can enter a new one.
    pub fn create(path: &Path) -> Result<Self> {
        std::fs::DirBuilder::new()
            .recursive(true)
            .mode(PRIVATE.folder)
            .create(path)
            .with_context(|| format!("cannot create the folder {}", path.display()))?;
        Self::open(path)
    }

    /// Leaves the permissions of new files to the umask, as suits a folder that a team exports to.
    pub fn shared(self) -> Self {
        Self {
            modes: SHARED,
            ..self
        }
    }

    pub fn is_shared(&self) -> bool {
        self.modes == SHARED
    }

    /// The path of a file as the user would write it, for messages.
    pub fn path(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    /// Whether anything has this name, even a broken link.
    pub fn has(&self, name: &str) -> bool {
        self.dir.symlink_metadata(name).is_ok()
    }

    /// Like [`Self::has`], for a writer, which must not take a failure to look for a name that is free.
    pub fn exists(&self, name: &str) -> Result<bool> {
        match self.dir.symlink_metadata(name) {
            Ok(_) => Ok(true),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
            Err(error) if error.kind() == ErrorKind::NotADirectory => Ok(false),
            Err(error) => Err(error).with_context(|| self.cannot_read(name)),
        }
    }

    /// Fails if the name is taken by something that files cannot be written into.
    pub fn check_subfolder(&self, name: &str) -> Result<()> {
        ensure!(
            !self.has(name) || self.dir.is_dir(name),
            "cannot write into {}: it is not a folder inside the pack; move it away",
            self.path(name).display()
        );
        Ok(())
    }

    /// The names in a subfolder, in order, without hidden ones such as the remains of an interrupted write.
    pub fn list(&self, subfolder: &str) -> Result<Vec<String>> {
        if !self.has(subfolder) {
            return Ok(Vec::new());
        }
        let failed = || format!("cannot list {}", self.path(subfolder).display());

        let mut names = Vec::new();
        for entry in self.dir.read_dir(subfolder).with_context(failed)? {
            let name = entry.with_context(failed)?.file_name();
            names.push(name.to_string_lossy().into_owned());
        }
        names.retain(|name| !name.starts_with('.'));
        names.sort();
        Ok(names)
    }

    /// Opens a regular file of at most [`MAX_FILE_BYTES`] for reading.
    pub fn open_file(&self, name: &str) -> Result<File> {
        check_inside(name)?;
        let open = || {
            // Opening a pipe would wait for ever, so the kind of file is checked first.
            let metadata = self.dir.metadata(name)?;
            ensure!(metadata.is_file(), "it is not a regular file");
            ensure!(
                metadata.len() <= MAX_FILE_BYTES,
                "it is over {} MiB",
                MAX_FILE_BYTES >> 20
            );
            Ok(self.dir.open(name)?.into_std())
        };
        open().with_context(|| self.cannot_read(name))
    }

    pub fn read(&self, name: &str) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.open_file(name)?
            .read_to_end(&mut bytes)
            .with_context(|| self.cannot_read(name))?;
        Ok(bytes)
    }

    pub fn cannot_read(&self, name: &str) -> String {
        format!("cannot read {}", self.path(name).display())
    }

    /// Writes one file that is to outlast a power cut. It fails if the name is taken.
    pub fn write_new(&self, name: &str, bytes: &[u8]) -> Result<()> {
        self.write(name, IfTaken::Fail, |file| Ok(file.write_all(bytes)?))?;
        self.sync_names([name])
    }

    /// Lets `fill` write a hidden file, and gives that file the name once it is whole.
    ///
    /// A power cut may still lose the name until [`Self::sync_names`] has been called.
    pub fn write(
        &self,
        name: &str,
        if_taken: IfTaken,
        fill: impl FnOnce(&mut dyn Write) -> Result<()>,
    ) -> Result<()> {
        check_inside(name)?;
        let failed = || format!("cannot write {}", self.path(name).display());
        let (parent, file_name) = name.rsplit_once('/').unwrap_or((".", name));
        let parent = self.create_subfolder(parent).with_context(failed)?;

        let temporary = format!(".{:016x}.tmp", rand::random::<u64>());
        let written = self
            .fill_new_file(&parent, &temporary, fill)
            .and_then(|()| give_name(&parent, &temporary, file_name, if_taken));
        let _ = parent.remove_file(&temporary);
        written.with_context(failed)
    }

    fn create_subfolder(&self, name: &str) -> io::Result<Dir> {
        let mut builder = DirBuilder::new();
        builder.recursive(true).mode(self.modes.folder);
        self.dir.create_dir_with(name, &builder)?;
        self.dir.open_dir(name)
    }

    fn fill_new_file(
        &self,
        parent: &Dir,
        name: &str,
        fill: impl FnOnce(&mut dyn Write) -> Result<()>,
    ) -> Result<()> {
        let mut options = OpenOptions::new();
        options.write(true).create_new(true).mode(self.modes.file);
        let mut writer = BufWriter::new(parent.open_with(name, &options)?);
        fill(&mut writer)?;
        writer.flush()?;

        let file = writer.get_ref();
        ensure!(
            file.metadata()?.len() <= MAX_FILE_BYTES,
            "it would be over {} MiB",
            MAX_FILE_BYTES >> 20
        );
        Ok(file.sync_all()?)
    }

    /// Makes these names outlast a power cut, by syncing each folder on the way to them once.
    pub fn sync_names<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> Result<()> {
        let folders: BTreeSet<&Path> = names
            .into_iter()
            .flat_map(|name| Path::new(name).ancestors().skip(1))
            .collect();
        for folder in folders {
            self.dir
                .open(Path::new(".").join(folder))
                .and_then(|opened| opened.sync_all())
                .with_context(|| format!("cannot write {}", self.path.join(folder).display()))?;
        }
        Ok(())
    }

    /// Removes a file if it can. A cassette that stays does no harm, and `verify` warns of it.
    pub fn remove(&self, name: &str) {
        let _ = self.dir.remove_file(name);
    }

    /// Removes a subfolder with all that it holds, if it can.
    pub fn remove_subfolder(&self, name: &str) {
        let _ = self.dir.remove_dir_all(name);
    }

    /// Keeps other writers, and readers that lock, waiting until the result is dropped.
    pub fn lock_for_writing(&self) -> Result<File> {
        self.lock(File::try_lock, File::lock)
            .with_context(|| format!("cannot lock {}", self.path.display()))
    }

    /// Keeps writers waiting until the result is dropped. A folder that cannot be locked can still be read.
    pub fn lock_for_reading(&self) -> Option<File> {
        self.lock(File::try_lock_shared, File::lock_shared).ok()
    }

    fn lock(
        &self,
        try_lock: fn(&File) -> Result<(), TryLockError>,
        wait_for_lock: fn(&File) -> io::Result<()>,
    ) -> io::Result<File> {
        let handle = self.dir.open(".")?.into_std();
        for _ in 0..QUIET_TRIES {
            match try_lock(&handle) {
                Ok(()) => return Ok(handle),
                Err(TryLockError::WouldBlock) => std::thread::sleep(BETWEEN_TRIES),
                Err(TryLockError::Error(error)) => return Err(error),
            }
        }
        warn(&format!(
            "waiting for another process that has locked {}",
            self.path.display()
        ));
        wait_for_lock(&handle)?;
        Ok(handle)
    }
}

fn give_name(parent: &Dir, temporary: &str, name: &str, if_taken: IfTaken) -> Result<()> {
    let named = match if_taken {
        IfTaken::Fail => parent.hard_link(temporary, parent, name),
        IfTaken::Replace => parent.rename(temporary, parent, name),
    };
    named.map_err(|error| match error.kind() {
        ErrorKind::AlreadyExists => anyhow!(ALREADY_EXISTS),
        _ => error.into(),
    })
}

/// Why a new file was not written.
pub const ALREADY_EXISTS: &str = "it already exists and is kept; delete it to record it again";

fn check_inside(name: &str) -> Result<()> {
    let stays_inside = Path::new(name)
        .components()
        .all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
    ensure!(
        stays_inside && !name.is_empty(),
        "the reference {name:?} must be a relative path that stays inside the pack"
    );
    Ok(())
}

/// Reads the bytes of one of a pack's files as JSON.
pub fn parse(bytes: &[u8]) -> Result<Json> {
    let text = str::from_utf8(bytes).context("it is not UTF-8 text")?;
    Json::parse_envelope(text.trim_start_matches('\u{feff}'), ENVELOPE_LEVELS)
        .context("it is truncated or is not JSON")
}
