//! `POST /audio/transcriptions`.
//!
//! `form` reads the multipart body, and `decode` checks it and hands the audio to the host. Once a
//! scenario has said what is heard, `encode` writes that in the format that the client asked for.

mod decode;
mod encode;
mod form;

pub use decode::decode;
pub use encode::encode;
