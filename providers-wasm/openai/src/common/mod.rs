//! What the endpoints have in common, above all Chat Completions and Responses.
//!
//! On the way in, `checks` has the refusals and `content` reads what a message says. On the way
//! out, `replies` has what both APIs ask of a reply, and `errors` words an error.

pub mod checks;
pub mod content;
pub mod errors;
pub mod replies;

/// When every model and reply was made, in Unix time: the first second of 2026.
pub const CREATED: u64 = 1_767_225_600;
