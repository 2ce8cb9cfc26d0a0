//! The added packs on this machine: a folder for each digest, which all projects share.
//!
//! Nothing in it is trusted. A folder is hashed again whenever it is asked for.

use std::fs::{DirBuilder, File};
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use super::contents::{Contents, Hashes};
use super::folder;
use super::pin::Pin;
use crate::digest::sha256;

/// The folder with the pin's files, if it holds exactly those.
pub fn find(pin: &Pin) -> Result<PathBuf> {
    let folder = root()?.join(folder_name(&pin.digest));
    let source = &pin.source;
    ensure!(
        folder.exists(),
        "parity.lock pins {source}, which is not in this machine's cache; run `parity fetch`"
    );

    let files = folder::gather(&folder, |_| true).map(|gatherer| gatherer.files);
    let hash = |(path, bytes)| (path, sha256(bytes));
    ensure!(
        files.is_ok_and(|files| Hashes::from_iter(files.into_iter().map(hash)) == pin.files),
        "the copy of {source} in {} does not have the digest that parity.lock pins; \
         run `parity fetch` to replace it",
        folder.display()
    );
    Ok(folder)
}

/// Stores the contents that `pin` names, unless they are there. The folder appears whole or not at all.
pub fn store(pin: &Pin, contents: &Contents) -> Result<()> {
    let root = root()?;
    let stored = || -> Result<()> {
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&root)?;
        // Another parity may be storing the same pack, and a third may then be reading it.
        // A file system that cannot lock a folder, as NFS cannot, goes without.
        let turn = File::open(&root)?;
        let _ = turn.lock();
        if find(pin).is_ok() {
            return Ok(());
        }

        let scratch = tempfile::tempdir_in(&root)?;
        let fresh = scratch.path().join("fresh");
        contents.write_to(&fresh)?;
        let folder = root.join(folder_name(&pin.digest));
        if folder.symlink_metadata().is_ok() {
            std::fs::rename(&folder, scratch.path().join("damaged"))?;
        }
        Ok(std::fs::rename(fresh, folder)?)
    };
    stored().with_context(|| format!("cannot write to the cache, {}", root.display()))
}

fn root() -> Result<PathBuf> {
    let cache =
        dirs::cache_dir().context("there is no cache folder; set HOME or XDG_CACHE_HOME")?;
    Ok(cache.join("parity").join("added"))
}

fn folder_name(digest: &str) -> String {
    digest.replace(':', "-")
}
