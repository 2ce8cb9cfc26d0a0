//! The library's own front door: what each command does, as a call from Rust.

mod blocking;
pub mod cassette;
mod client;
pub mod exec;
mod mock_server;
mod outcome;
pub mod record;
pub mod replay;
mod request;
pub mod run;

pub use mock_server::{MockBuilder, MockServer};
pub use request::ReceivedRequest;
