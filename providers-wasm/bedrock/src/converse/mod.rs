//! Converse and ConverseStream.
//!
//! `request` reads the body, `validate` refuses what the real API would, and `decode` makes the
//! neutral conversation. Once a scenario has answered, `encode` writes its reply.

mod decode;
mod encode;
mod request;
mod validate;

pub use decode::{count_tokens, decode};
pub use encode::encode;
