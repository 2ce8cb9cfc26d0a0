//! The folders and variables that a component may read. By default there are none. A folder is checked here, and opened by `store`.

use std::fs::FileType;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use walkdir::WalkDir;

const MAX_DATA_ENTRIES: usize = 10_000;
const MAX_WORKSPACE_ENTRIES: usize = 200_000;

#[derive(Clone, Default, PartialEq)]
pub struct Grants {
    pub(super) folders: Vec<GrantedFolder>,
    /// Names and values. One of them may be a key, so this type has no `Debug`.
    pub(super) variables: Vec<(&'static str, String)>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct GrantedFolder {
    /// Where the guest finds the folder.
    pub guest_path: &'static str,
    /// Where the folder really is.
    pub host_path: PathBuf,
}

impl Grants {
    /// Adds the component's own folder, as `/data`. It may hold only files and folders.
    pub fn with_data(self, folder: &Path) -> Result<Self> {
        let is_allowed = |kind: FileType| kind.is_file() || kind.is_dir();
        check_folder(folder, MAX_DATA_ENTRIES, is_allowed)?;
        Ok(self.with("/data", folder))
    }

    /// Adds a finished workspace, as `/workspace`. Links are allowed: WASI follows none that leaves it.
    pub fn with_workspace(self, folder: &Path) -> Result<Self> {
        let is_allowed = |kind: FileType| {
            kind.is_file() || kind.is_dir() || kind.is_symlink() || kind.is_socket()
        };
        check_folder(folder, MAX_WORKSPACE_ENTRIES, is_allowed)?;
        Ok(self.with("/workspace", folder))
    }

    /// Adds a setting for a built-in component. It is never taken from the host's own environment.
    pub fn with_variable(mut self, name: &'static str, value: &str) -> Self {
        self.variables.push((name, value.into()));
        self
    }

    fn with(mut self, guest_path: &'static str, folder: &Path) -> Self {
        self.folders.push(GrantedFolder {
            guest_path,
            host_path: folder.to_owned(),
        });
        self
    }
}

/// Refuses what no limit could contain: opening a pipe blocks a thread for ever, and WASI buffers a listing whole.
fn check_folder(folder: &Path, max_entries: usize, is_allowed: fn(FileType) -> bool) -> Result<()> {
    let shown = folder.display();
    let metadata = folder
        .symlink_metadata()
        .with_context(|| format!("cannot read {shown}"))?;
    ensure!(
        metadata.is_dir(),
        "{shown} must be a folder, not a link or a file"
    );

    let entries = WalkDir::new(folder).min_depth(1);
    for (index, entry) in entries.into_iter().enumerate() {
        let entry = entry?;
        ensure!(
            index < max_entries,
            "{shown} holds over {max_entries} entries, too many to show to a component"
        );
        ensure!(
            is_allowed(entry.file_type()),
            "{} is not a regular file or folder, so no component may be shown it",
            entry.path().display()
        );
    }
    Ok(())
}

/// The folder `NAME.data`, if there is one beside `NAME.wasm` or `NAME.toml`.
pub fn data_folder(file: &Path) -> Option<PathBuf> {
    let folder = file.with_extension("data");
    let exists = folder.symlink_metadata().is_ok();
    exists.then_some(folder)
}
