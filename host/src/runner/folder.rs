//! A case's temporary folder.

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use walkdir::WalkDir;

use crate::model::File;
use crate::text::{excerpt, warn};

const MAX_FILES: usize = 10_000;
const MAX_COPIED_FILES: usize = 200_000;
const MAX_COPIED_GIB: u64 = 4;

/// Removed when dropped, unless kept.
pub struct Folder {
    root: PathBuf,
    keep: bool,
}

impl Folder {
    /// What the agent may write to.
    pub const WRITABLE: [&str; 3] = ["workspace", "home", "tmp"];

    pub fn new(keep: bool) -> Result<Self> {
        let private = std::fs::Permissions::from_mode(0o700);
        let made = tempfile::Builder::new()
            .prefix("parity-")
            .permissions(private)
            .tempdir();
        let made = made.context("cannot make a temporary folder; check TMPDIR")?;
        // Agents report real paths, and checks compare them.
        let folder = Self {
            root: made.path().canonicalize()?,
            keep,
        };
        let _ = made.keep();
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

    /// Fills the workspace with a copy of a folder. A link is copied as a link.
    pub fn copy_workspace(&self, source: &Path) -> Result<()> {
        let (source, mut bytes) = (source.canonicalize()?, 0);
        let entries = WalkDir::new(&source)
            .min_depth(1)
            .into_iter()
            .filter_entry(|entry| entry.path() != self.root);
        for (count, entry) in entries.enumerate() {
            let entry = entry?;
            let (from, kind) = (entry.path(), entry.file_type());
            let to = self
                .root
                .join("workspace")
                .join(from.strip_prefix(&source)?);
            bytes += entry.metadata()?.len();
            ensure!(
                count < MAX_COPIED_FILES && bytes <= MAX_COPIED_GIB << 30,
                "{} has over {MAX_COPIED_FILES} files or {MAX_COPIED_GIB} GiB; give a smaller --workspace",
                source.display()
            );
            let copied = match kind {
                _ if kind.is_dir() => std::fs::create_dir(to),
                _ if kind.is_symlink() => from
                    .read_link()
                    .and_then(|target| std::os::unix::fs::symlink(target, to)),
                _ if kind.is_file() => std::fs::copy(from, to).map(drop),
                _ => Ok(()),
            };
            copied.with_context(|| format!("cannot copy {}", from.display()))?;
        }
        Ok(())
    }

    fn write_one(&self, base: &Dir, path: &Path, file: &File) -> Result<()> {
        let inside = path
            .components()
            .all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
        ensure!(
            inside,
            "its path leaves the case's folder; use a relative path without `..`"
        );
        if let Some(parent) = path
            .parent()
            .filter(|parent| !parent.as_os_str().is_empty())
        {
            base.create_dir_all(parent)?;
        }
        let mut workspace = self.path("workspace");
        if path
            .extension()
            .is_some_and(|extension| extension == "json")
        {
            let quoted = serde_json::to_string(&workspace)?;
            workspace = quoted[1..quoted.len() - 1].to_owned();
        }
        let text = if file.expand {
            &file.text.replace("{{workspace}}", &workspace)
        } else {
            &file.text
        };
        let mut options = OpenOptions::new();
        options
            .write(true)
            .create(true)
            .truncate(true)
            .mode(if file.executable { 0o755 } else { 0o644 });
        Ok(base.open_with(path, &options)?.write_all(text.as_bytes())?)
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        if self.keep || std::fs::remove_dir_all(&self.root).is_ok() {
            return;
        }
        // The agent has taken away permissions. Each pass opens the folders that it can reach.
        let locked = |entry: &walkdir::DirEntry| {
            entry
                .metadata()
                .is_ok_and(|it| it.is_dir() && it.permissions().mode() & 0o700 != 0o700)
        };
        let open = |entry: &walkdir::DirEntry| {
            std::fs::set_permissions(entry.path(), PermissionsExt::from_mode(0o700)).is_ok()
        };
        while WalkDir::new(&self.root)
            .into_iter()
            .flatten()
            .filter(locked)
            .filter(open)
            .count()
            > 0
        {}
        if let Err(error) = std::fs::remove_dir_all(&self.root) {
            warn(&format!("cannot remove {}: {error}", self.root.display()));
        }
    }
}
