//! The files that a redactor is shown. They are read once, so that what is hashed is what it sees.

use std::collections::BTreeMap;
use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use tempfile::TempDir;
use walkdir::WalkDir;

use crate::canonical::Json;
use crate::components::sandbox::Grants;
use crate::digest::sha256;
use crate::text::read_typed;

const FILE: &str = "policy.toml";
const SECRETS: &str = "secrets";
const MAX_BYTES: u64 = 64 << 20;

#[derive(Clone, Default)]
pub struct Policy {
    files: BTreeMap<PathBuf, Vec<u8>>,
    /// What `policy.toml` says.
    table: toml::Table,
    digest: Option<String>,
}

impl Policy {
    /// Reads a component's own folder. The `file` takes the place of any `policy.toml` in it.
    pub fn read(folder: Option<&Path>, file: Option<&Path>) -> Result<Self> {
        let mut policy = Self {
            files: folder.map(read_folder).transpose()?.unwrap_or_default(),
            ..Self::default()
        };
        let own = policy
            .files
            .remove(Path::new(FILE))
            .and(folder)
            .map(|folder| folder.join(FILE));
        let mut hashed: Vec<_> = policy
            .files
            .iter()
            .map(|(path, bytes)| (path.display().to_string(), sha256(bytes)))
            .collect();
        if let Some(file) = file.or(own.as_deref()) {
            ensure!(
                !file.metadata().is_ok_and(|about| about.len() > MAX_BYTES),
                "{} is over 64 MiB",
                file.display()
            );
            let text = read_typed(file)?;
            policy.table =
                parse(&text).with_context(|| format!("{} is not valid TOML", file.display()))?;
            policy.files.insert(FILE.into(), text.into());
            hashed.extend(meaning(&policy.table)?.map(|meaning| (FILE.into(), meaning)));
        }
        let listing = Json::object(
            hashed
                .iter()
                .map(|(path, hash)| (path.as_str(), hash.as_str().into())),
        );
        policy.digest = (!hashed.is_empty()).then(|| sha256(listing.canonical()));
        Ok(policy)
    }

    pub fn digest(&self) -> Option<&str> {
        self.digest.as_deref()
    }

    pub fn has_secrets(&self) -> bool {
        self.table.contains_key(SECRETS)
    }

    /// Copies the files to a folder that only this user can enter.
    pub fn write(&self) -> std::io::Result<Option<TempDir>> {
        if self.files.is_empty() {
            return Ok(None);
        }
        let folder = tempfile::Builder::new()
            .prefix("parity-policy")
            .permissions(Permissions::from_mode(0o700))
            .tempdir()?;
        for (path, bytes) in &self.files {
            let path = folder.path().join(path);
            path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
            std::fs::write(path, bytes)?;
        }
        Ok(Some(folder))
    }
}

fn read_folder(folder: &Path) -> Result<BTreeMap<PathBuf, Vec<u8>>> {
    // This refuses links, pipes and huge listings.
    Grants::default().with_data(folder)?;
    let (mut files, mut total) = (BTreeMap::new(), 0);
    for entry in WalkDir::new(folder) {
        let entry = entry?;
        if entry.file_type().is_file() {
            total += entry.metadata()?.len();
            ensure!(total <= MAX_BYTES, "{} holds over 64 MiB", folder.display());
            let bytes = std::fs::read(entry.path())
                .with_context(|| format!("cannot read {}", entry.path().display()))?;
            files.insert(entry.path().strip_prefix(folder)?.to_owned(), bytes);
        }
    }
    Ok(files)
}

/// The parser's own report would quote the line, which may hold a secret.
fn parse(text: &str) -> Result<toml::Table> {
    text.parse().map_err(|error: toml::de::Error| {
        let before = &text.as_bytes()[..error.span().map_or(0, |span| span.start.min(text.len()))];
        anyhow!(
            "line {}: {}",
            1 + memchr::memchr_iter(b'\n', before).count(),
            error.message()
        )
    })
}

/// A hash that comments and layout do not change. Secrets are only counted: a hash of a short one could be guessed.
fn meaning(table: &toml::Table) -> Result<Option<String>> {
    let mut table = table.clone();
    match table
        .remove(SECRETS)
        .as_ref()
        .and_then(toml::Value::as_array)
        .map(Vec::len)
    {
        None | Some(0) => {}
        Some(count) => drop(table.insert(SECRETS.into(), (count as i64).into())),
    }
    let json = Json::from(serde_json::to_value(&table)?);
    Ok((!table.is_empty()).then(|| sha256(json.canonical())))
}
