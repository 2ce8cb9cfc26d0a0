//! The report of one scenario against one agent. Its fields are the members of a case in the JSON report.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::conversation::{self, Line};
use crate::components::catalog::Scenario;
use crate::digest::sha256;
use crate::model::{Failure, Outcome, Received, UserStep};
use crate::text::excerpt;

/// The most characters of any one text in a finished report.
pub const MAX_CHARS: usize = 4000;
/// The most characters of a text before it is masked. This is larger, because a secret that was cut in two would not
/// be recognised.
const MAX_UNMASKED_CHARS: usize = 100_000;
const MAX_CATEGORY_CHARS: usize = 100;

/// One scenario against one agent. The case's folder is written `$CASE`, so that runs compare.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct CaseReport {
    pub name: String,
    /// The name of the scenario pack.
    pub pack: String,
    pub category: String,
    pub description: String,
    pub parity_refs: Vec<String>,
    pub agent: String,
    pub status: Status,
    pub failures: Vec<Failure>,
    /// Why the case was skipped, why the profile expects it to fail, or a note that it passed all the same.
    pub reason: Option<String>,
    /// How many turns the conversation had. A retry is not another turn.
    pub iterations: usize,
    pub request_count: usize,
    /// The tool's name for each tool call, in order.
    pub tool_uses: Vec<String>,
    pub tool_error_count: usize,
    pub final_message: String,
    /// A hash of the whole final message as it was masked, if the report holds only the start of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub final_message_sha256: Option<String>,
    pub duration_ms: u64,
    pub requests: Vec<Received>,
    pub conversation: Vec<Line>,
    /// The end of what the agent wrote to stderr.
    pub stderr: String,
    /// A command that runs just this case.
    pub rerun: String,
    /// The case's folder, if `--keep` kept it.
    pub kept: Option<String>,
    /// The variants that the case was rerun under.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stress: Vec<Tried>,
    /// The smallest variant that made the case fail. The conversation and the requests are from that run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub variant: Option<String>,
    /// How often the case ran and passed, if it ran more than once. The rest is from its worst run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repeats: Option<Repeats>,
}

/// One rerun of a case under `--stress`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tried {
    pub variant: String,
    pub survived: bool,
}

/// Whether a case's checks held, as the JSON report has it. [`Verdict`] also weighs what the profile expects.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Pass,
    #[default]
    Fail,
    Skip,
}

/// How a case ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// Every check held.
    Pass,
    /// A check failed. Only this verdict fails the run.
    Fail,
    /// Checks failed, but only those that the agent's profile expects to.
    ExpectedFailure,
    /// The case says nothing about the agent, as when the agent lacks something that the scenario needs.
    Skip,
}

impl Verdict {
    pub(super) fn new(status: Status, has_reason: bool) -> Self {
        match status {
            Status::Pass => Self::Pass,
            Status::Skip => Self::Skip,
            Status::Fail if has_reason => Self::ExpectedFailure,
            Status::Fail => Self::Fail,
        }
    }

    /// The word for it in the terminal and in HTML.
    pub(super) fn label(self) -> &'static str {
        match self {
            Self::Pass => "PASS",
            Self::Fail => "FAIL",
            Self::ExpectedFailure => "XFAIL",
            Self::Skip => "SKIP",
        }
    }
}

/// The runs of a case under `--repeat`. One that is undecided has neither passed nor failed.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Repeats {
    pub runs: usize,
    pub passed: usize,
    pub failed: usize,
}

impl Repeats {
    pub fn is_flaky(&self) -> bool {
        self.passed > 0 && self.failed > 0
    }
}

impl CaseReport {
    /// The report of a case that has not run yet.
    pub fn new(scenario: &Scenario, agent: &str) -> Self {
        Self {
            name: scenario.name.clone(),
            pack: scenario.pack.name.clone(),
            category: excerpt(&scenario.category, MAX_CATEGORY_CHARS),
            description: excerpt(&scenario.description, MAX_CHARS),
            parity_refs: scenario.parity_refs.clone(),
            agent: agent.into(),
            ..Self::default()
        }
    }

    /// The scenario's full name, `pack/name`.
    pub fn id(&self) -> String {
        format!("{}/{}", self.pack, self.name)
    }

    pub fn verdict(&self) -> Verdict {
        Verdict::new(self.status, self.reason.is_some())
    }

    /// Whether the case fails the run. An expected failure does not.
    pub fn fails_run(&self) -> bool {
        self.verdict() == Verdict::Fail
    }

    /// Fills in what happened in the case whose folder was `root`.
    pub fn record(
        &mut self,
        outcome: Outcome,
        steps: &[UserStep],
        failures: Vec<Failure>,
        root: &str,
    ) {
        let mut turns_by_step = BTreeMap::new();
        for request in outcome.turns() {
            let turns = turns_by_step.entry(request.step).or_insert(0);
            *turns = (request.turn + 1).max(*turns);
        }
        self.iterations = turns_by_step.values().sum();
        self.request_count = outcome.requests.len();

        let tool_calls = outcome.calls();
        self.tool_uses = tool_calls.iter().map(|used| used.name.clone()).collect();
        let results = outcome.results();
        self.tool_error_count = results.iter().filter(|result| result.is_error).count();

        self.conversation = conversation::lines(&outcome, steps);
        self.failures = failures;
        self.final_message = outcome.final_message.unwrap_or_default();
        self.stderr = ending(outcome.stderr.trim_end(), MAX_UNMASKED_CHARS).to_owned();
        self.requests = outcome.requests;

        let tidy = |text: &str| excerpt(&text.replace(root, "$CASE"), MAX_UNMASKED_CHARS);
        for text in self.long_texts() {
            *text = tidy(text);
        }
        self.stderr = tidy(&self.stderr);
    }

    /// Cuts the texts to their size in a report. They must have been masked first.
    pub fn shorten(&mut self) {
        let will_be_cut = self.final_message.chars().count() > MAX_CHARS;
        if will_be_cut && !was_cut(&self.final_message) {
            self.final_message_sha256 = Some(sha256(&self.final_message));
        }

        for text in self.long_texts() {
            *text = excerpt(text, MAX_CHARS);
        }
        self.stderr = ending(&self.stderr, MAX_CHARS).to_owned();
    }

    /// The texts that may be of any length, and of which the start is kept.
    fn long_texts(&mut self) -> Vec<&mut String> {
        let mut texts = vec![&mut self.final_message];
        for failure in &mut self.failures {
            texts.push(&mut failure.check);
            texts.push(&mut failure.expected);
            texts.push(&mut failure.actual);
        }
        for line in &mut self.conversation {
            texts.push(&mut line.text);
        }
        texts
    }
}

/// Whether a text ends in the note that `excerpt` leaves when it cuts one.
pub fn was_cut(text: &str) -> bool {
    text.strip_suffix(" more bytes)")
        .map(|rest| rest.trim_end_matches(|c: char| c.is_ascii_digit()))
        .is_some_and(|rest| rest.ends_with("… ("))
}

/// The end of a text, in at most this many bytes.
fn ending(text: &str, bytes: usize) -> &str {
    let start = text.ceil_char_boundary(text.len().saturating_sub(bytes));
    &text[start..]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shortened(final_message: String) -> CaseReport {
        let mut case = CaseReport {
            final_message,
            ..CaseReport::default()
        };
        case.shorten();
        case
    }

    #[test]
    fn only_a_message_that_is_cut_and_was_whole_gets_a_hash() {
        let fits = shortened("é".repeat(MAX_CHARS));
        assert!(!was_cut(&fits.final_message));
        assert_eq!(fits.final_message_sha256, None);

        let whole = "é".repeat(MAX_CHARS + 1);
        let cut = shortened(whole.clone());
        assert!(was_cut(&cut.final_message));
        assert_eq!(cut.final_message_sha256, Some(sha256(whole)));

        let too_long = "a".repeat(MAX_UNMASKED_CHARS + 1);
        let cut_twice = shortened(excerpt(&too_long, MAX_UNMASKED_CHARS));
        assert_eq!(cut_twice.final_message_sha256, None);
    }

    #[test]
    fn an_ending_starts_at_a_whole_character() {
        assert_eq!(ending("aéb", 2), "b");
        assert_eq!(ending("aéb", 3), "éb");
        assert_eq!(ending("ab", 9), "ab");
    }
}
