//! The folders that a component may read. By default there are none.

use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use walkdir::WalkDir;

const MAX_DATA_ENTRIES: usize = 10_000;
const MAX_WORKSPACE_ENTRIES: usize = 200_000;

#[derive(Clone, Debug, Default)]
pub struct Grants {
    /// Where the guest finds each folder, and where it really is.
    pub folders: Vec<(&'static str, PathBuf)>,
}

impl Grants {
    /// Adds the component's own folder, as `/data`. It may hold only files and folders.
    pub fn with_data(self, folder: &Path) -> Result<Self> {
        self.with("/data", folder, MAX_DATA_ENTRIES, |kind| {
            kind.is_file() || kind.is_dir()
        })
    }

    /// Adds a finished workspace, as `/workspace`. Links are allowed: WASI follows none that leaves it.
    pub fn with_workspace(self, folder: &Path) -> Result<Self> {
        self.with("/workspace", folder, MAX_WORKSPACE_ENTRIES, |kind| {
            kind.is_file() || kind.is_dir() || kind.is_symlink() || kind.is_socket()
        })
    }

    /// Opening a pipe would block a thread past any time limit, and WASI buffers a listing whole.
    fn with(
        mut self,
        at: &'static str,
        folder: &Path,
        max: usize,
        ok: fn(std::fs::FileType) -> bool,
    ) -> Result<Self> {
        let metadata = folder
            .symlink_metadata()
            .with_context(|| format!("cannot read {}", folder.display()))?;
        ensure!(
            metadata.is_dir(),
            "{} must be a folder, not a link or a file",
            folder.display()
        );
        for (count, entry) in WalkDir::new(folder).min_depth(1).into_iter().enumerate() {
            let entry = entry?;
            ensure!(
                count < max,
                "{} holds over {max} entries, too many to show to a component",
                folder.display()
            );
            if !ok(entry.file_type()) {
                bail!(
                    "{} is not a regular file or folder, so no component may be shown it",
                    entry.path().display()
                );
            }
        }
        self.folders.push((at, folder.to_owned()));
        Ok(self)
    }
}

/// `NAME.data`, if there is one beside `NAME.wasm` or `NAME.toml`.
pub fn data_folder(file: &Path) -> Option<PathBuf> {
    Some(file.with_extension("data")).filter(|folder| folder.symlink_metadata().is_ok())
}
