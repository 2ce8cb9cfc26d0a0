//! Takes secrets out of JSON, by running a redactor component. Nothing is stored or fingerprinted except through here.
//!
//! A [`Choice`] names a redactor and its policy, and [`Redactor::load`] makes it ready. [`Redactors`] holds the chosen
//! one beside the built-ins, so that each cassette can be played with the redactor that made it.
//!
//! A component sees one value at a time. The host's `memory` carries the `secrets` that it masked on to the other values
//! of a recording, and `markers` compares two requests that were not masked alike.

mod built_in;
mod choice;
mod error;
pub(crate) mod markers;
mod memory;
mod policy;
mod redactor;
mod secrets;
mod set;
mod tag_key;

pub(crate) use built_in::{BuiltIn, V0_ALGORITHM};
pub use choice::Choice;
pub use error::RedactError;
pub(crate) use markers::SECRET;
pub(crate) use memory::{Said, without_key};
pub(crate) use redactor::Dropped;
pub use redactor::Redactor;
pub use set::Redactors;
pub(crate) use tag_key::Tags;
