//! What recording and replay share: HTTP and WebSocket traffic as the JSON that a cassette holds.
//!
//! A `request` becomes one document. The `lens` takes out of it what differs between two honest runs
//! (`paths`, `credentials`, volatile values by `rules`), and what is left is redacted and hashed.

mod busy;
pub mod content;
mod credentials;
mod field;
mod inputs;
mod lens;
mod outlet;
mod paths;
pub mod request;
mod rules;

pub use busy::Busy;
pub use credentials::is_credential;
pub use field::{Field, Key, at_mut};
pub use inputs::Inputs;
pub use lens::{Lens, View};
pub use outlet::{Outlet, accept, broken_off};
pub use paths::Paths;
pub use rules::Rules;

use crate::canonical::Json;

/// The `source` of the cassettes that `parity record` writes.
pub const SOURCE: &str = "parity-record";
/// What programs are given in place of a key.
pub const FAKE_KEY: &str = "test-parity-key";

/// The values of a payload's `type`.
pub mod kind {
    pub const REQUEST: &str = "request";
    /// A status and headers.
    pub const RESPONSE: &str = "response";
    pub const BODY: &str = "body";
    /// A server-sent event.
    pub const EVENT: &str = "event";
    /// One of a stream of JSON lines.
    pub const LINE: &str = "line";
    /// A WebSocket message that is text or JSON.
    pub const MESSAGE: &str = "message";
    pub const AUDIO: &str = "audio";
    pub const CLOSE: &str = "close";
    /// The connection ended before the response or the session did.
    pub const CUT: &str = "cut";

    pub fn of(payload: &super::Json) -> &str {
        payload
            .get("type")
            .and_then(super::Json::as_str)
            .unwrap_or_default()
    }
}

/// Rewrites every string and every key. `None` keeps one as it is.
fn rewrite_strings(json: &mut Json, change: &impl Fn(&str) -> Option<String>) {
    match json {
        Json::Text(text) => text.rewrite(change),
        Json::Array(items) => items
            .iter_mut()
            .for_each(|item| rewrite_strings(item, change)),
        Json::Object(members) => {
            members
                .values_mut()
                .for_each(|member| rewrite_strings(member, change));
            let renamed: Vec<_> = members
                .keys()
                .filter_map(|key| Some((key.clone(), change(key.as_str()?)?)))
                .collect();
            for (old, mut new) in renamed {
                let Some(member) = members.remove(&old) else {
                    continue;
                };
                // Keys that become equal must not lose a member.
                while members.contains_key(new.as_bytes()) {
                    new.push('#');
                }
                members.insert(new.into(), member);
            }
        }
        _ => {}
    }
}

/// The text as it is written inside a JSON string, in ASCII.
fn escaped(text: &str) -> String {
    let quoted = Json::from(text).canonical();
    quoted[1..quoted.len() - 1].to_owned()
}
