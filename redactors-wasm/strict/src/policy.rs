//! What the user adds to the built-in rules, and exempts from them. `policy_file` reads it from TOML.

use memchr::memmem::Finder;
use regex_lite::Regex;

use crate::edit::{self, Edit, Span};
use crate::names::{self, Kind};
use crate::settings::{Algorithm, Settings};
use crate::values::amid_base64;
use crate::{judge, rules};

/// A user's policy. Each list is the key of the same name in its file. The default adds and exempts nothing.
#[derive(Default)]
pub struct Policy {
    /// Folded names whose values are masked.
    pub(crate) keys: Vec<String>,
    pub(crate) patterns: Vec<Regex>,
    /// Literal texts that are masked everywhere, even in what is exempt.
    pub(crate) secrets: Vec<Finder<'static>>,
    /// Folded names whose values are exempt.
    pub(crate) keep_keys: Vec<String>,
    pub(crate) keep_values: Vec<Finder<'static>>,
    pub(crate) keep_patterns: Vec<Regex>,
    pub(crate) settings: Settings,
}

impl Policy {
    /// The same policy under the host's settings.
    pub fn with(self, settings: Settings) -> Self {
        Self { settings, ..self }
    }

    /// Whether the first algorithm applies.
    pub(crate) fn is_first(&self) -> bool {
        self.settings.algorithm == Algorithm::First
    }

    fn built_in_kind(&self, name: &str) -> Kind {
        if self.is_first() {
            names::kind(name)
        } else {
            judge::kind(name)
        }
    }

    /// How sensitive the value under a name is, by the policy or else by the built-in lists.
    pub(crate) fn kind(&self, name: &str) -> Kind {
        if self.keys.is_empty() && self.keep_keys.is_empty() {
            return self.built_in_kind(name);
        }
        let folded = names::folded(name);
        if self.keys.contains(&folded) {
            Kind::Listed
        } else if self.keep_keys.contains(&folded) {
            Kind::Kept
        } else {
            self.built_in_kind(name)
        }
    }

    /// Whether a name is one of `keep_keys`, and not of `keys` too.
    pub(crate) fn keeps(&self, name: &str) -> bool {
        !self.keep_keys.is_empty() && self.kind(name) == Kind::Kept
    }

    /// An edit for each occurrence of a literal secret.
    pub(crate) fn secrets_in(&self, text: &str) -> impl Iterator<Item = Edit> {
        occurrences(&self.secrets, text).map(Edit::secret)
    }

    /// An edit for each match of a pattern. If the pattern has a group named `secret`, only that group is masked.
    pub(crate) fn matches_in(&self, text: &str) -> impl Iterator<Item = Edit> {
        self.patterns
            .iter()
            .flat_map(|pattern| pattern.captures_iter(text))
            .filter_map(|groups| groups.name("secret").or(groups.get(0)))
            .filter(|found| !amid_base64(text, &found.range()))
            .map(|found| Edit::secret(found.range()))
    }

    /// Removes the edits that lie wholly within what the policy exempts.
    pub(crate) fn drop_exempt(&self, text: &str, edits: &mut Vec<Edit>) {
        if edits.is_empty() {
            return;
        }
        let exempt = self.exempt_spans(text);
        edits.retain(|edit| !edit::covers(&exempt, &edit.span));
    }

    /// The sorted, disjoint spans of a text that the policy exempts.
    pub(crate) fn exempt_spans(&self, text: &str) -> Vec<Span> {
        // They are gathered as edits, because `settle` sorts and joins those.
        let mut found = Vec::new();
        found.extend(occurrences(&self.keep_values, text).map(Edit::secret));
        for pattern in &self.keep_patterns {
            let matches = pattern.find_iter(text);
            found.extend(matches.map(|kept| Edit::secret(kept.range())));
        }
        if !self.is_first() && !self.keep_keys.is_empty() {
            found.extend(rules::kept_values(self, text).into_iter().map(Edit::secret));
        }
        edit::settle(text, &mut found);
        found.into_iter().map(|edit| edit.span).collect()
    }
}

fn occurrences(finders: &[Finder], text: &str) -> impl Iterator<Item = Span> {
    finders.iter().flat_map(|finder| {
        let length = finder.needle().len();
        let starts = finder.find_iter(text.as_bytes());
        starts.map(move |start| start..start + length)
    })
}
