//! Gold: the result that each case is expected to give, and whether it still does. `parity pack gold` runs this.

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::diff::first_difference;
use super::fields::Fields;
use super::identity::Identity;
use super::manifest::ID_AND_CASE_REQUIRED;
use super::read::Pack;
use super::write::FileChanges;
use crate::canonical::Json;
use crate::digest::sha256;
use crate::redact::{Redactor, Redactors};

/// A case whose result is not the expected one. It holds only digests, because a result may be private.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Drift {
    /// The id of the case.
    pub case_id: String,
    /// The hash of the case's `expected_outcomes`.
    pub expected_digest: String,
    /// The hash of the result that it gave.
    pub actual_digest: String,
}

impl Drift {
    fn to_json(&self) -> Json {
        Json::object([
            ("case_id", self.case_id.as_str().into()),
            ("expected_digest", self.expected_digest.as_str().into()),
            ("actual_digest", self.actual_digest.as_str().into()),
        ])
    }
}

/// What [`Pack::gold`] found.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct GoldReport {
    /// The cases that drifted, in the manifest's order.
    pub drifts: Vec<Drift>,
}

impl GoldReport {
    /// The report as the format defines it, and as `parity pack gold` prints it.
    pub fn to_json(&self) -> Json {
        let status = if self.drifts.is_empty() { "ok" } else { "warn" };
        Json::object([
            ("status", status.into()),
            ("drift_count", self.drifts.len().into()),
            ("drifts", self.drifts.iter().map(Drift::to_json).collect()),
            ("enforcement", "warn-only".into()),
        ])
    }
}

/// The result of a case that drifted.
struct NewGold {
    case_id: String,
    /// Which recording of the case gave the result.
    version: String,
    result: Json,
}

impl Pack {
    /// Runs each case twice, by its id, and compares the result with its `expected_outcomes`.
    ///
    /// Nothing is written unless `write` is given. Then drifted cases take their new results,
    /// provided that this redactor finds nothing to hide in them.
    pub async fn gold(
        &mut self,
        write: Option<&Redactor>,
        mut run: impl AsyncFnMut(&Pack, &str) -> Result<Json>,
    ) -> Result<GoldReport> {
        ensure!(!self.manifest.cases().is_empty(), ID_AND_CASE_REQUIRED);
        let mut report = GoldReport::default();
        let mut new_gold = Vec::new();

        for (case, id) in self.manifest.cases().iter().zip(self.case_ids()) {
            let which_case = || format!("case {id:?}");
            let result = run(self, id).await.with_context(which_case)?;
            let actual_digest = digest(&result).with_context(which_case)?;
            let repeated = run(self, id).await.with_context(which_case)?;
            ensure!(
                digest(&repeated).with_context(which_case)? == actual_digest,
                "non-deterministic replay for {id}"
            );

            let nothing = Json::object([]);
            let expected = case.get("expected_outcomes").unwrap_or(&nothing);
            let expected_digest = digest(expected).with_context(which_case)?;
            if expected_digest != actual_digest {
                report.drifts.push(Drift {
                    case_id: id.into(),
                    expected_digest,
                    actual_digest,
                });
                new_gold.push(NewGold {
                    case_id: id.into(),
                    version: self.manifest.version_of(case),
                    result,
                });
            }
        }

        if let Some(redactor) = write {
            for gold in &new_gold {
                gold.check_nothing_is_private(redactor).await?;
            }
            self.write_gold(new_gold)?;
        }
        Ok(report)
    }

    fn write_gold(&mut self, new_gold: Vec<NewGold>) -> Result<()> {
        self.update(|_, manifest| {
            for gold in new_gold {
                let id = &gold.case_id;
                let version = manifest.case(id).map(|case| manifest.version_of(case));
                let Some(case) = manifest.case_mut(id) else {
                    bail!("the case {id:?} was removed while it ran")
                };
                ensure!(
                    version == Some(gold.version),
                    "the case {id:?} was replaced while it ran"
                );
                case.insert("expected_outcomes".into(), gold.result);
            }
            Ok(FileChanges::default())
        })
    }
}

impl NewGold {
    async fn check_nothing_is_private(&self, redactor: &Redactor) -> Result<()> {
        let masked = redactor.mask(&self.result).await?;
        // The path is taken from the masked side, since a key may be what is private.
        let Some(difference) = first_difference(&masked, &self.result) else {
            return Ok(());
        };
        let place = match difference.expected {
            Some(_) => &difference.path,
            None => "a member that it removes",
        };
        bail!(
            "gold is not written: the redactor would hide part of the result of {:?}, at {place}",
            self.case_id
        )
    }
}

fn digest(result: &Json) -> Result<String> {
    ensure!(result.as_object().is_some(), "a result must be an object");
    Ok(sha256(result.hashable()?))
}

/// A case runner for [`Pack::gold`]: plays the `identity` and `request` of each of the `calls` in the case's inputs.
pub async fn replay_inputs(pack: &Pack, case_id: &str, redactors: &Redactors) -> Result<Json> {
    let case = pack.case(case_id)?;
    let topology = pack.topology(&case, redactors).await?;
    let calls = calls_in(pack.inputs(&case)?).with_context(|| {
        format!(
            "{} must hold `calls`, each with an `identity` and a `request`; for a recording, add `-- CMD`",
            pack.folder.path(&case.inputs_ref).display()
        )
    })?;

    let mut event_count = 0;
    for call in &calls {
        let played = topology.play(&call.identity, &call.request).await;
        let cassette = played.map_err(|miss| anyhow!(miss.explain()))?;
        event_count += cassette.events.len();
    }
    topology.finish().await?;

    Ok(Json::object([
        ("status", "finalized".into()),
        ("calls", calls.len().into()),
        ("events", event_count.into()),
    ]))
}

/// One of the `calls` in a case's inputs.
struct InputCall {
    identity: Identity,
    request: Json,
}

impl InputCall {
    fn from_json(json: Json) -> Result<Self> {
        let mut fields = Fields::of(json)?;
        Ok(Self {
            identity: Identity::from_json(fields.take("identity")?)?,
            request: fields.take("request")?,
        })
    }
}

fn calls_in(inputs: Json) -> Result<Vec<InputCall>> {
    let mut calls = Vec::new();
    for (index, call) in Fields::of(inputs)?.array("calls")?.into_iter().enumerate() {
        calls.push(InputCall::from_json(call).with_context(|| format!("calls[{index}]"))?);
    }
    Ok(calls)
}
