//! HTTP and WebSocket, as the mock, the recorder and replay all serve them.

pub mod body;
pub mod head;
pub mod listener;
pub mod outflow;
pub mod socket;
