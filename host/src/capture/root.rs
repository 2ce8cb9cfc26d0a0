//! The folder that captures go to. It is never one from which they could be committed by accident.

use std::path::{Component, Path, PathBuf};

use nix::unistd::{Uid, User};

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("root_invalid: {0}")]
pub struct RootError(pub(super) String);

/// An absolute path without links, outside every git work tree. It need not exist.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Root(PathBuf);

impl Root {
    pub(super) fn resolve(text: &str, home: Option<&str>) -> Result<Self, RootError> {
        let refuse = |cause: &str| RootError(format!("PARITY_PACK_ROOT {cause}"));
        if text.is_empty() {
            return Err(refuse("is not set, and has no default"));
        }
        let path = expand_home(text, home).filter(|path| path.is_absolute());
        let path = path.ok_or_else(|| refuse("must be an absolute path"))?;
        let path = follow(PathBuf::new(), &path, &mut 0)
            .ok_or_else(|| refuse("goes through a loop of links"))?;
        let cassettes = follow(path.clone(), Path::new("cassettes"), &mut 0).unwrap_or_default();
        match path
            .ancestors()
            .chain(cassettes.ancestors())
            .find(|folder| folder.join(".git").symlink_metadata().is_ok())
        {
            Some(tree) => Err(refuse(&format!(
                "is in the git work tree {}; choose a folder outside it",
                tree.display()
            ))),
            None => Ok(Self(path)),
        }
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

fn expand_home(text: &str, home: Option<&str>) -> Option<PathBuf> {
    let Some(after) = text.strip_prefix('~') else {
        return Some(text.into());
    };
    let (user, rest) = after.split_once('/').unwrap_or((after, ""));
    let home = match (user, home) {
        ("", Some(home)) => home.into(),
        ("", None) => User::from_uid(Uid::current()).ok()??.dir,
        _ => User::from_name(user).ok()??.dir,
    };
    Some(home.join(rest.trim_start_matches('/')))
}

/// Unlike `canonicalize`, this goes on through parts that do not exist yet, and through links to them.
fn follow(mut resolved: PathBuf, path: &Path, links: &mut usize) -> Option<PathBuf> {
    for part in path.components() {
        match (part, resolved.join(part).read_link()) {
            (Component::CurDir, _) => {}
            (Component::ParentDir, _) => drop(resolved.pop()),
            (_, Ok(_)) if *links == MAX_LINKS => return None,
            (_, Ok(target)) => {
                *links += 1;
                resolved = follow(resolved, &target, links)?;
            }
            _ => resolved.push(part),
        }
    }
    Some(resolved)
}
