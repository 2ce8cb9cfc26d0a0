//! Redactors, as the host sees them: chosen, given a policy, and never believed about the JSON that they return.

mod policy;
mod set;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use memchr::memmem;
use serde::Deserialize;

use crate::canonical::{Json, NotFinite};
use crate::components::builtin;
use crate::components::sandbox::{Component, Fault, Grants, Limits, Mode, World, data_folder};
use crate::digest::{Fingerprint, sha256};
use crate::text::printable;
use policy::Policy;
pub use set::Redactors;

/// The algorithm of Omi's implementation, and of the built-in `v0`.
pub(crate) const V0_ALGORITHM: &str = "sha256-canonical-redacted-v1";
pub(crate) const STRICT_ALGORITHM: &str = "sha256-canonical-strict-v1";
const DEFAULT: &str = "strict";
/// How much of a list the redactor is given at once, unless one item is more. A long reply would not fit in its memory.
const BATCH_BYTES: usize = 1 << 20;

/// Which redactor to load.
#[derive(Clone, Debug, Default)]
pub struct Choice {
    /// A built-in's name or a `.wasm` file. The default is `strict`.
    pub(crate) redactor: Option<String>,
    pub(crate) policy: Option<PathBuf>,
    pub(crate) limits: Limits,
}

impl Choice {
    pub fn named(redactor: &str) -> Self {
        Self {
            redactor: Some(redactor.into()),
            ..Self::default()
        }
    }

    pub fn with_policy(self, policy: impl Into<PathBuf>) -> Self {
        Self {
            policy: Some(policy.into()),
            ..self
        }
    }

    pub(crate) fn is_default(&self) -> bool {
        self.redactor.is_none() && self.policy.is_none()
    }
}

/// Why a value could not be redacted. Its message is safe to log.
#[derive(Clone, thiserror::Error)]
#[error("{message}")]
pub struct RedactError {
    message: String,
    /// What a dropped-in redactor said, which may quote its input.
    pub(crate) withheld: Option<String>,
}

impl std::fmt::Debug for RedactError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.message)
    }
}

/// A request without its secrets, and the fingerprint that is its hash.
pub(crate) struct Dropped {
    /// Canonical JSON.
    pub json: String,
    pub fingerprint: Fingerprint,
}

/// A loaded redactor with its policy. Clones share it.
#[derive(Clone)]
pub struct Redactor(Arc<Loaded>);

struct Loaded {
    component: Component,
    algorithm: String,
    policy: Policy,
    /// The component's `/data`, deleted when this is dropped.
    _folder: Option<tempfile::TempDir>,
}

#[derive(Deserialize)]
struct Description {
    name: String,
    algorithm: String,
}

impl Redactor {
    /// Compiles the redactor, and fails now if it refuses its policy.
    pub async fn load(choice: &Choice) -> Result<Self> {
        let name = choice.redactor.as_deref().unwrap_or(DEFAULT);
        let built_ins = builtin::all(World::Redactor, choice.limits);
        let names = built_ins
            .iter()
            .map(|component| component.label.as_str())
            .collect::<Vec<_>>()
            .join(", ");
        let (component, own_folder) = match built_ins
            .into_iter()
            .find(|found| found.label.eq_ignore_ascii_case(name))
        {
            Some(component) => (component, None),
            None if !Path::new(name).exists() => {
                bail!("no redactor {name:?}: give one of {names}, or a .wasm file")
            }
            None => {
                let loaded =
                    Component::load(Path::new(name), Some(World::Redactor), choice.limits).await;
                (
                    loaded
                        .with_context(|| format!("cannot load the redactor {name}"))?
                        .0,
                    data_folder(Path::new(name)),
                )
            }
        };
        ensure!(
            !is_v0(&component) || choice.policy.is_none(),
            "the redactor v0 takes no policy; use strict"
        );
        let policy = Policy::read(own_folder.as_deref(), choice.policy.as_deref())?;
        Self::start(&component, policy)
            .await
            .with_context(|| match &choice.policy {
                Some(policy) => format!("cannot use the redactor {name} with {}", policy.display()),
                None => format!("cannot use the redactor {name}"),
            })
    }

    async fn start(code: &Component, policy: Policy) -> Result<Self> {
        let folder = policy
            .write()
            .context("cannot copy the policy to a temporary folder")?;
        let grants = folder
            .iter()
            .try_fold(Grants::default(), |grants, folder| {
                grants.with_data(folder.path())
            })?;
        let component = code.granted(&code.label, grants);
        // It has seen no traffic yet, so only the policy's secrets could be quoted.
        let explain = |fault| match fault {
            Fault::Reported(_) if !code.is_built_in() && policy.has_secrets() => anyhow!(WITHHELD),
            fault => anyhow!(fault),
        };
        let described = component.describe().await.map_err(explain)?;
        let algorithm = algorithm_of(&described).context(
            "its `describe` must return a `name` and an `algorithm`, each 1 to 100 printable ASCII characters",
        )?;
        if folder.is_some()
            && let Err(refusal @ Fault::Reported(_)) = component.redact(Mode::Mask, "{}").await
        {
            return Err(explain(refusal));
        }
        Ok(Self(Arc::new(Loaded {
            component,
            algorithm,
            policy,
            _folder: folder,
        })))
    }

    pub fn algorithm(&self) -> &str {
        &self.0.algorithm
    }

    /// A hash of the policy, if there is one. The values of its literal secrets are not part of it.
    pub fn policy(&self) -> Option<&str> {
        self.0.policy.digest()
    }

    /// The value as it may be stored.
    pub async fn mask(&self, value: &Json) -> Result<Json, RedactError> {
        self.mask_text(&value.canonical()).await
    }

    pub(crate) async fn mask_text(&self, json: &str) -> Result<Json, RedactError> {
        self.parse(&self.call(Mode::Mask, json).await?)
    }

    /// Masks events as a list, so that the redactor sees each beside its neighbours.
    pub(crate) async fn mask_list(&self, values: &[Json]) -> Result<Vec<Json>, RedactError> {
        let (mut masked, mut batch) = (Vec::with_capacity(values.len()), String::new());
        for (index, value) in values.iter().enumerate() {
            batch.extend([if batch.is_empty() { "[" } else { "," }, &value.canonical()]);
            if batch.len() >= BATCH_BYTES || index + 1 == values.len() {
                match self.mask_text(&(std::mem::take(&mut batch) + "]")).await? {
                    Json::Array(items) if masked.len() + items.len() == index + 1 => {
                        masked.extend(items)
                    }
                    _ => {
                        return Err(
                            self.error("it was given a list of events and returned something else")
                        );
                    }
                }
            }
        }
        Ok(masked)
    }

    pub async fn fingerprint(&self, request: &Json) -> Result<Fingerprint, RedactError> {
        Ok(self.dropped(&request.canonical()).await?.fingerprint)
    }

    /// Fingerprints the text of a request, which need not be canonical.
    pub(crate) async fn dropped(&self, json: &str) -> Result<Dropped, RedactError> {
        let mut json = self.call(Mode::Drop, json).await?;
        // Only `v0` is known to write canonical JSON: the vectors hold it to that.
        let maybe_not_finite = || {
            ["NaN", "Infinity"]
                .iter()
                .any(|word| memmem::find(json.as_bytes(), word.as_bytes()).is_some())
        };
        if !is_v0(&self.0.component) || maybe_not_finite() {
            let refused = |error: NotFinite| RedactError {
                message: error.to_string(),
                withheld: None,
            };
            json = self.parse(&json)?.hashable().map_err(refused)?;
        }
        let fingerprint = Fingerprint {
            algorithm: self.0.algorithm.clone(),
            digest: sha256(&json),
        };
        Ok(Dropped { json, fingerprint })
    }

    async fn call(&self, mode: Mode, json: &str) -> Result<String, RedactError> {
        self.0
            .component
            .redact(mode, json)
            .await
            .map_err(|fault| match fault {
                Fault::Reported(said) if !self.0.component.is_built_in() => RedactError {
                    withheld: Some(said),
                    ..self.error(WITHHELD)
                },
                fault => self.error(fault),
            })
    }

    fn parse(&self, returned: &str) -> Result<Json, RedactError> {
        returned
            .parse()
            .map_err(|error| self.error(format!("what it returned is not JSON: {error}")))
    }

    pub(crate) fn error(&self, cause: impl std::fmt::Display) -> RedactError {
        let message = printable(&format!(
            "the redactor {} failed: {cause}",
            self.0.component.label
        ));
        RedactError {
            message,
            withheld: None,
        }
    }
}

const WITHHELD: &str = "it reported an error, which is not shown because it may quote a secret";

fn is_v0(component: &Component) -> bool {
    component.is_built_in() && component.label == "v0"
}

fn algorithm_of(described: &str) -> Option<String> {
    let Description { name, algorithm } = serde_json::from_str(described).ok()?;
    let plain = |text: &str| {
        (1..=100).contains(&text.len()) && text.bytes().all(|byte| matches!(byte, b' '..=b'~'))
    };
    (plain(&name) && plain(&algorithm)).then_some(algorithm)
}
