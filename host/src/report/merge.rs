//! Joins the saved reports of a run's shards into the report of the whole run.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::case::CaseReport;
use super::file;
use super::run::Report;
use super::shard::{Shard, Slot};

const NOT_A_SHARD: &str =
    "it is not a shard's report; write one with `parity run --shard I/N --report FILE`";

/// The saved report of one shard.
struct Part<'a> {
    path: &'a Path,
    shard: Shard,
    cases: Vec<CaseReport>,
}

/// What tells one case of a run from the others.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct CaseKey {
    scenario: String,
    agent: String,
}

/// Returns the report of the whole run, if these files are exactly its shards.
pub fn merge(paths: &[PathBuf]) -> Result<Report> {
    let mut parts = BTreeMap::<usize, Part>::new();
    for path in paths {
        let part = Part::read(path).with_context(|| path.display().to_string())?;
        part.check_fits(&parts)?;
        parts.insert(part.shard.slot.index, part);
    }

    let first = parts.values().next();
    let whole = &first.context("there is no report to merge")?.shard;
    check_none_is_missing(&parts, whole.slot.count)?;
    let order = case_keys(&whole.scenarios, &whole.agents);

    let mut cases = BTreeMap::new();
    for case in parts.into_values().flat_map(|part| part.cases) {
        cases.insert(CaseKey::of(&case), case);
    }
    let mut in_order = Vec::new();
    for key in order {
        in_order.extend(cases.remove(&key));
    }
    Ok(Report::new(in_order))
}

fn check_none_is_missing(parts: &BTreeMap<usize, Part>, count: usize) -> Result<()> {
    let missing: Vec<_> = (1..=count)
        .filter(|index| !parts.contains_key(index))
        .map(|index| format!("{index}/{count}"))
        .collect();
    ensure!(
        missing.is_empty(),
        "no report for shard {}; its job may have been lost",
        missing.join(", ")
    );
    Ok(())
}

/// The key of each scenario with each agent, in the order in which a run reports them.
fn case_keys<'a>(
    scenarios: impl IntoIterator<Item = &'a String>,
    agents: &[String],
) -> Vec<CaseKey> {
    let mut keys = Vec::new();
    for scenario in scenarios {
        for agent in agents {
            keys.push(CaseKey {
                scenario: scenario.clone(),
                agent: agent.clone(),
            });
        }
    }
    keys
}

impl CaseKey {
    fn of(case: &CaseReport) -> Self {
        Self {
            scenario: case.id(),
            agent: case.agent.clone(),
        }
    }
}

impl<'a> Part<'a> {
    /// Reads a report, and checks that this version of parity wrote it and that it holds its share of the cases.
    fn read(path: &'a Path) -> Result<Self> {
        let report: Report = file::read(path, NOT_A_SHARD)?;
        let cases = report.scenarios;
        let shard = report.shard.filter(|shard| shard.slot.is_valid());
        let shard = shard.context(NOT_A_SHARD)?;

        let theirs = shard.version();
        let ours = env!("CARGO_PKG_VERSION");
        ensure!(
            theirs == ours,
            "it was written by version {theirs} of parity, and this is {ours}; run the shard again"
        );

        let held: BTreeSet<_> = cases.iter().map(CaseKey::of).collect();
        let due = BTreeSet::from_iter(case_keys(shard.share(), &shard.agents));
        ensure!(
            held == due && held.len() == cases.len(),
            "it does not hold exactly the cases of its shard"
        );
        Ok(Self { path, shard, cases })
    }

    /// Checks that this is a further shard of the run that the earlier parts, kept by their index, belong to.
    fn check_fits(&self, earlier: &BTreeMap<usize, Part>) -> Result<()> {
        if let Some(first) = earlier.values().next()
            && let Some(difference) = first.shard.difference(&self.shard)
        {
            bail!(
                "{} and {} are of different runs: they differ in the {difference}",
                first.path.display(),
                self.path.display()
            );
        }

        let Slot { index, count } = self.shard.slot;
        if let Some(twin) = earlier.get(&index) {
            bail!(
                "shard {index}/{count} is given twice: {} and {}",
                twin.path.display(),
                self.path.display()
            );
        }
        Ok(())
    }
}
