//! Recording: a proxy that adds nothing to the traffic, and beside it a writer of cassettes.
//!
//! The `proxy` and its WebSocket `relay` keep a `log` of each call. Once a call has ended, the `writer`
//! stores its `transcript`, which is the `response` cut into events and made safe by `clean`.

mod clean;
mod decompress;
mod draft;
mod fragments;
mod joined_text;
mod log;
mod long_array;
mod outlet;
mod proxy;
mod relay;
mod response;
mod transcript;
mod upstream;
mod writer;

pub use proxy::Proxy;
pub use upstream::Upstream;
pub use writer::{Plan, Writer};
