//! What changed between two saved reports.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::Status;
use crate::model::Failure;

/// A report of ours, or of claw's harness.
#[derive(Deserialize)]
pub struct Saved {
    scenarios: Vec<Case>,
}

/// The members that are compared. They are required, so that other JSON cannot pass for an unchanged report.
#[derive(Deserialize)]
struct Case {
    name: String,
    iterations: usize,
    request_count: usize,
    tool_uses: Vec<String>,
    tool_error_count: usize,
    final_message: String,
    // claw's harness writes none of the rest, and writes a report only when every case has passed.
    pack: Option<String>,
    agent: Option<String>,
    status: Option<Status>,
    reason: Option<String>,
    #[serde(default)]
    failures: Vec<Failure>,
}

#[derive(Default)]
pub struct Comparison {
    lines: Vec<String>,
    same: usize,
    changed: usize,
    added: usize,
    gone: usize,
}

/// What names a case in both reports.
#[derive(Clone, Copy)]
struct Pairing {
    by_pack: bool,
    by_agent: bool,
}

impl Saved {
    pub fn read(path: &Path) -> Result<Self> {
        let advice = format!(
            "{} is not a report; write one with `parity run --report`",
            path.display()
        );
        let saved: Self = super::file::read(path, &advice)?;
        ensure!(
            !saved.scenarios.is_empty(),
            "the report {} has no cases",
            path.display()
        );
        Ok(saved)
    }

    fn has_several_agents(&self) -> bool {
        self.scenarios
            .iter()
            .map(|case| &case.agent)
            .collect::<BTreeSet<_>>()
            .len()
            > 1
    }

    fn by_id(&self, pairing: Pairing) -> Result<BTreeMap<String, &Case>> {
        let mut cases = BTreeMap::new();
        for case in &self.scenarios {
            let pack = case
                .pack
                .as_ref()
                .filter(|_| pairing.by_pack)
                .map(|pack| format!("{pack}/"));
            let agent = pairing
                .by_agent
                .then(|| format!(" [{}]", case.agent.as_deref().unwrap_or("claw")));
            let id = format!(
                "{}{}{}",
                pack.unwrap_or_default(),
                case.name,
                agent.unwrap_or_default()
            );
            ensure!(
                cases.insert(id.clone(), case).is_none(),
                "it has two cases named {id}, so they cannot be paired"
            );
        }
        Ok(cases)
    }
}

impl Case {
    fn status(&self) -> &'static str {
        match self.status.unwrap_or(Status::Pass) {
            Status::Pass => "pass",
            Status::Skip => "skip",
            Status::Fail if self.reason.is_some() => "expected failure",
            Status::Fail => "fail",
        }
    }

    fn facts(&self) -> [(&'static str, String); 6] {
        [
            ("status", self.status().into()),
            ("tools", format!("{:?}", self.tool_uses)),
            ("tool errors", self.tool_error_count.to_string()),
            ("iterations", self.iterations.to_string()),
            ("requests", self.request_count.to_string()),
            ("final message", format!("{:?}", self.final_message)),
        ]
    }

    fn changes(&self, new: &Self) -> Vec<String> {
        // A skipped case has no figures, so only its status can be compared.
        let skipped = [self, new]
            .iter()
            .any(|case| case.status == Some(Status::Skip));
        let facts =
            self.facts()
                .into_iter()
                .zip(new.facts())
                .take(if skipped { 1 } else { usize::MAX });
        let changed = facts.filter(|(old, new)| old != new);
        let changed = changed.map(|((what, old), (_, new))| format!("{what}: {old} -> {new}"));
        changed
            .chain(self.failures_not_in(new, "failure gone"))
            .chain(new.failures_not_in(self, "new failure"))
            .collect()
    }

    /// What was found is left out of the match: it may quote a process id or a time.
    fn failures_not_in(&self, other: &Self, label: &str) -> Vec<String> {
        let is_shared = |it: &Failure| {
            other
                .failures
                .iter()
                .any(|to| to.check == it.check && to.expected == it.expected)
        };
        let show = |it: &Failure| {
            format!(
                "{label}: {}: expected {}, got {}",
                it.check, it.expected, it.actual
            )
        };
        self.failures
            .iter()
            .filter(|it| !is_shared(it))
            .map(show)
            .collect()
    }
}

impl Comparison {
    pub fn new(old: &Saved, new: &Saved) -> Result<Self> {
        let pairing = Pairing {
            by_pack: old
                .scenarios
                .iter()
                .chain(&new.scenarios)
                .all(|case| case.pack.is_some()),
            by_agent: old.has_several_agents() || new.has_several_agents(),
        };
        let (old, new) = (
            old.by_id(pairing).context("the old report")?,
            new.by_id(pairing).context("the new report")?,
        );
        let mut comparison = Self::default();
        for id in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
            let (count, verdict, details) = match (old.get(id), new.get(id)) {
                (Some(old), Some(new)) => (&mut comparison.changed, "CHANGED", old.changes(new)),
                (None, Some(new)) => (
                    &mut comparison.added,
                    "ADDED",
                    vec![format!("status: {}", new.status())],
                ),
                (Some(old), None) => (
                    &mut comparison.gone,
                    "GONE",
                    vec![format!("status was: {}", old.status())],
                ),
                (None, None) => continue,
            };
            if details.is_empty() {
                comparison.same += 1;
                continue;
            }
            *count += 1;
            comparison
                .lines
                .push(format!("{verdict:<7} {}", id.replace('\n', "\\n")));
            comparison.lines.extend(
                details
                    .iter()
                    .map(|line| format!("        {}", line.replace('\n', "\\n"))),
            );
        }
        Ok(comparison)
    }

    pub fn is_same(&self) -> bool {
        self.lines.is_empty()
    }
}

impl std::fmt::Display for Comparison {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Self {
            lines,
            same,
            changed,
            added,
            gone,
        } = self;
        if !self.is_same() {
            writeln!(f, "{}\n", lines.join("\n"))?;
        }
        write!(
            f,
            "{same} unchanged, {changed} changed, {added} added, {gone} gone"
        )
    }
}
