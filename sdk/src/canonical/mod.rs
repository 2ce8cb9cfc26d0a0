//! The JSON of Parity Pack v0: read without loss, and written in one canonical form. Every fingerprint is a hash of
//! that form. The host compiles these same files, so it and the redactors agree on it.
//!
//! Start from [`Json`]. It differs from `serde_json` where a hash would: integers of any size stay exact, `1` is not
//! `1.0`, a string may hold a lone surrogate, and `NaN` and `Infinity` are words.

mod convert;
mod float;
mod read;
mod strings;
mod text;
mod value;
mod write;

pub use read::{MAX_DEPTH, MAX_DIGITS, SyntaxError};
pub use text::Text;
pub use value::{Json, Object};
pub use write::NotFinite;
