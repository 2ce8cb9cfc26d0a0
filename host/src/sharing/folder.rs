//! Reads a pack from this machine's files: the author's, or the cache's.

use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use walkdir::{DirEntry, WalkDir};

use super::contents::{Contents, Gatherer};
use super::paths;
use crate::components::sandbox::data_folder;

/// Reads the pack that `parity push` is given: a folder, or one script or component with its data folder.
pub fn read(path: &Path) -> Result<Contents> {
    let metadata = path.metadata().context("cannot read it")?;
    if metadata.is_dir() {
        let name_travels = |name: &Path| paths::travels(&name.to_string_lossy());
        return Contents::new(gather(path, name_travels)?.files);
    }

    let name = path.file_name().unwrap_or_default().to_string_lossy();
    ensure!(
        metadata.is_file() && paths::is_loaded(&name),
        "it is not a folder, a script (.toml) or a component (.wasm)"
    );
    let mut gatherer = Gatherer::default();
    if let Some(data) = data_folder(path) {
        let parent = std::path::absolute(path)?.with_file_name("");
        gatherer = gather(&parent, |name| Some(name.as_os_str()) == data.file_name())?;
    }
    gatherer.count_entry()?;
    add_file(&mut gatherer, &name, path)?;
    Contents::new(gatherer.files)
}

/// Reads the files and folders directly inside `folder` whose names are wanted, with all that is below them.
pub(super) fn gather(folder: &Path, is_wanted: impl Fn(&Path) -> bool) -> Result<Gatherer> {
    let is_visited = |entry: &DirEntry| entry.depth() != 1 || is_wanted(entry.file_name().as_ref());
    let entries = WalkDir::new(folder).min_depth(1).sort_by_file_name();

    let mut gatherer = Gatherer::default();
    for entry in entries.into_iter().filter_entry(is_visited) {
        let entry = entry?;
        gatherer.count_entry()?;
        let inside = entry.path().strip_prefix(folder)?;
        let path = paths::normalise(inside.as_os_str().as_bytes())?;

        let kind = entry.file_type();
        if kind.is_file() {
            add_file(&mut gatherer, &path, entry.path())?;
        } else if kind.is_symlink() {
            paths::check_link(&path, entry.path().read_link()?.as_os_str().as_bytes())?;
        } else if !kind.is_dir() {
            paths::check_special(&path)?;
        }
    }
    Ok(gatherer)
}

fn add_file(gatherer: &mut Gatherer, path: &str, file: &Path) -> Result<()> {
    let opened = File::open(file).with_context(|| format!("cannot read {}", file.display()))?;
    let size = opened.metadata()?.len();
    gatherer.count_bytes(size)?;
    gatherer.read(path, size, opened)
}
