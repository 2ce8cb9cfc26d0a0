//! Removes a case's folder, even if the agent has locked parts of it or descriptors have run short.

use std::fs::Permissions;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use walkdir::WalkDir;

use crate::process::Shortage;
use crate::text::warn;

/// The mode of a folder that its owner, and nobody else, can list, enter and change.
pub const PRIVATE: u32 = 0o700;
/// How long the last removal waits for descriptors, and how long between its attempts.
const PATIENCE: Duration = Duration::from_secs(1);
const PAUSE: Duration = Duration::from_millis(20);

/// Descriptors belong to the whole process, and so does this.
static FOLDERS: Mutex<Folders> = Mutex::new(Folders {
    in_use: 0,
    postponed: Vec::new(),
});

struct Folders {
    in_use: usize,
    /// Removing a folder takes descriptors. These could get none, and wait until no case holds any.
    postponed: Vec<PathBuf>,
}

/// Removes a folder when it is dropped.
pub struct Removal(PathBuf);

impl Removal {
    pub fn new(folder: PathBuf) -> Self {
        FOLDERS.lock().unwrap().in_use += 1;
        Self(folder)
    }
}

impl Drop for Removal {
    fn drop(&mut self) {
        let removed = remove(&self.0);
        let mut folders = FOLDERS.lock().unwrap();
        folders.in_use -= 1;
        match removed {
            Err(error) if Shortage::of(&error).is_some() => folders.postponed.push(self.0.clone()),
            other => warn_if_left(&self.0, other),
        }
        if folders.in_use == 0 {
            for folder in folders.postponed.drain(..) {
                warn_if_left(&folder, remove_patiently(&folder));
            }
        }
    }
}

fn warn_if_left(folder: &Path, removed: io::Result<()>) {
    if let Err(error) = removed {
        warn(&format!("cannot remove {}: {error}", folder.display()));
    }
}

/// The connections of the last case may still be closing.
fn remove_patiently(folder: &Path) -> io::Result<()> {
    let deadline = Instant::now() + PATIENCE;
    loop {
        match remove(folder) {
            Err(error) if Shortage::of(&error).is_some() && Instant::now() < deadline => {
                std::thread::sleep(PAUSE);
            }
            result => return result,
        }
    }
}

fn remove(folder: &Path) -> io::Result<()> {
    if std::fs::remove_dir_all(folder).is_ok() {
        return Ok(());
    }
    // The agent may have taken away permissions. Each pass reaches one level of locked folders more.
    while unlock_folders(folder) {}
    std::fs::remove_dir_all(folder)
}

/// Gives back the permissions of each locked folder that can be reached. Returns whether there was one.
fn unlock_folders(root: &Path) -> bool {
    let mut unlocked_any = false;
    for entry in WalkDir::new(root).into_iter().flatten() {
        let Ok(metadata) = entry.metadata() else {
            continue;
        };
        if metadata.is_dir() && metadata.permissions().mode() & PRIVATE != PRIVATE {
            let private = Permissions::from_mode(PRIVATE);
            unlocked_any |= std::fs::set_permissions(entry.path(), private).is_ok();
        }
    }
    unlocked_any
}
