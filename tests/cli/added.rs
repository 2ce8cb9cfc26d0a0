//! `parity add`, `parity fetch` and `parity.lock`. tests/clients has the tests with a real registry.

mod downloads;
mod git;
mod lock;
mod logins;
mod rights;
mod stand_in;

use std::collections::BTreeMap;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::{Ran, Room, run};

/// A script whose scenario is named by its file, and passes.
pub fn says(text: &str) -> String {
    format!("[[turn]]\ntext = {text:?}\n\n[expect]\nfinal_equals = {text:?}\n")
}

/// A project on a machine of its own, whose cache has no added pack yet.
pub struct User {
    pub room: Room,
}

impl User {
    /// Only the compiled code is shared with other tests.
    pub fn new() -> Self {
        let room = Room::new();
        let own = room.path("home/.cache/parity/compiled");
        let shared = Path::new(env!("CARGO_TARGET_TMPDIR")).join("parity/compiled/modules");
        for folder in [&own, &shared] {
            let mut builder = std::fs::DirBuilder::new();
            builder.recursive(true).mode(0o700).create(folder).unwrap();
        }
        std::os::unix::fs::symlink(shared, own.join("modules")).unwrap();
        Self { room }
    }

    /// Someone who has cloned this user's project.
    pub fn colleague(&self) -> Self {
        let colleague = Self::new();
        colleague.room.write("parity.lock", self.lock());
        colleague
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.room.command(args);
        command.env_remove("XDG_CACHE_HOME");
        command
    }

    pub fn parity(&self, args: &[&str]) -> Ran {
        run(&mut self.command(args))
    }

    pub fn lock(&self) -> String {
        self.room.read("parity.lock")
    }

    pub fn cache(&self) -> PathBuf {
        self.room.path("home/.cache/parity/added")
    }

    /// The folder of the only pack in the cache.
    pub fn cached_pack(&self) -> PathBuf {
        let folders = Vec::from_iter(self.cache().read_dir().unwrap().flatten());
        assert_eq!(folders.len(), 1);
        folders[0].path()
    }

    /// Runs a command that must fail with these words, and leave every file as it was.
    #[track_caller]
    pub fn is_refused(&self, args: &[&str], words: &str) -> Ran {
        let before = self.files();
        let ran = self.parity(args);
        ran.exits(2).warns(words);
        assert_eq!(self.files(), before, "{}", ran.stderr);
        ran
    }

    /// All that is in the project, the home and the temporary folder, but for compiled code.
    fn files(&self) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
        let entries = walkdir::WalkDir::new(self.room.path("")).into_iter();
        let entries = entries.filter_entry(|entry| entry.file_name() != "compiled");
        let with_bytes = |path: PathBuf| (path.clone(), std::fs::read(path).ok());
        entries
            .map(|entry| with_bytes(entry.unwrap().into_path()))
            .collect()
    }
}

/// A git repository, in a folder of its own.
pub struct Repository {
    pub room: Room,
    name: &'static str,
}

impl Repository {
    /// It has one commit, with these files.
    pub fn new(name: &'static str, files: &[(&str, impl AsRef<[u8]>)]) -> Self {
        let room = Room::new();
        std::fs::create_dir(room.path(name)).unwrap();
        let repository = Self { room, name };
        repository.git(&["init", "--initial-branch=main"]);
        for (path, contents) in files {
            repository.write(path, contents);
        }
        repository.commit();
        repository
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.room.path(self.name).join(path)
    }

    pub fn write(&self, path: &str, contents: impl AsRef<[u8]>) {
        self.room.write(&format!("{}/{path}", self.name), contents);
    }

    /// Commits all that is there, and returns the commit's id.
    pub fn commit(&self) -> String {
        self.git(&["add", "--all"]);
        self.git(&["commit", "--message=Change"]);
        self.git(&["rev-parse", "HEAD"])
    }

    pub fn git(&self, args: &[&str]) -> String {
        let mut git = Command::new("git");
        git.current_dir(self.path("")).env_clear();
        git.env("PATH", std::env::var_os("PATH").unwrap());
        git.args(["-c", "user.name=A", "-c", "user.email=a@example.com"]);
        run(git.args(args)).exits(0).stdout.trim().into()
    }

    pub fn source(&self) -> String {
        format!("git+file://{}", self.room.path(self.name).display())
    }

    /// A new user, who has added it.
    pub fn added(&self) -> User {
        let user = User::new();
        user.parity(&["add", &self.source()]).exits(0);
        user
    }
}
