//! Finds the `parity` binary, which is the supervisor of every program that is started.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

/// The real path of the binary that the caller chose, or else of `parity` on the PATH.
///
/// The command line chooses its own executable. A test that uses the library is not `parity`.
pub fn find_parity(chosen: Option<&Path>) -> Result<PathBuf> {
    let found = match chosen {
        Some(path) => which::which(path).with_context(|| {
            format!(
                "{} is not an executable program; give `.parity_bin(PATH)` the `parity` binary",
                path.display()
            )
        })?,
        None => which::which("parity").context(
            "the `parity` binary supervises each program, and it is not on the PATH; \
             install it, or say where it is with `.parity_bin(PATH)`",
        )?,
    };
    found
        .canonicalize()
        .with_context(|| format!("cannot find {}", found.display()))
}
