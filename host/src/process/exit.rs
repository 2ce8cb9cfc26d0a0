//! How a supervised program ended, and what a shell would make of that.

use anyhow::{Result, bail};
use rustix::process::Signal;
use serde::{Deserialize, Serialize};

/// A shell reports a death by a signal as this plus the signal's number.
const SIGNAL_BASE: i32 = 128;
/// The signals with which the system ends a program that has gone wrong.
const CRASHES: [Signal; 7] = [
    Signal::ILL,
    Signal::TRAP,
    Signal::ABORT,
    Signal::BUS,
    Signal::FPE,
    Signal::KILL,
    Signal::SEGV,
];

/// How a program ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Exit {
    Code(i32),
    Signal(i32),
    /// It could not be started. The text names the program and the cause.
    NotStarted(String),
}

impl Exit {
    /// The exit code as a shell would give it. It is an error if the program never started.
    pub fn code(&self) -> Result<u8> {
        match self {
            Self::Code(code) => Ok(*code as u8),
            Self::Signal(signal) => Ok((SIGNAL_BASE + signal) as u8),
            Self::NotStarted(error) => bail!("{error}"),
        }
    }

    /// Whether one of these signals ended the program, or the program's code says so as a shell's would.
    pub fn is_by_any(&self, signals: &[Signal]) -> bool {
        self.signal_among(signals).is_some()
    }

    /// The signal that the program died of.
    ///
    /// A shell or a launcher around the program shows a crash only by its own exit code, so the codes
    /// of crashes count too. Any other code, such as 255, is the program's own choice.
    pub fn crash_signal(&self) -> Option<i32> {
        match self {
            Self::Signal(signal) => Some(*signal),
            _ => self.signal_among(&CRASHES),
        }
    }

    fn signal_among(&self, signals: &[Signal]) -> Option<i32> {
        let number = i32::from(self.code().ok()?) - SIGNAL_BASE;
        let is_listed = signals.iter().any(|signal| signal.as_raw() == number);
        is_listed.then_some(number)
    }
}
