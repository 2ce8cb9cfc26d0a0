//! Holds a recording's calls back until its end, since a later call may give away a secret that an earlier one has.
//!
//! A prompt may say "log in with X", and only the reply then call X a password. The writer gives each transcript to
//! [`Hindsight`], and stores what comes out.

use anyhow::Result;

use super::changes::Changes;
use super::fragments::Fragments;
use super::joined_text::JoinedText;
use super::transcript::Transcript;
use crate::canonical::Json;
use crate::digest::sha256;
use crate::model::Recording;
use crate::recording::traffic::event::{Payload, StoredEvent};
use crate::recording::traffic::{Events, at_mut};
use crate::redact::{Redactor, Said};
use crate::storage::pack::Direction;
use crate::text::warn;

const COMPRESSION_LEVEL: i32 = 1;
/// For how many calls it is said where the reply was changed.
const SHOWN_CALLS: usize = 10;

pub struct Hindsight {
    redactor: Redactor,
    held: Vec<Held>,
    released_count: usize,
    changed_count: usize,
}

/// A call that waits for the end of its recording.
pub struct Held {
    /// The call without its request.
    pub transcript: Transcript,
    /// The request, compressed, since each one of a conversation repeats all before it.
    request: Vec<u8>,
}

impl Held {
    pub fn new(mut transcript: Transcript) -> Result<Self> {
        let request = std::mem::take(&mut transcript.request).canonical();
        let request = zstd::bulk::compress(request.as_bytes(), COMPRESSION_LEVEL)?;
        Ok(Self {
            request: request.into_boxed_slice().into(),
            transcript,
        })
    }

    pub fn into_transcript(self) -> Result<Transcript> {
        Ok(Transcript {
            request: str::from_utf8(&zstd::decode_all(&self.request[..])?)?.parse()?,
            ..self.transcript
        })
    }
}

impl Hindsight {
    /// `redactor` is the one that the calls are transcribed with.
    pub fn new(redactor: Redactor) -> Self {
        Self {
            redactor,
            held: Vec::new(),
            released_count: 0,
            changed_count: 0,
        }
    }

    /// How many calls it has been given.
    pub fn call_count(&self) -> usize {
        self.held.len() + self.released_count
    }

    /// Takes the next call, and gives it straight back if the redactor learns nothing.
    pub fn hold(&mut self, transcript: Transcript) -> Result<Option<Transcript>> {
        if !self.redactor.remembers() {
            self.report(&transcript.changes);
            return Ok(Some(transcript));
        }
        self.held.push(Held::new(transcript)?);
        Ok(None)
    }

    /// Gives each call that was held to `store`, in order, with every secret of the recording hidden.
    pub fn release(&mut self, mut store: impl FnMut(Transcript) -> Result<()>) -> Result<()> {
        for held in std::mem::take(&mut self.held) {
            let mut transcript = held.into_transcript()?;
            if transcript.known_secrets < self.redactor.secret_count() {
                self.revise(&mut transcript)?;
            }
            self.report(&transcript.changes);
            store(transcript)?;
        }
        if self.changed_count > SHOWN_CALLS {
            let more = self.changed_count - SHOWN_CALLS;
            warn(&format!(
                "redaction changed the replies of more calls: {more}"
            ));
        }
        Ok(())
    }

    fn report(&mut self, changes: &Changes) {
        self.released_count += 1;
        if changes.is_empty() {
            return;
        }
        self.changed_count += 1;
        if self.changed_count <= SHOWN_CALLS {
            let number = self.released_count;
            warn(&format!(
                "call {number}: redaction changed the reply at {changes}, and a replay gives the changed one"
            ));
        }
    }

    fn revise(&self, transcript: &mut Transcript) -> Result<()> {
        if self
            .redactor
            .hide_known(&mut transcript.request, Said::InRequest)
        {
            transcript.fingerprint.digest = sha256(transcript.request.canonical());
        }
        let changes = &mut transcript.changes;
        transcript.events =
            self.revised_events(&transcript.events, &transcript.declared, changes)?;
        Ok(())
    }

    /// The events of a call, with every secret hidden that is known by now.
    pub fn revised_events(
        &self,
        stored: &Events,
        declared: &Recording,
        changes: &mut Changes,
    ) -> Result<Events> {
        let mut fragments = self.revised_texts(stored, declared, changes)?;

        let mut events = Events::default();
        for mut event in stored.iter() {
            if let Some(document) = self.revised_event(&event, &mut fragments, changes)? {
                event = StoredEvent::new(event.direction, event.at_ms, &document);
            }
            events.push(&event);
        }
        Ok(events)
    }

    /// The texts that came in fragments, with their secrets hidden.
    fn revised_texts(
        &self,
        events: &Events,
        declared: &Recording,
        changes: &mut Changes,
    ) -> Result<Fragments> {
        let mut fragments = Fragments::new(declared)?;
        for event in events
            .iter()
            .filter(|event| event.direction == Direction::Inbound)
        {
            fragments.gather(&event.payload());
        }
        for text in fragments.texts() {
            let mut document = text.in_its_place(text.whole().into());
            if self.redactor.hide_known(&mut document, Said::InReply)
                && let Some(hidden) = JoinedText::taken_from_its_place(&document)
            {
                changes.note(text.place());
                text.replace_with(hidden.into());
            }
        }
        Ok(fragments)
    }

    /// The event as it is to be stored now, if that differs.
    fn revised_event(
        &self,
        event: &StoredEvent,
        fragments: &mut Fragments,
        changes: &mut Changes,
    ) -> Result<Option<Json>> {
        let payload = event.payload();
        if event.direction != Direction::Inbound {
            if matches!(payload, Payload::Audio(_)) {
                return Ok(None);
            }
            let mut message = event.document()?;
            let has_hidden = self.redactor.hide_known(&mut message, Said::InRequest);
            return Ok(has_hidden.then_some(message));
        }

        let mut document = payload.document();
        let mut has_changed = false;
        for fragment in fragments.hand_back(&payload, &document) {
            if let Some(slot) = at_mut(&mut document, &fragment.place) {
                let text = Json::from(fragment.text);
                has_changed |= *slot != text;
                *slot = text;
            }
        }
        if self.redactor.hide_known(&mut document, Said::InReply) {
            has_changed = true;
            if !matches!(payload, Payload::Response { .. }) {
                changes.compare(&payload.document(), &document);
            }
        }
        has_changed.then(|| payload.complete(document)).transpose()
    }
}
