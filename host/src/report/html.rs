//! A run, as one page that needs no network and no script.

use std::time::Duration;

use anyhow::Result;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use serde_json::{Value, json};
use similar::{ChangeTag, TextDiff};

use super::{CaseReport, Report, checklist, distinct, terminal};
use crate::model::{Failure, Received};
use crate::text::printable;

/// Renders a body inside the layout. The name's ending is what turns escaping on.
pub(super) fn page(body: &str, values: &Value) -> Result<String> {
    let source = include_str!("pages/layout.html").replace("<!-- body -->", body);
    let mut templates = Environment::new();
    templates.set_undefined_behavior(UndefinedBehavior::SemiStrict);
    Ok(printable(&templates.render_named_str("page.html", &source, Serde(values))?) + "\n")
}

pub fn render(report: &Report) -> Result<String> {
    let cases = &report.scenarios;
    let agents = distinct(cases.iter().map(|case| &case.agent));
    let ids: Vec<_> = cases.iter().map(CaseReport::id).collect();
    let row = |id: &String| {
        let own: Vec<_> = (0..cases.len())
            .filter(|index| ids[*index] == *id)
            .collect();
        let cell = |agent: &&String| own.iter().find(|index| cases[**index].agent == **agent);
        json!({ "id": id, "cells": agents.iter().map(cell).collect::<Vec<_>>() })
    };
    let backing = |(reference, names): (&str, Vec<&str>)| {
        let cases: Vec<_> = (0..cases.len())
            .filter(|index| names.contains(&ids[*index].as_str()))
            .collect();
        json!({ "reference": reference, "cases": cases })
    };
    let coverage = checklist::coverage(
        ids.iter()
            .zip(cases)
            .map(|(id, case)| (id.as_str(), &case.parity_refs)),
    );
    let values = json!({
        "title": "parity run",
        "summary": terminal::summary(report),
        "failed": report.count(CaseReport::fails_run) > 0,
        "shard": report.shard,
        "agents": agents,
        "rows": distinct(&ids).into_iter().map(row).collect::<Vec<_>>(),
        "cases": cases.iter().enumerate().map(case).collect::<Vec<_>>(),
        "coverage": coverage.into_iter().map(backing).collect::<Vec<_>>(),
    });
    page(include_str!("pages/run.html"), &values)
}

fn case((index, case): (usize, &CaseReport)) -> Value {
    let mut view = json!(case);
    view["index"] = index.into();
    view["id"] = case.id().into();
    view["verdict"] = terminal::verdict(case).into();
    view["failures"] = case.failures.iter().map(failure).collect();
    view["requests"] = case.requests.iter().map(request).collect();
    view
}

fn request(request: &Received) -> Value {
    let mut view = json!(request);
    view["timeline"] = json!(request.timeline);
    view["span_ms"] = request
        .timeline
        .iter()
        .map(|moment| moment.at_ms)
        .max()
        .unwrap_or(0)
        .into();
    view
}

/// Each side is a list of stretches, marked where the other side lacks them.
fn failure(failure: &Failure) -> Value {
    let diff = TextDiff::configure()
        .timeout(Duration::from_secs(1))
        .diff_words(&failure.expected, &failure.actual);
    let side = |own: ChangeTag| {
        let mut stretches: Vec<(bool, String)> = Vec::new();
        for change in diff
            .iter_all_changes()
            .filter(|change| [own, ChangeTag::Equal].contains(&change.tag()))
        {
            let marked = change.tag() == own;
            match stretches.last_mut().filter(|last| last.0 == marked) {
                Some((_, text)) => text.push_str(change.value()),
                None => stretches.push((marked, change.value().to_owned())),
            }
        }
        stretches
    };
    json!({ "check": failure.check, "expected": side(ChangeTag::Delete), "actual": side(ChangeTag::Insert) })
}
