//! Where a path really leads, whether or not anything is there yet.
//!
//! One file can have many names: through symbolic links, `..`, hard links or a second mount. Code that must not
//! mistake one file for two compares [`Location`]s in place of paths.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use walkdir::WalkDir;

/// The most links that one path may go through, as on Linux.
const MAX_LINKS: usize = 40;

/// Returns the absolute path without links or `..`, or `None` if the path goes through a loop of links.
///
/// Unlike `canonicalize`, this goes on through parts that do not exist yet, and through links to them.
pub fn resolve(path: &Path) -> Option<PathBuf> {
    let absolute = std::path::absolute(path).ok()?;
    let mut links_followed = 0;
    follow(PathBuf::new(), &absolute, &mut links_followed)
}

/// Walks along `path`, starting in the folder `reached`.
fn follow(mut reached: PathBuf, path: &Path, links_followed: &mut usize) -> Option<PathBuf> {
    for part in path.components() {
        if part == Component::CurDir {
            continue;
        }
        if part == Component::ParentDir {
            reached.pop();
            continue;
        }
        let Ok(target) = reached.join(part).read_link() else {
            reached.push(part);
            continue;
        };
        if *links_followed == MAX_LINKS {
            return None;
        }
        *links_followed += 1;
        reached = follow(reached, &target, links_followed)?;
    }
    Some(reached)
}

/// The place that a path leads to, and what is there now.
pub struct Location {
    real_path: PathBuf,
    occupant: Option<Metadata>,
}

impl Location {
    pub fn of(path: &Path) -> Self {
        let real_path = resolve(path).unwrap_or_else(|| path.to_owned());
        // Only the kernel can follow a link such as /dev/stdout, so it is asked first.
        let occupant = path.metadata().or_else(|_| real_path.metadata()).ok();
        Self {
            real_path,
            occupant,
        }
    }

    pub fn real_path(&self) -> &Path {
        &self.real_path
    }

    pub fn is_vacant(&self) -> bool {
        self.occupant.is_none()
    }

    pub fn is_regular_file(&self) -> bool {
        self.occupant.as_ref().is_some_and(Metadata::is_file)
    }

    /// Whether the two are one file or folder, or would be once it is made.
    pub fn is(&self, other: &Self) -> bool {
        let shares_occupant = other
            .occupant
            .as_ref()
            .is_some_and(|found| self.holds(found));
        shares_occupant || self.real_path == other.real_path
    }

    /// Whether this is `folder` or lies anywhere below it, under any of its names.
    pub fn is_within(&self, folder: &Self) -> bool {
        let mut ancestors = self.real_path.ancestors();
        ancestors.any(|ancestor| Self::of(ancestor).is(folder)) || self.has_hard_link_in(folder)
    }

    fn has_hard_link_in(&self, folder: &Self) -> bool {
        let has_other_names = |file: &Metadata| file.is_file() && file.nlink() > 1;
        if !self.occupant.as_ref().is_some_and(has_other_names) {
            return false;
        }
        WalkDir::new(&folder.real_path)
            .into_iter()
            .filter_map(|entry| entry.ok()?.metadata().ok())
            .any(|found| self.holds(&found))
    }

    fn holds(&self, file: &Metadata) -> bool {
        self.occupant
            .as_ref()
            .is_some_and(|occupant| occupant.dev() == file.dev() && occupant.ino() == file.ino())
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_path_resolves_through_links_and_parts_that_do_not_exist() {
        let temporary = tempfile::tempdir().unwrap();
        let root = temporary.path().canonicalize().unwrap();
        std::fs::create_dir_all(root.join("a/b")).unwrap();
        symlink("a/b", root.join("deep")).unwrap();
        symlink("deep/later", root.join("dangling")).unwrap();
        symlink("loop", root.join("loop")).unwrap();

        let resolved = |path: &str| resolve(&root.join(path));
        assert_eq!(resolved("deep/../x"), Some(root.join("a/x")));
        assert_eq!(resolved("absent/../deep/x"), Some(root.join("a/b/x")));
        assert_eq!(resolved("dangling"), Some(root.join("a/b/later")));
        assert_eq!(resolved("loop/x"), None);
    }

    #[test]
    fn a_hard_link_is_within_the_folder_of_its_other_name() {
        let root = tempfile::tempdir().unwrap();
        let path = |name: &str| root.path().join(name);
        std::fs::create_dir(path("data")).unwrap();
        std::fs::write(path("data/file"), "").unwrap();
        std::fs::write(path("data2"), "").unwrap();
        std::fs::hard_link(path("data/file"), path("twin")).unwrap();

        let data = Location::of(&path("data"));
        assert!(Location::of(&path("twin")).is_within(&data));
        assert!(Location::of(&path("data/new/file")).is_within(&data));
        assert!(!Location::of(&path("data2")).is_within(&data));
    }
}
