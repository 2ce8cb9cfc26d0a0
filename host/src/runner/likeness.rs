//! What two trials of a case must have in common, beyond passing its checks. `stress` compares each
//! rerun with the plain run by it.
//!
//! Tool results hold times and process ids, and a reply may quote them. So the answer and the
//! usage are also compared by how they stand to what the mock sent in the same trial.

use std::sync::Arc;

use crate::model::{Failure, Outcome, Part, Role};
use crate::session::Entry;
use crate::text::excerpt;

/// How much of a value a failure shows.
const MAX_SHOWN_CHARS: usize = 2000;

/// The aspects of one trial, always in the same order.
pub struct Likeness {
    aspects: Vec<Aspect>,
}

/// One thing in which two trials must agree.
struct Aspect {
    check: &'static str,
    value: String,
    /// How the value stands to what the mock sent. Trials that agree in this may differ in the value.
    relative: Option<String>,
}

impl Likeness {
    /// `root` is the case's folder, which is another in each trial.
    pub fn new(outcome: &Outcome, entries: &[Arc<Entry>], root: &str) -> Self {
        let turns: Vec<_> = outcome.turns().map(|request| request.turn + 1).collect();
        let results = outcome.results();
        let errors: Vec<_> = results.iter().map(|result| result.is_error).collect();

        let mut aspects = vec![
            Aspect::exact("the exit code", number(outcome.exit_code)),
            Aspect::exact("the turns that it asked for", format!("{turns:?}")),
            Aspect::exact("the replies that it sent back", sent_back(entries)),
            Aspect::exact("which tool results are errors", format!("{errors:?}")),
            final_message(outcome),
            output_tokens(outcome, entries),
        ];
        for aspect in &mut aspects {
            aspect.value = aspect.value.replace(root, "$CASE");
            if let Some(relative) = &mut aspect.relative {
                *relative = relative.replace(root, "$CASE");
            }
        }
        Self { aspects }
    }

    /// A failure for each aspect in which this trial differs from the plain one.
    pub fn differences(&self, plain: &Self) -> Vec<Failure> {
        let mut failures = Vec::new();
        for (aspect, plain) in self.aspects.iter().zip(&plain.aspects) {
            if !aspect.agrees_with(plain) {
                let expected = excerpt(&plain.value, MAX_SHOWN_CHARS) + ", as in the plain run";
                let actual = excerpt(&aspect.value, MAX_SHOWN_CHARS);
                failures.push(Failure::new(aspect.check, expected, actual));
            }
        }
        failures
    }
}

impl Aspect {
    fn exact(check: &'static str, value: String) -> Self {
        Self {
            check,
            value,
            relative: None,
        }
    }

    fn agrees_with(&self, other: &Self) -> bool {
        self.value == other.value || self.relative.is_some() && self.relative == other.relative
    }
}

/// The final message, and what it has before and after the model's answer.
fn final_message(outcome: &Outcome) -> Aspect {
    let message = outcome.final_message.as_deref().unwrap_or_default();
    let around_answer = message.split_once(outcome.last_reply().trim());
    Aspect {
        check: "the final message",
        value: format!("{message:?}"),
        relative: around_answer.map(|around| format!("{around:?}")),
    }
}

/// The output tokens that the agent counted, and by how many they exceed those that the mock sent.
fn output_tokens(outcome: &Outcome, entries: &[Arc<Entry>]) -> Aspect {
    let mut sent = 0;
    for entry in entries {
        if let Some(turn) = &entry.exchange
            && let Some(usage) = turn.reply.usage
        {
            sent += i128::from(usage.output_tokens);
        }
    }
    let counted = outcome.usage.map(|usage| usage.output_tokens);
    Aspect {
        check: "the output tokens that it counted",
        value: number(counted),
        relative: counted.map(|tokens| (i128::from(tokens) - sent).to_string()),
    }
}

/// The model's earlier replies as the agent assembled them, without their ids.
fn sent_back(entries: &[Arc<Entry>]) -> String {
    let mut exchanges = entries.iter().filter_map(|entry| entry.exchange.as_ref());
    let messages = match exchanges.next_back() {
        Some(turn) => &turn.shown[..],
        None => &[],
    };
    let replies = messages
        .iter()
        .filter(|message| message.role == Role::Assistant);

    let mut thinking = String::new();
    let mut text = String::new();
    let mut tool_calls = String::new();
    for part in replies.flat_map(|reply| &reply.parts) {
        match part {
            Part::Thinking(more) => thinking += more,
            Part::Text(more) => text += more,
            Part::ToolCall(call) => tool_calls += &format!(", {} {}", call.name, call.input),
            Part::ToolResult(_) | Part::Other(_) => {}
        }
    }
    format!("thinking {thinking:?}, text {text:?}{tool_calls}")
}

fn number(value: Option<impl ToString>) -> String {
    value.map_or("none".into(), |value| value.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Message;

    /// The likeness of a trial in the folder `root`, whose agent showed `shown` for `answer`.
    fn trial(root: &str, answer: &str, shown: &str) -> Likeness {
        let outcome = Outcome {
            final_message: Some(shown.into()),
            messages: vec![Message::new(Role::Assistant, answer)],
            ..Outcome::default()
        };
        Likeness::new(&outcome, &[], root)
    }

    #[test]
    fn an_answer_may_differ_if_the_agent_shows_it_in_the_same_way() {
        let plain = trial("/one", "pid 1", "In /one: pid 1");
        let rerun = trial("/two", "pid 2", "In /two: pid 2");
        assert_eq!(rerun.differences(&plain), []);
    }

    #[test]
    fn a_message_that_shows_the_answer_in_another_way_differs() {
        let plain = trial("/one", "pid 1", "pid 1");
        for shown in ["pid", "pid 2pid 2"] {
            let differences = trial("/two", "pid 2", shown).differences(&plain);
            let checks: Vec<_> = differences.iter().map(|found| &found.check).collect();
            assert_eq!(checks, ["the final message"], "{shown}");
        }
    }
}
