//! Splitting a run over machines, and joining the reports again.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::Report;

const MAX_SHARDS: usize = 10_000;

/// `I/N`, counting from 1.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Slot {
    index: usize,
    count: usize,
}

/// Which part of which run a report holds.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Shard {
    #[serde(flatten)]
    pub slot: Slot,
    /// Of the whole run, in its order.
    pub scenarios: Vec<String>,
    pub agents: Vec<String>,
    /// The version of parity, and the flags that change what a pass means.
    pub settings: String,
    /// A hash of what the scenarios say of themselves, which for a script is all of it.
    #[serde(default)]
    pub scenarios_sha256: String,
    #[serde(default)]
    pub profiles_sha256: String,
}

impl Slot {
    fn is_valid(self) -> bool {
        (1..=self.count).contains(&self.index) && self.count <= MAX_SHARDS
    }
}

impl FromStr for Slot {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let number = |text: &str| text.trim().parse().ok();
        let slot = text.split_once('/').and_then(|(i, n)| {
            Some(Self {
                index: number(i)?,
                count: number(n)?,
            })
        });
        let advice =
            || format!("give I/N, such as 2/4, with I from 1 to N and N at most {MAX_SHARDS}");
        slot.filter(|slot| slot.is_valid()).ok_or_else(advice)
    }
}

impl Shard {
    /// Scenarios are dealt out in the order of their ids, which no machine or order of loading changes.
    pub fn own(&self) -> BTreeSet<&String> {
        self.all()
            .into_iter()
            .skip(self.slot.index - 1)
            .step_by(self.slot.count)
            .collect()
    }

    fn all(&self) -> BTreeSet<&String> {
        self.scenarios.iter().collect()
    }

    fn difference(&self, other: &Self) -> Option<&'static str> {
        let differences = [
            ("number of shards", self.slot.count != other.slot.count),
            ("scenarios", self.all() != other.all()),
            (
                "agents",
                BTreeSet::from_iter(&self.agents) != BTreeSet::from_iter(&other.agents),
            ),
            (
                "settings or version of parity",
                self.settings != other.settings,
            ),
            (
                "contents of the scenarios",
                self.scenarios_sha256 != other.scenarios_sha256,
            ),
            (
                "agents' profiles",
                self.profiles_sha256 != other.profiles_sha256,
            ),
        ];
        differences
            .into_iter()
            .find_map(|(what, differs)| differs.then_some(what))
    }

    fn cases<'a>(
        &'a self,
        ids: impl IntoIterator<Item = &'a String>,
    ) -> impl Iterator<Item = (String, String)> {
        ids.into_iter().flat_map(|id| {
            self.agents
                .iter()
                .map(move |agent| (id.clone(), agent.clone()))
        })
    }
}

/// The report of the whole run, if these are exactly its shards.
pub fn merge(paths: &[PathBuf]) -> Result<Report> {
    let mut shards = BTreeMap::<usize, (&Path, Shard)>::new();
    let mut cases = HashMap::new();
    for path in paths {
        let (shard, report) = read(path).with_context(|| path.display().to_string())?;
        if let Some((first, known)) = shards.values().next()
            && let Some(what) = known.difference(&shard)
        {
            bail!(
                "{} and {} are of different runs: they differ in the {what}",
                first.display(),
                path.display()
            );
        }
        let Slot { index, count } = shard.slot;
        if let Some((earlier, _)) = shards.insert(index, (path, shard)) {
            bail!(
                "shard {index}/{count} is given twice: {} and {}",
                earlier.display(),
                path.display()
            );
        }
        cases.extend(
            report
                .scenarios
                .into_iter()
                .map(|case| ((case.id(), case.agent.clone()), case)),
        );
    }
    let (_, first) = shards
        .values()
        .next()
        .context("there is no report to merge")?;
    let count = first.slot.count;
    let missing = (1..=count).filter(|index| !shards.contains_key(index));
    let missing: Vec<_> = missing.map(|index| format!("{index}/{count}")).collect();
    ensure!(
        missing.is_empty(),
        "no report for shard {}; its job may have been lost",
        missing.join(", ")
    );
    Ok(Report::new(
        first
            .cases(&first.scenarios)
            .filter_map(|key| cases.remove(&key))
            .collect(),
    ))
}

fn read(path: &Path) -> Result<(Shard, Report)> {
    let advice =
        "it is not a shard's report; write one with `parity run --shard I/N --report FILE`";
    let mut report: Report = super::file::read(path, advice)?;
    let shard = report
        .shard
        .take()
        .filter(|shard| shard.slot.is_valid())
        .context(advice)?;
    let (theirs, ours) = (
        shard.settings.split(' ').next().unwrap_or_default(),
        env!("CARGO_PKG_VERSION"),
    );
    ensure!(
        theirs == ours,
        "it was written by version {theirs} of parity, and this is {ours}; run the shard again"
    );
    let held: BTreeSet<_> = report
        .scenarios
        .iter()
        .map(|case| (case.id(), case.agent.clone()))
        .collect();
    let due: BTreeSet<_> = shard.cases(shard.own()).collect();
    ensure!(
        held == due && held.len() == report.scenarios.len(),
        "it does not hold exactly the cases of its shard"
    );
    Ok((shard, report))
}
