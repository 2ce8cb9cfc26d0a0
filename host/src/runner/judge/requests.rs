//! Judges the session of a trial: the agent asked the model, and only for what the mock could answer.

use std::sync::Arc;

use super::evidence::Evidence;
use crate::model::{Failure, Received};
use crate::session::{Entry, is_miss};

/// With `no_request`, the agent must not ask the model at all.
pub fn failures(evidence: &Evidence, no_request: bool) -> Vec<Failure> {
    let Evidence {
        entries, dropped, ..
    } = evidence;
    let mut failures = Vec::new();
    for failure in entries.iter().filter_map(|entry| unanswered(entry)) {
        if !failures.contains(&failure) {
            failures.push(failure);
        }
    }
    failures.extend(beyond_the_journal(evidence));
    if no_request {
        failures.extend(model_asked(entries));
    } else {
        failures.extend(model_never_asked(entries));
    }
    if *dropped > 0 {
        failures.push(Failure::new(
            "the journal",
            "room for every request",
            format!("{dropped} did not fit"),
        ));
    }
    failures
}

/// A request that missed, or that the real API would refuse.
fn unanswered(entry: &Entry) -> Option<Failure> {
    let request = &entry.received;
    if !is_miss(&request.kind, &request.method) && request.kind != Received::REFUSED {
        return None;
    }
    let error = entry.error.as_deref().unwrap_or_default();
    let expected = match request.kind.as_str() {
        Received::REFUSED => "a request that the real API accepts",
        _ => "a request that the mock can answer",
    };
    Some(Failure::new(
        format!("{} {}", request.method, request.path),
        expected,
        format!("{}: {error}", request.status),
    ))
}

/// The failures of the session's verdict, unless they only sum up misses that the journal shows.
fn beyond_the_journal(evidence: &Evidence) -> Vec<Failure> {
    let requests = evidence.entries.iter().map(|entry| &entry.received);
    let shown = requests
        .filter(|request| is_miss(&request.kind, &request.method))
        .count();
    if shown > 0 && shown >= evidence.misses {
        return Vec::new();
    }
    let failure = |text| Failure::new("the mock's verdict", "an answer to every call", text);
    evidence.verdict.failures.iter().map(failure).collect()
}

fn model_asked(entries: &[Arc<Entry>]) -> Option<Failure> {
    let requests = entries.iter().map(|entry| &entry.received);
    let asking = [Received::TURN, Received::SIDE, Received::MISS];
    let count = requests
        .filter(|request| asking.contains(&&*request.kind))
        .count();
    (count > 0).then(|| Failure::new("requests to the model", "none", count.to_string()))
}

fn model_never_asked(entries: &[Arc<Entry>]) -> Option<Failure> {
    let mut others = Vec::new();
    for request in entries.iter().map(|entry| &entry.received) {
        if request.kind == Received::TURN {
            return None;
        }
        let Received {
            method,
            path,
            status,
            ..
        } = request;
        others.push(format!("{method} {path} ({status})"));
    }

    let actual = if others.is_empty() {
        "the agent never called the model".into()
    } else {
        format!("only {}", others.join(", "))
    };
    Some(Failure::new(
        "requests to the model",
        "at least one message request",
        actual,
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::process::Exit;
    use crate::runner::agent::Finished;
    use crate::runner::judge::Driven;
    use crate::session::Verdict;

    /// The checks that fail, given the kind of each request and the session's count of misses.
    fn failed(kinds: &[&str], misses: usize) -> Vec<String> {
        let entry = |kind: &&str| {
            let mut entry = Entry::default();
            entry.received.method = "GET".into();
            entry.received.path = "/listen".into();
            entry.received.kind = kind.to_string();
            Arc::new(entry)
        };
        let mut verdict = Verdict::default();
        if misses > 0 {
            verdict.failures.push(format!("{misses} missed"));
        }
        let evidence = Evidence {
            finished: Finished {
                end: Ok(Exit::Code(0)),
                stdout: String::new(),
                stderr: String::new(),
            },
            driven: Driven::OnePrompt {
                interrupted_at: None,
            },
            entries: kinds.iter().map(entry).collect(),
            dropped: 0,
            misses,
            verdict,
        };
        let failures = failures(&evidence, false).into_iter();
        failures.map(|failure| failure.check).collect()
    }

    #[test]
    fn a_miss_that_the_journal_shows_is_reported_once() {
        let kinds = [Received::TURN, Received::MISS, Received::MISS];
        assert_eq!(failed(&kinds, 2), ["GET /listen"]);
    }

    #[test]
    fn a_miss_that_only_the_session_counted_fails_too() {
        assert!(failed(&[Received::TURN], 0).is_empty());
        assert_eq!(failed(&[Received::TURN], 1), ["the mock's verdict"]);
        assert_eq!(
            failed(&[Received::TURN, Received::MISS], 2),
            ["GET /listen", "the mock's verdict"]
        );
    }
}
