//! Takes secrets out of JSON, by running a redactor component. Nothing is stored or fingerprinted except through here.
//!
//! A [`Choice`] names a redactor and its policy, and [`Redactor::load`] makes it ready. [`Redactors`] holds the chosen
//! one beside the built-ins, so that each cassette can be played with the redactor that made it.

mod choice;
mod error;
mod policy;
mod redactor;
mod set;

pub use choice::Choice;
pub use error::RedactError;
pub use redactor::Redactor;
pub(crate) use redactor::{Dropped, STRICT_ALGORITHM, V0_ALGORITHM};
pub use set::Redactors;
