//! What happened in a call, as the events of its cassette.
//!
//! The recorder makes an [`Event`] of each thing that passed. Its [`Payload`] becomes a JSON document
//! for the redactor, and the cleaned document joins the call's [`Events`]. Replay reads each payload
//! back from there. `stored` is the one place that knows how a payload is written as JSON.

pub mod aws_chunk;
mod list;
mod not_utf8;
mod payload;
mod spelling;
mod stored;

pub use list::{Events, StoredEvent};
pub use payload::{Data, Event, Payload};
pub use stored::{audio_of, exact_text_of, json_body_text, keep_only_exact_text, type_of};
