//! HTTP and WebSocket, as the mock, the recorder and replay all serve them.
//!
//! The `listener` accepts a `client` and parses its requests. `head` and `body` read one, `socket`
//! upgrades one, and `outflow` watches a response go out or breaks it off.

pub mod address;
pub mod body;
pub mod client;
pub mod head;
pub mod listener;
pub mod outflow;
pub mod socket;
