//! An installed agent, and one run of it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{BufRead, BufReader, Read, Seek, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use super::folder::Folder;
use crate::agents::profile::{Place, Profile};
use crate::model::{File, Scenario};
use crate::process::{Bubblewrap, Exit, Installation, Launch, Seal, Streams, Supervised, View};

/// Of stdout, and again of stderr.
pub const MAX_OUTPUT_BYTES: usize = 16 << 20;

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

pub struct Finished<S> {
    pub end: Result<Exit, Cut<S>>,
    pub stdout: String,
    pub stderr: String,
}

/// Why an agent was killed.
pub enum Cut<S> {
    TooMuchOutput,
    Stopped(S),
}

impl Agent {
    /// Finds the agent's files. `bin` replaces the profile's `command`; `parity` in it is this binary.
    pub fn find(
        profile: Arc<Profile>,
        bin: Option<&Path>,
        mounts: &[PathBuf],
        parity: &Path,
    ) -> Result<Arc<Self>> {
        let (name, mut installation) = (&profile.name, Installation::default());
        for program in &profile.programs {
            installation
                .add_to_path(program)
                .with_context(|| format!("the agent {name} needs {program} on the PATH"))?;
        }
        let (program, args) = match (bin, profile.command[0].as_str()) {
            (Some(bin), _) if bin.is_file() => (std::path::absolute(bin)?, &[][..]),
            (Some(bin), _) => (bin.to_owned(), &[][..]),
            (None, "parity") => (parity.to_owned(), &profile.command[1..]),
            (None, path) if path.contains('/') => {
                (profile.folder.join(path), &profile.command[1..])
            }
            (None, name) => (
                Installation::in_project(name).unwrap_or_else(|| name.into()),
                &profile.command[1..],
            ),
        };
        // A bare name is looked up on the PATH, whatever files there are here.
        let file = program
            .metadata()
            .ok()
            .filter(|file| file.is_file() && program.components().count() > 1);
        ensure!(
            file.is_none_or(|file| file.permissions().mode() & 0o111 != 0),
            "{} is not executable; run `chmod +x` on it",
            program.display()
        );
        let advice = if bin.is_some() {
            "check --agent-bin"
        } else {
            "install it, or pass --agent-bin PATH"
        };
        let program = installation
            .add(&program)
            .with_context(|| format!("cannot find the agent {name}; {advice}"))?;
        ensure!(
            !names_interpreter_with_cr(&program)?,
            "{} has CRLF line ends, so its #! line names no program; save it with LF",
            program.display()
        );
        for path in profile
            .mounts
            .iter()
            .map(|path| profile.folder.join(path))
            .chain(mounts.iter().cloned())
        {
            let real = path
                .canonicalize()
                .with_context(|| format!("cannot show {} to the agent", path.display()))?;
            installation.readable.insert(real);
        }
        let mut command = vec![program.into()];
        for arg in args {
            // As in ["python3", "agent.py"]. A bare word is a subcommand, whatever files there are.
            match profile
                .folder
                .join(arg)
                .canonicalize()
                .ok()
                .filter(|file| arg.contains(['.', '/']) && file.is_file())
            {
                Some(script) => {
                    command.push(script.clone().into());
                    installation.readable.insert(script);
                }
                None => command.push(arg.into()),
            }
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
        let seal = bubblewrap.map_or(Seal::Off, |bubblewrap| {
            Seal::Full(bubblewrap.clone(), self.view(folder))
        });
        let (process, mut listeners) =
            Supervised::open(parity, &seal, &[0], Streams::Captured).await?;
        let listener = listeners.remove(0);
        let [workspace, home, tmp] = Folder::WRITABLE.map(|name| folder.path(name));
        let place = Place {
            url: format!("http://{}", listener.local_addr()?),
            workspace,
            home,
            tmp,
        };
        let layer = self.profile.launch(scenario, prompt, &place)?;
        let files: BTreeMap<_, _> = layer
            .files
            .into_iter()
            .map(|(path, text)| (path, File::from(text)))
            .collect();
        folder
            .write("", files.iter())
            .with_context(|| format!("agent profile {}", self.profile.name))?;

        let mut path = Installation::PATH.to_owned();
        for (name, program) in &self.installation.programs {
            std::os::unix::fs::symlink(program, folder.root().join("bin").join(name))?;
            path = format!("{}:{}", folder.path("bin"), Installation::PATH);
        }
        let base = [
            ("PATH", path),
            ("HOME", place.home),
            ("TMPDIR", place.tmp),
            ("NO_COLOR", "1".into()),
        ];
        let env = base
            .into_iter()
            .map(|(name, value)| (name.to_owned(), value))
            .chain(layer.env);
        let launch = Launch {
            command: self
                .command
                .iter()
                .cloned()
                .chain(layer.args.into_iter().map(Into::into))
                .collect(),
            env: env
                .map(|(name, value)| (name.into(), value.into()))
                .collect(),
            folder: place.workspace.into(),
        };
        let mut stdin = tempfile::tempfile_in(folder.root())?;
        stdin.write_all(scenario.setup.stdin.as_bytes())?;
        stdin.rewind()?;
        Ok((
            Prepared {
                process,
                launch,
                stdin,
            },
            listener,
        ))
    }

    fn view(&self, folder: &Folder) -> View {
        let root = folder.root();
        View {
            readable: self
                .installation
                .readable
                .iter()
                .cloned()
                .chain([root.join("bin")])
                .collect(),
            writable: Folder::WRITABLE.map(|name| root.join(name)).into(),
            empty: self.profile.scratch.clone(),
            scratch: root.join("seal"),
        }
    }
}

impl Prepared {
    /// Runs the agent until it ends or `stop` comes.
    pub async fn run<S>(mut self, stop: impl Future<Output = S>) -> Result<Finished<S>> {
        let (stdout, stderr) = self
            .process
            .output()
            .expect("an agent's output is captured");
        let (overflow, ended) = (CancellationToken::new(), CancellationToken::new());
        let cut = async {
            tokio::select! {
                reason = stop => Cut::Stopped(reason),
                () = overflow.cancelled() => Cut::TooMuchOutput,
            }
        };
        let run = async {
            let _ended = ended.drop_guard_ref();
            self.process.run(&self.launch, &self.stdin, cut).await
        };
        let (end, stdout, stderr) = tokio::join!(
            run,
            capture(stdout, &overflow, &ended),
            capture(stderr, &overflow, &ended)
        );
        let end = if overflow.is_cancelled() {
            Err(Cut::TooMuchOutput)
        } else {
            end?
        };
        Ok(Finished {
            end,
            stdout,
            stderr,
        })
    }
}

/// After an option, the CR is the interpreter's to deal with, and some do.
fn names_interpreter_with_cr(program: &Path) -> Result<bool> {
    let mut line = Vec::new();
    BufReader::new(std::fs::File::open(program)?.take(256)).read_until(b'\n', &mut line)?;
    let line = String::from_utf8_lossy(&line);
    Ok(line.starts_with("#!") && line.ends_with("\r\n") && !line.contains(" -"))
}

async fn capture(
    stream: impl AsyncRead + Unpin,
    overflow: &CancellationToken,
    ended: &CancellationToken,
) -> String {
    let (mut stream, mut bytes) = (stream.take(MAX_OUTPUT_BYTES as u64 + 1), Vec::new());
    // An unsealed agent that killed its supervisor may hold the pipe open for ever.
    let abandoned = async {
        ended.cancelled().await;
        tokio::time::sleep(std::time::Duration::from_secs(5)).await;
    };
    tokio::select! {
        biased;
        _ = stream.read_to_end(&mut bytes) => {}
        () = abandoned => {}
    }
    if bytes.len() > MAX_OUTPUT_BYTES {
        overflow.cancel();
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
