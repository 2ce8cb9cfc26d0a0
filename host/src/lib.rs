//! Deterministic, offline, end-to-end tests for AI agents and LLM/STT backends.
//!
//! [`MockServer`] is the mock inside a Rust test. [`capture`], [`redact`] and [`pack`] capture and play Parity Pack v0
//! cassettes; their async calls need a tokio runtime with timers.
//!
//! This crate turns on serde_json's `preserve_order`, which Cargo then turns on for the rest of a build.

#![warn(missing_docs)]

mod agents;
mod api;
#[path = "../../sdk/src/canonical/mod.rs"]
pub mod canonical;
pub mod capture;
#[doc(hidden)]
pub mod cli;
mod components;
mod delivery;
mod digest;
mod explore;
mod framing;
mod http;
mod jsonrpc;
mod location;
mod mcp;
mod mock;
// These are the SDK's public types: components use more of them, and the names are the APIs' own.
#[allow(dead_code, clippy::enum_variant_names)]
#[path = "../../sdk/src/model/mod.rs"]
mod model;
mod process;
mod recording;
pub mod redact;
mod report;
mod runner;
mod server;
mod session;
mod sharing;
mod storage;
mod text;
mod tls;
mod wrap;

pub use api::{MockBuilder, MockServer, ReceivedRequest, cassette, exec, record, replay, run};
pub use storage::pack;
