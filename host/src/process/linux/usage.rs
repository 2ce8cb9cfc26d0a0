//! Holds the processes of a tight seal to their limits, with no help from root.
//!
//! The kernel limits a file's size. Its limits on memory count what a process has only reserved, which for a JavaScript
//! runtime is many gigabytes, and its limit on processes spares root. So the supervisor measures those two in the
//! seal's own `/proc`.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use rustix::io::Errno;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::process::limits::{Limit, MAX_FILE_BYTES, MAX_MEMORY_BYTES, MAX_PROCESSES};

/// The release of Linux from which a limit on processes counts those of one user namespace, and not all of a user's.
const COUNTS_BY_NAMESPACE: [u32; 2] = [5, 14];
const KIB: u64 = 1024;

/// Sets the kernel's limits for this process and all that it starts.
pub fn set_limits() -> io::Result<()> {
    lower(Resource::Fsize, MAX_FILE_BYTES)?;
    lower(Resource::Core, 0)?;

    let release = std::fs::read_to_string("/proc/sys/kernel/osrelease").unwrap_or_default();
    if counts_by_namespace(&release) {
        // This holds a burst between two measurements. It is higher, so that the case fails by the limit's name.
        lower(Resource::Nproc, 2 * MAX_PROCESSES)?;
    }
    Ok(())
}

/// A limit that the user has set lower stays.
fn lower(resource: Resource, value: u64) -> io::Result<()> {
    let at_most_value = |limit: Option<u64>| Some(limit.map_or(value, |limit| limit.min(value)));
    let before = getrlimit(resource);
    let after = Rlimit {
        current: at_most_value(before.current),
        maximum: at_most_value(before.maximum),
    };
    Ok(setrlimit(resource, after)?)
}

fn counts_by_namespace(release: &str) -> bool {
    let parts = release.split(|c: char| !c.is_ascii_digit());
    let numbers: Vec<u32> = parts.take(2).filter_map(|part| part.parse().ok()).collect();
    numbers[..] >= COUNTS_BY_NAMESPACE[..]
}

/// A process, as one look at it showed it.
struct Process {
    folder: PathBuf,
    threads: u64,
    /// Its memory that no file backs, with all of each page that it shares.
    resident_bytes: u64,
}

/// The limit that the processes in `/proc` have passed, if they have passed one.
pub fn passed_limit() -> io::Result<Option<Limit>> {
    let processes = processes()?;
    let threads: u64 = processes.iter().map(|process| process.threads).sum();
    if threads > MAX_PROCESSES {
        return Ok(Some(Limit::Processes));
    }

    // The first sum is quick, but counts a page once for each process that has it.
    let is_over =
        |bytes: fn(&Process) -> u64| processes.iter().map(bytes).sum::<u64>() > MAX_MEMORY_BYTES;
    let uses_too_much = is_over(|process| process.resident_bytes) && is_over(Process::own_share);
    Ok(uses_too_much.then_some(Limit::Memory))
}

fn processes() -> io::Result<Vec<Process>> {
    let mut processes = Vec::new();
    for entry in std::fs::read_dir("/proc")? {
        let entry = entry?;
        if entry.file_name().to_string_lossy().parse::<u32>().is_err() {
            continue;
        }
        let folder = entry.path();
        let status = read_if_alive(&folder.join("status"))?;
        let number = |name| field(&status, name).unwrap_or(0);
        processes.push(Process {
            folder,
            threads: number("Threads"),
            resident_bytes: (number("RssAnon") + number("RssShmem")) * KIB,
        });
    }
    Ok(processes)
}

impl Process {
    /// Its memory, with each page divided among those that share it. Where that is hidden, it is charged for all.
    fn own_share(&self) -> u64 {
        match read_if_alive(&self.folder.join("smaps_rollup")) {
            Ok(summary) => field(&summary, "Pss").unwrap_or(0) * KIB,
            Err(_) => self.resident_bytes,
        }
    }
}

/// One of a process's files, or nothing if the process has just ended.
fn read_if_alive(file: &Path) -> io::Result<String> {
    match std::fs::read(file) {
        Ok(bytes) => Ok(String::from_utf8_lossy(&bytes).into_owned()),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(String::new()),
        Err(error) if Errno::from_io_error(&error) == Some(Errno::SRCH) => Ok(String::new()),
        Err(error) => Err(error),
    }
}

/// The number in a line such as "RssAnon:   1234 kB".
fn field(text: &str, name: &str) -> Option<u64> {
    let mut lines = text.lines();
    let value = lines.find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))?;
    value.split_whitespace().next()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn releases_are_compared_as_numbers() {
        for release in ["5.14.0-70.el9.x86_64\n", "5.15-rc1", "6.1.0", "10.0.1"] {
            assert!(counts_by_namespace(release), "{release}");
        }
        for release in ["5.4.0-200-generic", "5.13.19", "4.18.0", ""] {
            assert!(!counts_by_namespace(release), "{release}");
        }
    }

    #[test]
    fn a_field_is_found_by_its_whole_name() {
        let text = "Name:\tPss: 1\nPss_Anon:  2 kB\nPss:   3 kB\n";
        assert_eq!(field(text, "Pss"), Some(3));
        assert_eq!(field(text, "Threads"), None);
    }
}
