//! A case's temporary folder: made and filled before the agent starts, and removed after it is judged.

use std::fs::Permissions;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use walkdir::{DirEntry, WalkDir};

use super::removal::{PRIVATE, Removal};
use crate::model::File;
use crate::text::excerpt;

const MAX_FILES: usize = 10_000;
const MAX_COPIED_FILES: usize = 200_000;
const MAX_COPIED_GIB: u64 = 4;

/// Holds the agent's folders, a `bin` with the programs on its PATH, and the seal's own files.
///
/// It is removed when dropped, unless it is kept.
pub struct Folder {
    root: PathBuf,
    _removal: Option<Removal>,
}

impl Folder {
    /// The folders that the agent may write to.
    pub const WRITABLE: [&str; 3] = ["workspace", "home", "tmp"];

    pub fn new(keep: bool) -> Result<Self> {
        let temporary = tempfile::Builder::new()
            .prefix("parity-")
            .permissions(Permissions::from_mode(PRIVATE))
            .tempdir()
            .context("cannot make a temporary folder; check TMPDIR")?;
        // Agents report real paths, and checks compare them.
        let root = temporary.path().canonicalize()?;

        // From here on it is the `Removal` that removes it.
        let _ = temporary.keep();
        let folder = Self {
            _removal: (!keep).then(|| Removal::new(root.clone())),
            root,
        };
        for name in Self::WRITABLE.into_iter().chain(["bin", "seal"]) {
            std::fs::create_dir(folder.root.join(name))?;
        }
        Ok(folder)
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The absolute path of one of its folders.
    pub fn path(&self, name: &str) -> String {
        self.root.join(name).display().to_string()
    }

    /// Writes files under one of its folders, or with `""` under the root. None can land outside.
    pub fn write<'a>(
        &self,
        under: &str,
        files: impl ExactSizeIterator<Item = (&'a String, &'a File)>,
    ) -> Result<()> {
        ensure!(
            files.len() <= MAX_FILES,
            "there are over {MAX_FILES} files to set up"
        );
        let base = Dir::open_ambient_dir(self.root.join(under), cap_std::ambient_authority())?;
        for (path, file) in files {
            self.write_one(&base, Path::new(path), file)
                .with_context(|| format!("cannot set up the file {:?}", excerpt(path, 200)))?;
        }
        Ok(())
    }

    fn write_one(&self, base: &Dir, path: &Path, file: &File) -> Result<()> {
        let stays_inside = path
            .components()
            .all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
        ensure!(
            stays_inside,
            "its path leaves the case's folder; use a relative path without `..`"
        );
        if let Some(parent) = path.parent()
            && !parent.as_os_str().is_empty()
        {
            base.create_dir_all(parent)?;
        }

        let content = self.content_of(path, file)?;
        let mode = if file.executable { 0o755 } else { 0o644 };
        let mut options = OpenOptions::new();
        options.write(true).create(true).truncate(true).mode(mode);
        let mut written = base.open_with(path, &options)?;
        written.write_all(&content)?;
        Ok(())
    }

    fn content_of(&self, path: &Path, file: &File) -> Result<Vec<u8>> {
        if let Some(encoded) = &file.base64 {
            ensure!(
                file.text.is_empty() && !file.expand,
                "it has `base64`, so it cannot have `text` or `expand`"
            );
            return BASE64_STANDARD.decode(encoded).context("its `base64`");
        }
        if !file.expand {
            return Ok(file.text.clone().into());
        }
        let workspace = self.workspace_as_spelt_in(path)?;
        Ok(file.text.replace("{{workspace}}", &workspace).into())
    }

    /// The workspace's path, escaped if it is to stand inside a string of a JSON file.
    fn workspace_as_spelt_in(&self, file: &Path) -> Result<String> {
        let workspace = self.path("workspace");
        if file.extension() != Some("json".as_ref()) {
            return Ok(workspace);
        }
        let quoted = serde_json::to_string(&workspace)?;
        Ok(quoted[1..quoted.len() - 1].to_owned())
    }

    /// Fills the workspace with a copy of a folder.
    pub fn copy_workspace(&self, source: &Path) -> Result<()> {
        let source = source.canonicalize()?;
        let workspace = self.root.join("workspace");
        // The source may hold the temporary folder, which must not be copied into itself.
        let entries = WalkDir::new(&source)
            .min_depth(1)
            .into_iter()
            .filter_entry(|entry| entry.path() != self.root);

        let mut bytes = 0;
        for (count, entry) in entries.enumerate() {
            let entry = entry?;
            bytes += entry.metadata()?.len();
            ensure!(
                count < MAX_COPIED_FILES && bytes <= MAX_COPIED_GIB << 30,
                "{} has over {MAX_COPIED_FILES} files or {MAX_COPIED_GIB} GiB; give a smaller --workspace",
                source.display()
            );
            let destination = workspace.join(entry.path().strip_prefix(&source)?);
            copy_entry(&entry, &destination)
                .with_context(|| format!("cannot copy {}", entry.path().display()))?;
        }
        Ok(())
    }
}

/// Copies a link as a link and a folder without its contents. Pipes, sockets and devices are left out.
fn copy_entry(entry: &DirEntry, destination: &Path) -> io::Result<()> {
    let kind = entry.file_type();
    if kind.is_dir() {
        std::fs::create_dir(destination)?;
    } else if kind.is_symlink() {
        std::os::unix::fs::symlink(entry.path().read_link()?, destination)?;
    } else if kind.is_file() {
        std::fs::copy(entry.path(), destination)?;
    }
    Ok(())
}
