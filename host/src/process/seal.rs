//! Whether a program is sealed, and how far. This is the one place that may decide to go without.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use super::shortage::explain_shortage;
use super::system::Bubblewrap;
use super::unsealable::Unsealable;
use super::view::View;

/// Whether a program runs inside the seal, as `--seal` says it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
#[non_exhaustive]
pub enum SealMode {
    /// Seal where this machine can
    #[default]
    Auto,
    /// Seal, or refuse to run
    On,
    /// Do not seal
    Off,
}

/// What a [`SealMode`] comes to on this machine.
#[derive(Default)]
pub struct SealChoice {
    /// Absent if the program runs without the seal.
    pub bubblewrap: Option<Bubblewrap>,
    /// What to tell the user, if `auto` has to go without the seal.
    pub warning: Option<String>,
}

impl SealMode {
    /// Tries the seal, unless it is off. `untrusted` names something that must not run without it.
    ///
    /// `auto` goes without the seal only if the machine cannot seal, never because one attempt failed.
    pub(crate) fn choose(self, untrusted: Option<String>) -> Result<SealChoice> {
        if self == Self::Off {
            return Ok(SealChoice::default());
        }
        let cause = match Bubblewrap::find() {
            Ok(bubblewrap) => {
                return Ok(SealChoice {
                    bubblewrap: Some(bubblewrap),
                    warning: None,
                });
            }
            Err(Unsealable::Attempt(error)) => {
                let refusal =
                    "cannot seal just now, so nothing was run (--seal off would run it unsealed)";
                return Err(explain_shortage(error.context(refusal)));
            }
            Err(Unsealable::Machine(cause)) => cause,
        };

        if self == Self::On {
            return Err(cause.context("cannot seal"));
        }
        if let Some(name) = untrusted {
            return Err(cause.context(format!(
                "{name} is not built in, and could have the agent run anything; \
                 pass --seal off if you trust it. It cannot be sealed"
            )));
        }
        Ok(SealChoice {
            bubblewrap: None,
            warning: Some(format!("running without the seal: {cause:#}")),
        })
    }
}

/// How far one program is confined.
pub enum Seal {
    Off,
    /// Only the network is sealed.
    Network(Bubblewrap),
    /// The network, the processes and the files are sealed.
    Full(Bubblewrap, View),
}

impl Seal {
    pub fn is_on(&self) -> bool {
        !matches!(self, Self::Off)
    }

    /// Whether the program's attempts to leave are watched.
    pub(super) fn is_watched(&self) -> bool {
        match self {
            Self::Off => false,
            Self::Network(bubblewrap) | Self::Full(bubblewrap, _) => bubblewrap.is_watched(),
        }
    }

    /// Whether the program runs under the seccomp filter and the limits.
    pub(super) fn is_tight(&self) -> bool {
        matches!(self, Self::Full(bubblewrap, _) if bubblewrap.is_tight())
    }

    /// A command that runs `program` inside this seal.
    pub(super) fn command(&self, program: &Path) -> Result<Command> {
        match self {
            Self::Off => Ok(Command::new(program)),
            Self::Network(bubblewrap) => bubblewrap.network_command(program),
            Self::Full(bubblewrap, view) => bubblewrap.full_command(program, view),
        }
    }
}
