//! What all the processes of one case may use, in a tight seal. The system's module enforces it.

use std::fmt;

use serde::{Deserialize, Serialize};

const GIB: u64 = 1 << 30;

/// The kernel counts a thread as a process, and so does this.
pub const MAX_PROCESSES: u64 = 2048;
pub const MAX_MEMORY_BYTES: u64 = 4 * GIB;
pub const MAX_FILE_BYTES: u64 = GIB;

/// A limit that a program can be stopped for passing. It is displayed as what the limit allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Limit {
    Processes,
    Memory,
    FileSize,
}

impl Limit {
    /// What a failure calls it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Processes => "the process limit",
            Self::Memory => "the memory limit",
            Self::FileSize => "the file size limit",
        }
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Processes => write!(f, "at most {MAX_PROCESSES} processes and threads"),
            Self::Memory => write!(f, "at most {} GiB of memory", MAX_MEMORY_BYTES / GIB),
            Self::FileSize => write!(f, "at most {} GiB in a file", MAX_FILE_BYTES / GIB),
        }
    }
}
