//! Checks each request against the `expect` of the turn that answered it.

use parity_sdk::model::Sent;
use parity_sdk::{Checks, Outcome, Value};

use super::expected::apply;
use super::json::is_found;
use super::turns::Stretch;
use crate::program::{RequestFact, Test};

/// How much a failure shows of a text that may be a whole conversation.
const SHOWN_CHARS: usize = 300;

pub fn check(stretch: &Stretch, run: &Outcome, checks: &mut Checks) {
    for (index, turn) in stretch.turns.iter().enumerate() {
        let is_for_turn = |sent: &&Sent| stretch.has(&sent.request) && sent.request.turn == index;
        let attempts: Vec<_> = run.sent.iter().filter(is_for_turn).collect();
        let name = stretch.name(&format!("the request for turn {index}"));
        if attempts.is_empty() && !turn.expect.is_empty() {
            checks.fail(&name, "a request to check", "there is none");
            continue;
        }

        let has_retry = attempts.iter().any(|sent| sent.waited_ms.is_some());
        for fact in &turn.expect {
            if matches!(fact, RequestFact::WaitedMs(_)) && !has_retry {
                checks.fail(&name, "a retry, whose wait is checked", "there is none");
            }
            for sent in &attempts {
                check_fact(fact, sent, &name, checks);
            }
        }
    }
}

fn check_fact(fact: &RequestFact, sent: &Sent, name: &str, checks: &mut Checks) {
    match fact {
        RequestFact::Text(tests) => check_long_text(tests, name, "a text", &sent.text(), checks),
        RequestFact::System(tests) => {
            check_long_text(tests, name, "a system prompt", &sent.system, checks);
        }
        RequestFact::Tool {
            name: tool,
            is_offered,
        } => {
            if sent.tools.contains(tool) != *is_offered {
                let article = if *is_offered { "the" } else { "no" };
                let expected = format!("{article} tool {tool:?}");
                checks.fail(name, expected, format!("the tools {:?}", sent.tools));
            }
        }
        RequestFact::Json { pointer, value } => {
            let found = sent.body.pointer(pointer);
            let holds = match value.first() {
                Some(wanted) => is_found(wanted, found),
                None => found.is_none(),
            };
            if !holds {
                let describe = |value: Option<&Value>| match value {
                    Some(value) => format!("{value} at {pointer}"),
                    None => format!("nothing at {pointer}"),
                };
                checks.fail(name, describe(value.first()), describe(found));
            }
        }
        RequestFact::Header {
            name: header,
            tests,
        } => {
            let name = format!("{name}: the header {header}");
            match (tests, sent.headers.get(header)) {
                (Some(tests), Some(value)) => apply(tests, &name, value, checks),
                (Some(_), None) => checks.fail(&name, "that it is sent", "it is not"),
                (None, Some(value)) => checks.fail(&name, "none", format!("{value:?}")),
                (None, None) => {}
            }
        }
        RequestFact::WaitedMs(least) => {
            if let Some(waited) = sent.waited_ms.filter(|waited| waited < least) {
                let expected = format!("a wait of at least {least} ms before a retry");
                checks.fail(name, expected, format!("{waited} ms"));
            }
        }
    }
}

/// Shows only the end of the text, or the place at which it has what it must not.
fn check_long_text(tests: &[Test], name: &str, what: &str, text: &str, checks: &mut Checks) {
    for test in tests {
        match test {
            Test::Equals(whole) => checks.equal(name, text, whole.as_str()),
            Test::Contains(part) if !text.contains(part) => {
                let start = text.ceil_char_boundary(text.len().saturating_sub(SHOWN_CHARS));
                let actual = format!("none; it ends with {:?}", &text[start..]);
                checks.fail(name, format!("{what} with {part:?}"), actual);
            }
            Test::Contains(_) => {}
            Test::Lacks(part) => {
                if let Some(start) = text.find(part) {
                    let found: String = text[start..].chars().take(SHOWN_CHARS).collect();
                    let expected = format!("{what} without {part:?}");
                    checks.fail(name, expected, format!("it has {found:?}"));
                }
            }
        }
    }
}
