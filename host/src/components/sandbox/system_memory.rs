//! The limits that the system puts on parity's own memory, such as `ulimit -v`.
//!
//! The engine reserves less address space under such a limit. If memory is refused all the same, the error names the
//! limit, so that the component is not blamed.

use rustix::io::Errno;
use rustix::process::{Resource, getrlimit};

use super::limits::MIB;

pub fn address_space_is_limited() -> bool {
    getrlimit(Resource::As).current.is_some()
}

/// Whether anything limits how much parity may reserve.
pub fn is_limited() -> bool {
    address_space_is_limited() || getrlimit(Resource::Data).current.is_some()
}

/// Whether the cause of an error is that the system would give no more memory.
pub fn was_refused(error: &wasmtime::Error) -> bool {
    let errno = match error.downcast_ref::<std::io::Error>() {
        Some(error) => Errno::from_io_error(error),
        None => error.downcast_ref::<Errno>().copied(),
    };
    errno == Some(Errno::NOMEM) || error.is::<wasmtime::OutOfMemory>()
}

/// A clause for each limit that is in force, to end an error with. It is empty if there is none.
pub fn advice() -> String {
    let address_space = clause(Resource::As, "address space", "ulimit -v");
    let data = clause(Resource::Data, "data", "ulimit -d");
    address_space + &data
}

fn clause(resource: Resource, name: &str, command: &str) -> String {
    let Some(bytes) = getrlimit(resource).current else {
        return String::new();
    };
    let mebibytes = bytes / MIB as u64;
    format!("; parity's {name} is limited to {mebibytes} MiB, so raise `{command}`")
}
