//! The seal on Linux: finds a bubblewrap that works, and writes the command lines that run it.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use caps::{CapSet, Capability};
use rustix::fs::Mode;
use tempfile::NamedTempFile;

use super::{mounts, refusal};
use crate::process::probes::RESOLVER_SETTINGS;
use crate::process::signals;
use crate::process::unsealable::Unsealable;
use crate::process::view::View;

const RESOLVER_FILE: &str = "/etc/resolv.conf";

/// A bubblewrap that is known to work here.
#[derive(Clone, Debug)]
pub struct Bubblewrap {
    path: PathBuf,
    /// The program's `resolv.conf`, if its attempts to leave are watched.
    resolver: Option<Arc<NamedTempFile>>,
    is_tight: bool,
}

impl Bubblewrap {
    /// Finds bubblewrap, and tries a seal with it.
    pub fn find() -> Result<Self, Unsealable> {
        let Ok(path) = which::which("bwrap") else {
            return Err(Unsealable::Machine(anyhow!(
                "bubblewrap is not installed; \
                 install it with `sudo apt-get install bubblewrap` (or dnf, pacman, apk)"
            )));
        };

        let mut test_launch = Command::new(&path);
        confine(&mut test_launch);
        test_launch
            .args(["/bin/sh", "-c", ":"])
            .stdin(Stdio::null());
        let output = test_launch
            .output()
            .map_err(|error| refusal::of_start(&path, error))?;
        if !output.status.success() {
            let complaint = String::from_utf8_lossy(&output.stderr);
            return Err(refusal::of_test_launch(output.status, complaint.trim()));
        }
        Ok(Self {
            path,
            resolver: None,
            is_tight: false,
        })
    }

    /// Has its seals yield the probes that [`Egress`](crate::process::Egress) watches.
    pub fn watching(mut self) -> Result<Self> {
        let resolver = NamedTempFile::with_prefix("parity-")
            .context("cannot make a temporary file; check TMPDIR")?;
        std::fs::write(&resolver, RESOLVER_SETTINGS)?;
        self.resolver = Some(Arc::new(resolver));
        Ok(self)
    }

    pub fn is_watched(&self) -> bool {
        self.resolver.is_some()
    }

    /// Gives its full seals a seccomp filter, and limits on processes, memory and file size.
    pub fn tightened(mut self) -> Self {
        self.is_tight = true;
        self
    }

    pub fn is_tight(&self) -> bool {
        self.is_tight
    }

    /// A command that runs `program` with the user's files and a network of its own.
    pub fn network_command(&self, program: &Path) -> Result<Command> {
        // A signal to the whole process group, such as Ctrl-C, is meant for the user's command.
        // It would kill bubblewrap, so a shell has bubblewrap ignore it.
        let ignored = signals::PASSED_ON.map(|signal| signal.as_raw().to_string());
        let script = format!(r#"trap '' {}; exec "$@""#, ignored.join(" "));
        let mut command = Command::new("/bin/sh");
        command.args(["-c", &script, "sh"]).arg(&self.path);
        command.args(["--unshare-net", "--dev-bind", "/", "/"]);

        // Bubblewrap assumes that root may make a network, which is not so in a container or a seal.
        let is_root = rustix::process::getuid().is_root();
        if is_root && !caps::has_cap(None, CapSet::Effective, Capability::CAP_SYS_ADMIN)? {
            command.arg("--unshare-user");
        }

        if let Some(resolver) = &self.resolver {
            if let Some(real) = resolver_to_cover() {
                command.arg("--ro-bind").arg(resolver.path()).arg(real);
            }
            // The name server needs port 53. A setuid bubblewrap refuses to lend the right to it.
            if !is_root && !self.is_setuid()? {
                command.args(["--cap-add", "CAP_NET_BIND_SERVICE"]);
            }
        }
        command.arg("--").arg(program);
        Ok(command)
    }

    /// A command that runs `program` with a network and processes of its own, and only the files in `view`.
    pub fn full_command(&self, program: &Path, view: &View) -> Result<Command> {
        let mut command = Command::new(&self.path);
        confine(&mut command);
        if let Some(resolver) = &self.resolver {
            command.arg("--ro-bind").arg(resolver.path());
            command.arg(RESOLVER_FILE);
        }
        mounts::add_view(&mut command, view, program)?;
        command.arg("--").arg(program);
        Ok(command)
    }

    fn is_setuid(&self) -> Result<bool> {
        let mode = self.path.metadata()?.permissions().mode();
        Ok(Mode::from_raw_mode(mode).contains(Mode::SUID))
    }
}

/// The real path of the machine's `resolv.conf`, unless look-ups go to 127.0.0.1 as it is.
fn resolver_to_cover() -> Option<PathBuf> {
    let real = Path::new(RESOLVER_FILE).canonicalize().ok()?;
    // Inside another seal, the file is that seal's, and nothing can be mounted on it.
    let is_a_seals = std::fs::read_to_string(&real).is_ok_and(|text| text == RESOLVER_SETTINGS);
    (!is_a_seals).then_some(real)
}

/// Gives the program namespaces of its own, no rights, and the system's files to read.
fn confine(bwrap: &mut Command) {
    bwrap.args(["--unshare-all", "--unshare-user"]);
    bwrap.args(["--uid", mounts::UID, "--gid", mounts::UID]);
    bwrap.args(["--hostname", "parity"]);
    bwrap.args(["--cap-drop", "ALL"]);
    bwrap.args(["--new-session", "--die-with-parent", "--as-pid-1"]);
    bwrap.args(["--chdir", "/"]);
    mounts::add_system(bwrap);
}
