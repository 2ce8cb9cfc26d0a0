//! Takes a pack from a git repository, by calling `git`.
//!
//! One commit is fetched into a bare repository, and the files are read from its objects. Nothing is checked out, so
//! no hook, filter or submodule runs, and no setting of this machine changes a line ending.

use std::ffi::OsString;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use regex::Regex;
use tempfile::TempDir;
use walkdir::WalkDir;

use super::contents::{Contents, Gatherer, MAX_BYTES, check_size};
use super::paths;
use super::source::GIT_PROTOCOLS;
use super::transfer::{Download, MAX_SILENCE, Progress};
use crate::process::{Launch, Seal, Streams, Supervised, own_executable};
use crate::text::excerpt;

const SETTINGS: [&str; 6] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "fetch.recurseSubmodules=false",
    // What arrives stays in one file, whose size is that of the download.
    "fetch.unpackLimit=1",
    "gc.auto=0",
    "maintenance.auto=false",
];
/// Inside a hook, git sets these to point at the user's own repository.
const REPOSITORY_VARIABLES: [&str; 8] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_QUARANTINE_PATH",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];
/// How often the size of what git has written is looked at.
const LOOK_INTERVAL: Duration = Duration::from_millis(50);
/// What git may print: a whole pack, and a line before each file.
const MAX_OUTPUT_BYTES: u64 = MAX_BYTES + (1 << 20);
const MAX_COMPLAINT_CHARS: usize = 1000;
const LINK_MODE: &str = "120000";
/// The exit code by which a shell says that it cannot find a program.
const NOT_FOUND: u8 = 127;

/// Downloads the pack at the top of a repository. With no revision, it takes the default branch.
pub async fn pull(url: &str, revision: Option<&str>, progress: &Progress) -> Result<Download> {
    progress.start(0);
    let git = Git::new(progress).await?;
    let commit = git.fetch(url, revision.unwrap_or("HEAD")).await?;
    Ok(Download {
        contents: git.read_pack(&commit).await?,
        revision: commit,
    })
}

/// git ended with an error, and said this.
#[derive(Debug, thiserror::Error)]
#[error("git says: {0}")]
struct Complaint(String);

/// A file or a link in a commit.
struct Blob {
    path: String,
    id: String,
    size: u64,
    is_link: bool,
}

/// A temporary repository, with files beside it for git's input and output.
struct Git<'a> {
    folder: TempDir,
    progress: &'a Progress,
}

impl<'a> Git<'a> {
    async fn new(progress: &'a Progress) -> Result<Self> {
        let folder = tempfile::Builder::new()
            .prefix("parity-")
            .tempdir()
            .context("cannot make a temporary folder; check TMPDIR")?;
        let git = Self { folder, progress };
        // The empty template keeps the user's own hooks out.
        let init = ["init", "--quiet", "--bare", "--template="];
        git.run(&init, "").await?;
        Ok(git)
    }

    /// Fetches as little as the server allows, and returns the revision's commit.
    async fn fetch(&self, url: &str, revision: &str) -> Result<String> {
        let fetch = async |options: &[&str], wanted: &[&str]| {
            let start = ["fetch", "--quiet", "--no-tags"];
            let arguments = [&start, options, &["--", url], wanted].concat();
            self.run(&arguments, "").await
        };
        let Err(error) = fetch(&["--depth=1"], &[revision]).await else {
            return self.commit_of("FETCH_HEAD").await;
        };
        let Some(Complaint(complaint)) = error.downcast_ref() else {
            return Err(error);
        };

        // No server finds a commit by a part of its id, and some find none by its id at all.
        if revision.chars().all(|c| c.is_ascii_hexdigit()) {
            fetch(
                &[],
                &["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"],
            )
            .await?;
            return self.commit_of(revision).await;
        }
        // A plain web server can give only the whole history.
        if complaint.contains("shallow") {
            fetch(&[], &[revision]).await?;
            return self.commit_of("FETCH_HEAD").await;
        }
        Err(error)
    }

    async fn commit_of(&self, revision: &str) -> Result<String> {
        let commit = format!("{revision}^{{commit}}");
        let arguments = ["rev-parse", "--verify", "--quiet", &commit];
        let Ok(printed) = self.run(&arguments, "").await else {
            bail!("the repository has no commit {revision}");
        };
        Ok(std::io::read_to_string(printed)?.trim().into())
    }

    async fn read_pack(&self, commit: &str) -> Result<Contents> {
        let mut gatherer = Gatherer::default();
        let blobs = self.list(commit, &mut gatherer).await?;

        let ids = String::from_iter(blobs.iter().map(|blob| format!("{}\n", blob.id)));
        let mut printed = self.run(&["cat-file", "--batch"], &ids).await?;

        let mut links = Gatherer::default();
        for blob in &blobs {
            // A line about the object comes before its bytes, and a line feed after them.
            printed.skip_until(b'\n')?;
            let keeper = if blob.is_link {
                &mut links
            } else {
                &mut gatherer
            };
            keeper.read(&blob.path, blob.size, &mut printed)?;
            printed.skip_until(b'\n')?;
        }
        for (path, target) in &links.files {
            paths::check_link(path, target)?;
        }
        Contents::new(gatherer.files)
    }

    /// The commit's links, and its files that travel. The `gatherer` counts them against the limits.
    async fn list(&self, commit: &str, gatherer: &mut Gatherer) -> Result<Vec<Blob>> {
        let arguments = ["ls-tree", "-r", "-t", "-l", "-z", commit];
        let listing = self.run(&arguments, "").await?;

        let mut blobs = Vec::new();
        for entry in listing.split(0) {
            gatherer.count_entry()?;
            // An entry is "MODE KIND ID SIZE", a tab, and the path.
            let entry = entry?;
            let tab = memchr::memchr(b'\t', &entry).context("git's listing is not understood")?;
            let path = paths::normalise(&entry[tab + 1..])?;
            let fields = Vec::from_iter(str::from_utf8(&entry[..tab])?.split_whitespace());

            match fields[..] {
                [mode, "blob", id, size] if mode == LINK_MODE || paths::travels(&path) => {
                    let size = size.parse()?;
                    gatherer.count_bytes(size)?;
                    blobs.push(Blob {
                        path,
                        id: id.into(),
                        size,
                        is_link: mode == LINK_MODE,
                    });
                }
                [_, "commit", ..] => ensure!(
                    !paths::travels(&path),
                    "{} is a submodule, and those are never fetched",
                    paths::shown(&path)
                ),
                _ => {}
            }
        }
        Ok(blobs)
    }

    /// Runs git, and returns what it printed. It is killed if it writes too much, or if the future is dropped.
    async fn run(&self, arguments: &[&str], input: &str) -> Result<BufReader<File>> {
        std::fs::write(self.path("stdin"), input)?;
        let stdin = File::open(self.path("stdin"))?;

        // It is git's children that download, and they would go on without it. The supervisor ends them too.
        let (process, _) =
            Supervised::open(&own_executable()?, &Seal::Off, &[], Streams::Shared).await?;
        let launch = self.launch(arguments);
        let ran = process.run(&launch, stdin, self.until_too_large()).await?;
        self.check_sizes()?;

        let ended = ran.end.ok().context("size limit: git wrote too much")?;
        match ended.exit.code()? {
            0 => Ok(BufReader::new(File::open(self.path("stdout"))?)),
            NOT_FOUND => bail!("git is not installed; install it, or add the pack from a registry"),
            _ => bail!(self.complaint()?),
        }
    }

    fn launch(&self, arguments: &[&str]) -> Launch {
        let mut command = vec!["/bin/sh", "-c", r#"exec git "$@" >stdout 2>stderr"#, "sh"];
        for setting in SETTINGS {
            command.extend(["-c", setting]);
        }
        command.extend(arguments);

        let is_kept = |name: &OsString| !REPOSITORY_VARIABLES.iter().any(|other| name == other);
        let mut env = Vec::from_iter(std::env::vars_os().filter(|(name, _)| is_kept(name)));
        env.push(("GIT_DIR".into(), self.path("repository").into()));
        for (name, value) in [
            ("GIT_DEFAULT_HASH", "sha1"),
            ("GIT_ALLOW_PROTOCOL", GIT_PROTOCOLS),
            ("GIT_HTTP_LOW_SPEED_LIMIT", "1"),
            (
                "GIT_HTTP_LOW_SPEED_TIME",
                &MAX_SILENCE.as_secs().to_string(),
            ),
            ("LC_ALL", "C"),
        ] {
            env.push((name.into(), value.into()));
        }
        Launch {
            command: command.into_iter().map(OsString::from).collect(),
            env,
            folder: self.folder.path().into(),
        }
    }

    async fn until_too_large(&self) {
        while self.check_sizes().is_ok() {
            tokio::time::sleep(LOOK_INTERVAL).await;
        }
    }

    fn check_sizes(&self) -> Result<()> {
        let downloaded = size_of_all(&self.path("repository"));
        self.progress.set_done(downloaded);
        check_size(downloaded)?;

        let printed = size_of_all(&self.path("stdout")) + size_of_all(&self.path("stderr"));
        if printed > MAX_OUTPUT_BYTES {
            check_size(printed)?;
        }
        Ok(())
    }

    fn complaint(&self) -> Result<Complaint> {
        let bytes = std::fs::read(self.path("stderr"))?;
        let text = String::from_utf8_lossy(&bytes);
        // The user's settings may have rewritten the URL to one with a login in it.
        let text = Regex::new(r"://[^/\s]*@")?.replace_all(text.trim(), "://");
        Ok(Complaint(excerpt(&text, MAX_COMPLAINT_CHARS)))
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }
}

/// The bytes in a file, or in all the files of a folder. One that git has just renamed is passed over.
fn size_of_all(path: &Path) -> u64 {
    let entries = WalkDir::new(path).into_iter().flatten();
    let metadata = entries.filter_map(|entry| entry.metadata().ok());
    metadata
        .filter(|data| data.is_file())
        .map(|data| data.len())
        .sum()
}
