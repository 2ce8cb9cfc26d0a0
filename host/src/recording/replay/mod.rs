//! Replay: the responder that serves a recording in place of the API, and judges how it was used.
//!
//! Start from [`Replay`], in `responder`. `matching` reduces a request as the recorder did, and the `ledger`
//! finds its cassette or says why there is none. An `overlay` may change the cassette's events. `answer`
//! reads them as a response, which goes out as it was recorded (`timing`), with faults and variants
//! (`draft`), or as a WebSocket (`socket`).

mod answer;
mod draft;
mod json_rpc;
mod ledger;
mod matching;
pub mod matrix;
mod overlay;
mod pace;
mod recording;
mod responder;
mod socket;
mod strikes;
mod timing;

pub use ledger::Order;
pub use overlay::Overlay;
pub use recording::{RecordedCall, Recording};
pub use responder::{Lookup, Miss, Nearest, Replay, Settings, refusal};
