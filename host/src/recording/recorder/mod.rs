//! Recording: a proxy that adds nothing to the traffic, and beside it a writer of cassettes.
//!
//! The `proxy` and its WebSocket `relay` keep a `log` of each call. Once a call has ended, the `writer`
//! has its `response` cut into events, has them made safe by `clean`, and stores them.

mod clean;
mod fragments;
mod log;
mod proxy;
mod relay;
mod response;
mod upstream;
mod writer;

pub use proxy::Proxy;
pub use upstream::Upstream;
pub use writer::{Plan, Writer};
