//! The last step of a request: from what a responder made to the bytes that its client gets.
//!
//! A responder writes a [`Draft`] of its response. A [`Plan`] applies the faults, pacing and variants
//! that were asked for, by editing the draft's [`Schedule`] of timed pieces. The result is an
//! [`Answer`], which `playback` writes to the client. The mock and replay both take this way.

mod answer;
pub mod fault;
pub mod pacing;
mod plan;
mod playback;
pub mod respell;
mod schedule;
mod split;
mod trace;
mod variants;
mod wording;

pub use answer::Answer;
pub use plan::{Conditions, Draft, Plan};
pub use playback::{Body, Piece, Playback, Recipient};
pub use schedule::Schedule;
pub use split::{Place, Split};
pub use trace::Trace;
pub use variants::Variants;
pub use wording::{Wording, head_of};

/// The generator behind jitter and splits. Its output for a seed never changes.
type Seeded = rand::rngs::Xoshiro256PlusPlus;
