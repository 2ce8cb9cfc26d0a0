//! A manifest of scenarios, checked against a parity document and against the scenarios that are loaded.
//!
//! `parity diff` reads the [`Manifest`], looks for its references in the document, pairs its items with scenarios,
//! runs those, and prints the [`Checklist`].

use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::case::CaseReport;
use super::coverage::Coverage;
use super::run::Report;
use super::terminal;
use crate::components::catalog::Scenario;
use crate::text::{one_line, read_typed, suggestion};

#[derive(Deserialize)]
#[serde(transparent)]
pub struct Manifest {
    items: Vec<Item>,
}

#[derive(Deserialize)]
struct Item {
    /// The scenario, as `name` or `pack/name`.
    name: String,
    category: String,
    description: String,
    /// Text that must occur in the parity document.
    parity_refs: Vec<String>,
}

/// A manifest whose items have been paired with scenarios.
pub struct Checklist<'a> {
    entries: Vec<Entry<'a>>,
    /// A sentence for each way in which the manifest and the scenarios disagree.
    pub problems: Vec<String>,
}

struct Entry<'a> {
    item: &'a Item,
    scenario: Option<Scenario>,
}

impl Manifest {
    pub fn read(path: &Path) -> Result<Self> {
        let text = read_typed(path)?;
        let shape = "it must be a list of {name, category, description, parity_refs}";
        let manifest: Self =
            serde_json::from_str(&text).with_context(|| format!("{}: {shape}", path.display()))?;
        ensure!(
            !manifest.items.is_empty(),
            "{} lists no scenarios",
            path.display()
        );
        Ok(manifest)
    }

    /// A line for each reference that the document does not hold.
    pub fn missing_references(&self, document: &str) -> Vec<String> {
        let mut missing = Vec::new();
        for item in &self.items {
            for reference in &item.parity_refs {
                if reference.trim().is_empty() || !document.contains(reference) {
                    missing.push(format!("{}: {reference}", item.name));
                }
            }
        }
        missing
    }

    /// Pairs each item with its scenario.
    ///
    /// The manifest must list all the scenarios of each scenario pack that it draws on, once and in order.
    pub fn pair_with(&self, loaded: &[Scenario]) -> Checklist<'_> {
        let mut entries = Vec::new();
        let mut problems = Vec::new();
        let mut listed = HashSet::new();
        // For each scenario pack, the position in `loaded` of the scenario that was listed last.
        let mut latest_in_pack = HashMap::new();

        for item in &self.items {
            let position = loaded.iter().position(|scenario| item.names(scenario));
            let scenario = position.map(|position| loaded[position].clone());
            entries.push(Entry { item, scenario });

            let Some(position) = position else {
                problems.push(item.unknown_among(loaded));
                continue;
            };
            listed.insert(position);
            let name = &item.name;
            match latest_in_pack.insert(&loaded[position].pack.name, position) {
                Some(previous) if previous == position => {
                    problems.push(format!("{name} is in the manifest twice"));
                }
                Some(previous) if previous > position => {
                    let later = &loaded[previous].name;
                    problems.push(format!("{name} is out of order: it runs before {later}"));
                }
                _ => {}
            }
        }

        for (position, scenario) in loaded.iter().enumerate() {
            if latest_in_pack.contains_key(&scenario.pack.name) && !listed.contains(&position) {
                let id = scenario.id();
                problems.push(format!("{id} is a scenario, but is not in the manifest"));
            }
        }
        Checklist { entries, problems }
    }
}

impl Item {
    fn names(&self, scenario: &Scenario) -> bool {
        scenario.name == self.name || scenario.id() == self.name
    }

    fn unknown_among(&self, loaded: &[Scenario]) -> String {
        let name = &self.name;
        let nearest = suggestion(name, loaded.iter().map(|scenario| scenario.name.as_str()));
        format!("{name} is in the manifest, but is not a scenario{nearest}")
    }

    fn lines(&self, status: &str) -> [String; 3] {
        let lines = [
            format!("[{status}] {} ({})", self.name, self.category),
            format!("  description: {}", self.description),
            format!("  references: {}", self.parity_refs.join(" | ")),
        ];
        lines.map(|line| one_line(&line))
    }
}

impl Checklist<'_> {
    /// The scenarios that the manifest names and that exist, in its order.
    pub fn scenarios(&self) -> Vec<Scenario> {
        let entries = self.entries.iter();
        entries.filter_map(|entry| entry.scenario.clone()).collect()
    }

    /// The checklist, the coverage map and the totals. Without a report, scenarios are only mapped.
    pub fn render(&self, report: Option<&Report>) -> String {
        let mut lines = vec!["Checklist".to_owned()];
        for entry in &self.entries {
            lines.extend(entry.lines(report));
        }

        lines.push("\nCoverage map".into());
        lines.extend(self.coverage_lines());

        let totals = match report {
            Some(report) => terminal::summary(report),
            None => format!(
                "{} of {} scenarios mapped, none run",
                self.scenarios().len(),
                self.entries.len()
            ),
        };
        lines.push(format!("\n{totals}"));
        lines.join("\n")
    }

    fn coverage_lines(&self) -> Vec<String> {
        let mut coverage = Coverage::default();
        for Entry { item, .. } in &self.entries {
            coverage.add(&item.name, &item.parity_refs);
        }

        let mut lines = Vec::new();
        for backing in coverage.entries {
            let scenarios = backing.scenarios.join(", ");
            lines.push(format!("- {}", one_line(backing.reference)));
            lines.push(format!("  scenarios: {}", one_line(&scenarios)));
        }
        lines
    }
}

impl Entry<'_> {
    /// Shows the item once for each agent that ran it, or once if none did.
    fn lines(&self, report: Option<&Report>) -> Vec<String> {
        let Some(scenario) = &self.scenario else {
            return self.item.lines("MISSING").into();
        };
        let Some(report) = report else {
            return self.item.lines("MAPPED").into();
        };

        let id = scenario.id();
        let mut lines = Vec::new();
        for case in report.scenarios.iter().filter(|case| case.id() == id) {
            lines.extend(self.item.lines(case.verdict().label()));
            lines.extend(result_lines(case));
        }
        if lines.is_empty() {
            lines.extend(self.item.lines("MISSING"));
        }
        lines
    }
}

fn result_lines(case: &CaseReport) -> Vec<String> {
    let tools = if case.tool_uses.is_empty() {
        "none".into()
    } else {
        case.tool_uses.join(", ")
    };
    let figures = format!(
        "agent={} iterations={} requests={} tool_uses={tools} tool_errors={}",
        case.agent, case.iterations, case.request_count, case.tool_error_count
    );

    let mut lines = vec![
        format!("  result: {}", one_line(&figures)),
        format!("  final: {:?}", case.final_message),
    ];
    if let Some(reason) = &case.reason {
        lines.push(format!("  reason: {}", one_line(reason)));
    }
    if case.fails_run() {
        lines.push(terminal::after_label("  ", &terminal::explanation(case)));
    }
    lines
}
