//! The assertions with which a scenario judges a finished run.
//!
//! They collect failures instead of stopping at the first, so that one report shows all of them.

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};

use crate::model::{Change, Failure, Outcome};

/// How many unexpected changes get a failure each. One more failure counts the others.
const MAX_LISTED_CHANGES: usize = 10;

/// Collects the failures of one run. Each `check` argument is the name that a report shows.
pub struct Checks {
    workspace: PathBuf,
    failures: Vec<Failure>,
    /// The workspace paths that the checks have named so far.
    named_paths: BTreeSet<PathBuf>,
}

impl Checks {
    /// Checks that read files under `workspace`.
    pub fn new(workspace: impl Into<PathBuf>) -> Self {
        Self {
            workspace: workspace.into(),
            failures: Vec::new(),
            named_paths: BTreeSet::new(),
        }
    }

    /// The failures, in the order in which they were found.
    pub fn into_failures(self) -> Vec<Failure> {
        self.failures
    }

    /// Adds a failure.
    pub fn fail(&mut self, check: &str, expected: impl Into<String>, actual: impl Into<String>) {
        self.failures.push(Failure::new(check, expected, actual));
    }

    /// The two values are equal.
    pub fn equal<A: Debug + PartialEq<E>, E: Debug>(
        &mut self,
        check: &str,
        actual: A,
        expected: E,
    ) {
        if actual != expected {
            self.fail(check, format!("{expected:?}"), format!("{actual:?}"));
        }
    }

    /// The text has this part.
    pub fn contains(&mut self, check: &str, text: &str, part: &str) {
        if !text.contains(part) {
            let expected = format!("text containing {part:?}");
            self.fail(check, expected, format!("{text:?}"));
        }
    }

    /// The text does not have this part.
    pub fn lacks(&mut self, check: &str, text: &str, part: &str) {
        if text.contains(part) {
            self.fail(check, format!("text without {part:?}"), format!("{text:?}"));
        }
    }

    /// The text of a workspace file. If it cannot be read, that is a failure.
    pub fn read(&mut self, path: &str) -> Option<String> {
        self.may_change(path);
        match std::fs::read_to_string(self.workspace.join(path)) {
            Ok(text) => Some(text),
            Err(error) => {
                self.fail(&file_check(path), "a text file", error.to_string());
                None
            }
        }
    }

    /// The same for a file that need not be text.
    pub fn read_bytes(&mut self, path: &str) -> Option<Vec<u8>> {
        self.may_change(path);
        let read = std::fs::read(self.workspace.join(path));
        read.map_err(|error| self.fail(&file_check(path), "a file", error.to_string()))
            .ok()
    }

    /// The workspace file holds exactly this text.
    pub fn file(&mut self, path: &str, expected: &str) {
        if let Some(text) = self.read(path) {
            self.equal(&file_check(path), text.as_str(), expected);
        }
    }

    /// Nothing is at this workspace path, not even a broken link. Being unable to tell is a failure.
    pub fn absent(&mut self, path: &str) {
        self.may_change(path);
        let actual = match std::fs::symlink_metadata(self.workspace.join(path)) {
            Err(error) if error.kind() == ErrorKind::NotFound => return,
            Err(error) => format!("cannot tell: {error}"),
            Ok(_) => "it exists".to_owned(),
        };
        self.fail(&file_check(path), "no such file", actual);
    }

    /// Exempts a workspace file from [`rest_unchanged`](Self::rest_unchanged) without checking it.
    pub fn may_change(&mut self, path: &str) {
        self.named_paths.insert(without_dots(path));
    }

    /// The agent added, edited and removed no file other than those that have been named to
    /// [`read`](Self::read), [`file`](Self::file), [`absent`](Self::absent) or
    /// [`may_change`](Self::may_change). So call it after those.
    pub fn rest_unchanged(&mut self, run: &Outcome) {
        let unexpected: Vec<_> = run
            .changes
            .iter()
            .filter(|(path, _)| !self.named_paths.contains(Path::new(path)))
            .collect();

        for (path, change) in unexpected.iter().take(MAX_LISTED_CHANGES) {
            let check = file_check(path);
            match change {
                Change::Added => self.fail(&check, "no such file", "it exists"),
                Change::Edited => self.fail(&check, "as it was set up", "it was changed"),
                Change::Removed => self.fail(&check, "as it was set up", "it is gone"),
            }
        }

        let unlisted = unexpected.len().saturating_sub(MAX_LISTED_CHANGES);
        if unlisted > 0 {
            let actual = format!("{unlisted} more were added, changed or removed");
            self.fail("the other files", "as they were set up", actual);
        }
    }
}

/// The name of every check of one file.
fn file_check(path: &str) -> String {
    format!("the file {path}")
}

/// Resolves each `.` and `..`, so that the path is spelled as in [`Outcome::changes`].
fn without_dots(path: &str) -> PathBuf {
    let mut resolved = PathBuf::new();
    for part in Path::new(path).components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if resolved.file_name().is_some() => {
                resolved.pop();
            }
            other => resolved.push(other),
        }
    }
    resolved
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run_that_added(paths: &[&str]) -> Outcome {
        let changes = paths.iter().map(|path| (path.to_string(), Change::Added));
        Outcome {
            changes: changes.collect(),
            ..Outcome::default()
        }
    }

    fn failed(checks: Checks) -> Vec<String> {
        let failures = checks.into_failures().into_iter();
        failures.map(|failure| failure.check).collect()
    }

    #[test]
    fn only_a_change_that_no_check_named_is_unexpected() {
        let mut checks = Checks::new("no such folder");
        checks.may_change("./out//a.txt");
        checks.may_change("out/../b.txt");
        checks.may_change("../c.txt");
        checks.absent("d.txt");
        checks.rest_unchanged(&run_that_added(&["out/a.txt", "b.txt", "c.txt", "d.txt"]));
        assert_eq!(failed(checks), ["the file c.txt"]);
    }

    #[test]
    fn many_changes_are_counted_rather_than_listed() {
        let names: Vec<_> = (0..MAX_LISTED_CHANGES + 3).map(|n| n.to_string()).collect();
        let names: Vec<_> = names.iter().map(String::as_str).collect();
        let mut checks = Checks::new("no such folder");
        checks.rest_unchanged(&run_that_added(&names));

        let failures = checks.into_failures();
        assert_eq!(failures.len(), MAX_LISTED_CHANGES + 1);
        assert!(failures[MAX_LISTED_CHANGES].actual.starts_with("3 more"));
    }
}
