//! The MCP servers that a scenario sets up.
//!
//! The mock has each at [`PREFIX`] and its name, by streamable HTTP, and `server` answers the messages. For an agent
//! that wants to start a program, `bridge` carries the messages between its stdio and that URL.

pub mod bridge;
mod server;

pub use server::{answer, call_in};

pub const PREFIX: &str = "/mcp/";
