//! A run, as one HTML page. This module gathers the values that `pages/run.html` lays out.

use std::time::Duration;

use anyhow::Result;
use serde::Serialize;
use serde_json::{Value, json};
use similar::{Change, ChangeTag, TextDiff};

use super::case::{CaseReport, Verdict};
use super::coverage::Coverage;
use super::run::{Report, distinct};
use super::{page, terminal};
use crate::model::{Failure, Received};

/// After this long, a comparison of expected with actual settles for a coarser result.
const DIFF_TIME: Duration = Duration::from_secs(1);

/// A stretch of the expected or the actual text.
#[derive(Serialize)]
struct Stretch {
    /// Whether the other side lacks it.
    marked: bool,
    text: String,
}

pub fn render(report: &Report) -> Result<String> {
    let cases = &report.scenarios;
    let ids: Vec<_> = cases.iter().map(CaseReport::id).collect();

    let mut case_views = Vec::new();
    for (index, case) in cases.iter().enumerate() {
        case_views.push(case_view(index, case));
    }
    let values = json!({
        "title": "parity run",
        "summary": terminal::summary(report),
        "failed": report.count(Verdict::Fail) > 0,
        "shard": report.shard,
        "agents": report.agents(),
        "rows": matrix_rows(report, &ids),
        "cases": case_views,
        "coverage": coverage_rows(cases, &ids),
    });
    page::render(include_str!("pages/run.html"), &values)
}

/// A row for each scenario, with a cell for each agent. A cell holds the index of its case, if there is one.
fn matrix_rows(report: &Report, ids: &[String]) -> Vec<Value> {
    let agents = report.agents();
    let index_of = |id: &String, agent: &str| {
        (0..ids.len()).find(|&index| ids[index] == *id && report.scenarios[index].agent == agent)
    };

    let mut rows = Vec::new();
    for id in distinct(ids) {
        let cells: Vec<_> = agents.iter().map(|agent| index_of(id, agent)).collect();
        rows.push(json!({ "id": id, "cells": cells }));
    }
    rows
}

/// A row for each reference, with the indexes of the cases that back it.
fn coverage_rows(cases: &[CaseReport], ids: &[String]) -> Vec<Value> {
    let mut coverage = Coverage::default();
    for (id, case) in ids.iter().zip(cases) {
        coverage.add(id, &case.parity_refs);
    }

    let mut rows = Vec::new();
    for backing in coverage.entries {
        let backs = |index: &usize| backing.scenarios.contains(&ids[*index].as_str());
        let indexes: Vec<_> = (0..ids.len()).filter(backs).collect();
        rows.push(json!({ "reference": backing.reference, "cases": indexes }));
    }
    rows
}

fn case_view(index: usize, case: &CaseReport) -> Value {
    let mut view = json!(case);
    view["index"] = index.into();
    view["id"] = case.id().into();
    view["verdict"] = case.verdict().label().into();
    view["failures"] = case.failures.iter().map(failure_view).collect();
    view["requests"] = case.requests.iter().map(request_view).collect();
    view
}

fn request_view(request: &Received) -> Value {
    let last_write = request.timeline.iter().map(|moment| moment.at_ms).max();

    let mut view = json!(request);
    view["timeline"] = json!(request.timeline);
    view["span_ms"] = last_write.unwrap_or(0).into();
    view
}

fn failure_view(failure: &Failure) -> Value {
    let diff = TextDiff::configure()
        .timeout(DIFF_TIME)
        .diff_words(&failure.expected, &failure.actual);
    json!({
        "check": failure.check,
        "expected": stretches(diff.iter_all_changes(), ChangeTag::Delete),
        "actual": stretches(diff.iter_all_changes(), ChangeTag::Insert),
    })
}

/// One side of a comparison. `only_here` is the tag of the words that this side alone has.
fn stretches<'a>(
    changes: impl Iterator<Item = Change<&'a str>>,
    only_here: ChangeTag,
) -> Vec<Stretch> {
    let mut stretches: Vec<Stretch> = Vec::new();
    for change in changes {
        let marked = change.tag() == only_here;
        if !marked && change.tag() != ChangeTag::Equal {
            continue;
        }
        match stretches.last_mut() {
            Some(last) if last.marked == marked => last.text.push_str(change.value()),
            _ => stretches.push(Stretch {
                marked,
                text: change.value().to_owned(),
            }),
        }
    }
    stretches
}
