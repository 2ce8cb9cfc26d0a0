//! The mock provider server.
//!
//! A request goes to a provider, `select`, scenario, `complete`, provider, and
//! leaves an entry in the `journal`. `mock` drives it; `control` serves `/_parity/`.

mod capture_and_play;
mod complete;
mod control;
mod journal;
mod mock;
mod recent;
mod select;
mod speech;
mod turn;

pub use capture_and_play::CaptureAndPlay;
pub use complete::AllowedTools;
pub use control::reserved;
pub use journal::{Entry, Journal};
pub use mock::{Mock, Settings, is_miss};
pub use select::TOKEN;
pub use speech::SessionLimits;
