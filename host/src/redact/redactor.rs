//! A loaded redactor. It masks values for storing and fingerprints requests for matching.
//!
//! The component is never believed about the JSON that it returns: the host reads that again, and does the hashing.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use memchr::memmem;
use serde::Deserialize;
use tempfile::TempDir;

use super::built_in::BuiltIn;
use super::choice::Choice;
use super::error::RedactError;
use super::memory::{Memory, Said};
use super::policy::Policy;
use crate::canonical::{Json, Text};
use crate::components::sandbox::{Component, Fault, Mode};
use crate::digest::{Fingerprint, sha256};
use crate::text::printable;

/// How much of a list the redactor is given at once, unless one item is more. A long reply would not fit in its memory.
const BATCH_BYTES: usize = 1 << 20;
/// How long a redactor's name may be, and its algorithm's.
const MAX_NAME_CHARS: usize = 100;
const WITHHELD: &str = "it reported an error, which is not shown because it may quote a secret";

/// A request without its secrets, and the fingerprint that is its hash.
pub(crate) struct Dropped {
    /// What is left of the request, as canonical JSON.
    pub json: String,
    pub fingerprint: Fingerprint,
}

/// A value as it may be stored.
pub(crate) struct Masked {
    pub value: Json,
    /// The value as it was given, unless it is sure to be the same.
    pub original: Option<Json>,
}

/// A loaded redactor with its policy. Clones share it.
#[derive(Clone)]
pub struct Redactor {
    loaded: Arc<Loaded>,
    /// Without one, each value is redacted as if it were the only one.
    memory: Option<Arc<Memory>>,
}

struct Loaded {
    choice: Choice,
    built_in: Option<BuiltIn>,
    component: Component,
    algorithm: String,
    policy: Policy,
    /// The component's `/data`, which is deleted when this is dropped.
    _policy_folder: Option<TempDir>,
}

impl Redactor {
    /// Compiles the redactor, and fails now if it refuses its policy.
    pub async fn load(choice: &Choice) -> Result<Self> {
        let found = choice.find().await?;
        ensure!(
            choice.built_in() != Some(BuiltIn::V0) || choice.policy.is_none(),
            "the redactor v0 takes no policy; use strict"
        );
        let policy = Policy::read(found.data_folder.as_deref(), choice.policy.as_deref())?;

        let name = choice.name();
        let started = Self::start(choice, &found.component, policy).await;
        started.with_context(|| match &choice.policy {
            Some(policy) => format!("cannot use the redactor {name} with {}", policy.display()),
            None => format!("cannot use the redactor {name}"),
        })
    }

    /// The same code and policy under the other settings of `choice`. Nothing is read or compiled again.
    pub(super) async fn restarted(&self, choice: &Choice) -> Result<Self> {
        Self::start(choice, &self.loaded.component, self.loaded.policy.clone()).await
    }

    /// Shows the component its policy, and asks it for its algorithm.
    async fn start(choice: &Choice, component: &Component, policy: Policy) -> Result<Self> {
        let policy_folder = policy
            .copy_to_folder()
            .context("cannot copy the policy to a temporary folder")?;
        let mut grants = choice.settings()?;
        if let Some(folder) = &policy_folder {
            grants = grants.with_data(folder.path())?;
        }
        let built_in = choice.built_in();
        let label = built_in.map_or(component.label.as_str(), |built_in| built_in.name());
        let component = component.granted(label, grants);

        // The component has seen no traffic yet, so only the policy's secrets could be quoted.
        let may_quote_secrets = !component.is_built_in() && policy.has_secrets();
        let explain = |fault| match fault {
            Fault::Reported(_) if may_quote_secrets => anyhow!(WITHHELD),
            fault => anyhow!(fault),
        };
        let description = component.describe().await.map_err(explain)?;
        let algorithm = algorithm_of(&description).context(
            "its `describe` must return a `name` and an `algorithm`, each 1 to 100 printable ASCII characters",
        )?;

        // A redactor reads its policy when it is first given a value.
        if policy_folder.is_some()
            && let Err(refusal @ Fault::Reported(_)) = component.redact(Mode::Mask, "{}").await
        {
            return Err(explain(refusal));
        }
        let loaded = Loaded {
            choice: choice.clone(),
            built_in,
            component,
            // One component serves several built-ins, and describes only the default.
            algorithm: built_in.map_or(algorithm, |built_in| built_in.algorithm().into()),
            policy,
            _policy_folder: policy_folder,
        };
        Ok(Self {
            loaded: loaded.into(),
            memory: None,
        })
    }

    pub(super) fn choice(&self) -> &Choice {
        &self.loaded.choice
    }

    /// Which built-in it is, unless it was dropped in.
    pub(crate) fn built_in(&self) -> Option<BuiltIn> {
        self.loaded.built_in
    }

    pub(super) fn memory(&self) -> Option<&Arc<Memory>> {
        self.memory.as_ref()
    }

    pub(super) fn with_memory(&self, memory: Arc<Memory>) -> Self {
        Self {
            loaded: self.loaded.clone(),
            memory: Some(memory),
        }
    }

    /// Whether the policy exempts all that is under this name.
    pub(super) fn keeps(&self, name: &Text) -> bool {
        name.as_str()
            .is_some_and(|name| self.loaded.policy.keeps(name))
    }

    /// The name of the way in which this redactor fingerprints. Each cassette stores it.
    pub fn algorithm(&self) -> &str {
        &self.loaded.algorithm
    }

    /// A hash of the policy, if there is one. The values of its literal secrets are not part of it.
    pub fn policy(&self) -> Option<&str> {
        self.loaded.policy.digest()
    }

    /// A built-in's name, or a file's path.
    fn label(&self) -> &str {
        &self.loaded.component.label
    }

    /// The value as it may be stored, with markers in place of its secrets.
    pub async fn mask(&self, value: &Json) -> Result<Json, RedactError> {
        self.mask_text(&value.canonical()).await
    }

    /// Masks a value that is given as JSON text.
    pub(crate) async fn mask_text(&self, json: &str) -> Result<Json, RedactError> {
        Ok(self.mask_beside_original(json).await?.value)
    }

    /// Masks a value that is given as JSON text, for a caller that wants to see what changed.
    pub(crate) async fn mask_beside_original(&self, json: &str) -> Result<Masked, RedactError> {
        let returned = self.invoke(Mode::Mask, json).await?;
        let mut value = self.parse(&returned)?;
        let is_changed = returned != json;
        drop(returned);

        let parse_original = || json.parse().ok();
        let mut original = is_changed.then(parse_original).flatten();
        if self.learn_and_hide(original.as_ref(), &mut value, Said::InReply) {
            original = original.or_else(parse_original);
        }
        Ok(Masked { value, original })
    }

    /// Masks events as a list, so that the redactor sees each beside its neighbours.
    pub(crate) async fn mask_list(&self, values: &[Json]) -> Result<Vec<Json>, RedactError> {
        let mut masked = Vec::with_capacity(values.len());
        while masked.len() < values.len() {
            let batch = Batch::from_start_of(&values[masked.len()..]);
            match self.mask_text(&batch.json).await? {
                Json::Array(items) if items.len() == batch.count => masked.extend(items),
                _ => {
                    let cause = "it was given a list of events and returned something else";
                    return Err(self.error(cause));
                }
            }
        }
        Ok(masked)
    }

    /// The hash by which a request is matched with its cassette. The request's secrets are no part of it.
    pub async fn fingerprint(&self, request: &Json) -> Result<Fingerprint, RedactError> {
        let dropped = self.dropped(&request.canonical()).await?;
        Ok(dropped.fingerprint)
    }

    /// Fingerprints the text of a request, which need not be canonical.
    pub(crate) async fn dropped(&self, request: &str) -> Result<Dropped, RedactError> {
        let mut json = self.invoke(Mode::Drop, request).await?;

        // Only `v0` is known to write canonical JSON: the vectors hold it to that.
        let is_hashable = self.built_in() == Some(BuiltIn::V0) && !may_be_not_finite(&json);
        if !is_hashable {
            let mut value = self.parse(&json)?;
            let has_lesson = self.remembers() && json != request;
            let original = has_lesson.then(|| request.parse().ok()).flatten();
            self.learn_and_hide(original.as_ref(), &mut value, Said::InRequest);
            let hashable = value.hashable();
            json = hashable.map_err(|error| RedactError::new(error.to_string()))?;
        }

        let fingerprint = Fingerprint {
            algorithm: self.loaded.algorithm.clone(),
            digest: sha256(&json),
        };
        Ok(Dropped { json, fingerprint })
    }

    async fn invoke(&self, mode: Mode, json: &str) -> Result<String, RedactError> {
        let component = &self.loaded.component;
        match component.redact(mode, json).await {
            Ok(redacted) => Ok(redacted),
            Err(Fault::Reported(said)) if !component.is_built_in() => {
                let mut error = self.error(WITHHELD);
                error.withheld = Some(said);
                Err(error)
            }
            Err(fault) => Err(self.error(fault)),
        }
    }

    fn parse(&self, returned: &str) -> Result<Json, RedactError> {
        returned
            .parse()
            .map_err(|error| self.error(format!("what it returned is not JSON: {error}")))
    }

    /// An error that blames this redactor. The cause must not quote a value.
    pub(crate) fn error(&self, cause: impl std::fmt::Display) -> RedactError {
        let message = format!("the redactor {} failed: {cause}", self.label());
        RedactError::new(printable(&message))
    }
}

/// Some values in a row, as the text of one JSON array.
struct Batch {
    json: String,
    count: usize,
}

impl Batch {
    /// Takes values until it has [`BATCH_BYTES`] of them, or all.
    fn from_start_of(values: &[Json]) -> Self {
        let mut json = String::from("[");
        let mut count = 0;
        while count < values.len() && json.len() < BATCH_BYTES {
            if count > 0 {
                json.push(',');
            }
            json.push_str(&values[count].canonical());
            count += 1;
        }
        json.push(']');
        Self { json, count }
    }
}

/// A quick test that spares reading the JSON. It is also true if one of the words is only inside a string.
fn may_be_not_finite(json: &str) -> bool {
    let has = |word: &[u8]| memmem::find(json.as_bytes(), word).is_some();
    has(b"NaN") || has(b"Infinity")
}

/// What a redactor's `describe` returns.
#[derive(Deserialize)]
struct Description {
    name: String,
    algorithm: String,
}

/// The algorithm in a description, if the description is valid.
fn algorithm_of(description: &str) -> Option<String> {
    let Description { name, algorithm } = serde_json::from_str(description).ok()?;
    let is_valid = is_plain_name(&name) && is_plain_name(&algorithm);
    is_valid.then_some(algorithm)
}

fn is_plain_name(name: &str) -> bool {
    let is_printable_ascii = name.bytes().all(|byte| matches!(byte, b' '..=b'~'));
    is_printable_ascii && (1..=MAX_NAME_CHARS).contains(&name.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_choice_can_keep_what_is_reserved_for_examples() {
        let choice = Choice {
            keeps_examples: true,
            ..Choice::default()
        };
        let redactor = Redactor::load(&choice).await.unwrap();
        let masked = redactor.mask(&"ana@example.com ana@mail.de".into()).await;
        assert_eq!(
            masked.unwrap().as_str(),
            Some("ana@example.com [REDACTED_EMAIL]")
        );
    }

    #[test]
    fn a_batch_ends_with_the_value_that_fills_it() {
        let half = Json::from("a".repeat(BATCH_BYTES / 2));
        let values = [Json::Int(1), half.clone(), half, Json::Int(2)];

        let first = Batch::from_start_of(&values);
        assert_eq!(first.count, 3);
        assert_eq!(first.json.parse(), Ok(Json::Array(values[..3].to_vec())));

        let second = Batch::from_start_of(&values[3..]);
        assert_eq!(second.count, 1);
        assert_eq!(second.json, "[2]");
    }
}
