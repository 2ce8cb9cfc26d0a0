//! Finds the files that an agent added, edited or removed in its workspace.
//!
//! A trial takes a [`Snapshot`] before the agent starts, and puts the changes in the outcome. The
//! scenario judges them, since only it knows which ones it asked for.

use std::collections::BTreeMap;
use std::fs::{Metadata, Permissions};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use walkdir::WalkDir;

use crate::agents::profile::{Place, Profile};
use crate::digest::sha256;
use crate::model::{Change, Scenario};

/// How many added files are listed. Those that were set up are never left out.
const MAX_ADDED: usize = 10_000;

/// The parts of the workspace in which an agent keeps its own settings, logs and history.
pub struct AgentState {
    /// How the name of a hidden file of this agent starts, such as `.claw`, by its profile and those that it extends.
    hidden_prefixes: Vec<String>,
    /// The paths inside the workspace that the profile writes or tells the agent of.
    named_paths: Vec<PathBuf>,
}

impl AgentState {
    pub fn of(profile: &Profile, scenario: &Scenario) -> Result<Self> {
        const WORKSPACE: &str = "/PARITY-WORKSPACE";

        let place = Place {
            workspace: WORKSPACE.into(),
            ..Place::default()
        };
        let launch = profile.launch(scenario, "", &place)?;

        let written = launch.files.keys().map(Path::new);
        let written = written.filter_map(|path| path.strip_prefix("workspace").ok());
        let mut named_paths: Vec<_> = written.map(Path::to_owned).collect();
        let texts = launch.args.iter().chain(launch.env.values());
        for text in texts.chain(launch.files.values()) {
            named_paths.extend(paths_under(WORKSPACE, text));
        }
        let names = profile.ancestors.iter().chain([&profile.name]);
        Ok(Self {
            hidden_prefixes: names.map(|name| format!(".{name}")).collect(),
            named_paths,
        })
    }

    /// Whether the file or folder at this path inside the workspace is the agent's.
    fn includes(&self, path: &Path, is_folder: bool) -> bool {
        if self.named_paths.iter().any(|named| path.starts_with(named)) {
            return true;
        }
        let is_at_top = path.components().count() == 1;
        let name = path.to_string_lossy();
        let mut prefixes = self.hidden_prefixes.iter();
        let is_hidden_folder = is_folder && name.starts_with('.');
        is_at_top && (is_hidden_folder || prefixes.any(|prefix| name.starts_with(prefix)))
    }
}

/// The paths that follow `folder/` in a flag, a variable or a settings file.
fn paths_under(folder: &str, text: &str) -> Vec<PathBuf> {
    let ends_path = |c: char| c.is_whitespace() || "\"',:;".contains(c);
    text.split(&format!("{folder}/"))
        .skip(1)
        .filter_map(|rest| rest.split(ends_path).next())
        .map(|path| PathBuf::from(path.trim_start_matches("./")))
        .filter(|path| path.file_name().is_some())
        .collect()
}

/// The files of a workspace as they were set up.
pub struct Snapshot {
    workspace: PathBuf,
    agent_state: AgentState,
    files: BTreeMap<String, Stamp>,
}

/// What tells whether a file has been edited.
struct Stamp {
    len: u64,
    permissions: Permissions,
    sha256: String,
}

/// Something in the workspace other than a folder that could be listed.
struct Found {
    /// Its path inside the workspace.
    name: String,
    path: PathBuf,
    /// This is absent for a folder that could not be listed, and so may hide anything.
    metadata: Option<Metadata>,
}

impl Snapshot {
    pub fn take(workspace: PathBuf, agent_state: AgentState) -> Result<Self> {
        let mut files = BTreeMap::new();
        for found in walk(&workspace, &agent_state) {
            let found = found.context("cannot list the workspace")?;
            let stamp = Stamp::of(&found.path);
            let stamp = stamp.with_context(|| format!("cannot read {}", found.path.display()))?;
            files.insert(found.name, stamp);
        }
        Ok(Self {
            workspace,
            agent_state,
            files,
        })
    }

    /// How the workspace differs now. An error is the machine's, such as a lack of descriptors.
    pub fn changes(mut self) -> Result<BTreeMap<String, Change>> {
        let mut changes = BTreeMap::new();
        let mut added = 0;
        for found in walk(&self.workspace, &self.agent_state) {
            let found = found.context("cannot list the workspace")?;
            if let Some(stamp) = self.files.remove(&found.name) {
                if !stamp.fits(&found)? {
                    changes.insert(found.name, Change::Edited);
                }
            } else if added < MAX_ADDED {
                added += 1;
                changes.insert(found.name, Change::Added);
            }
        }
        for name in self.files.into_keys() {
            changes.insert(name, Change::Removed);
        }
        Ok(changes)
    }
}

impl Stamp {
    fn of(path: &Path) -> io::Result<Self> {
        let metadata = path.metadata()?;
        Ok(Self {
            len: metadata.len(),
            permissions: metadata.permissions(),
            sha256: sha256(std::fs::read(path)?),
        })
    }

    /// Only a plain file of the right size is opened, so no pipe, link or huge file is ever read.
    fn fits(&self, found: &Found) -> Result<bool> {
        let looks_the_same = found.metadata.as_ref().is_some_and(|metadata| {
            metadata.is_file()
                && metadata.len() == self.len
                && metadata.permissions() == self.permissions
        });
        if !looks_the_same {
            return Ok(false);
        }
        let contents = std::fs::read(&found.path);
        let contents = contents.with_context(|| format!("cannot read {}", found.path.display()))?;
        Ok(sha256(contents) == self.sha256)
    }
}

/// All that is in the workspace and not the agent's own. It follows no link.
fn walk<'a>(
    workspace: &'a Path,
    agent_state: &'a AgentState,
) -> impl Iterator<Item = walkdir::Result<Found>> + 'a {
    let inside = move |path: &Path| path.strip_prefix(workspace).unwrap_or(path).to_owned();
    let found = move |path: &Path, metadata| Found {
        name: inside(path).to_string_lossy().into_owned(),
        path: path.to_owned(),
        metadata,
    };
    WalkDir::new(workspace)
        .min_depth(1)
        .follow_root_links(false)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(move |entry| {
            !agent_state.includes(&inside(entry.path()), entry.file_type().is_dir())
        })
        .filter_map(move |entry| match entry {
            Ok(entry) if entry.file_type().is_dir() => None,
            Ok(entry) => Some(Ok(found(entry.path(), entry.metadata().ok()))),
            Err(error) => match error.path() {
                Some(path) if is_the_agents_doing(&error) => Some(Ok(found(path, None))),
                _ => Some(Err(error)),
            },
        })
}

/// An agent can lock or remove a folder, or nest folders too deeply to be opened.
fn is_the_agents_doing(error: &walkdir::Error) -> bool {
    matches!(
        error.io_error().map(io::Error::kind),
        Some(ErrorKind::PermissionDenied | ErrorKind::NotFound | ErrorKind::InvalidFilename)
    )
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    fn write(root: &Path, path: &str, text: &str) {
        let path = root.join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }

    fn claw_state() -> AgentState {
        let profile = Profile::load("claw").unwrap();
        AgentState::of(&profile, &Scenario::default()).unwrap()
    }

    #[test]
    fn each_kind_of_change_is_found() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path();
        for name in ["same", "edited", "gone/file", "linked", "mode", "rewritten"] {
            write(root, name, "text");
        }
        let snapshot = Snapshot::take(root.into(), claw_state()).unwrap();

        write(root, "edited", "next");
        write(root, "rewritten", "text");
        write(root, "deep/new", "");
        std::fs::create_dir(root.join("empty")).unwrap();
        std::fs::remove_dir_all(root.join("gone")).unwrap();
        std::fs::remove_file(root.join("linked")).unwrap();
        symlink("same", root.join("linked")).unwrap();
        symlink(".", root.join("loop")).unwrap();
        std::fs::set_permissions(root.join("mode"), Permissions::from_mode(0o700)).unwrap();

        let expected = BTreeMap::from([
            ("deep/new".to_owned(), Change::Added),
            ("edited".to_owned(), Change::Edited),
            ("gone/file".to_owned(), Change::Removed),
            ("linked".to_owned(), Change::Edited),
            ("loop".to_owned(), Change::Added),
            ("mode".to_owned(), Change::Edited),
        ]);
        assert_eq!(snapshot.changes().unwrap(), expected);
    }

    #[test]
    fn only_the_agents_own_state_is_left_out() {
        let folder = tempfile::tempdir().unwrap();
        let snapshot = Snapshot::take(folder.path().into(), claw_state()).unwrap();

        let agents_own = [".claw.json", ".sandbox-tmp/a", "config-home/plugins/b"];
        let strays = [".env", "config-home.txt", "src/.claw.json", "src/.git/a"];
        for path in agents_own.into_iter().chain(strays) {
            write(folder.path(), path, "");
        }
        let changed: Vec<_> = snapshot.changes().unwrap().into_keys().collect();
        assert_eq!(changed, strays);
    }

    #[test]
    fn naming_the_workspace_itself_exempts_nothing() {
        let text = r#"--in /w --in /w/ --in /w/. --log=/w/./a.log {"state": "/w/b/c"}"#;
        assert_eq!(
            paths_under("/w", text),
            [Path::new("a.log"), Path::new("b/c")]
        );
    }
}
