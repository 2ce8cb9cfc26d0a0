//! What the endpoints have in common, above all Chat Completions and Responses.
//!
//! On the way in, `vendor` says whose rules hold, `checks` and `strict_schema` have the refusals, and
//! `content` reads what a message says. On the way out, `replies` has what both APIs ask of a reply,
//! `errors` words an error, `lists` writes a page of a list, and `headers` adds the usual ones.

pub mod checks;
pub mod content;
pub mod errors;
pub mod headers;
pub mod lists;
pub mod replies;
pub mod strict_schema;
pub mod vendor;

use parity_sdk::provider::Decoded;

/// The answer to a request that a route with a `*` has claimed, and that names nothing.
pub fn no_such_endpoint() -> Decoded {
    Decoded::Unserved("OpenAI's format has no such endpoint; check the base URL".into())
}
