//! An installed agent, and one run of it.
//!
//! [`Agent::find`] locates its files once. For each run, [`Agent::prepare`] starts a supervisor and
//! writes what the profile asks for into the case's folder, and [`Prepared::run`] starts the agent.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{Seek, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use tokio::net::TcpListener;

use super::folder::Folder;
use crate::agents::profile::{Place, Profile};
use crate::model::{File, Scenario};
use crate::process::{Bubblewrap, Exit, Installation, Launch, Seal, Streams, Supervised, View};
pub use crate::process::{Cut, MAX_OUTPUT_BYTES};

/// The permission bits that let anyone run a file.
const EXECUTABLE: u32 = 0o111;

/// An agent whose files have been found.
pub struct Agent {
    pub profile: Arc<Profile>,
    command: Vec<OsString>,
    installation: Installation,
}

/// An agent that is ready to start, and whose mock is not yet being served.
pub struct Prepared {
    pub process: Supervised,
    pub launch: Launch,
    stdin: std::fs::File,
}

/// A run of an agent, once it is over. `S` is the caller's reason for stopping it.
pub struct Finished<S> {
    pub end: Result<Exit, Cut<S>>,
    pub stdout: String,
    pub stderr: String,
}

impl Agent {
    /// Finds the agent's files. `bin` replaces the profile's `command`, in which `parity` means this binary.
    pub fn find(
        profile: Arc<Profile>,
        bin: Option<&Path>,
        mounts: &[PathBuf],
        parity: &Path,
    ) -> Result<Arc<Self>> {
        let mut installation = Installation::default();
        for program in &profile.programs {
            installation.add_to_path(program).with_context(|| {
                format!("the agent {} needs {program} on the PATH", profile.name)
            })?;
        }

        let program = add_program(&mut installation, &profile, bin, parity)?;
        let mut command = vec![program.into()];
        if bin.is_none() {
            for word in &profile.command[1..] {
                command.push(add_argument(&mut installation, &profile, word)?);
            }
        }

        let profile_mounts = profile.mounts.iter().map(|path| profile.folder.join(path));
        for path in profile_mounts.chain(mounts.iter().cloned()) {
            installation
                .show(&path)
                .with_context(|| format!("cannot show {} to the agent", path.display()))?;
        }
        Ok(Arc::new(Self {
            profile,
            command,
            installation,
        }))
    }

    /// Readies a run in `folder`, and returns the listener that the agent will call.
    pub async fn prepare(
        &self,
        scenario: &Scenario,
        prompt: &str,
        folder: &Folder,
        parity: &Path,
        bubblewrap: Option<&Bubblewrap>,
    ) -> Result<(Prepared, TcpListener)> {
        let seal = match bubblewrap {
            Some(bubblewrap) => Seal::Full(bubblewrap.clone(), self.view(folder)),
            None => Seal::Off,
        };
        let (process, mut listeners) =
            Supervised::open(parity, &seal, &[0], Streams::Captured).await?;
        let listener = listeners.remove(0);

        let url = format!("http://{}", listener.local_addr()?);
        let launch = self.set_up(scenario, prompt, folder, url)?;

        let mut stdin = tempfile::tempfile_in(folder.root())?;
        stdin.write_all(scenario.setup.stdin.as_bytes())?;
        stdin.rewind()?;

        let prepared = Prepared {
            process,
            launch,
            stdin,
        };
        Ok((prepared, listener))
    }

    /// Writes the profile's files into `folder`, and returns the command line and the environment.
    fn set_up(
        &self,
        scenario: &Scenario,
        prompt: &str,
        folder: &Folder,
        url: String,
    ) -> Result<Launch> {
        let place = Place {
            url,
            workspace: folder.path("workspace"),
            home: folder.path("home"),
            tmp: folder.path("tmp"),
        };
        let layer = self.profile.launch(scenario, prompt, &place)?;

        let mut files = BTreeMap::new();
        for (path, text) in layer.files {
            files.insert(path, File::from(text));
        }
        folder
            .write("", files.iter())
            .with_context(|| format!("agent profile {}", self.profile.name))?;

        let mut command = self.command.clone();
        command.extend(layer.args.into_iter().map(OsString::from));

        let path = self.installation.lay_out_path(&folder.root().join("bin"))?;
        let mut env: Vec<(OsString, OsString)> = vec![
            ("PATH".into(), path.into()),
            ("HOME".into(), place.home.into()),
            ("TMPDIR".into(), place.tmp.into()),
            ("NO_COLOR".into(), "1".into()),
        ];
        for (name, value) in layer.env {
            env.push((name.into(), value.into()));
        }
        Ok(Launch {
            command,
            env,
            folder: place.workspace.into(),
        })
    }

    /// What the agent can see when it is sealed in `folder`.
    fn view(&self, folder: &Folder) -> View {
        let root = folder.root();
        let mut readable = Vec::from_iter(self.installation.readable.iter().cloned());
        readable.push(root.join("bin"));
        View {
            readable,
            links: self.installation.links.clone(),
            writable: Folder::WRITABLE.map(|name| root.join(name)).into(),
            empty: self.profile.scratch.clone(),
            scratch: root.join("seal"),
        }
    }
}

impl Prepared {
    /// Runs the agent until it ends or `stop` comes.
    pub async fn run<S>(self, stop: impl Future<Output = S>) -> Result<Finished<S>> {
        let ran = self.process.run(&self.launch, &self.stdin, stop).await?;
        Ok(Finished {
            end: ran.end.map(|ended| ended.exit),
            stdout: String::from_utf8_lossy(&ran.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&ran.stderr).into_owned(),
        })
    }
}

/// Adds the agent's own program to its installation, and returns the path to start it by.
fn add_program(
    installation: &mut Installation,
    profile: &Profile,
    bin: Option<&Path>,
    parity: &Path,
) -> Result<PathBuf> {
    let wanted = match (bin, profile.command[0].as_str()) {
        (Some(bin), _) if bin.is_file() => std::path::absolute(bin)?,
        (Some(bin), _) => bin.to_owned(),
        (None, "parity") => parity.to_owned(),
        (None, path) if path.contains('/') => profile.folder.join(path),
        (None, name) => Installation::in_project(name).unwrap_or_else(|| name.into()),
    };
    ensure!(
        !lacks_permission_to_run(&wanted),
        "{} is not executable; run `chmod +x` on it",
        wanted.display()
    );

    let advice = match bin {
        Some(_) => "check --agent-bin",
        None => "install it, or pass --agent-bin PATH",
    };
    let program = installation
        .add(&wanted)
        .with_context(|| format!("cannot find the agent {}; {advice}", profile.name))?;
    ensure!(
        !names_interpreter_with_cr(&program)?,
        "{} has CRLF line ends, so its #! line names no program; save it with LF",
        program.display()
    );
    Ok(program)
}

/// Returns a word of the profile's command. If it names a script, as in `["python3", "agent.py"]`,
/// the script joins the installation and the word becomes its real path.
fn add_argument(
    installation: &mut Installation,
    profile: &Profile,
    word: &str,
) -> Result<OsString> {
    let script = profile.folder.join(word);
    // A bare word is a subcommand, whatever files there are.
    if word.contains(['.', '/']) && script.is_file() {
        return Ok(installation.show(&script)?.into());
    }
    Ok(word.into())
}

fn lacks_permission_to_run(program: &Path) -> bool {
    // A bare name is looked up on the PATH, whatever files there are here.
    let is_path = program.components().count() > 1;
    let Ok(metadata) = program.metadata() else {
        return false;
    };
    is_path && metadata.is_file() && metadata.permissions().mode() & EXECUTABLE == 0
}

/// Whether a script's first line ends in a CR that the kernel would take for part of a program's name.
fn names_interpreter_with_cr(program: &Path) -> Result<bool> {
    let Some(line) = Installation::interpreter_line(program)? else {
        return Ok(false);
    };
    // After an option, the CR is the interpreter's to deal with, and some do.
    Ok(line.ends_with("\r\n") && !line.contains(" -"))
}
