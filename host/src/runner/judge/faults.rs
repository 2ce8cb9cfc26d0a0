//! Finds the faults of a scenario that never struck, and so have tested nothing.
//!
//! It is enough that a fault strikes on one of its attempts, since an agent may give up early.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::json;

use crate::model::{Failure, Fault, Received};
use crate::session::{CaseTurn, Entry};

/// One request for a turn, and the faults that the scenario put on its reply.
struct Attempt<'a> {
    number: u32,
    faults: &'a [Fault],
}

impl Attempt<'_> {
    fn struck_by(&self) -> Option<&Fault> {
        self.faults.iter().find(|fault| fault.hits(self.number))
    }
}

/// Which turn of a case a request is for.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Place<'a> {
    kind: &'a str,
    step: Option<usize>,
    turn: usize,
}

impl<'a> Place<'a> {
    fn of(request: &'a Received) -> Self {
        Self {
            kind: &request.kind,
            step: request.step,
            turn: request.turn,
        }
    }

    /// The name of the check on this turn's faults.
    fn check(&self) -> String {
        let check = format!("the faults of turn {}", self.turn);
        match (self.kind, self.step) {
            (Received::TURN, None) => check,
            (Received::TURN, Some(step)) => format!("step {}: {check}", step + 1),
            (thread, _) => format!("{thread}: {check}"),
        }
    }
}

/// A failure for each fault that never struck.
pub fn idle(entries: &[Arc<Entry>]) -> Vec<Failure> {
    let mut attempts_by_turn = BTreeMap::<Place, Vec<Attempt>>::new();
    for entry in entries {
        let Some(CaseTurn { reply, .. }) = &entry.exchange else {
            continue;
        };
        let attempts = attempts_by_turn
            .entry(Place::of(&entry.received))
            .or_default();
        attempts.push(Attempt {
            number: entry.received.attempt,
            faults: &reply.faults,
        });
    }
    attempts_by_turn
        .iter()
        .flat_map(|(turn, attempts)| idle_in_turn(&turn.check(), attempts))
        .collect()
}

fn idle_in_turn(check: &str, attempts: &[Attempt]) -> Vec<Failure> {
    let struck: Vec<_> = attempts.iter().filter_map(Attempt::struck_by).collect();
    let numbers = attempts.iter().map(|attempt| attempt.number);
    let last_attempt = numbers.max().unwrap_or(0);

    let mut failures = Vec::new();
    for fault in attempts.iter().flat_map(|attempt| attempt.faults) {
        if struck.contains(&fault) {
            continue;
        }
        let why = if (1..=last_attempt).any(|number| fault.hits(number)) {
            "another fault comes before it".into()
        } else {
            format!("the agent's last attempt was number {last_attempt}")
        };
        let failure = Failure::new(
            check,
            format!("a strike by {}", json!(fault)),
            format!("it never struck: {why}"),
        );
        if !failures.contains(&failure) {
            failures.push(failure);
        }
    }
    failures
}

#[cfg(test)]
mod tests {
    use super::*;

    fn on(status: u16, attempts: &[u32]) -> Fault {
        Fault {
            attempts: attempts.into(),
            ..Fault::status(status)
        }
    }

    /// Why each fault is idle, after the agent has made this many attempts.
    fn reasons(faults: &[Fault], made: u32) -> Vec<String> {
        let attempts: Vec<_> = (1..=made)
            .map(|number| Attempt { number, faults })
            .collect();
        let failures = idle_in_turn("", &attempts).into_iter();
        failures.map(|failure| failure.actual).collect()
    }

    #[test]
    fn one_strike_is_enough() {
        assert!(reasons(&[on(500, &[1, 2, 3])], 1).is_empty());
        assert!(reasons(&[on(500, &[1]), on(529, &[])], 2).is_empty());
    }

    #[test]
    fn an_idle_fault_is_reported_once_with_its_cause() {
        assert_eq!(
            reasons(&[on(500, &[3])], 2),
            ["it never struck: the agent's last attempt was number 2"]
        );
        assert_eq!(
            reasons(&[on(500, &[]), on(529, &[2])], 2),
            ["it never struck: another fault comes before it"]
        );
    }
}
