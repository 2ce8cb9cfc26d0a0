//! What starting and confining a process takes on Linux. `macos.rs` offers the same items.

#[path = "linux/bubblewrap.rs"]
mod bubblewrap;
#[path = "linux/mounts.rs"]
mod mounts;
#[path = "linux/refusal.rs"]
mod refusal;
#[path = "linux/seccomp.rs"]
mod seccomp;
#[path = "linux/usage.rs"]
mod usage;

use std::io;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use caps::{CapSet, Capability};
use rustix::net::RecvFlags;
use rustix::process::{DumpableBehavior, Pid};

pub use bubblewrap::Bubblewrap;
pub use usage::passed_limit;

/// Marks descriptors close-on-exec as they arrive, since other cases are starting processes meanwhile.
pub const RECEIVE_FLAGS: RecvFlags = RecvFlags::CMSG_CLOEXEC;

/// What root keeps in a sealed network: enough to work with its files, users and ports. None of
/// these lets a process join or change a network, load code into the kernel or trace any process.
const KEPT_CAPABILITIES: [Capability; 12] = [
    Capability::CAP_AUDIT_WRITE,
    Capability::CAP_CHOWN,
    Capability::CAP_DAC_OVERRIDE,
    Capability::CAP_FOWNER,
    Capability::CAP_FSETID,
    Capability::CAP_KILL,
    Capability::CAP_NET_BIND_SERVICE,
    Capability::CAP_NET_RAW,
    Capability::CAP_SETFCAP,
    Capability::CAP_SETGID,
    Capability::CAP_SETUID,
    Capability::CAP_SYS_CHROOT,
];

/// A path that starts this program again, even after its file was replaced under a long `serve`.
pub fn own_executable() -> io::Result<PathBuf> {
    Ok("/proc/self/exe".into())
}

/// Makes this process the parent of its descendants' orphans, and keeps them from tracing it.
pub fn adopt_orphans() -> io::Result<()> {
    rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
    rustix::process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    Ok(())
}

/// Gives up every capability that could undo the seal. Call it before any thread is started.
///
/// Bubblewrap has already barred this process and its children from gaining any again.
pub fn drop_capabilities() -> Result<()> {
    // The right to bind the name server's port was lent to the supervisor alone. A bubblewrap that
    // the program starts would refuse to run with it.
    caps::clear(None, CapSet::Ambient)?;
    caps::clear(None, CapSet::Inheritable)?;

    if caps::has_cap(None, CapSet::Effective, Capability::CAP_SETPCAP)? {
        for capability in caps::runtime::thread_all_supported() {
            if !KEPT_CAPABILITIES.contains(&capability) {
                caps::drop(None, CapSet::Bounding, capability)?;
            }
        }
    }
    for set in [CapSet::Effective, CapSet::Permitted] {
        let mut held = caps::read(None, set)?;
        held.retain(|capability| KEPT_CAPABILITIES.contains(capability));
        caps::set(None, set, &held)?;
    }
    Ok(())
}

/// Puts this process, and all that it starts, under the limits and the filter. Call it before any thread is started.
pub fn tighten() -> Result<()> {
    ensure!(
        rustix::process::getpid().is_init(),
        "the seal has no processes of its own"
    );
    usage::set_limits().context("cannot set the limits")?;
    seccomp::apply().context("cannot apply the seccomp filter")
}

/// The processes whose parent is this one.
pub fn children() -> Vec<Pid> {
    let Ok(processes) = std::fs::read_dir("/proc") else {
        return Vec::new();
    };
    let mut children = Vec::new();
    for entry in processes.flatten() {
        let number = entry.file_name().to_string_lossy().parse().ok();
        let Some(pid) = number.and_then(Pid::from_raw) else {
            continue;
        };
        let stat = std::fs::read(entry.path().join("stat")).unwrap_or_default();
        if parent_in(&String::from_utf8_lossy(&stat)) == Some(std::process::id()) {
            children.push(pid);
        }
    }
    children
}

/// Reads a process's `stat` file: "pid (name) state parent ...", where the name may hold anything.
fn parent_in(stat: &str) -> Option<u32> {
    let (_, after_name) = stat.rsplit_once(") ")?;
    after_name.split(' ').nth(1)?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::parent_in;

    #[test]
    fn a_process_cannot_hide_its_parent_with_its_name() {
        assert_eq!(parent_in("9 (sh) S 7 9 9"), Some(7));
        assert_eq!(parent_in("9 (a) S 1 (b) S 7 9 9"), Some(7));
        assert_eq!(parent_in(""), None);
    }
}
