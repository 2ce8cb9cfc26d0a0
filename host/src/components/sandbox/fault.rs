//! The named ways in which invoking a component fails. Each message says which limit was met, and how to raise it.

use std::time::Duration;

use wasmtime::Trap;
use wasmtime::component::ResourceTableError;
use wasmtime_wasi::I32Exit;

use super::limits::{
    MAX_OPEN_HANDLES, MAX_OWN_HANDLES, MAX_RANDOM_BYTES, MAX_TABLE_ELEMENTS, MAX_WAIT, MIB,
};
use super::system_memory;
use crate::text::excerpt;

const MAX_CAUSE_CHARS: usize = 500;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Fault {
    #[error("time limit: it ran for over {0:?}; if it needs longer, raise --component-timeout")]
    Time(Duration),
    #[error("memory limit: it asked for over {} MiB; if it needs more, raise --component-memory", .0 / MIB)]
    Memory(usize),
    /// The component was within its own limit, but the system had no more memory for parity.
    #[error(
        "out of memory: the system would give parity no more{}",
        system_memory::advice()
    )]
    SystemMemory,
    #[error("table limit: it asked for over {MAX_TABLE_ELEMENTS} table elements")]
    Table,
    #[error("output limit: it handed over more than {} MiB at once", .0 / MIB)]
    Output(usize),
    #[error("handle limit: it held over {MAX_OPEN_HANDLES} files, streams and timers open")]
    OpenHandles,
    #[error("handle limit: it made over {MAX_OWN_HANDLES} resources")]
    OwnHandles,
    #[error("randomness limit: it asked for over {MAX_RANDOM_BYTES} random bytes at once")]
    Random,
    #[error("stack limit: it recursed too deeply")]
    Stack,
    #[error("busy: earlier calls kept this one waiting for {MAX_WAIT:?}")]
    Busy,
    #[error("trap: {0}")]
    Trap(String),
    /// The component returned this message.
    #[error("{0}")]
    Reported(String),
    /// The component, or a folder that it was to be given, is unusable.
    #[error("{0}")]
    Unusable(String),
}

impl Fault {
    /// Names what ended an invocation. `printed` is the end of the guest's output, where a panic leaves its message.
    pub(super) fn classify(error: &wasmtime::Error, max_output: usize, printed: &str) -> Self {
        if let Some(fault) = error.downcast_ref::<Self>() {
            return fault.clone();
        }
        if system_memory::was_refused(error) {
            return Self::SystemMemory;
        }
        if matches!(error.downcast_ref(), Some(Trap::StackOverflow)) {
            return Self::Stack;
        }
        if matches!(error.downcast_ref(), Some(ResourceTableError::Full)) {
            return Self::OpenHandles;
        }
        if error.is::<I32Exit>() {
            return Self::trap("it exited instead of returning", printed);
        }

        // wasmtime gives these three limits no public type. Each has a guest in the tests.
        let cause = error.root_cause().to_string();
        if cause.contains("handle limit exceeded") {
            Self::OwnHandles
        } else if cause.contains("fuel allocated for hostcalls") {
            Self::Output(max_output)
        } else if cause.starts_with("requested len") {
            Self::Random
        } else {
            Self::trap(cause.trim_start_matches("wasm trap: "), printed)
        }
    }

    fn trap(cause: &str, printed: &str) -> Self {
        let cause = excerpt(cause, MAX_CAUSE_CHARS);
        if printed.is_empty() {
            Self::Trap(cause)
        } else {
            Self::Trap(format!("{cause}; it printed: {printed}"))
        }
    }
}
