//! One entry of a manifest's `cases`, as a type.

use anyhow::{Context, Result, ensure};

use super::cassette::Cassette;
use super::fields::Fields;
use super::folder::INPUTS;
use super::identity::Identity;
use crate::canonical::Json;
use crate::digest::Fingerprint;

/// A case's id is part of a file's name, so it must be well under the 255 bytes that file systems allow.
const MAX_ID_BYTES: usize = 200;

/// One test in a pack: the calls that it makes, in order, and the result that it should give.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Case {
    /// The case's name, which no other case of the pack has.
    pub id: String,
    /// The identity of one of its cassettes. The format has room for only one, however many cassettes there are.
    pub identity: Identity,
    /// The fingerprint of that same cassette's request.
    pub fingerprint: Fingerprint,
    /// The path in the pack of the file that the case starts from.
    pub inputs_ref: String,
    /// The paths in the pack of its cassettes, in the order in which they are played.
    pub cassette_refs: Vec<String>,
    /// The object that [`Pack::gold`](super::Pack::gold) compares the case's result with.
    pub expected_outcomes: Json,
    /// Labels for the rules that the case checks. parity keeps them, and gives them no meaning.
    pub invariant_ids: Vec<String>,
}

impl Case {
    /// A case that plays these cassettes in order, and has the first one's identity and fingerprint.
    pub fn new(id: &str, cassettes: &[Cassette]) -> Result<Self> {
        Self::check_id(id)?;
        let first = cassettes
            .first()
            .context("a case needs at least one cassette")?;
        Ok(Self {
            id: id.into(),
            identity: first.identity.clone(),
            fingerprint: first.fingerprint.clone(),
            inputs_ref: format!("{INPUTS}/{id}.json"),
            cassette_refs: cassettes.iter().map(Cassette::reference).collect(),
            expected_outcomes: Json::object([]),
            invariant_ids: Vec::new(),
        })
    }

    /// Fails if the id of a new case could not be part of a file's name.
    pub(crate) fn check_id(id: &str) -> Result<()> {
        let is_forbidden = |c: char| c.is_control() || matches!(c, '/' | '\\');
        let is_plain = !id.contains(is_forbidden) && !id.starts_with('.');
        ensure!(
            is_plain && (1..=MAX_ID_BYTES).contains(&id.len()),
            "{id:?} cannot name a case: use 1 to {MAX_ID_BYTES} bytes, with no slash or leading dot"
        );
        Ok(())
    }

    pub(super) fn from_json(json: &Json) -> Result<Self> {
        let mut fields = Fields::of(json.clone())?;
        Ok(Self {
            id: fields.text("case_id")?,
            identity: Identity::from_json(fields.take("identity")?)?,
            fingerprint: Fingerprint::from_json(fields.take("request_fingerprint")?)
                .context("request_fingerprint")?,
            inputs_ref: fields.text("inputs_ref")?,
            cassette_refs: fields.texts("cassette_refs")?,
            expected_outcomes: fields
                .optional("expected_outcomes", Fields::object)?
                .unwrap_or(Json::object([])),
            invariant_ids: fields
                .optional("invariant_ids", Fields::texts)?
                .unwrap_or_default(),
        })
    }

    pub(super) fn to_json(&self) -> Json {
        let texts = |list: &[String]| list.iter().map(String::as_str).collect();
        Json::object([
            ("case_id", self.id.as_str().into()),
            ("identity", self.identity.as_json().clone()),
            ("request_fingerprint", self.fingerprint.to_json()),
            ("inputs_ref", self.inputs_ref.as_str().into()),
            ("cassette_refs", texts(&self.cassette_refs)),
            ("expected_outcomes", self.expected_outcomes.clone()),
            ("invariant_ids", texts(&self.invariant_ids)),
        ])
    }
}
