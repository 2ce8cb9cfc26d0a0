//! How the program under test ended, in the terms that `exec`, `record` and `replay` judge it by.

use std::time::Duration;

use anyhow::Result;

use crate::process::Exit;
use crate::process::signals::INTERRUPTING;

/// What a shell reports for Ctrl-C. It stands for any signal that asks parity to end.
pub const INTERRUPTED: u8 = 130;
/// What `timeout` exits with.
pub const TIMED_OUT: u8 = 124;

/// The end of the program under test. Where there was no program, it is that of one that succeeded.
#[derive(Clone, Debug, Default)]
pub struct Ending {
    /// The exit code, as a shell would give it.
    pub code: u8,
    /// The signal that the program died of.
    pub crash_signal: Option<i32>,
    /// Whether a signal asked the program to end. It may have exited with 0 all the same.
    pub interrupted: bool,
    /// The time limit that an agent was killed for passing.
    pub timed_out_after: Option<Duration>,
    /// What the program printed on stdout, unless it shared the user's terminal.
    pub stdout: Vec<u8>,
    /// What the program printed on stderr, unless it shared the user's terminal.
    pub stderr: Vec<u8>,
}

impl Ending {
    /// The ending of a program that parity did not kill. It is an error if the program never started.
    pub(super) fn of(exit: &Exit, interrupted: bool) -> Result<Self> {
        if interrupted && exit.is_by_any(&INTERRUPTING) {
            return Ok(Self::interrupted());
        }
        Ok(Self {
            code: exit.code()?,
            crash_signal: exit.crash_signal(),
            interrupted,
            ..Self::default()
        })
    }

    pub(super) fn timed_out(limit: Duration) -> Self {
        Self {
            code: TIMED_OUT,
            timed_out_after: Some(limit),
            ..Self::default()
        }
    }

    pub(super) fn interrupted() -> Self {
        Self {
            code: INTERRUPTED,
            interrupted: true,
            ..Self::default()
        }
    }
}
