//! Makes an answer's events safe to store.
//!
//! The events are read twice. The first pass gathers the texts that came in fragments, which are
//! cleaned whole. The second takes the events through the normaliser and the redactor, a batch at a
//! time, so that a long stream is never in memory as JSON.

use anyhow::{Context, Result, bail, ensure};
use serde_json::json;

use super::accounts;
use super::changes::Changes;
use super::fragments::Fragments;
use super::joined_text::JoinedText;
use super::log::{MAX_EVENTS, too_much};
use super::long_array;
use super::response::Answer;
use crate::canonical::Json;
use crate::recording::traffic::event::{Data, Event, Payload, StoredEvent};
use crate::recording::traffic::json::rewrite_strings;
use crate::recording::traffic::{Events, Field, Key, View, at_mut};
use crate::redact::{Redactor, V0_ALGORITHM};
use crate::storage::pack::Direction;

/// A batch is cleaned once it has this many bytes of content, or this many events or texts.
const BATCH_BYTES: usize = 64 << 10;
const BATCH_LENGTH: usize = 256;
/// The member under which the redactor is shown a text that came in fragments.
const JOINED: &str = "joined";

/// Adds the answer's events, cleaned, to `events`, and returns where that changed the reply.
pub async fn clean(
    answer: &Answer<'_>,
    view: &View,
    redactor: &Redactor,
    events: &mut Events,
) -> Result<Changes> {
    let mut changes = Changes::default();
    let mut fragments = gather_fragments(answer, view)?;
    for texts in batches(fragments.texts(), |text| text.whole().len()) {
        clean_texts(texts, view, redactor, &mut changes).await?;
    }

    let mut cleaner = Cleaner {
        view,
        redactor,
        fragments,
        changes,
        counts: spared_counts(view, redactor)?,
    };
    let mut output = Output {
        events,
        is_sliced: answer.is_sliced(),
        array: None,
    };
    let weight = |event: &Event| match event.payload {
        // A slice holds many of the stream's events, and so fills a batch.
        Payload::Body(_) if answer.is_sliced() => BATCH_BYTES,
        _ => event.payload.content_length(),
    };
    for batch in batches(answer.events(), weight) {
        cleaner.clean_batch(batch, &mut output).await?;
    }
    output.end_array();
    Ok(cleaner.changes)
}

fn gather_fragments(answer: &Answer, view: &View) -> Result<Fragments> {
    let mut fragments = Fragments::new(&view.declared)?;
    for (index, event) in answer.events().enumerate() {
        ensure!(index < MAX_EVENTS, too_much());
        if event.direction == Direction::Inbound {
            fragments.gather(&event.payload);
        }
    }
    Ok(fragments)
}

async fn clean_texts(
    texts: Vec<&mut JoinedText>,
    view: &View,
    redactor: &Redactor,
    changes: &mut Changes,
) -> Result<()> {
    // Canonical JSON would escape all that is not ASCII, and so double or treble a long text.
    let document = |text: &&mut JoinedText| {
        let scrubbed = view.scrubbed(text.whole());
        let whole = scrubbed.as_deref().unwrap_or(text.whole());
        if redactor.remembers() {
            text.in_its_place(whole.into()).to_value()
        } else {
            json!({ JOINED: whole })
        }
    };
    let list = serde_json::Value::from_iter(texts.iter().map(document)).to_string();
    let masked = mask(list, texts.len(), redactor).await?;

    for (index, (text, item)) in texts.into_iter().zip(&masked.items).enumerate() {
        let is_masked = masked
            .originals
            .get(index)
            .is_some_and(|original| original != item);
        if is_masked || view.without_credentials(text.whole()).is_some() {
            changes.note(text.place());
        }
        let cleaned = JoinedText::taken_from_its_place(item.get(JOINED).unwrap_or(item));
        text.replace_with(cleaned.context("the redactor lost a text")?.into());
    }
    Ok(())
}

/// The token counts that must be put back after masking. The redactor `v0` takes any name with
/// `tokens` in it for a credential's, and no client could read what it leaves.
fn spared_counts(view: &View, redactor: &Redactor) -> Result<Vec<Field>> {
    if redactor.algorithm() != V0_ALGORITHM {
        return Ok(Vec::new());
    }
    Field::parse_all(&view.declared.counts)
}

#[derive(Default)]
struct MaskedList {
    items: Vec<Json>,
    /// The items as they were given. It is empty if none was changed.
    originals: Vec<Json>,
}

/// Has the redactor mask a JSON list of `length` items, in which it sees each beside its neighbours.
/// It takes the list as text, so that the caller can let go of the items first.
async fn mask(list: String, length: usize, redactor: &Redactor) -> Result<MaskedList> {
    if length == 0 {
        return Ok(MaskedList::default());
    }
    let masked = redactor.mask_beside_original(&list).await?;
    let originals = match masked.original {
        Some(Json::Array(originals)) => originals,
        _ => Vec::new(),
    };
    match masked.value {
        Json::Array(items) if items.len() == length => Ok(MaskedList { items, originals }),
        _ => bail!(redactor.error("it was given a list of events and returned something else")),
    }
}

/// Groups the items into batches, as they are asked for.
fn batches<T>(
    mut items: impl Iterator<Item = T>,
    bytes_of: impl Fn(&T) -> usize,
) -> impl Iterator<Item = Vec<T>> {
    std::iter::from_fn(move || {
        let mut batch = Vec::new();
        let mut bytes = 0;
        while bytes < BATCH_BYTES
            && batch.len() < BATCH_LENGTH
            && let Some(item) = items.next()
        {
            bytes += bytes_of(&item);
            batch.push(item);
        }
        (!batch.is_empty()).then_some(batch)
    })
}

/// Cleans the events of one answer, in order.
struct Cleaner<'a> {
    view: &'a View,
    redactor: &'a Redactor,
    fragments: Fragments,
    /// The token counts that are spared from masking.
    counts: Vec<Field>,
    changes: Changes,
}

/// A value that is put into its place in a document once the redactor has masked the document.
struct Spared {
    place: Vec<Key>,
    value: Json,
}

/// What is spared of one inbound event.
#[derive(Default)]
struct SparedParts {
    /// Fragments of texts that are clean already, which the redactor is not shown.
    fragments: Vec<Spared>,
    counts: Vec<Spared>,
    /// Whether the event is the status and the headers.
    is_head: bool,
}

impl Cleaner<'_> {
    async fn clean_batch(&mut self, batch: Vec<Event>, output: &mut Output<'_>) -> Result<()> {
        let mut masked = self.mask_inbound(&batch).await?.into_iter();

        for mut event in batch {
            let is_body = matches!(event.payload, Payload::Body(_));
            let stored = if event.direction == Direction::Inbound {
                let document = masked.next().context("the redactor lost an event")?;
                self.view.scrub_bytes(&mut event.payload);
                event.payload.complete(document)?
            } else {
                // The client's messages are stored as they will be compared.
                let reducing = self.view.reduce_payload(event.payload, self.redactor);
                reducing.await?
            };

            if is_body && output.is_sliced {
                output.push_slice(event.at_ms, &stored)?;
            } else {
                let event = StoredEvent::new(event.direction, event.at_ms, &stored);
                drop(stored);
                output.push(&event);
            }
        }
        Ok(())
    }

    /// The cleaned documents of the batch's inbound events, which the redactor sees as one list.
    async fn mask_inbound(&mut self, batch: &[Event]) -> Result<Vec<Json>> {
        let mut documents = Vec::new();
        let mut spared = Vec::new();
        for event in batch {
            if event.direction == Direction::Inbound {
                let mut document = event.payload.document();
                spared.push(self.prepare(&event.payload, &mut document));
                documents.push(document);
            }
        }

        let list = Json::Array(documents).canonical();
        let mut masked = mask(list, spared.len(), self.redactor).await?;
        let mut originals = masked.originals.into_iter();
        for (document, parts) in masked.items.iter_mut().zip(spared) {
            put_back_counts(parts.counts, document);
            // What is masked in headers is the same in every reply, and no test's concern.
            if let Some(original) = originals.next().filter(|_| !parts.is_head) {
                self.changes.compare(&original, document);
            }
            put_back_fragments(parts.fragments, document);
        }
        Ok(masked.items)
    }

    /// Makes an inbound event's document ready for the redactor.
    fn prepare(&mut self, payload: &Payload, document: &mut Json) -> SparedParts {
        let mut spared = SparedParts::default();

        for fragment in self.fragments.hand_back(payload, document) {
            let Some(slot) = at_mut(document, &fragment.place) else {
                continue;
            };
            // A declared text is clean. Alone, a fragment could look like a secret that the whole is not.
            if fragment.declared {
                *slot = "".into();
                spared.fragments.push(Spared {
                    place: fragment.place,
                    value: fragment.text.into(),
                });
            } else {
                *slot = fragment.text.into();
            }
        }
        spared.is_head = matches!(payload, Payload::Response { .. });
        if spared.is_head {
            accounts::mask(document, self.redactor);
        }
        self.note_credentials(payload, document);
        self.view.scrub(document);

        for field in &self.counts {
            for place in field.places(document) {
                if let Some(count) = at_mut(document, &place) {
                    let value = count.clone();
                    spared.counts.push(Spared { place, value });
                }
            }
        }
        spared
    }

    /// Notes where the normaliser is about to take a credential out of the reply.
    fn note_credentials(&mut self, payload: &Payload, document: &Json) {
        let hide = |text: &str| self.view.without_credentials(text);
        if let Some(Data::Json(text) | Data::Text(text)) = payload.data()
            && hide(text).is_some()
        {
            let mut hidden = document.clone();
            rewrite_strings(&mut hidden, &hide);
            self.changes.compare(document, &hidden);
        }
    }
}

fn put_back_fragments(fragments: Vec<Spared>, masked: &mut Json) {
    for fragment in fragments {
        // The redactor may have masked whatever stands in that place.
        if let Some(slot) = at_mut(masked, &fragment.place)
            && slot.as_str() == Some("")
        {
            *slot = fragment.value;
        }
    }
}

fn put_back_counts(counts: Vec<Spared>, masked: &mut Json) {
    for count in counts {
        if let Some(slot) = at_mut(masked, &count.place) {
            *slot = count.value;
        }
    }
}

/// Where the cleaned events go. It makes one event of the slices of a long array.
struct Output<'a> {
    events: &'a mut Events,
    /// Whether the body comes in slices.
    is_sliced: bool,
    /// The slices so far.
    array: Option<OpenArray>,
}

struct OpenArray {
    at_ms: u64,
    slices: long_array::Joined,
}

impl Output<'_> {
    fn push(&mut self, event: &StoredEvent) {
        self.end_array();
        self.events.push(event);
    }

    fn push_slice(&mut self, at_ms: u64, stored: &Json) -> Result<()> {
        let array = self.array.get_or_insert(OpenArray {
            at_ms,
            slices: long_array::Joined::default(),
        });
        array.slices.add(stored)
    }

    fn end_array(&mut self) {
        if let Some(array) = self.array.take() {
            self.events.push(&StoredEvent {
                direction: Direction::Inbound,
                at_ms: array.at_ms,
                json: array.slices.into_payload_text().into(),
            });
        }
    }
}
