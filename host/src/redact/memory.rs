//! What a redactor keeps in mind from one value to the next, for as long as one recording or one captured call lasts.
//!
//! Only the second `strict` and `none` do. What the others give is frozen, and depends on each value alone.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use super::built_in::BuiltIn;
use super::markers::{self, Comparison, SECRET};
use super::redactor::Redactor;
use super::secrets::{MarkerOf, Secrets};
use super::tag_key;
use crate::canonical::{Json, Text};

const ANY_WORD: &str = "a request has [REDACTED_WORD] for a secret that is an ordinary word, so any other word would have \
                        passed too; record with a secret that has a digit, or add this one to the policy's `secrets`";

pub(super) struct Memory {
    secrets: Mutex<Secrets>,
    /// What stands in a request for a secret that is known only from another place.
    marker_in_requests: MarkerOf,
    has_ignored_tags: AtomicBool,
    has_taken_any_word: AtomicBool,
}

impl Memory {
    fn new(marker_in_requests: MarkerOf) -> Arc<Self> {
        Arc::new(Self {
            secrets: Mutex::default(),
            marker_in_requests,
            has_ignored_tags: false.into(),
            has_taken_any_word: false.into(),
        })
    }

    /// Keeps in mind what it took for a request to fit. What stood for a secret is a secret from now on.
    fn note(&self, comparison: &Comparison) {
        self.has_ignored_tags
            .fetch_or(comparison.has_ignored_tags, Ordering::Relaxed);
        self.has_taken_any_word
            .fetch_or(comparison.has_taken_any_word, Ordering::Relaxed);
        let mut secrets = self.secrets.lock().unwrap();
        for secret in &comparison.secrets {
            secrets.learn(secret);
        }
    }
}

/// Whose words a value is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Said {
    /// The client's, which are matched.
    InRequest,
    /// The API's, which are replayed.
    InReply,
}

impl Redactor {
    /// This redactor for one recording or its replay. A secret that it masks once is hidden in every later value.
    pub(crate) fn for_recording(&self) -> Self {
        self.with_memory(Memory::new(markers::of_recurrence))
    }

    /// The same for one captured call, whose request must hash alike whether or not it was masked before.
    pub(crate) fn for_call(&self) -> Self {
        self.with_memory(Memory::new(|_| SECRET))
    }

    /// Whether it hides secrets where they recur, and its markers are the ones that [`Self::fits`] knows.
    pub(crate) fn remembers(&self) -> bool {
        matches!(
            self.built_in(),
            Some(BuiltIn::Strict | BuiltIn::CredentialsAlone)
        )
    }

    /// How many secrets it knows by now.
    pub(crate) fn secret_count(&self) -> usize {
        self.memory()
            .map_or(0, |memory| memory.secrets.lock().unwrap().count())
    }

    /// Adds a text that the host itself has masked.
    pub(crate) fn remember(&self, secret: &str) {
        if let Some(memory) = self.memory() {
            memory.secrets.lock().unwrap().learn(secret);
        }
    }

    /// Hides the secrets that it knows by now. Returns whether there was any.
    pub(crate) fn hide_known(&self, value: &mut Json, said: Said) -> bool {
        self.learn_and_hide(None, value, said)
    }

    /// Learns what the component masked in the `original`, if it changed that, and hides all that is known.
    pub(super) fn learn_and_hide(
        &self,
        original: Option<&Json>,
        redacted: &mut Json,
        said: Said,
    ) -> bool {
        if !self.remembers() {
            return false;
        }
        let memory = self
            .memory()
            .cloned()
            .unwrap_or_else(|| Memory::new(|_| SECRET));
        let mut secrets = memory.secrets.lock().unwrap();
        if let Some(original) = original {
            secrets.learn_from(original, redacted);
        }
        let marker: MarkerOf = match said {
            Said::InRequest => memory.marker_in_requests,
            Said::InReply => |_| SECRET,
        };
        secrets.hide(redacted, marker, &|name: &Text| self.keeps(name))
    }

    /// Whether a request is the recorded one, though the two were not masked alike.
    pub(crate) fn fits(&self, recorded: &Json, sent: &Json) -> bool {
        let mut comparison = Comparison::default();
        let fits = self.remembers() && comparison.fits(recorded, sent);
        if fits && let Some(memory) = self.memory() {
            memory.note(&comparison);
        }
        fits
    }

    /// Rewrites a request as it was recorded as far as the two fit, so that a miss shows a real difference.
    pub(crate) fn conform(&self, recorded: &Json, sent: &mut Json) {
        if self.remembers() {
            Comparison::default().conform(recorded, sent);
        }
    }

    /// What to tell the user if requests were matched less strictly than they could have been.
    pub(crate) fn warnings_of_loose_matches(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        let Some(memory) = self.memory() else {
            return warnings;
        };
        if memory.has_ignored_tags.load(Ordering::Relaxed) {
            warnings.push(without_key());
        }
        if memory.has_taken_any_word.load(Ordering::Relaxed) {
            warnings.push(ANY_WORD.into());
        }
        warnings
    }
}

/// Says that personal data did not count in a match.
pub(crate) fn without_key() -> String {
    format!(
        "without the key of the recording's tags, addresses and phone numbers were matched as masked text, so another one would have passed too; set {} to the key that it was recorded with",
        tag_key::VARIABLE
    )
}
