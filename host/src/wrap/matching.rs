//! What `record` and `replay` share: what in a client's traffic may differ from one run to the next.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};

use super::variables::Environment;
use crate::agents::profile::Profile;
use crate::components::catalog::{Catalog, Sources};
use crate::delivery::Conditions;
use crate::model::Volatile;
use crate::recording::cassette::{Record, Surroundings, redactors_for};
use crate::recording::traffic::{Normaliser, Paths};
use crate::redact::Choice;
use crate::runner::Folder;

/// How requests are made comparable, and safe to store.
pub struct Matching {
    /// The folder that the client works in.
    pub workspace: PathBuf,
    /// More folders that move between runs, by name. One called `home` or `tmp` replaces the usual one.
    pub mapped_folders: BTreeMap<String, PathBuf>,
    /// What the user says does not count in a request.
    pub volatile: Volatile,
    /// The client's profile. If absent, each request's User-Agent may name one.
    pub profile: Option<Arc<Profile>>,
    /// Where more providers are, which declare their clients' variables and what is volatile in their APIs.
    pub sources: Sources,
    pub redactor: Choice,
}

impl Default for Matching {
    fn default() -> Self {
        Self {
            workspace: ".".into(),
            mapped_folders: BTreeMap::new(),
            volatile: Volatile::default(),
            profile: None,
            sources: Sources::default(),
            redactor: Choice::default(),
        }
    }
}

impl Matching {
    /// What a test's cassette is played and recorded in, with no faults.
    pub async fn surroundings(
        &self,
        environment: &Environment,
        record: Option<Record>,
    ) -> Result<Surroundings> {
        Ok(Surroundings {
            record,
            variables: environment.texts(),
            folders: self.folders(None, environment)?,
            agent: self.profile.clone(),
            redactors: redactors_for(&self.redactor, record).await?,
            is_redactor_named: !self.redactor.is_default(),
            volatile: self.volatile.clone(),
            test: None,
            conditions: Conditions::default(),
        })
    }

    pub(super) fn check_workspace(&self) -> Result<()> {
        ensure!(
            self.workspace.is_dir(),
            "--workspace {} is not a folder",
            self.workspace.display()
        );
        Ok(())
    }

    /// The client's folders, by the names that cassettes know them by.
    pub(super) fn folders(
        &self,
        agent_folder: Option<&Folder>,
        environment: &Environment,
    ) -> Result<BTreeMap<String, PathBuf>> {
        let mut folders = BTreeMap::new();
        if let Some(folder) = agent_folder {
            for name in Folder::WRITABLE {
                folders.insert(name.to_owned(), folder.root().join(name));
            }
        } else {
            folders.insert("workspace".into(), self.workspace.canonicalize()?);
            if let Some(home) = environment.path("HOME").or_else(dirs::home_dir) {
                folders.insert("home".into(), home);
            }
            let tmp = environment.path("TMPDIR");
            folders.insert("tmp".into(), tmp.unwrap_or_else(std::env::temp_dir));
        }
        folders.retain(|_, path| path.is_absolute());
        folders.extend(self.mapped_folders.clone());
        Ok(folders)
    }

    /// `keys` are the credentials to keep out of cassettes and messages.
    pub(super) fn normaliser(
        &self,
        catalog: Arc<Catalog>,
        volatile: &Volatile,
        paths: Paths,
        keys: &[String],
    ) -> Result<Normaliser> {
        Normaliser::new(catalog, self.profile.clone(), volatile, paths, keys)
    }
}
