//! The folders below which a server's sessions may name cassettes, and what a session says to name one.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::responder::TestCassette;
use super::surroundings::{Record, Surroundings, add_volatile, redactors_for};
use crate::components::catalog::Catalog;
use crate::components::sandbox::Limits;
use crate::location;
use crate::model::Volatile;
use crate::redact::Choice;

/// The `cassette` option of a session. A relative path starts in the first of the server's folders.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Named {
    file: PathBuf,
    test: Option<String>,
    record: Option<Record>,
    redactor: Option<String>,
    policy: Option<PathBuf>,
    #[serde(default)]
    volatile: Volatile,
}

pub struct Shelf {
    /// Each is absolute, and has no link in it.
    folders: Vec<PathBuf>,
    surroundings: Surroundings,
    /// The limits of a redactor that a session names.
    limits: Limits,
}

impl Shelf {
    /// Takes at least one folder. They need not exist yet.
    pub fn new(folders: &[PathBuf], surroundings: Surroundings, limits: Limits) -> Result<Self> {
        let mut resolved = Vec::new();
        for folder in folders {
            let real = location::resolve(folder).filter(|real| real.is_dir() || !real.exists());
            resolved.push(
                real.with_context(|| format!("--cassettes {} is not a folder", folder.display()))?,
            );
        }
        Ok(Self {
            folders: resolved,
            surroundings,
            limits,
        })
    }

    /// Whether its sessions record.
    pub fn records(&self) -> bool {
        self.surroundings.record.is_some()
    }

    pub async fn open(&self, named: Named, catalog: Arc<Catalog>) -> Result<Arc<TestCassette>> {
        let mut surroundings = self.surroundings.clone();
        if named.record.is_some() {
            ensure!(
                surroundings.record.is_some(),
                "this server may not record; start it with --cassettes DIR and --record missing or --record all"
            );
            surroundings.record = named.record;
        }
        if named.redactor.is_some() || named.policy.is_some() {
            surroundings.redactors =
                redactors_for(&self.choice(&named)?, surroundings.record).await?;
            surroundings.is_redactor_named = true;
        }
        add_volatile(&mut surroundings.volatile, &named.volatile);
        surroundings.test = named.test;

        TestCassette::open(&self.allowed(&named.file)?, &surroundings, catalog).await
    }

    fn choice(&self, named: &Named) -> Result<Choice> {
        let mut redactor = named.redactor.clone();
        if let Some(name) = &mut redactor {
            let is_file = name.contains(['/', '.']) || Path::new(name).is_file();
            if is_file {
                *name = self.allowed(Path::new(name))?.display().to_string();
            }
        }
        let policy = named.policy.as_deref().map(|file| self.allowed(file));
        Ok(Choice {
            redactor,
            policy: policy.transpose()?,
            limits: self.limits,
            ..Choice::default()
        })
    }

    /// Where the path really leads, if that is below one of the folders.
    fn allowed(&self, path: &Path) -> Result<PathBuf> {
        let is_below = |real: &PathBuf| {
            let parent = real.parent();
            parent
                .is_some_and(|parent| self.folders.iter().any(|folder| parent.starts_with(folder)))
        };
        let real = location::resolve(&self.folders[0].join(path));
        real.filter(is_below).with_context(|| {
            format!(
                "{} is not below {}; the server's --cassettes DIR allows another folder",
                path.display(),
                self.folders[0].display()
            )
        })
    }
}
