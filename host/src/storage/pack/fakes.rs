//! What a hermetic test needs besides players: counting its fakes, and cleaning up after itself.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;

use anyhow::{Result, anyhow, ensure};

use super::python::dictionary;

/// How often each fake was used.
#[derive(Debug, Default)]
pub struct FakeHits(Mutex<BTreeMap<String, u64>>);

impl FakeHits {
    pub fn hit(&self, name: &str) {
        *self.0.lock().unwrap().entry(name.into()).or_default() += 1;
    }

    /// Fails unless these fakes were hit exactly this often, and no other was hit at all.
    pub fn require(&self, expected: &[(&str, u64)]) -> Result<()> {
        let hits = self.0.lock().unwrap().clone();
        let unlisted = hits
            .keys()
            .filter(|name| expected.iter().all(|(listed, _)| listed != name));
        self.require_listed(
            &expected
                .iter()
                .copied()
                .chain(unlisted.map(|name| (name.as_str(), 0)))
                .collect::<Vec<_>>(),
        )
    }

    /// Like [`require`](Self::require), but ignores other fakes, as Omi's implementation does.
    pub fn require_listed(&self, expected: &[(&str, u64)]) -> Result<()> {
        let hits = self.0.lock().unwrap().clone();
        let actual: Vec<_> = expected
            .iter()
            .map(|&(name, _)| (name, hits.get(name).copied().unwrap_or(0)))
            .collect();
        let show = |counts: &[(&str, u64)]| {
            dictionary(
                counts
                    .iter()
                    .map(|&(name, count)| (name.into(), count.into())),
            )
        };
        ensure!(
            actual == expected,
            "fake hits mismatch: expected={}, actual={}",
            show(expected),
            show(&actual)
        );
        Ok(())
    }
}

/// Hooks that run last registered first. All of them run, even after an error or a panic.
#[derive(Default)]
pub struct Cleanup<'a>(Vec<Box<dyn FnOnce() -> Result<()> + Send + 'a>>);

impl<'a> Cleanup<'a> {
    pub fn push(&mut self, hook: impl FnOnce() -> Result<()> + Send + 'a) {
        self.0.push(Box::new(hook));
    }

    /// Runs the hooks. The error is the body's if it has one, and otherwise that of the first hook to fail.
    pub fn finish<T>(mut self, body: Result<T>) -> Result<T> {
        let hooks = self.run();
        body.and_then(|value| hooks.map(|()| value))
    }

    fn run(&mut self) -> Result<()> {
        let mut first = Ok(());
        while let Some(hook) = self.0.pop() {
            first = first.and(
                catch_unwind(AssertUnwindSafe(hook))
                    .unwrap_or_else(|_| Err(anyhow!("a cleanup hook panicked"))),
            );
        }
        first
    }
}

impl Drop for Cleanup<'_> {
    fn drop(&mut self) {
        let _ = self.run();
    }
}
