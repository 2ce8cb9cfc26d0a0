//! Makes an answer's events safe to store.
//!
//! The events are read twice. The first pass gathers the texts that came in fragments, which are
//! cleaned whole. The second takes the events through the normaliser and the redactor, a batch at a
//! time, so that a long stream is never in memory as JSON.

use anyhow::{Context, Result, ensure};

use super::fragments::{Cleaned, Fragments};
use super::joined_text::JoinedText;
use super::log::{MAX_EVENTS, too_much};
use super::long_array;
use super::response::Answer;
use crate::canonical::Json;
use crate::recording::traffic::event::{Event, Payload, StoredEvent};
use crate::recording::traffic::{Events, Field, View, at_mut};
use crate::redact::{Redactor, V0_ALGORITHM};
use crate::storage::pack::Direction;

/// A batch is cleaned once it has this many bytes of content, or this many events or texts.
const BATCH_BYTES: usize = 64 << 10;
const BATCH_LENGTH: usize = 256;
/// The member under which the redactor is shown a text that came in fragments.
const JOINED: &str = "joined";

/// Adds the answer's events, cleaned, to `events`.
pub async fn clean(
    answer: &Answer<'_>,
    view: &View,
    redactor: &Redactor,
    events: &mut Events,
) -> Result<()> {
    let mut fragments = gather_fragments(answer, view)?;
    for texts in fragments.texts().chunks_mut(BATCH_LENGTH) {
        clean_texts(texts, view, redactor).await?;
    }

    let mut cleaner = Cleaner {
        view,
        redactor,
        fragments,
        counts: spared_counts(view, redactor)?,
    };
    let mut output = Output {
        events,
        is_sliced: answer.is_sliced(),
        array: None,
    };
    let mut unclean = answer.events().peekable();
    while unclean.peek().is_some() {
        let batch = next_batch(&mut unclean);
        cleaner.clean_batch(batch, &mut output).await?;
    }
    output.end_array();
    Ok(())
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
    texts: &mut [&mut JoinedText],
    view: &View,
    redactor: &Redactor,
) -> Result<()> {
    let mut documents = Vec::new();
    for text in texts.iter() {
        let mut document = Json::object([(JOINED, text.whole().into())]);
        view.scrub(&mut document);
        documents.push(document);
    }
    let masked = redactor.mask_list(&documents).await?;
    drop(documents);

    for (text, masked) in texts.iter_mut().zip(masked) {
        let cleaned = masked.get(JOINED).and_then(Json::as_str);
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

fn next_batch(events: &mut impl Iterator<Item = Event>) -> Vec<Event> {
    let mut batch = Vec::new();
    let mut bytes = 0;
    for event in events.take(BATCH_LENGTH) {
        bytes += event.payload.content_length();
        batch.push(event);
        if bytes >= BATCH_BYTES {
            break;
        }
    }
    batch
}

/// Cleans the events of one answer, in order.
struct Cleaner<'a> {
    view: &'a View,
    redactor: &'a Redactor,
    fragments: Fragments,
    counts: Vec<Field>,
}

/// An inbound event's document, ready for the redactor.
struct Prepared {
    document: Json,
    /// The fragments that were taken out of it, to be put back afterwards.
    withheld: Vec<Cleaned>,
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
                self.view
                    .reduce_payload(event.payload, self.redactor)
                    .await?
            };

            if is_body && output.is_sliced {
                output.push_slice(event.at_ms, &stored)?;
            } else {
                output.push(&StoredEvent::new(event.direction, event.at_ms, &stored));
            }
        }
        Ok(())
    }

    /// The cleaned documents of the batch's inbound events, which the redactor sees as one list.
    async fn mask_inbound(&mut self, batch: &[Event]) -> Result<Vec<Json>> {
        let mut documents = Vec::new();
        let mut withheld = Vec::new();
        for event in batch {
            if event.direction == Direction::Inbound {
                let prepared = self.prepare(&event.payload);
                documents.push(prepared.document);
                withheld.push(prepared.withheld);
            }
        }

        let mut masked = self.redactor.mask_list(&documents).await?;
        for (document, fragments) in masked.iter_mut().zip(withheld) {
            put_back(document, fragments);
        }
        for (document, original) in masked.iter_mut().zip(&mut documents) {
            self.restore_counts(document, original);
        }
        Ok(masked)
    }

    fn prepare(&mut self, payload: &Payload) -> Prepared {
        let mut document = payload.document();
        let mut withheld = Vec::new();

        for fragment in self.fragments.hand_back(payload, &document) {
            let Some(slot) = at_mut(&mut document, &fragment.place) else {
                continue;
            };
            // A declared text is clean. Alone, a fragment could look like a secret that the whole is not.
            if fragment.declared {
                *slot = "".into();
                withheld.push(fragment);
            } else {
                *slot = fragment.text.into();
            }
        }

        self.view.scrub(&mut document);
        Prepared { document, withheld }
    }

    fn restore_counts(&self, masked: &mut Json, original: &mut Json) {
        for field in &self.counts {
            for place in field.places(original) {
                if let Some(slot) = at_mut(masked, &place)
                    && let Some(count) = at_mut(original, &place)
                {
                    *slot = count.clone();
                }
            }
        }
    }
}

/// Puts each fragment into its place, unless the redactor has masked whatever is in that place.
fn put_back(document: &mut Json, fragments: Vec<Cleaned>) {
    for fragment in fragments {
        if let Some(slot) = at_mut(document, &fragment.place)
            && slot.as_str() == Some("")
        {
            *slot = fragment.text.into();
        }
    }
}

/// Where the cleaned events go. It makes one event of the slices of a long array.
struct Output<'a> {
    events: &'a mut Events,
    is_sliced: bool,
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
