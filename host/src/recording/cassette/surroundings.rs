//! What the user has set that bears on a cassette, and the normalisers that follow from it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use serde::Deserialize;

use crate::agents::profile::Profile;
use crate::components::catalog::{Catalog, Provider};
use crate::delivery::Conditions;
use crate::model::Volatile;
use crate::recording::traffic::{Normaliser, Paths};
use crate::redact::{Choice, Redactors, Tags};

/// Which calls go to the real APIs, and so into the cassette.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Record {
    /// Play the calls that the cassette has, and forward only the rest
    Missing,
    /// Forward every call
    All,
}

#[derive(Clone)]
pub struct Surroundings {
    /// If absent, nothing is forwarded and nothing is written.
    pub record: Option<Record>,
    /// The user's environment, which has the real base URLs and keys.
    pub variables: BTreeMap<String, String>,
    /// The folders that move between runs, by name.
    pub folders: BTreeMap<String, PathBuf>,
    pub agent: Option<Arc<Profile>>,
    pub redactors: Redactors,
    /// Whether the user named the redactor or its policy. Otherwise a cassette's own built-in one will do.
    pub is_redactor_named: bool,
    pub volatile: Volatile,
    /// The test that chose the cassette's name, which no other test may then record over.
    pub test: Option<String>,
    /// The faults, pacing and variants to replay with.
    pub conditions: Conditions,
}

impl Surroundings {
    pub(super) fn normaliser(
        &self,
        catalog: &Arc<Catalog>,
        volatile: &Volatile,
        paths: Paths,
    ) -> Result<Normaliser> {
        let declared = Provider::variables_of(&catalog.providers);
        let key_names = declared.keys.iter().chain(&declared.other_keys);
        let keys = Vec::from_iter(key_names.filter_map(|name| self.variables.get(name).cloned()));

        let mut normaliser =
            Normaliser::new(catalog.clone(), self.agent.clone(), volatile, paths, &keys)?;
        normaliser.is_for_a_test = true;
        Ok(normaliser)
    }
}

/// What `wanted` declares and `known` does not.
pub fn volatile_beyond(known: &Volatile, wanted: &Volatile) -> Volatile {
    let mut beyond = wanted.clone();
    beyond.fields.retain(|field| !known.fields.contains(field));
    beyond
        .patterns
        .retain(|pattern| !known.patterns.contains(pattern));
    beyond
        .messages
        .retain(|message| !known.messages.contains(message));
    beyond
}

/// Adds to `volatile` what only `more` declares.
pub fn add_volatile(volatile: &mut Volatile, more: &Volatile) {
    let beyond = volatile_beyond(volatile, more);
    volatile.fields.extend(beyond.fields);
    volatile.patterns.extend(beyond.patterns);
    volatile.messages.extend(beyond.messages);
}

/// The redactors for a test's cassette. Its inputs are made up, so what is reserved for examples stays readable.
///
/// Only a run that may record makes a key for the tags of personal data.
pub async fn redactors_for(choice: &Choice, record: Option<Record>) -> Result<Redactors> {
    let tags = match record {
        Some(_) => Tags::Always,
        None => Tags::IfKeyExists,
    };
    let mut choice = choice.with_tags(tags);
    choice.keeps_examples = true;
    Redactors::load(&choice).await
}
