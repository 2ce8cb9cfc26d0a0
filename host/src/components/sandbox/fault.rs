//! The named ways in which a call into a component fails.

use std::time::Duration;

use wasmtime::Trap;
use wasmtime::component::ResourceTableError;
use wasmtime_wasi::I32Exit;

use super::limits::{
    MAX_OPEN_HANDLES, MAX_OWN_HANDLES, MAX_RANDOM_BYTES, MAX_TABLE_ELEMENTS, MAX_WAIT, MIB,
};
use crate::text::excerpt;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Fault {
    #[error("time limit: it ran for over {0:?}; if it needs longer, raise --component-timeout")]
    Time(Duration),
    #[error("memory limit: it asked for over {} MiB; if it needs more, raise --component-memory", .0 / MIB)]
    Memory(usize),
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
    /// `printed` is the end of the guest's own output, where a panic leaves its message.
    pub(super) fn classify(error: &wasmtime::Error, max_output: usize, printed: &str) -> Self {
        if let Some(fault) = error.downcast_ref::<Self>() {
            return fault.clone();
        }
        // wasmtime gives three of the limits no public type. Each has a guest in the tests.
        let cause = error.root_cause().to_string();
        match error.downcast_ref::<Trap>() {
            Some(Trap::StackOverflow) => Self::Stack,
            _ if matches!(error.downcast_ref(), Some(ResourceTableError::Full)) => {
                Self::OpenHandles
            }
            _ if cause.contains("handle limit exceeded") => Self::OwnHandles,
            _ if cause.contains("fuel allocated for hostcalls") => Self::Output(max_output),
            _ if cause.starts_with("requested len") => Self::Random,
            _ => {
                let cause = if error.is::<I32Exit>() {
                    "it exited instead of returning"
                } else {
                    &cause
                };
                let cause = excerpt(cause.trim_start_matches("wasm trap: "), 500);
                Self::Trap(if printed.is_empty() {
                    cause
                } else {
                    format!("{cause}; it printed: {printed}")
                })
            }
        }
    }
}
