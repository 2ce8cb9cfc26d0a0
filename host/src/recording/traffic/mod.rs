//! What recording and replay share: HTTP and WebSocket traffic as a cassette holds it.
//!
//! A [`request`] becomes one JSON document. The [`Normaliser`] takes out of it what differs between
//! two honest runs: folders (`paths`), `credentials`, and volatile values (`rules`). What is left is
//! redacted and hashed, and the hash finds the cassette. All else that passed is a list of [`event`]s.

mod apis;
mod arrived;
pub mod checksums;
pub mod content;
mod credentials;
pub mod event;
mod field;
mod former_folders;
mod inputs;
pub mod json;
mod normaliser;
mod paths;
pub mod request;
mod rules;
mod sameness;

pub use apis::{Api, Apis};
pub use arrived::Arrived;
pub use credentials::{FAKE_KEY, is_credential};
pub use event::Events;
pub use field::{Field, Key, at_mut};
pub use former_folders::FormerFolders;
pub use inputs::{Inputs, SOURCE};
pub use normaliser::{Normaliser, View};
pub use paths::{Paths, Syntax};
pub use rules::Rules;
pub use sameness::is_same_answer;

/// The member of a cassette that says during how many of the next calls its stream stood open.
pub const OUTLASTED_CALLS: &str = "parity_outlasted_calls";

/// Makes a property run the same cases each time, and write no file.
#[cfg(test)]
pub fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}
