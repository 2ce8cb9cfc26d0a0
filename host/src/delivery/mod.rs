//! The last step of a request: from what a responder made to the bytes that its client gets.
//!
//! A responder writes a [`Draft`] of its response. A [`Plan`] applies the faults, pacing and variants
//! that were asked for, by editing the draft's [`Schedule`] of timed pieces. The result is an
//! [`Answer`], which `playback` writes to the client, or `messages` to its socket.
//! The mock and replay both take this way.

mod answer;
pub mod fault;
mod messages;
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
pub use messages::Sent;
pub use plan::{Conditions, Draft, Plan};
pub use playback::{Body, Piece, Playback, Recipient};
pub use schedule::Schedule;
pub use split::{Place, Split};
pub use trace::Trace;
pub use variants::Variants;
pub use wording::{Wording, head_of};

/// The generator behind jitter, splits and the scripts of `explore`. Its output for a seed never changes.
pub type Seeded = rand::rngs::Xoshiro256PlusPlus;
