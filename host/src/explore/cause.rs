//! Tells whether two failures have one cause.
//!
//! They do if they have the same symptom, and one script has all the features that the other was shrunk to.

use std::collections::BTreeSet;

use super::sketch::Sketch;
use crate::report::CaseReport;

/// The first check that a case fails, without what depends on where in the script it does.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Symptom(String);

impl Symptom {
    /// `None` unless the case fails.
    pub fn of(case: &CaseReport) -> Option<Self> {
        let check = case
            .failures
            .first()
            .filter(|_| case.fails_run())?
            .check
            .as_str();
        let check = match check.split_once(": ") {
            Some((step, rest)) if step.starts_with("step ") => rest,
            _ => check,
        };
        if check.starts_with("the file ") {
            return Some(Self("a file".into()));
        }
        // A result that is not the call's own may also tell of an effect that there was not.
        if check.starts_with("the effect of ") || check.starts_with("tool result ") {
            return Some(Self("what came of a tool call".into()));
        }
        Some(Self(check.replace(|c: char| c.is_ascii_digit(), "")))
    }
}

/// One cause of a symptom.
pub struct Cause {
    /// The case that is reported for it.
    pub name: String,
    /// How many other cases it explains.
    pub repeats: usize,
    /// The features of each sketch that is known to fail for it.
    signs: Vec<BTreeSet<String>>,
}

impl Cause {
    pub fn new(name: &str) -> Self {
        Self {
            name: name.into(),
            repeats: 0,
            signs: Vec::new(),
        }
    }

    pub fn learn(&mut self, failing: &[Sketch]) {
        self.signs.extend(failing.iter().map(Sketch::features));
    }

    pub fn explains(&self, sketch: &Sketch) -> bool {
        let features = sketch.features();
        self.signs.iter().any(|sign| sign.is_subset(&features))
    }
}
