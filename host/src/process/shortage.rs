//! Recognises that the machine has run short of something, and says how to mend that.

use std::fmt;
use std::io;
use std::os::unix::net::UnixDatagram;

use anyhow::{Context, Result, anyhow};
use rustix::process::{Resource, getrlimit};
use tokio::runtime::{Builder, Runtime};

/// How many descriptors tokio opens as it starts. It panics if it cannot have some of them.
const RUNTIME_DESCRIPTORS: usize = 6;

/// What has run out. It is shown as advice to the user.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shortage {
    Descriptors,
    Processes,
    Memory,
}

impl Shortage {
    /// The shortage that caused an error, if one did.
    pub fn of(error: &io::Error) -> Option<Self> {
        Self::named_in(&error.to_string())
    }

    /// The shortage that a message tells of. Another process's errors arrive only as such words.
    pub fn named_in(message: &str) -> Option<Self> {
        let message = message.to_lowercase();
        let all = [Self::Descriptors, Self::Processes, Self::Memory];
        all.into_iter().find(|shortage| {
            let phrases = shortage.phrases();
            phrases.iter().any(|phrase| message.contains(phrase))
        })
    }

    /// How the C libraries and their loaders word it, in lower case.
    fn phrases(self) -> &'static [&'static str] {
        match self {
            Self::Descriptors => &[
                "too many open files",
                "no file descriptors available",
                "shared object file: error 24",
            ],
            Self::Processes => &["resource temporarily unavailable"],
            Self::Memory => &["cannot allocate memory", "failed to map segment"],
        }
    }
}

impl fmt::Display for Shortage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Descriptors => {
                f.write_str("there are no file descriptors left; raise `ulimit -n`")?;
                match getrlimit(Resource::Nofile).current {
                    Some(limit) => write!(f, ", which is {limit}"),
                    None => Ok(()),
                }
            }
            Self::Processes => f.write_str("no more processes can start; raise `ulimit -u`"),
            Self::Memory => f.write_str("memory is short; free some, or raise `ulimit -v`"),
        }
    }
}

/// Adds advice to an error that a shortage caused, unless it has some. Any other error stays as it is.
pub fn explain_shortage(error: anyhow::Error) -> anyhow::Error {
    let message = format!("{error:#}");
    match Shortage::named_in(&message) {
        Some(shortage) if !message.contains("`ulimit -") => anyhow!("{message}: {shortage}"),
        _ => error,
    }
}

/// Starts tokio's usual runtime, with [`start_runtime`].
pub fn runtime() -> Result<Runtime> {
    start_runtime(Builder::new_multi_thread())
}

/// Starts a runtime with I/O and timers. Where descriptors are short, this gives an error and not a panic.
pub fn start_runtime(mut builder: Builder) -> Result<Runtime> {
    let started = check_descriptors().and_then(|()| builder.enable_all().build());
    started.context("cannot start").map_err(explain_shortage)
}

/// Opens as many descriptors as a runtime needs, and closes them again.
fn check_descriptors() -> io::Result<()> {
    let mut held = Vec::new();
    for _ in 0..RUNTIME_DESCRIPTORS {
        held.push(UnixDatagram::unbound()?);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use rustix::io::Errno;

    use super::*;

    #[test]
    fn the_systems_own_errors_are_recognised() {
        let of = |errno: Errno| Shortage::of(&errno.into());
        assert_eq!(of(Errno::MFILE), Some(Shortage::Descriptors));
        assert_eq!(of(Errno::NFILE), Some(Shortage::Descriptors));
        assert_eq!(of(Errno::AGAIN), Some(Shortage::Processes));
        assert_eq!(of(Errno::NOMEM), Some(Shortage::Memory));
        assert_eq!(of(Errno::ACCESS), None);
    }

    #[test]
    fn advice_is_added_once() {
        let error = io::Error::from(Errno::MFILE).into();
        let explained = explain_shortage(explain_shortage(error));
        assert_eq!(explained.to_string().matches("ulimit -n").count(), 1);
    }
}
