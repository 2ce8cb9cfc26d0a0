//! The files that a redactor is shown as `/data`, and their hash, which each cassette stores.
//!
//! They are read once and copied to a private folder, so that what is hashed is what the redactor sees.

use std::collections::BTreeMap;
use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use tempfile::TempDir;
use walkdir::WalkDir;

use crate::canonical::{Json, Object};
use crate::components::sandbox::Grants;
use crate::digest::sha256;
use crate::text::read_typed;

const POLICY_FILE: &str = "policy.toml";
/// The key of the policy's list of literal secrets.
const SECRETS: &str = "secrets";
const MAX_BYTES: u64 = 64 << 20;

/// The contents of files, by their paths inside `/data`.
type Files = BTreeMap<PathBuf, Vec<u8>>;

#[derive(Clone)]
pub struct Policy {
    files: Files,
    has_secrets: bool,
    /// The names in `keep_keys`, folded.
    kept_names: Vec<String>,
    digest: Option<String>,
}

impl Policy {
    /// Reads a component's own folder. The `file` takes the place of any `policy.toml` in it.
    pub fn read(folder: Option<&Path>, file: Option<&Path>) -> Result<Self> {
        let mut files = Files::new();
        let mut policy_file = file.map(Path::to_owned);
        if let Some(folder) = folder {
            files = read_folder(folder)?;
            let has_its_own = files.remove(Path::new(POLICY_FILE)).is_some();
            if has_its_own && policy_file.is_none() {
                policy_file = Some(folder.join(POLICY_FILE));
            }
        }

        let mut table = toml::Table::new();
        let mut hashes = Object::new();
        for (path, bytes) in &files {
            hashes.insert(path.display().to_string().into(), sha256(bytes).into());
        }
        if let Some(file) = policy_file {
            let text = read_policy_file(&file)?;
            table =
                parse(&text).with_context(|| format!("{} is not valid TOML", file.display()))?;
            files.insert(POLICY_FILE.into(), text.into());
        }
        if let Some(hash) = hash_of_meaning(&table)? {
            hashes.insert(POLICY_FILE.into(), hash.into());
        }

        let has_content = !hashes.is_empty();
        Ok(Self {
            files,
            has_secrets: table.contains_key(SECRETS),
            kept_names: kept_names(&table),
            digest: has_content.then(|| sha256(Json::Object(hashes).canonical())),
        })
    }

    /// A hash of all the files, unless they say nothing.
    pub fn digest(&self) -> Option<&str> {
        self.digest.as_deref()
    }

    pub fn has_secrets(&self) -> bool {
        self.has_secrets
    }

    /// Whether the policy exempts all that is under this name.
    pub fn keeps(&self, name: &str) -> bool {
        !self.kept_names.is_empty() && self.kept_names.contains(&folded(name))
    }

    /// Copies the files, if there are any, to a folder that only this user can enter.
    pub fn copy_to_folder(&self) -> std::io::Result<Option<TempDir>> {
        if self.files.is_empty() {
            return Ok(None);
        }
        let folder = tempfile::Builder::new()
            .prefix("parity-policy")
            .permissions(Permissions::from_mode(0o700))
            .tempdir()?;
        for (path, bytes) in &self.files {
            let copy = folder.path().join(path);
            if let Some(parent) = copy.parent() {
                std::fs::create_dir_all(parent)?;
            }
            std::fs::write(copy, bytes)?;
        }
        Ok(Some(folder))
    }
}

fn kept_names(table: &toml::Table) -> Vec<String> {
    let list = table.get("keep_keys").and_then(toml::Value::as_array);
    let names = list.into_iter().flatten().filter_map(toml::Value::as_str);
    names.map(folded).collect()
}

/// A name without its letter case and its punctuation, as `strict` compares it.
fn folded(name: &str) -> String {
    name.replace(|c: char| !c.is_alphanumeric(), "")
        .to_lowercase()
}

fn read_folder(folder: &Path) -> Result<Files> {
    // This refuses links, pipes and huge listings.
    Grants::default().with_data(folder)?;

    let mut files = Files::new();
    let mut total_bytes = 0;
    for entry in WalkDir::new(folder) {
        let entry = entry?;
        if !entry.file_type().is_file() {
            continue;
        }
        total_bytes += entry.metadata()?.len();
        ensure!(
            total_bytes <= MAX_BYTES,
            "{} holds over 64 MiB",
            folder.display()
        );

        let path = entry.path();
        let bytes =
            std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        files.insert(path.strip_prefix(folder)?.to_owned(), bytes);
    }
    Ok(files)
}

fn read_policy_file(file: &Path) -> Result<String> {
    if let Ok(metadata) = file.metadata() {
        ensure!(
            metadata.len() <= MAX_BYTES,
            "{} is over 64 MiB",
            file.display()
        );
    }
    read_typed(file)
}

/// An error gives only the line's number. The parser's own report would quote the line, which may hold a secret.
fn parse(text: &str) -> Result<toml::Table> {
    text.parse().map_err(|error: toml::de::Error| {
        let offset = error.span().map_or(0, |span| span.start);
        let before = text.bytes().take(offset);
        let line = 1 + before.filter(|&byte| byte == b'\n').count();
        anyhow!("line {line}: {}", error.message())
    })
}

/// A hash of a policy that comments and layout do not change. A policy that says nothing has none.
fn hash_of_meaning(table: &toml::Table) -> Result<Option<String>> {
    let mut table = table.clone();
    // Secrets are only counted, because a hash of a short one could be guessed.
    if let Some(toml::Value::Array(secrets)) = table.remove(SECRETS)
        && !secrets.is_empty()
    {
        table.insert(SECRETS.into(), toml::Value::Integer(secrets.len() as i64));
    }
    if table.is_empty() {
        return Ok(None);
    }

    let json = Json::from(serde_json::to_value(&table)?);
    Ok(Some(sha256(json.canonical())))
}
