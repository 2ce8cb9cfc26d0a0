//! What a sealed program can see.

use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use anyhow::{Result, bail};
use tempfile::NamedTempFile;

/// Some agents refuse their full-access mode to root.
const UID: &str = "1000";
const SYSTEM: [&str; 8] = [
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/libx32",
    "/nix/store",
];
/// Places under /usr where people keep their own files.
const NOT_SYSTEM: [&str; 3] = ["/usr/home", "/usr/src", "/usr/local/etc"];
const RESOLVER: &str = "/etc/resolv.conf";
/// The rest of /etc may hold keys and passwords.
const SETTINGS: [&str; 6] = [
    "/etc/alternatives",
    "/etc/ld.so.cache",
    "/etc/localtime",
    "/etc/os-release",
    "/etc/ssl/certs",
    "/etc/terminfo",
];

/// A bubblewrap that is known to work here.
#[derive(Clone, Debug)]
pub struct Bubblewrap {
    path: PathBuf,
    /// The program's `resolv.conf`, if its attempts to leave are watched.
    resolver: Option<Arc<NamedTempFile>>,
}

pub enum Seal {
    Off,
    /// Only the network is sealed.
    Network(Bubblewrap),
    /// The network, the processes and the files are.
    Full(Bubblewrap, View),
}

/// The files of a full seal, besides the system's.
#[derive(Default)]
pub struct View {
    pub readable: Vec<PathBuf>,
    /// Each is a mount point, so the program cannot swap it for a link.
    pub writable: Vec<PathBuf>,
    /// Places that start empty and writable. What is written there is kept in `scratch`.
    pub empty: Vec<PathBuf>,
    /// A private folder for the seal's own files.
    pub scratch: PathBuf,
}

impl Bubblewrap {
    /// Tries a seal. The error says why there can be none, and how to mend that.
    pub fn find() -> Result<Self> {
        if !cfg!(target_os = "linux") {
            bail!("the seal needs Linux; run parity in a Linux container or virtual machine");
        }
        let Ok(path) = which::which("bwrap") else {
            bail!(
                "bubblewrap is not installed; install it with `sudo apt-get install bubblewrap` (or dnf, pacman, apk)"
            );
        };
        let mut trial = Command::new(&path);
        confine(&mut trial);
        let trial = trial
            .args(["/bin/sh", "-c", ":"])
            .stdin(Stdio::null())
            .output()?;
        if !trial.status.success() {
            bail!(
                "bubblewrap cannot make namespaces here ({}); allow unprivileged user namespaces: on Ubuntu, \
                 `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`; elsewhere, \
                 `sudo sysctl user.max_user_namespaces=15000`; in Docker, \
                 `--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined`",
                String::from_utf8_lossy(&trial.stderr).trim()
            );
        }
        Ok(Self {
            path,
            resolver: None,
        })
    }

    /// Its seals yield the probes that [`Egress`](super::Egress) watches.
    pub fn watching(self) -> Result<Self> {
        let resolver = NamedTempFile::with_prefix("parity-")?;
        std::fs::write(&resolver, super::egress::RESOLVER)?;
        Ok(Self {
            resolver: Some(resolver.into()),
            ..self
        })
    }
}

impl Seal {
    pub(super) fn is_watched(&self) -> bool {
        matches!(self, Self::Network(bubblewrap) | Self::Full(bubblewrap, _) if bubblewrap.resolver.is_some())
    }

    /// A command that runs `program` inside this seal.
    pub(super) fn command(&self, program: &Path) -> std::io::Result<Command> {
        let mut command;
        match self {
            Self::Off => return Ok(Command::new(program)),
            Self::Network(Bubblewrap {
                path: bwrap,
                resolver,
            }) => {
                // Ctrl-C is for the user's command. It would kill bubblewrap, and the command with it.
                command = Command::new("/bin/sh");
                command
                    .args(["-c", r#"trap '' INT; exec "$@""#, "sh"])
                    .arg(bwrap);
                command.args(["--unshare-net", "--dev-bind", "/", "/"]);
                if let Some(resolver) = resolver {
                    // Without that file, look-ups go to this machine anyway.
                    if let Ok(real) = Path::new(RESOLVER).canonicalize() {
                        command.arg("--ro-bind").args([resolver.path(), &real]);
                    }
                    if !rustix::process::getuid().is_root() {
                        command.args(["--cap-add", "CAP_NET_BIND_SERVICE"]);
                    }
                }
            }
            Self::Full(
                Bubblewrap {
                    path: bwrap,
                    resolver,
                },
                view,
            ) => {
                command = Command::new(bwrap);
                confine(&mut command);
                if let Some(resolver) = resolver {
                    command
                        .arg("--ro-bind")
                        .args([resolver.path(), Path::new(RESOLVER)]);
                }
                view.mount(&mut command, program)?;
            }
        }
        command.arg("--").arg(program);
        Ok(command)
    }
}

/// Namespaces of its own, and the system read-only.
fn confine(bwrap: &mut Command) {
    bwrap.args([
        "--unshare-all",
        "--unshare-user",
        "--uid",
        UID,
        "--gid",
        UID,
        "--hostname",
        "parity",
    ]);
    bwrap.args([
        "--cap-drop",
        "ALL",
        "--new-session",
        "--die-with-parent",
        "--as-pid-1",
    ]);
    bwrap.args([
        "--proc", "/proc", "--dev", "/dev", "--dir", "/tmp", "--chdir", "/",
    ]);
    for path in SYSTEM.into_iter().chain(SETTINGS) {
        bwrap.args(["--ro-bind-try", path, path]);
    }
}

impl View {
    fn mount(&self, bwrap: &mut Command, program: &Path) -> std::io::Result<()> {
        let hidden = NOT_SYSTEM.into_iter().filter(|path| {
            Path::new(path)
                .symlink_metadata()
                .is_ok_and(|it| it.is_dir())
        });
        let hidden: Vec<_> = hidden.collect();
        for path in &hidden {
            bwrap.args(["--tmpfs", path]);
        }
        let shown = |path: &Path| {
            SYSTEM.iter().any(|it| path.starts_with(it))
                && !hidden.iter().any(|it| path.starts_with(it))
        };
        // These come first, so that none can cover the agent or its case.
        for (index, path) in self.empty.iter().enumerate() {
            let folder = self.scratch.join(format!("empty-{index}"));
            std::fs::DirBuilder::new().mode(0o700).create(&folder)?;
            bwrap.arg("--bind").args([&folder, path]);
        }
        for path in self
            .readable
            .iter()
            .map(PathBuf::as_path)
            .chain([program])
            .filter(|path| !shown(path))
        {
            bwrap.arg("--ro-bind").args([path, path]);
        }
        for path in &self.writable {
            bwrap.arg("--bind").args([path, path]);
        }
        let settings = [
            (
                "passwd",
                format!("agent:x:{UID}:{UID}::/nonexistent:/bin/bash\n"),
            ),
            ("group", format!("agent:x:{UID}:\n")),
            (
                "hosts",
                "127.0.0.1 localhost parity\n::1 localhost\n".to_owned(),
            ),
        ];
        for (name, text) in settings {
            std::fs::write(self.scratch.join(name), text)?;
            bwrap
                .arg("--ro-bind")
                .args([self.scratch.join(name), Path::new("/etc").join(name)]);
        }
        std::fs::create_dir(self.scratch.join("shm"))?;
        bwrap
            .arg("--bind")
            .arg(self.scratch.join("shm"))
            .arg("/dev/shm");
        for path in hidden.into_iter().chain(["/dev", "/"]) {
            bwrap.args(["--remount-ro", path]);
        }
        Ok(())
    }
}
