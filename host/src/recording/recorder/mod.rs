//! Recording: a proxy that adds nothing to the traffic, and beside it a writer of cassettes.
//!
//! The `proxy` and its WebSocket `relay` keep a `log` of each call. Once a call has ended, the `writer`
//! makes its `transcript`, which is the `response` cut into events and made safe by `clean`. It holds the
//! transcripts until the end, for `hindsight`, and then stores them.
//! `upstreams` says where each call goes, and `download` passes its response on, with `links` that lead back.

mod accounts;
mod changes;
mod clean;
mod decompress;
mod download;
mod draft;
mod fragments;
mod hindsight;
mod joined_text;
mod links;
mod log;
mod long_array;
mod outlet;
mod proxy;
mod relay;
mod replaced;
mod response;
mod signing;
mod transcript;
mod upstream;
mod upstreams;
mod writer;

pub use changes::Changes;
pub use draft::{Draft, PackPlan};
pub use hindsight::Hindsight;
pub use links::Links;
pub use log::{Log, Upload};
pub use proxy::Proxy;
pub use signing::SIGNING_VARIABLES;
pub use transcript::Transcript;
pub use upstream::{Upstream, end_to_end};
pub use upstreams::Upstreams;
pub use writer::{Storage, Writer};
