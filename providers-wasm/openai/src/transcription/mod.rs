//! `POST /audio/transcriptions`.
//!
//! `decode` checks the multipart form and hands the audio to the host. Once a
//! scenario has said what is heard, `encode` writes that in the format that the client asked for.

mod decode;
mod encode;

pub use decode::decode;
pub use encode::{Context, encode};
