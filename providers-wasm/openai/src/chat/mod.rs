//! Chat Completions.
//!
//! `request` reads the body, `validate` refuses what the real API would, and `decode` makes the
//! neutral conversation. Once a scenario has answered, `encode` writes its reply.

mod decode;
mod encode;
mod request;
mod validate;

pub use decode::decode;
pub use encode::{Context, encode};
