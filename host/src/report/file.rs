//! A report as a file: reading a saved one, and replacing or clearing one on disk.

use std::fs::{File, Permissions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::location::Location;
use crate::text::read_typed;

/// The version of the JSON report. It changes only when a member's meaning does. claw's harness writes none.
pub const SCHEMA_VERSION: u32 = 1;

/// Text that stands near the start of a JSON, a JUnit and an HTML report.
const SIGNATURES: [&str; 3] = [
    "\"scenario_count\"",
    "<testsuites name=\"parity\"",
    "<title>parity ",
];
/// How much of a file is searched for a signature.
const SIGNATURE_BYTES: u64 = 512;

/// Paths that name a file which a process has open. That process would not see a new file in its place.
const DESCRIPTOR_PATHS: [&str; 4] = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"];
/// The permissions of a new file, before the umask is applied.
const NEW_FILE_MODE: u32 = 0o666;

/// Reads a JSON report. `advice` is the error for a file that is not one.
pub fn read<T: DeserializeOwned>(path: &Path, advice: &str) -> Result<T> {
    #[derive(Deserialize)]
    struct Versioned {
        schema_version: u32,
    }

    let text = read_typed(path)?;
    if let Ok(Versioned { schema_version }) = serde_json::from_str(&text) {
        ensure!(
            schema_version <= SCHEMA_VERSION,
            "the report has schema_version {schema_version}; upgrade parity to read it"
        );
    }

    let mut json = serde_json::Deserializer::from_str(&text);
    serde_path_to_error::deserialize(&mut json).context(advice.to_owned())
}

/// Whether a regular file is empty or starts as a report does, so that to replace it loses nothing else.
pub fn holds_only_a_report(path: &Path) -> bool {
    let mut start = Vec::new();
    let read = File::open(path).and_then(|file| file.take(SIGNATURE_BYTES).read_to_end(&mut start));
    if read.is_err() {
        return false;
    }
    let start = String::from_utf8_lossy(&start);
    start.is_empty() || SIGNATURES.iter().any(|signature| start.contains(signature))
}

/// Writes a report in any format, and makes its folder if need be.
///
/// A file is replaced in one step, so a reader finds the old one or the new one, whole. A link stays a link.
pub fn write_file(path: &Path, text: &str) -> Result<()> {
    write(path, text).with_context(|| format!("cannot write the report {}", path.display()))
}

/// Removes the reports at these paths, and fails if a new one could not be written at any of them.
pub fn clear_files(paths: &[&Path]) -> Result<()> {
    let mut outcome = Ok(());
    for path in paths {
        // The reader of a pipe would take an empty write for the whole report.
        let is_pipe = path.metadata().is_ok_and(|file| file.file_type().is_fifo());
        if !is_pipe {
            let emptied = write_file(path, "");
            outcome = outcome.and(emptied);
        }
    }

    for path in paths {
        // A link, a device and a file that is mounted by itself stay, empty.
        if path.symlink_metadata().is_ok_and(|file| file.is_file()) {
            let _ = std::fs::remove_file(path);
        }
    }
    outcome
}

fn write(path: &Path, text: &str) -> io::Result<()> {
    std::fs::create_dir_all(path.parent().unwrap_or(path))?;

    let location = Location::of(path);
    let is_descriptor = DESCRIPTOR_PATHS.iter().any(|open| path.starts_with(open));
    let is_replaceable = location.is_vacant() || location.is_regular_file();
    if is_descriptor || !is_replaceable {
        return std::fs::write(path, text);
    }

    // Opening it refuses what a rename would not, such as a file that is read-only.
    let permissions = match File::options().write(true).open(path) {
        Ok(earlier) => earlier.metadata()?.permissions(),
        Err(error) if error.kind() == ErrorKind::NotFound => Permissions::from_mode(NEW_FILE_MODE),
        Err(error) => return Err(error),
    };
    // A trailing slash is lost in the real path, and names a folder.
    if path.as_os_str().as_encoded_bytes().ends_with(b"/") {
        return Err(ErrorKind::IsADirectory.into());
    }

    match replace(location.real_path(), text, permissions) {
        Err(error) if forbids_renaming(&error) => std::fs::write(path, text),
        replaced => replaced,
    }
}

/// Writes a temporary file beside `path`, and renames it.
fn replace(path: &Path, text: &str, permissions: Permissions) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    let mut temporary = tempfile::Builder::new()
        .permissions(permissions)
        .tempfile_in(folder)?;
    temporary.write_all(text.as_bytes())?;
    temporary.as_file().sync_all()?;
    temporary.persist(path)?;
    Ok(())
}

/// A file that is mounted by itself, or that lies in a folder which cannot be changed, can only be written in place.
fn forbids_renaming(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        ErrorKind::ResourceBusy | ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem
    )
}
