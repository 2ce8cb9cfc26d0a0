//! Follows a path as the kernel does, and notes each link on the way, so that the seal can make them again.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Component, Path, PathBuf};

/// What a path needs besides its last file, if it is to lead to the same place inside the seal.
#[derive(Clone, Debug, Default)]
pub struct Links {
    /// Each link, by its real place, with its target as it is written.
    pub targets: BTreeMap<PathBuf, PathBuf>,
    /// Folders that a path enters and then leaves again by `..`.
    pub detours: BTreeSet<PathBuf>,
}

impl Links {
    /// Notes every link on the way to `path`, and returns where it really is.
    pub fn follow(&mut self, path: &Path) -> io::Result<PathBuf> {
        // This fails for a circle of links, which the walk would never leave.
        path.metadata()?;
        self.walk(PathBuf::new(), &std::path::absolute(path)?)
    }

    /// Where a path that need not exist leads, given the links that have been noted.
    pub fn resolve(&self, path: &Path) -> PathBuf {
        let mut place = PathBuf::new();
        for part in path.components() {
            place.push(part);
            if self.targets.contains_key(&place) {
                place = place.canonicalize().unwrap_or(place);
            }
        }
        place
    }

    /// Walks `path` from the real folder `place`.
    fn walk(&mut self, mut place: PathBuf, path: &Path) -> io::Result<PathBuf> {
        for part in path.components() {
            match part {
                Component::CurDir => {}
                Component::Prefix(_) | Component::RootDir => place.push(part),
                Component::ParentDir => {
                    self.detours.insert(place.clone());
                    place.pop();
                }
                Component::Normal(name) => place = self.enter(place, Path::new(name))?,
            }
        }
        Ok(place)
    }

    /// Goes from a real folder to the real place of one of its entries.
    fn enter(&mut self, folder: PathBuf, name: &Path) -> io::Result<PathBuf> {
        let entry = folder.join(name);
        if !entry.is_symlink() {
            return Ok(entry);
        }
        let target = entry.read_link()?;
        let real = self.walk(folder, &target)?;
        self.targets.insert(entry, target);
        Ok(real)
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn links_to_files_and_folders_are_noted_and_a_circle_is_an_error() {
        let temporary = tempfile::tempdir().unwrap();
        let root = temporary.path().canonicalize().unwrap();
        std::fs::create_dir(root.join("real")).unwrap();
        std::fs::create_dir(root.join("aside")).unwrap();
        std::fs::write(root.join("real/file"), "").unwrap();
        symlink("real", root.join("folder")).unwrap();
        symlink("aside/../folder/file", root.join("second")).unwrap();
        symlink(root.join("second"), root.join("first")).unwrap();
        symlink("circle", root.join("circle")).unwrap();

        let mut links = Links::default();
        let real = links.follow(&root.join("first")).unwrap();
        assert_eq!(real, root.join("real/file"));
        let noted: Vec<_> = links.targets.keys().cloned().collect();
        assert_eq!(noted, ["first", "folder", "second"].map(|n| root.join(n)));
        assert_eq!(links.detours, BTreeSet::from([root.join("aside")]));
        assert_eq!(
            links.resolve(&root.join("folder/new")),
            root.join("real/new")
        );
        assert!(links.follow(&root.join("circle")).is_err());
    }
}
