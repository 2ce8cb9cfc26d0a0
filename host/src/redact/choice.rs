//! Which redactor a user asked for, by flags or in code, and finding its component.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use crate::components::builtin;
use crate::components::sandbox::{Component, Limits, World, data_folder};

const DEFAULT_REDACTOR: &str = "strict";

/// Which redactor to load, and with what policy. The default is `strict`, with none.
#[derive(Clone, Debug, Default)]
pub struct Choice {
    /// A built-in's name or a `.wasm` file.
    pub(crate) redactor: Option<String>,
    pub(crate) policy: Option<PathBuf>,
    pub(crate) limits: Limits,
}

/// The component that a [`Choice`] names.
pub(super) struct Found {
    pub component: Component,
    /// The `NAME.data` folder beside a dropped-in redactor.
    pub data_folder: Option<PathBuf>,
}

impl Choice {
    /// Chooses a built-in redactor, `strict` or `v0`, or else the `.wasm` file at this path.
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

    /// Whether the user named neither a redactor nor a policy.
    pub(crate) fn is_default(&self) -> bool {
        self.redactor.is_none() && self.policy.is_none()
    }

    pub(super) fn name(&self) -> &str {
        self.redactor.as_deref().unwrap_or(DEFAULT_REDACTOR)
    }

    /// A built-in's name wins over a file of the same name.
    pub(super) async fn find(&self) -> Result<Found> {
        let name = self.name();
        let mut built_in_names = Vec::new();
        for component in builtin::all(World::Redactor, self.limits) {
            if component.label.eq_ignore_ascii_case(name) {
                return Ok(Found {
                    component,
                    data_folder: None,
                });
            }
            built_in_names.push(component.label);
        }

        let file = Path::new(name);
        if !file.exists() {
            let names = built_in_names.join(", ");
            bail!("no redactor {name:?}: give one of {names}, or a .wasm file");
        }
        let (component, _identity) = Component::load(file, Some(World::Redactor), self.limits)
            .await
            .with_context(|| format!("cannot load the redactor {name}"))?;
        Ok(Found {
            component,
            data_folder: data_folder(file),
        })
    }
}
