//! Write scenarios, providers and redactors for parity.
//!
//! | To | Start from | Register it with |
//! |---|---|---|
//! | Play the model's side of a conversation | [`Scenario`] | [`scenarios!`] |
//! | Speak another API's wire format | [`provider::Provider`] | [`provider!`] |
//! | Decide what a recording may store | [`redactor::Redactor`] | [`redactor!`] |
//!
//! A component is a `cdylib` built for `wasm32-wasip2`, with one of those macro lines. On other
//! targets the macros export nothing, so the same code can be unit-tested natively.
//!
//! A component takes values and returns values; [`model`] defines them. The host, which is the
//! `parity` binary, does all the I/O and waiting. In this crate a [`Call`] is a model's tool call,
//! and a [`model::Pack`] is a scenario pack.

#![warn(missing_docs)]

pub mod canonical;
mod checks;
pub mod model;
pub mod provider;
pub mod redactor;
pub mod scenario;

pub use checks::Checks;
pub use model::{Call, Outcome, Permission, Reply, Request};
pub use scenario::Scenario;
pub use serde_json::{self, Value, json};

/// A result whose error is, by default, a message for the user.
pub type Result<T, E = String> = std::result::Result<T, E>;

/// Reads a document that the host sent.
fn from_json<T: serde::de::DeserializeOwned>(text: &str) -> Result<T> {
    serde_json::from_str(text).map_err(|error| format!("cannot read what the host sent: {error}"))
}

/// Writes a document for the host.
fn to_json(value: &impl serde::Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(|error| error.to_string())
}
