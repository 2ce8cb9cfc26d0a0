//! The folder that captures go to. The gate refuses one from which they could be committed by accident.

use std::path::{Path, PathBuf};

use nix::unistd::{Uid, User};

use crate::location;
use crate::storage::pack::CASSETTES;

/// Why `PARITY_PACK_ROOT` cannot be captured into.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("root_invalid: {0}")]
pub struct RootError(pub(super) String);

/// The folder that captures go to: an absolute path without links, outside every git work tree. It need not exist.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Root(PathBuf);

impl Root {
    pub(super) fn resolve(text: &str, home: Option<&str>) -> Result<Self, RootError> {
        let refusal = |cause: &str| RootError(format!("PARITY_PACK_ROOT {cause}"));
        if text.is_empty() {
            return Err(refusal("is not set, and has no default"));
        }
        let Some(path) = expand_home(text, home).filter(|path| path.is_absolute()) else {
            return Err(refusal("must be an absolute path"));
        };
        let Some(root) = location::resolve(&path) else {
            return Err(refusal("goes through a loop of links"));
        };

        // The subfolder for cassettes may be a link of its own.
        let cassettes = location::resolve(&root.join(CASSETTES)).unwrap_or_default();
        if let Some(tree) = work_tree_of(&root).or_else(|| work_tree_of(&cassettes)) {
            return Err(refusal(&format!(
                "is in the git work tree {}; choose a folder outside it",
                tree.display()
            )));
        }
        Ok(Self(root))
    }

    /// The folder's path.
    pub fn path(&self) -> &Path {
        &self.0
    }
}

fn work_tree_of(path: &Path) -> Option<&Path> {
    let has_git = |folder: &&Path| folder.join(".git").symlink_metadata().is_ok();
    path.ancestors().find(has_git)
}

/// Expands a leading `~` or `~user`. It gives `None` if there is no such user.
fn expand_home(text: &str, own_home: Option<&str>) -> Option<PathBuf> {
    let Some(after_tilde) = text.strip_prefix('~') else {
        return Some(text.into());
    };
    let (user, rest) = after_tilde.split_once('/').unwrap_or((after_tilde, ""));
    let home = match own_home {
        _ if !user.is_empty() => User::from_name(user).ok()??.dir,
        Some(home) => home.into(),
        None => User::from_uid(Uid::current()).ok()??.dir,
    };
    Some(home.join(rest.trim_start_matches('/')))
}
