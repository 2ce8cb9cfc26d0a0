//! A manifest of scenarios, checked against a parity document and against what is loaded.

use std::collections::HashMap;
use std::fmt::Write;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::{CaseReport, Report, terminal};
use crate::components::catalog::Scenario;
use crate::text::{read_typed, suggestion};

#[derive(Deserialize)]
#[serde(transparent)]
pub struct Manifest(Vec<Item>);

#[derive(Deserialize)]
struct Item {
    /// `name` or `pack/name`.
    name: String,
    category: String,
    description: String,
    parity_refs: Vec<String>,
}

impl Manifest {
    pub fn read(path: &Path) -> Result<Self> {
        let shape = "it must be a list of {name, category, description, parity_refs}";
        let manifest: Self = serde_json::from_str(&read_typed(path)?)
            .with_context(|| format!("{}: {shape}", path.display()))?;
        ensure!(
            !manifest.0.is_empty(),
            "{} lists no scenarios",
            path.display()
        );
        Ok(manifest)
    }

    /// A line for each reference that the document does not hold.
    pub fn missing_references(&self, document: &str) -> Vec<String> {
        let references = self
            .0
            .iter()
            .flat_map(|item| item.parity_refs.iter().map(move |it| (&item.name, it)));
        let missing = references
            .filter(|(_, reference)| reference.trim().is_empty() || !document.contains(*reference));
        missing
            .map(|(name, reference)| format!("{name}: {reference}"))
            .collect()
    }

    /// Pairs each item with its scenario, and says where the manifest differs from the packs that
    /// it draws on: it must list all their scenarios, once, in order.
    pub fn resolve(&self, loaded: &[Scenario]) -> (Vec<Option<Scenario>>, Vec<String>) {
        let position = |item: &Item| {
            loaded
                .iter()
                .position(|it| it.name == item.name || it.id() == item.name)
        };
        let positions: Vec<_> = self.0.iter().map(position).collect();
        let (mut problems, mut latest) = (Vec::new(), HashMap::new());
        for (Item { name, .. }, position) in self.0.iter().zip(&positions) {
            let Some(position) = *position else {
                let near = suggestion(name, loaded.iter().map(|it| it.name.as_str()));
                problems.push(format!(
                    "{name} is in the manifest, but is not a scenario{near}"
                ));
                continue;
            };
            match latest.insert(&loaded[position].pack.name, position) {
                Some(before) if before == position => {
                    problems.push(format!("{name} is in the manifest twice"))
                }
                Some(before) if before > position => {
                    problems.push(format!(
                        "{name} is out of order: it runs before {}",
                        loaded[before].name
                    ));
                }
                _ => {}
            }
        }
        for (position, scenario) in loaded.iter().enumerate() {
            if latest.contains_key(&scenario.pack.name) && !positions.contains(&Some(position)) {
                problems.push(format!(
                    "{} is a scenario, but is not in the manifest",
                    scenario.id()
                ));
            }
        }
        (
            positions
                .into_iter()
                .map(|position| Some(loaded[position?].clone()))
                .collect(),
            problems,
        )
    }

    /// The checklist and the coverage map. Without a report, scenarios are only mapped.
    pub fn checklist(&self, scenarios: &[Option<Scenario>], report: Option<&Report>) -> String {
        let mut text = String::from("Checklist\n");
        for (item, scenario) in self.0.iter().zip(scenarios) {
            let id = scenario.as_ref().map(Scenario::id);
            let cases = report
                .iter()
                .flat_map(|report| &report.scenarios)
                .filter(|case| Some(case.id()) == id);
            let mut cases: Vec<_> = cases.map(Some).collect();
            if cases.is_empty() {
                cases.push(None);
            }
            for case in cases {
                let status = case.map_or(
                    if id.is_some() && report.is_none() {
                        "MAPPED"
                    } else {
                        "MISSING"
                    },
                    terminal::verdict,
                );
                let _ = writeln!(text, "[{status}] {} ({})", item.name, item.category);
                let _ = writeln!(
                    text,
                    "  description: {}\n  references: {}",
                    item.description,
                    item.parity_refs.join(" | ")
                );
                text.extend(case.map(figures));
            }
        }
        text += "\nCoverage map\n";
        for (reference, names) in coverage(
            self.0
                .iter()
                .map(|item| (item.name.as_str(), &item.parity_refs)),
        ) {
            let _ = writeln!(text, "- {reference}\n  scenarios: {}", names.join(", "));
        }
        let mapped = || {
            format!(
                "{} of {} scenarios mapped, none run",
                scenarios.iter().flatten().count(),
                self.0.len()
            )
        };
        text + "\n" + &report.map_or_else(mapped, terminal::summary)
    }
}

/// From each reference, in order of appearance, to the scenarios that back it.
pub fn coverage<'a>(
    scenarios: impl Iterator<Item = (&'a str, &'a Vec<String>)>,
) -> Vec<(&'a str, Vec<&'a str>)> {
    let mut map: Vec<(&str, Vec<&str>)> = Vec::new();
    for (name, reference) in
        scenarios.flat_map(|(name, references)| references.iter().map(move |it| (name, it)))
    {
        match map.iter_mut().find(|(known, _)| known == reference) {
            Some((_, names)) if names.contains(&name) => {}
            Some((_, names)) => names.push(name),
            None => map.push((reference, vec![name])),
        }
    }
    map
}

fn figures(case: &CaseReport) -> String {
    let tools = if case.tool_uses.is_empty() {
        "none".into()
    } else {
        case.tool_uses.join(", ")
    };
    let mut text = format!(
        "  result: agent={} iterations={} requests={} tool_uses={tools} tool_errors={}\n  final: {:?}\n",
        case.agent, case.iterations, case.request_count, case.tool_error_count, case.final_message
    );
    text.extend(
        case.reason
            .as_ref()
            .map(|reason| format!("  reason: {reason}\n")),
    );
    text.extend(
        case.fails_run()
            .then(|| format!("  {}\n", terminal::explanation(case).replace('\n', "\n  "))),
    );
    text
}
