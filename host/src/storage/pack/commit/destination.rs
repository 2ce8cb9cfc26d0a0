//! What a commit needs from the place that holds a pack, be it a folder or a bucket.

use anyhow::Result;

use super::new_file::NewFile;
use crate::storage::pack::folder::Folder;

/// The answer to looking for a file. A failure to look is an error, and never reads as `Absent`.
#[derive(Debug, PartialEq, Eq)]
pub enum Found<T> {
    Present(T),
    Absent,
    /// The account may write but not read, so it cannot tell.
    Forbidden,
}

impl<T> Found<T> {
    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> Found<U> {
        match self {
            Self::Present(value) => Found::Present(convert(value)),
            Self::Absent => Found::Absent,
            Self::Forbidden => Found::Forbidden,
        }
    }
}

/// A place that holds one pack. Each write to it appears whole or not at all.
pub trait Destination: Sync {
    /// How many files are worth writing at the same time.
    fn writes_at_once(&self) -> usize;

    fn read_manifest(&self) -> Result<Found<Vec<u8>>>;

    /// The hash of what is stored under a name.
    fn hash_of(&self, name: &str) -> Result<Found<String>>;

    /// Writes a file under its usual name. It writes nothing, and returns `false`, if the name is taken.
    fn create(&self, file: &NewFile) -> Result<bool>;

    fn overwrite(&self, name: &str, file: &NewFile) -> Result<()>;

    /// Writes the manifest. It writes nothing, and returns `false`, if the stored one is no longer `expected`.
    fn swap_manifest(&self, expected: &Found<Vec<u8>>, manifest: &[u8]) -> Result<bool>;

    /// Removes the files that a failed commit has added, where no other writer can have come to rely on them.
    fn roll_back(&self);

    /// The folder, if this is one whose lock keeps all other writers out.
    fn locked_folder(&self) -> Option<&Folder>;
}
