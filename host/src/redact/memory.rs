//! What a redactor keeps in mind from one value to the next, for as long as one recording or one captured call lasts.
//!
//! Only the second `strict` and `none` do. What the others give is frozen, and depends on each value alone.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use super::built_in::BuiltIn;
use super::markers::{Comparison, RECURRENCE, SECRET};
use super::redactor::Redactor;
use super::secrets::Secrets;
use super::tag_key;
use crate::canonical::{Json, Text};

pub(super) struct Memory {
    secrets: Mutex<Secrets>,
    /// What stands in a request for a secret that is known only from another place.
    marker_in_requests: &'static str,
    has_ignored_tags: AtomicBool,
}

impl Memory {
    fn new(marker_in_requests: &'static str) -> Arc<Self> {
        Arc::new(Self {
            secrets: Mutex::default(),
            marker_in_requests,
            has_ignored_tags: false.into(),
        })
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
        self.with_memory(Memory::new(RECURRENCE))
    }

    /// The same for one captured call, whose request must hash alike whether or not it was masked before.
    pub(crate) fn for_call(&self) -> Self {
        self.with_memory(Memory::new(SECRET))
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
            .unwrap_or_else(|| Memory::new(SECRET));
        let mut secrets = memory.secrets.lock().unwrap();
        if let Some(original) = original {
            secrets.learn_from(original, redacted);
        }
        let marker = match said {
            Said::InRequest => memory.marker_in_requests,
            Said::InReply => SECRET,
        };
        secrets.hide(redacted, marker, &|name: &Text| self.keeps(name))
    }

    /// Whether a request is the recorded one, though the two were not masked alike.
    pub(crate) fn fits(&self, recorded: &Json, sent: &Json) -> bool {
        let mut comparison = Comparison::default();
        let fits = self.remembers() && comparison.fits(recorded, sent);
        if fits && comparison.has_ignored_tags {
            self.note_ignored_tags();
        }
        fits
    }

    /// Rewrites a request as it was recorded as far as the two fit, so that a miss shows a real difference.
    pub(crate) fn conform(&self, recorded: &Json, sent: &mut Json) {
        if self.remembers() {
            Comparison::default().conform(recorded, sent);
        }
    }

    fn note_ignored_tags(&self) {
        if let Some(memory) = self.memory() {
            memory.has_ignored_tags.store(true, Ordering::Relaxed);
        }
    }

    /// What to tell the user if a request was matched without the key of its tags.
    pub(crate) fn warning_of_ignored_tags(&self) -> Option<String> {
        let has_ignored_tags = self.memory()?.has_ignored_tags.load(Ordering::Relaxed);
        has_ignored_tags.then(without_key)
    }
}

/// Says that personal data did not count in a match.
pub(crate) fn without_key() -> String {
    format!(
        "without the key of the recording's tags, addresses and phone numbers were matched as masked text, so another one would have passed too; set {} to the key that it was recorded with",
        tag_key::VARIABLE
    )
}
