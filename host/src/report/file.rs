//! A report as a file.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::text::read_typed;

/// It changes only when a member's meaning does. claw's harness writes none.
pub const SCHEMA_VERSION: u32 = 1;

/// Reads a JSON report. `advice` is for a file that is none.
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
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(&text))
        .context(advice.to_owned())
}

/// Writes a report in any format, making its folder if need be.
pub fn write_file(path: &Path, text: &str) -> Result<()> {
    let written = std::fs::create_dir_all(path.parent().unwrap_or(path))
        .and_then(|()| std::fs::write(path, text));
    written.with_context(|| format!("cannot write the report {}", path.display()))
}
