//! A test's cassette: all the calls of one test, in one file that is committed beside it.
//!
//! It is a second storage under the recorder and replay, which do all the forwarding, redacting and matching.
//! Start from [`TestCassette`], the `responder` that hands each request to one or the other. The `shelf` opens
//! one for a session, `file` reads and writes it, and `merge` decides what a new recording keeps of the old.
//! `review` looks over a recording at its end. `import` makes one from another tool's file.

mod call;
mod error;
mod file;
pub mod import;
mod journal;
mod merge;
mod miss;
mod reply;
mod responder;
mod review;
mod shelf;
mod surroundings;

pub use error::NeedsRecording;
pub use responder::TestCassette;
pub use shelf::{Named, Shelf};
pub use surroundings::{Record, Surroundings, redactors_for};
