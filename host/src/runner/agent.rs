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

use anyhow::{Context, Result, bail, ensure};
use tokio::net::TcpListener;

use super::folder::Folder;
use crate::agents::profile::{Place, Profile};
use crate::components::catalog;
use crate::model::{File, Scenario};
use crate::process::{Bubblewrap, Exit, Installation, Launch, Seal, Streams, Supervised, View};
pub use crate::process::{Cut, MAX_OUTPUT_BYTES};

/// The permission bits that let anyone run a file.
const EXECUTABLE: u32 = 0o111;

/// An agent whose files have been found.
pub struct Agent {
    pub profile: Arc<Profile>,
    own: Program,
    /// The program that the profile names for live runs, if it names one. An error says why it was not found.
    adapter: Option<Result<Program, String>>,
}

/// A command, and the files that it needs.
struct Program {
    command: Vec<OsString>,
    installation: Installation,
}

/// The supervisors for all the launches of a live agent, none of which has started yet.
pub struct PreparedLive {
    pub processes: Vec<Supervised>,
    pub launch: Launch,
    /// The mock's base URL, which is the same in each launch.
    pub url: String,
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
        let own = Program {
            command,
            installation,
        };
        Ok(Arc::new(Self {
            adapter: find_adapter(&profile, &own.installation),
            profile,
            own,
        }))
    }

    /// Fails, and says how to install it, if one of these scenarios needs an adapter that is missing.
    pub fn require_adapter(&self, scenarios: &[catalog::Scenario]) -> Result<()> {
        let mut to_run = scenarios
            .iter()
            .filter(|scenario| self.profile.cannot_run(scenario).is_none());
        match self.missing_adapter() {
            Some(advice) if to_run.any(|scenario| !scenario.steps.is_empty()) => bail!("{advice}"),
            _ => Ok(()),
        }
    }

    /// How to install the adapter, if the profile names one that is missing.
    pub fn missing_adapter(&self) -> Option<&String> {
        self.adapter.as_ref()?.as_ref().err()
    }

    fn program_for(&self, scenario: &Scenario) -> &Program {
        match &self.adapter {
            Some(Ok(adapter)) if !scenario.steps.is_empty() => adapter,
            _ => &self.own,
        }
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
        let seal = self.seal(scenario, folder, 0, bubblewrap)?;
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

    /// Readies each launch of a scenario with steps, and returns the listeners that the agent will call.
    pub async fn prepare_live(
        &self,
        scenario: &Scenario,
        folder: &Folder,
        parity: &Path,
        bubblewrap: Option<&Bubblewrap>,
    ) -> Result<(PreparedLive, Vec<TcpListener>)> {
        let relaunches = scenario.steps.iter().filter(|step| step.relaunch).count();
        let mut processes = Vec::new();
        let mut listeners: Vec<TcpListener> = Vec::new();
        for launch in 0..=relaunches {
            // The agent may have stored the URL. Each seal has its own network, in which the port is free.
            let ports = match listeners.first() {
                None => vec![0],
                Some(first) if bubblewrap.is_some() => vec![first.local_addr()?.port()],
                Some(_) => Vec::new(),
            };
            let seal = self.seal(scenario, folder, launch, bubblewrap)?;
            let (process, opened) =
                Supervised::open(parity, &seal, &ports, Streams::Captured).await?;
            processes.push(process);
            listeners.extend(opened);
        }

        let url = format!("http://{}", listeners[0].local_addr()?);
        let prepared = PreparedLive {
            processes,
            launch: self.set_up(scenario, "", folder, url.clone())?,
            url,
        };
        Ok((prepared, listeners))
    }

    /// Writes the profile's files into `folder`, and returns the command line and the environment.
    fn set_up(
        &self,
        scenario: &Scenario,
        prompt: &str,
        folder: &Folder,
        url: String,
    ) -> Result<Launch> {
        let program = self.program_for(scenario);
        let place = Place {
            url,
            program: self.own.command[0].to_string_lossy().into_owned(),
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

        let mut command = program.command.clone();
        command.extend(layer.args.into_iter().map(OsString::from));

        let path = program
            .installation
            .lay_out_path(&folder.root().join("bin"))?;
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

    /// What the agent can see in one of its launches in `folder`.
    fn seal(
        &self,
        scenario: &Scenario,
        folder: &Folder,
        launch: usize,
        bubblewrap: Option<&Bubblewrap>,
    ) -> Result<Seal> {
        let Some(bubblewrap) = bubblewrap else {
            return Ok(Seal::Off);
        };
        let root = folder.root();
        let mut scratch = root.join("seal");
        if launch > 0 {
            scratch.push(format!("launch-{launch}"));
            std::fs::create_dir(&scratch)?;
        }

        let installation = &self.program_for(scenario).installation;
        let mut readable = Vec::from_iter(installation.readable.iter().cloned());
        readable.push(root.join("bin"));
        let view = View {
            readable,
            links: installation.links.clone(),
            writable: Folder::WRITABLE.map(|name| root.join(name)).into(),
            empty: self.profile.scratch.clone(),
            scratch,
        };
        Ok(Seal::Full(bubblewrap.clone(), view))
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

/// An adapter starts the agent, so it needs the agent's installation as well as its own.
fn find_adapter(profile: &Profile, of_agent: &Installation) -> Option<Result<Program, String>> {
    let live = profile.live.as_ref()?;
    let (name, arguments) = live.adapter.split_first()?;
    let find = || {
        let mut installation = of_agent.clone();
        let mut command = vec![installation.add(&path_of(name, profile))?.into()];
        for word in arguments {
            command.push(add_argument(&mut installation, profile, word)?);
        }
        anyhow::Ok(Program {
            command,
            installation,
        })
    };
    Some(find().map_err(|error| {
        let advice = match &live.install {
            Some(command) => format!("install it with `{command}`"),
            None => "install it".into(),
        };
        let agent = &profile.name;
        format!("{agent} needs the adapter {name} to be driven live ({error}); {advice}")
    }))
}

/// Where a program of the profile is: in its folder, in the project, or else by its bare name on the PATH.
fn path_of(program: &str, profile: &Profile) -> PathBuf {
    if program.contains('/') {
        return profile.folder.join(program);
    }
    Installation::in_project(program).unwrap_or_else(|| program.into())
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
        (None, program) => path_of(program, profile),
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
