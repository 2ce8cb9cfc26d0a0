//! Assertions that collect failures instead of stopping at the first.

use std::fmt::Debug;
use std::io::ErrorKind;
use std::path::PathBuf;

use crate::model::Failure;

pub struct Checks {
    workspace: PathBuf,
    failures: Vec<Failure>,
}

impl Checks {
    /// Checks that read files under `workspace`.
    pub fn new(workspace: impl Into<PathBuf>) -> Self {
        Self {
            workspace: workspace.into(),
            failures: Vec::new(),
        }
    }

    pub fn into_failures(self) -> Vec<Failure> {
        self.failures
    }

    pub fn fail(&mut self, check: &str, expected: impl Into<String>, actual: impl Into<String>) {
        self.failures.push(Failure::new(check, expected, actual));
    }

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

    pub fn contains(&mut self, check: &str, text: &str, part: &str) {
        if !text.contains(part) {
            self.fail(
                check,
                format!("text containing {part:?}"),
                format!("{text:?}"),
            );
        }
    }

    pub fn lacks(&mut self, check: &str, text: &str, part: &str) {
        if text.contains(part) {
            self.fail(check, format!("text without {part:?}"), format!("{text:?}"));
        }
    }

    /// The text of a workspace file. If it cannot be read, that is a failure.
    pub fn read(&mut self, path: &str) -> Option<String> {
        let text = std::fs::read_to_string(self.workspace.join(path));
        text.map_err(|error| {
            self.fail(
                &format!("the file {path}"),
                "a text file",
                error.to_string(),
            )
        })
        .ok()
    }

    /// The workspace file holds exactly this text.
    pub fn file(&mut self, path: &str, expected: &str) {
        if let Some(text) = self.read(path) {
            self.equal(&format!("the file {path}"), text.as_str(), expected);
        }
    }

    /// Nothing is at this workspace path, not even a broken link. Being unable to tell is a failure.
    pub fn absent(&mut self, path: &str) {
        let actual = match std::fs::symlink_metadata(self.workspace.join(path)) {
            Err(error) if error.kind() == ErrorKind::NotFound => return,
            Err(error) => format!("cannot tell: {error}"),
            Ok(_) => "it exists".to_owned(),
        };
        self.fail(&format!("the file {path}"), "no such file", actual);
    }
}
