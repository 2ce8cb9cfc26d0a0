//! What a session says of its test once it has ended.

use std::sync::Mutex;

/// The advice for calls that went past their test's session.
pub const EARLY_CLIENT: &str = "a client that is made at import time reaches no test's session; under pytest, \
                                set `parity_autouse = true`, and under Vitest, import parity-harness/vitest first";

/// The texts may hold anything that a client or a component wrote. Escape them before printing.
#[derive(Clone, Debug, Default)]
pub struct Verdict {
    /// Any one of these fails the test.
    pub failures: Vec<String>,
    /// What a test may have provoked on purpose, and so does not fail it.
    pub warnings: Vec<String>,
}

impl Verdict {
    pub fn is_ok(&self) -> bool {
        self.failures.is_empty()
    }

    pub fn merge(&mut self, other: Self) {
        self.failures.extend(other.failures);
        self.warnings.extend(other.warnings);
    }
}

/// Counts the times that something went wrong, and keeps the first cause.
///
/// A client that retries can go wrong any number of times, so the later causes are not kept.
#[derive(Default)]
pub struct Tally(Mutex<Option<Counted>>);

#[derive(Clone)]
pub struct Counted {
    pub count: usize,
    pub first: String,
}

impl Tally {
    /// Returns the count so far, this one included.
    pub fn add(&self, cause: &str) -> usize {
        let mut counted = self.0.lock().unwrap();
        let counted = counted.get_or_insert_with(|| Counted {
            count: 0,
            first: cause.to_owned(),
        });
        counted.count += 1;
        counted.count
    }

    /// `None` if nothing has gone wrong.
    pub fn read(&self) -> Option<Counted> {
        self.0.lock().unwrap().clone()
    }
}
