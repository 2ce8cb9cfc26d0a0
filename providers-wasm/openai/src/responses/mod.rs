//! Responses.
//!
//! `request` reads the body, `validate` refuses what the real API would, and `decode` makes the
//! neutral conversation. Once a scenario has answered, `items` turns each part of its reply into an
//! output item, and `encode` writes the response around them.
//!
//! A request may continue a stored response. The provider has no state, so `encode` asks the host
//! to remember the items so far, and `decode` asks it to recall them.

mod decode;
mod encode;
mod items;
mod request;
mod validate;

pub use decode::decode;
pub use encode::{Context, encode};
