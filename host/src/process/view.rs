//! What a fully sealed program can see of the file system. The system's module turns it into mounts.

use std::path::PathBuf;

use super::links::Links;

/// The files of a full seal, besides the system's.
#[derive(Default)]
pub struct View {
    /// Real paths of the files and folders that the program may read.
    pub readable: Vec<PathBuf>,
    /// The links by which the program reaches the readable files.
    pub links: Links,
    /// Folders that the program may write to. Each is a mount point, so it cannot be swapped for a link.
    pub writable: Vec<PathBuf>,
    /// Places that start empty and writable. What is written there is kept in `scratch`.
    pub empty: Vec<PathBuf>,
    /// A private folder for the seal's own files.
    pub scratch: PathBuf,
}
