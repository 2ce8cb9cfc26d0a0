//! What `exec`, `record` and `replay` return to a Rust test.

use std::fmt;

use crate::session::Verdict;
use crate::text::printable;
use crate::wrap::Ending;

/// What came of running a client against the mock, the recorder or a replay.
///
/// Its `Display` explains a failure, as in `assert!(outcome.passed(), "{outcome}")`. The other texts may
/// hold anything that the client sent or printed.
#[derive(Clone, Debug)]
#[must_use = "a miss fails a test only if the test looks at `passed`"]
pub struct Outcome {
    pub(super) ending: Ending,
    pub(super) verdict: Verdict,
}

impl Outcome {
    /// Whether the command exited with 0, and there is no failure.
    pub fn passed(&self) -> bool {
        self.ending.code == 0 && self.verdict.is_ok()
    }

    /// The command's exit code, as a shell would give it. It is 0 if there was no command.
    pub fn exit_code(&self) -> i32 {
        self.ending.code.into()
    }

    /// What the command printed on stdout.
    pub fn stdout(&self) -> &[u8] {
        &self.ending.stdout
    }

    /// What the command printed on stderr.
    pub fn stderr(&self) -> &[u8] {
        &self.ending.stderr
    }

    /// What parity found wrong, such as a miss, even if the client swallowed the error.
    pub fn failures(&self) -> &[String] {
        &self.verdict.failures
    }

    /// What is doubtful but fails nothing, such as that the machine cannot seal or that the gate is shut.
    pub fn warnings(&self) -> &[String] {
        &self.verdict.warnings
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.passed() { "passed" } else { "failed" })?;
        for failure in self.failures() {
            write!(f, "\nerror: {}", printable(failure))?;
        }
        for warning in self.warnings() {
            write!(f, "\nwarning: {}", printable(warning))?;
        }
        if self.ending.code != 0 {
            write!(f, "\nthe command exited with {}", self.ending.code)?;
            for line in String::from_utf8_lossy(self.stderr()).lines() {
                write!(f, "\n  {}", printable(line))?;
            }
        }
        Ok(())
    }
}
