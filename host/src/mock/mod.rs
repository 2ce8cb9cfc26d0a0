//! The mock: the responder that answers from scenarios and inline replies.
//!
//! Start from [`Mock`], in `responder`. It routes a request to its provider, which decodes it as a
//! `call`. For a `turn`, `select` picks the scenario and `attempt` counts the retries, which make its
//! `assignment`; `complete` fills in the scenario's reply, and `encode` has the provider write it. Audio
//! goes to `speech`, and texts to embed to `embeddings`. Each message on a `socket` is a request of its own.
//! Whatever cannot be answered becomes a
//! `rejection`. Each request leaves an entry in its session's journal.

mod assignment;
mod attempt;
mod bookmark;
mod call;
mod capture_and_play;
mod complete;
mod embeddings;
mod encode;
mod mcp;
mod rejection;
mod responder;
mod select;
mod settings;
mod socket;
mod speech;
mod turn;

pub use bookmark::{Bookmark, Progress};
pub use capture_and_play::CaptureAndPlay;
pub use complete::AllowedTools;
pub use responder::Mock;
pub use select::TOKEN;
pub use settings::{Caller, LiveLimits, Settings};
