//! What a hermetic test needs besides players: counting its fakes, and cleaning up after itself.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;

use anyhow::{Result, anyhow, ensure};

use super::python::dictionary;

/// Counts how often each of a test's fakes was used.
#[derive(Debug, Default)]
pub struct FakeHits(Mutex<BTreeMap<String, u64>>);

impl FakeHits {
    /// Counts one use of the fake with this name.
    pub fn hit(&self, name: &str) {
        let mut hits = self.0.lock().unwrap();
        *hits.entry(name.into()).or_default() += 1;
    }

    /// Fails unless these fakes were hit exactly this often, and no other was hit at all.
    pub fn require(&self, expected: &[(&str, u64)]) -> Result<()> {
        let hits = self.0.lock().unwrap().clone();
        let mut all_expected = expected.to_vec();
        for name in hits.keys() {
            let is_listed = expected.iter().any(|(listed, _)| listed == name);
            if !is_listed {
                all_expected.push((name, 0));
            }
        }
        self.require_listed(&all_expected)
    }

    /// Like [`require`](Self::require), but ignores other fakes, as Omi's implementation does.
    pub fn require_listed(&self, expected: &[(&str, u64)]) -> Result<()> {
        let hits = self.0.lock().unwrap().clone();
        let mut actual = expected.to_vec();
        for (name, count) in &mut actual {
            *count = hits.get(*name).copied().unwrap_or(0);
        }
        ensure!(
            actual == expected,
            "fake hits mismatch: expected={}, actual={}",
            show_counts(expected),
            show_counts(&actual)
        );
        Ok(())
    }
}

fn show_counts(counts: &[(&str, u64)]) -> String {
    let members = counts
        .iter()
        .map(|&(name, count)| (name.into(), count.into()));
    dictionary(members)
}

type Hook<'a> = Box<dyn FnOnce() -> Result<()> + Send + 'a>;

/// Hooks that run last registered first. All of them run, even after an error or a panic, and also when this is dropped.
#[derive(Default)]
pub struct Cleanup<'a>(Vec<Hook<'a>>);

impl<'a> Cleanup<'a> {
    /// Registers a hook, which will run before those that were registered earlier.
    pub fn push(&mut self, hook: impl FnOnce() -> Result<()> + Send + 'a) {
        self.0.push(Box::new(hook));
    }

    /// Runs the hooks. The error is the body's if it has one, and otherwise that of the first hook to fail.
    pub fn finish<T>(mut self, body: Result<T>) -> Result<T> {
        let cleaned_up = self.run_hooks();
        let value = body?;
        cleaned_up?;
        Ok(value)
    }

    fn run_hooks(&mut self) -> Result<()> {
        let mut outcome = Ok(());
        while let Some(hook) = self.0.pop() {
            let result = catch_unwind(AssertUnwindSafe(hook))
                .unwrap_or_else(|_| Err(anyhow!("a cleanup hook panicked")));
            if outcome.is_ok() {
                outcome = result;
            }
        }
        outcome
    }
}

impl Drop for Cleanup<'_> {
    fn drop(&mut self) {
        let _ = self.run_hooks();
    }
}
