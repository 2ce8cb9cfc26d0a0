//! What two runs of a case must have in common, beyond passing its checks.
//!
//! Tool results hold times and process ids, and a reply may quote them. So the answer and the
//! usage are compared by how they stand to what the mock sent in the same run.

use std::sync::Arc;

use crate::mock::Entry;
use crate::model::{Failure, Outcome, Part, Role};
use crate::text::excerpt;

#[derive(Default)]
pub struct Likeness(Vec<Aspect>);

struct Aspect {
    check: &'static str,
    shown: String,
    /// Runs agree if either this or `shown` does.
    relative: String,
}

impl Likeness {
    /// `root` is the case's folder, which is another in each run.
    pub fn new(outcome: &Outcome, entries: &[Arc<Entry>], root: &str) -> Self {
        let aspect = |check, shown: String, relative: Option<String>| {
            let relative = relative.as_ref().unwrap_or(&shown).replace(root, "$CASE");
            Aspect {
                check,
                shown: shown.replace(root, "$CASE"),
                relative,
            }
        };
        let (message, answer) = (
            outcome.final_message.clone().unwrap_or_default(),
            outcome.last_reply(),
        );
        let around_answer = message
            .split_once(answer.trim())
            .map(|around| format!("{around:?}"));
        let replies = entries
            .iter()
            .filter_map(|entry| entry.exchange.as_ref()?.1.usage);
        let sent: i128 = replies.map(|usage| i128::from(usage.output_tokens)).sum();
        let counted = outcome.usage.map(|usage| usage.output_tokens);
        let excess = counted.map(|tokens| format!("{:+}", i128::from(tokens) - sent));
        let turns: Vec<_> = outcome.turns().map(|request| request.turn + 1).collect();
        let failed: Vec<_> = outcome
            .results()
            .iter()
            .map(|result| result.is_error)
            .collect();
        Self(vec![
            aspect("the exit code", number(outcome.exit_code), None),
            aspect("the turns that it asked for", format!("{turns:?}"), None),
            aspect("the replies that it sent back", echoed(entries), None),
            aspect("which tool results are errors", format!("{failed:?}"), None),
            aspect("the final message", format!("{message:?}"), around_answer),
            aspect("the output tokens that it counted", number(counted), excess),
        ])
    }

    pub fn differences(&self, plain: &Self) -> Vec<Failure> {
        let pairs = self.0.iter().zip(&plain.0);
        let differing = pairs
            .filter(|(this, plain)| this.shown != plain.shown && this.relative != plain.relative);
        let failure = |(this, plain): (&Aspect, &Aspect)| {
            let expected = format!("{}, as in the plain run", excerpt(&plain.shown, 2000));
            Failure::new(this.check, expected, excerpt(&this.shown, 2000))
        };
        differing.map(failure).collect()
    }
}

fn number(value: Option<impl ToString>) -> String {
    value.map_or("none".into(), |value| value.to_string())
}

/// The model's earlier replies as the agent assembled them, without their ids.
fn echoed(entries: &[Arc<Entry>]) -> String {
    let messages = entries
        .iter()
        .rev()
        .find_map(|entry| entry.exchange.as_ref())
        .into_iter()
        .flat_map(|(sent, _)| sent);
    let parts = messages
        .filter(|message| message.role == Role::Assistant)
        .flat_map(|message| &message.parts);
    let (mut thinking, mut text, mut calls) = (String::new(), String::new(), String::new());
    for part in parts {
        match part {
            Part::Thinking(more) => thinking += more,
            Part::Text(more) => text += more,
            Part::ToolCall(call) => calls += &format!(", {} {}", call.name, call.input),
            Part::ToolResult(_) | Part::Other(_) => {}
        }
    }
    format!("thinking {thinking:?}, text {text:?}{calls}")
}
