//! What changed between two saved reports, for `parity diff OLD NEW`.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::case::{MAX_CHARS, Status, Verdict, was_cut};
use super::file;
use super::mask::was_masked;
use crate::model::Failure;
use crate::text::one_line;

/// The width of the longest heading, CHANGED.
const HEADING_WIDTH: usize = 7;

/// A report that parity or claw's harness wrote.
#[derive(Deserialize)]
pub struct Saved {
    scenarios: Vec<Case>,
}

/// The members of a case that are compared.
#[derive(Deserialize)]
struct Case {
    // These are required, so that other JSON cannot pass for an unchanged report.
    name: String,
    iterations: usize,
    request_count: usize,
    tool_uses: Vec<String>,
    tool_error_count: usize,
    final_message: String,

    // claw's harness writes none of these, and writes a report only when every case has passed.
    pack: Option<String>,
    agent: Option<String>,
    status: Option<Status>,
    reason: Option<String>,
    #[serde(default)]
    failures: Vec<Failure>,
    final_message_sha256: Option<String>,
}

/// One thing that is compared, as it is shown.
struct Fact {
    name: &'static str,
    value: String,
}

/// What besides its scenario's name identifies a case in both reports.
#[derive(Clone, Copy)]
struct Pairing {
    by_pack: bool,
    by_agent: bool,
}

/// The differences between two reports. It displays as `parity diff` prints it.
#[derive(Default)]
pub struct Comparison {
    lines: Vec<String>,
    /// A sentence for each case that counts as unchanged although the reports leave out part of it.
    pub warnings: Vec<String>,
    unchanged: usize,
    changed: usize,
    added: usize,
    gone: usize,
}

impl Saved {
    pub fn read(path: &Path) -> Result<Self> {
        let advice = format!(
            "{} is not a report; write one with `parity run --report`",
            path.display()
        );
        let saved: Self = file::read(path, &advice)?;
        ensure!(
            !saved.scenarios.is_empty(),
            "the report {} has no cases",
            path.display()
        );
        Ok(saved)
    }

    fn names_packs(&self) -> bool {
        self.scenarios.iter().all(|case| case.pack.is_some())
    }

    fn has_several_agents(&self) -> bool {
        let agents: BTreeSet<_> = self.scenarios.iter().map(|case| &case.agent).collect();
        agents.len() > 1
    }

    fn cases_by_id(&self, pairing: Pairing) -> Result<BTreeMap<String, &Case>> {
        let mut cases = BTreeMap::new();
        for case in &self.scenarios {
            let id = case.id(pairing);
            ensure!(
                !cases.contains_key(&id),
                "it has two cases named {}, so they cannot be paired",
                one_line(&id)
            );
            cases.insert(id, case);
        }
        Ok(cases)
    }
}

impl Case {
    fn id(&self, pairing: Pairing) -> String {
        let mut id = self.name.clone();
        if pairing.by_pack
            && let Some(pack) = &self.pack
        {
            id = format!("{pack}/{id}");
        }
        if pairing.by_agent {
            let agent = self.agent.as_deref().unwrap_or("claw");
            id = format!("{id} [{agent}]");
        }
        id
    }

    fn verdict(&self) -> Verdict {
        let status = self.status.unwrap_or(Status::Pass);
        Verdict::new(status, self.reason.is_some())
    }

    fn status(&self) -> &'static str {
        match self.verdict() {
            Verdict::Pass => "pass",
            Verdict::Skip => "skip",
            Verdict::ExpectedFailure => "expected failure",
            Verdict::Fail => "fail",
        }
    }

    /// What the agent did.
    fn facts(&self) -> [Fact; 5] {
        let fact = |name, value| Fact { name, value };
        [
            fact("tools", format!("{:?}", self.tool_uses)),
            fact("tool errors", self.tool_error_count.to_string()),
            fact("iterations", self.iterations.to_string()),
            fact("requests", self.request_count.to_string()),
            fact("final message", format!("{:?}", self.final_message)),
        ]
    }

    /// A line for each way in which `new` differs from this case.
    fn changes(&self, new: &Self) -> Vec<String> {
        let mut changes = Vec::new();
        if self.status() != new.status() {
            changes.push(format!("status: {} -> {}", self.status(), new.status()));
        }

        // A skipped case did nothing that could be compared.
        if self.verdict() != Verdict::Skip && new.verdict() != Verdict::Skip {
            for (old, new) in self.facts().into_iter().zip(new.facts()) {
                if old.value != new.value {
                    changes.push(format!("{}: {} -> {}", old.name, old.value, new.value));
                }
            }
            if self.differs_only_past_the_cut(new) {
                changes.push(format!(
                    "final message: it differs after its first {MAX_CHARS} characters"
                ));
            }
        }

        changes.extend(self.failures_not_in(new, "failure gone"));
        changes.extend(new.failures_not_in(self, "new failure"));
        changes
    }

    fn both_have_hashes(&self, other: &Self) -> bool {
        self.final_message_sha256.is_some() && other.final_message_sha256.is_some()
    }

    fn differs_only_past_the_cut(&self, other: &Self) -> bool {
        self.final_message == other.final_message
            && self.both_have_hashes(other)
            && self.final_message_sha256 != other.final_message_sha256
    }

    /// A line for each failure that `other` lacks.
    fn failures_not_in(&self, other: &Self, label: &str) -> Vec<String> {
        let mut lines = Vec::new();
        for failure in &self.failures {
            let Failure {
                check,
                expected,
                actual,
            } = failure;
            // What was found is left out of the match, since it may quote a process id or a time.
            let is_same = |theirs: &Failure| theirs.check == *check && theirs.expected == *expected;
            if !other.failures.iter().any(is_same) {
                lines.push(format!(
                    "{label}: {check}: expected {expected}, got {actual}"
                ));
            }
        }
        lines
    }

    /// Says what the reports leave out of two cases that otherwise read the same.
    ///
    /// A report holds no hash of masked text, because a short secret could be guessed from one.
    fn blind_spots(&self, other: &Self) -> Vec<&'static str> {
        let mut other_texts: Vec<_> = self.tool_uses.iter().collect();
        for failure in &self.failures {
            other_texts.extend([&failure.check, &failure.expected]);
        }

        let mut blind_spots = Vec::new();
        if was_masked(&self.final_message) {
            blind_spots.push("the masked part of the final message");
        }
        if was_cut(&self.final_message) && !self.both_have_hashes(other) {
            blind_spots.push("the end of the final message, which was cut off");
        }
        if other_texts.iter().any(|text| was_masked(text)) {
            blind_spots.push("the masked part of a failure or of a tool's name");
        }
        if other_texts.iter().any(|text| was_cut(text)) {
            blind_spots.push("the end of a failure, which was cut off");
        }
        blind_spots
    }
}

impl Comparison {
    pub fn new(old: &Saved, new: &Saved) -> Result<Self> {
        let pairing = Pairing {
            by_pack: old.names_packs() && new.names_packs(),
            by_agent: old.has_several_agents() || new.has_several_agents(),
        };
        let old_cases = old.cases_by_id(pairing).context("the old report")?;
        let new_cases = new.cases_by_id(pairing).context("the new report")?;
        let ids: BTreeSet<_> = old_cases.keys().chain(new_cases.keys()).collect();

        let mut comparison = Self::default();
        for id in ids {
            match (old_cases.get(id), new_cases.get(id)) {
                (Some(old), Some(new)) => comparison.compare(id, old, new),
                (None, Some(new)) => {
                    comparison.added += 1;
                    comparison.show("ADDED", id, &[format!("status: {}", new.status())]);
                }
                (Some(old), None) => {
                    comparison.gone += 1;
                    comparison.show("GONE", id, &[format!("status was: {}", old.status())]);
                }
                (None, None) => {}
            }
        }
        Ok(comparison)
    }

    pub fn is_same(&self) -> bool {
        self.lines.is_empty()
    }

    fn compare(&mut self, id: &str, old: &Case, new: &Case) {
        let changes = old.changes(new);
        if !changes.is_empty() {
            self.changed += 1;
            self.show("CHANGED", id, &changes);
            return;
        }

        self.unchanged += 1;
        let blind_spots = old.blind_spots(new);
        if !blind_spots.is_empty() {
            self.warnings.push(format!(
                "{} counts as unchanged, but this could not be compared: {}",
                one_line(id),
                blind_spots.join("; ")
            ));
        }
    }

    fn show(&mut self, heading: &str, id: &str, details: &[String]) {
        let line =
            |heading: &str, text: &str| format!("{heading:<HEADING_WIDTH$} {}", one_line(text));
        self.lines.push(line(heading, id));
        for detail in details {
            self.lines.push(line("", detail));
        }
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if !self.is_same() {
            writeln!(f, "{}\n", self.lines.join("\n"))?;
        }
        write!(
            f,
            "{} unchanged, {} changed, {} added, {} gone",
            self.unchanged, self.changed, self.added, self.gone
        )
    }
}
