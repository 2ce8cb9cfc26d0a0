//! Reads a failed test launch of bubblewrap: can this machine not seal, or did only this attempt fail?
//!
//! A failure counts against the machine only if it is recognised, so that doubt never drops the seal.

use std::io;
use std::path::Path;
use std::process::ExitStatus;

use anyhow::anyhow;
use rustix::io::Errno;

use crate::process::shortage::Shortage;
use crate::process::unsealable::Unsealable;

/// Words, in lower case, with which a kernel, a security policy or an old bubblewrap says no.
const LASTING_REFUSALS: [&str; 8] = [
    "permission",
    "not permitted",
    "not allow",
    "not support",
    "not implemented",
    "invalid argument",
    "read-only file system",
    "unknown option",
];
/// Words, in lower case, with which bubblewrap says that a limit on namespaces was reached.
const OVER_THE_LIMIT: [&str; 2] = ["enospc", "namespace failed: no space left"];
/// The kinds of namespace that a seal needs, as `/proc/sys/user` names their limits.
const NAMESPACES: [&str; 6] = ["user", "mnt", "net", "pid", "ipc", "uts"];

/// Judges an error from starting bubblewrap's own process.
pub fn of_start(path: &Path, error: io::Error) -> Unsealable {
    let is_broken = matches!(
        Errno::from_io_error(&error),
        Some(Errno::NOENT | Errno::NOEXEC | Errno::ACCESS | Errno::PERM)
    );
    let error = anyhow::Error::new(error).context(format!("cannot start {}", path.display()));
    if is_broken {
        Unsealable::Machine(error)
    } else {
        Unsealable::Attempt(error)
    }
}

/// Judges a bubblewrap that started and then failed, with this `complaint` on its stderr.
pub fn of_test_launch(status: ExitStatus, complaint: &str) -> Unsealable {
    // Bubblewrap exits with 1 for its own errors, and with more if a signal ended its child.
    if status.code() == Some(1) && is_lasting(complaint, namespaces_are_forbidden) {
        return Unsealable::Machine(anyhow!(
            "bubblewrap cannot make namespaces here ({complaint}); \
             allow unprivileged user namespaces: on Ubuntu, \
             `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`; elsewhere, \
             `sudo sysctl user.max_user_namespaces=15000`; in Docker, \
             `--security-opt seccomp=unconfined --security-opt apparmor=unconfined \
             --security-opt systempaths=unconfined`"
        ));
    }
    if complaint.is_empty() {
        return Unsealable::Attempt(anyhow!("bubblewrap failed ({status})"));
    }
    Unsealable::Attempt(anyhow!("bubblewrap failed ({status}): {complaint}"))
}

/// Whether the same complaint would come however often the seal was tried.
fn is_lasting(complaint: &str, namespaces_are_forbidden: impl Fn() -> bool) -> bool {
    if Shortage::named_in(complaint).is_some() {
        return false;
    }
    let complaint = complaint.to_lowercase();
    let has_any = |phrases: &[&str]| phrases.iter().any(|phrase| complaint.contains(phrase));
    if has_any(&OVER_THE_LIMIT) {
        // Under a limit above zero, other programs are using the namespaces up, and they may end.
        return namespaces_are_forbidden();
    }
    has_any(&LASTING_REFUSALS)
}

fn namespaces_are_forbidden() -> bool {
    NAMESPACES.iter().any(|kind| {
        let limit = std::fs::read_to_string(format!("/proc/sys/user/max_{kind}_namespaces"));
        limit.is_ok_and(|limit| limit.trim() == "0")
    })
}

#[cfg(test)]
mod tests {
    use super::is_lasting;

    #[test]
    fn a_limit_on_namespaces_lasts_only_if_it_is_zero() {
        for complaint in [
            "bwrap: Creating new namespace failed: No space left on device",
            "bwrap: Creating new namespace failed: a limit was exceeded (ENOSPC)",
        ] {
            assert!(is_lasting(complaint, || true));
            assert!(!is_lasting(complaint, || false));
        }
    }

    #[test]
    fn a_shortage_outweighs_words_that_sound_lasting() {
        assert!(is_lasting("uid map: Permission denied", || false));
        assert!(!is_lasting("permissions: Too many open files", || true));
    }
}
