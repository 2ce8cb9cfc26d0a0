//! Which redactor a user asked for, by flags or in code, and finding its component.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::built_in::BuiltIn;
use super::tag_key::{TagKey, Tags};
use crate::components::builtin;
use crate::components::sandbox::{Component, Grants, Limits, World, data_folder};
use crate::sharing::Lock;

/// Which redactor to load, and with what policy. The default is `strict`, with none.
#[derive(Clone, Debug, Default)]
pub struct Choice {
    /// A built-in's name or a `.wasm` file.
    pub(crate) redactor: Option<String>,
    /// The lock file whose added redactors can be named too. Only the command line gives one.
    pub(crate) lock: Option<PathBuf>,
    pub(crate) policy: Option<PathBuf>,
    pub(crate) limits: Limits,
    pub(crate) tags: Tags,
    /// Whether `strict` leaves the addresses and phone numbers that are reserved for examples.
    pub(crate) keeps_examples: bool,
}

/// The component that a [`Choice`] names.
pub(super) struct Found {
    pub component: Component,
    /// The `NAME.data` folder beside a dropped-in redactor.
    pub data_folder: Option<PathBuf>,
}

impl Choice {
    /// Chooses a built-in redactor, such as `strict` or `v0`, or else the `.wasm` file at this path.
    pub fn named(redactor: &str) -> Self {
        Self {
            redactor: Some(redactor.into()),
            ..Self::default()
        }
    }

    /// Gives the redactor the TOML policy at this path. The file is read when the redactor is loaded.
    pub fn with_policy(self, policy: impl Into<PathBuf>) -> Self {
        Self {
            policy: Some(policy.into()),
            ..self
        }
    }

    /// Has `strict` tag personal data with the user's key.
    pub(crate) fn with_tags(&self, tags: Tags) -> Self {
        Self {
            tags,
            ..self.clone()
        }
    }

    /// Whether the user named neither a redactor nor a policy.
    pub(crate) fn is_default(&self) -> bool {
        self.redactor.is_none() && self.policy.is_none()
    }

    pub(super) fn name(&self) -> &str {
        self.redactor.as_deref().unwrap_or(BuiltIn::Strict.name())
    }

    /// A built-in's name wins over a file of the same name.
    pub(super) fn built_in(&self) -> Option<BuiltIn> {
        let mut all = BuiltIn::ALL.into_iter();
        all.find(|built_in| built_in.name().eq_ignore_ascii_case(self.name()))
    }

    /// The settings that a built-in component is started with. A dropped-in one gets none.
    pub(super) fn settings(&self) -> Result<Grants> {
        let mut grants = Grants::default();
        let Some(built_in) = self.built_in() else {
            return Ok(grants);
        };
        grants = grants.with_variable("ALGORITHM", built_in.algorithm());
        if built_in != BuiltIn::Strict {
            return Ok(grants);
        }

        if self.keeps_examples {
            grants = grants.with_variable("KEEP_EXAMPLES", "1");
        }
        if let Some(key) = TagKey::find(self.tags)? {
            grants = grants.with_variable("TAG_KEY", key.secret());
            grants = grants.with_variable("TAG_KEY_ID", &key.id());
        }
        Ok(grants)
    }

    pub(super) async fn find(&self) -> Result<Found> {
        let name = self.name();
        if let Some(built_in) = self.built_in() {
            let mut components = builtin::all(World::Redactor, self.limits).into_iter();
            let component = components.find(|component| component.label == built_in.component());
            return Ok(Found {
                component: component.context("a built-in redactor is missing")?,
                data_folder: None,
            });
        }

        let file = self.file()?;
        let (component, _identity) = Component::load(&file, Some(World::Redactor), self.limits)
            .await
            .with_context(|| format!("cannot load the redactor {name}"))?;
        Ok(Found {
            component,
            data_folder: data_folder(&file),
        })
    }

    /// The file that the name stands for. A file of the user's wins over an added redactor.
    fn file(&self) -> Result<PathBuf> {
        let name = self.name();
        let path = Path::new(name);
        if !path.is_file()
            && let Some(lock) = &self.lock
            && let Some(added) = Lock::read(lock)?.redactor(name)?
        {
            return Ok(added);
        }
        if !path.exists() {
            let names = BuiltIn::ALL.map(BuiltIn::name).join(", ");
            bail!("no redactor {name:?}: give one of {names}, or a .wasm file");
        }
        Ok(path.to_owned())
    }
}
