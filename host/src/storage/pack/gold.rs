//! Gold: what each case is expected to give, and whether it still does.

use anyhow::{Context, Result, bail, ensure};

use super::manifest::{REQUIRED, id_of};
use super::{Fields, Identity, Pack, first_difference};
use crate::canonical::Json;
use crate::digest::sha256;
use crate::redact::{Redactor, Redactors};

/// Only digests, because a result may be private.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Drift {
    pub case_id: String,
    pub expected_digest: String,
    pub actual_digest: String,
}

#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct GoldReport {
    pub drifts: Vec<Drift>,
}

impl GoldReport {
    pub fn to_json(&self) -> Json {
        let drifts = self.drifts.iter().map(|drift| {
            Json::object([
                ("case_id", drift.case_id.as_str().into()),
                ("expected_digest", drift.expected_digest.as_str().into()),
                ("actual_digest", drift.actual_digest.as_str().into()),
            ])
        });
        Json::object([
            (
                "status",
                if self.drifts.is_empty() { "ok" } else { "warn" }.into(),
            ),
            ("drift_count", self.drifts.len().into()),
            ("drifts", drifts.collect()),
            ("enforcement", "warn-only".into()),
        ])
    }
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
        ensure!(!self.raw_cases().is_empty(), REQUIRED);
        let (mut report, mut results) = (GoldReport::default(), Vec::new());
        for (case, id) in self.raw_cases().iter().zip(self.case_ids()) {
            let named = || format!("case {id:?}");
            let first = run(self, id).await.with_context(named)?;
            let actual_digest = digest(&first).with_context(named)?;
            let second = run(self, id)
                .await
                .and_then(|second| digest(&second))
                .with_context(named)?;
            ensure!(actual_digest == second, "non-deterministic replay for {id}");
            let expected_digest =
                digest(case.get("expected_outcomes").unwrap_or(&Json::object([])))
                    .with_context(named)?;
            if expected_digest != actual_digest {
                report.drifts.push(Drift {
                    case_id: id.into(),
                    expected_digest,
                    actual_digest,
                });
                results.push((id.to_owned(), first));
            }
        }
        if let Some(redactor) = write {
            self.write_gold(results, redactor).await?;
        }
        Ok(report)
    }

    async fn write_gold(
        &mut self,
        results: Vec<(String, Json)>,
        redactor: &Redactor,
    ) -> Result<()> {
        for (id, result) in &results {
            let masked = redactor.mask(result).await?;
            // The path is taken from the masked side, since a key may be what is private.
            if let Some(found) = first_difference(&masked, result) {
                let place = if found.expected.is_some() {
                    found.path
                } else {
                    "a member that it removes".into()
                };
                bail!(
                    "gold is not written: the redactor would hide part of the result of {id:?}, at {place}"
                );
            }
        }
        self.update(|pack| {
            for (id, result) in results {
                let case = pack
                    .raw_cases_mut()
                    .iter_mut()
                    .find(|case| id_of(case) == Some(&id));
                let Some(Json::Object(case)) = case else {
                    bail!("the case {id:?} was removed while it ran")
                };
                case.insert("expected_outcomes".into(), result);
            }
            Ok(())
        })
    }
}

fn digest(result: &Json) -> Result<String> {
    ensure!(result.as_object().is_some(), "a result must be an object");
    Ok(sha256(result.hashable()?))
}

/// A case runner: plays the `identity` and `request` of each of the `calls` in the case's inputs.
pub async fn replay_inputs(pack: &Pack, case_id: &str, redactors: &Redactors) -> Result<Json> {
    let case = pack.case(case_id)?;
    let topology = pack.topology(&case, redactors).await?;
    let calls = calls_of(pack.inputs(&case)?).with_context(|| {
        format!(
            "{} must hold `calls`, each with an `identity` and a `request`; for a recording, add `-- CMD`",
            pack.folder.path(&case.inputs_ref).display()
        )
    })?;
    let mut events = 0;
    for (identity, request) in &calls {
        events += topology
            .play(identity, request)
            .await
            .map_err(|miss| anyhow::anyhow!(miss.explain()))?
            .events
            .len();
    }
    topology.finish().await?;
    Ok(Json::object([
        ("status", "finalized".into()),
        ("calls", calls.len().into()),
        ("events", events.into()),
    ]))
}

fn calls_of(inputs: Json) -> Result<Vec<(Identity, Json)>> {
    let read = |call| {
        let mut call = Fields::of(call)?;
        anyhow::Ok((
            Identity::from_json(call.take("identity")?)?,
            call.take("request")?,
        ))
    };
    let calls = Fields::of(inputs)?.array("calls")?.into_iter().enumerate();
    calls
        .map(|(index, call)| read(call).with_context(|| format!("calls[{index}]")))
        .collect()
}
