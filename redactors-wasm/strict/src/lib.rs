//! The default redactor: it masks credentials, email addresses and phone numbers, and nothing else.
//!
//! Every rule yields edits to the text as it came, so all that is not a secret keeps its bytes.

mod document;
mod edit;
mod escapes;
mod fingerprint;
mod names;
mod object;
mod outline;
mod policy;
mod rules;
mod text;
mod values;

use std::borrow::Cow;
use std::sync::OnceLock;

use parity_sdk::Result;
use parity_sdk::redactor::{Mode, Redactor};

pub use policy::Policy;
use text::Scanner;

/// Masking one thing can uncover its neighbour. Only contrived text goes on doing so, and from
/// this pass on, a string that still changes is masked whole.
const PATIENCE: usize = 5;
const MOST_PASSES: usize = 12;

pub struct Strict;

impl Redactor for Strict {
    const NAME: &str = "strict";
    const ALGORITHM: &str = "sha256-canonical-strict-v1";

    fn redact(mode: Mode, json: &str) -> Result<String> {
        static POLICY: OnceLock<Result<Policy>> = OnceLock::new();
        redact(POLICY.get_or_init(Policy::load).as_ref()?, mode, json)
    }
}

parity_sdk::redactor!(Strict);

/// Masks until nothing changes, and derives what is hashed from that. So a value that was masked
/// before is left as it is, and has the fingerprint of the original.
pub fn redact(policy: &Policy, mode: Mode, json: &str) -> Result<String> {
    let mut json = Cow::Borrowed(json);
    for pass in 0..MOST_PASSES {
        let root = outline::whole(&json)?;
        let edits = document::edits(Scanner::new(policy, pass >= PATIENCE), &json, &root);
        if edits.is_empty() {
            return Ok(match mode {
                Mode::Mask => json.into_owned(),
                Mode::Drop => fingerprint::input(policy, &json, &root),
            });
        }
        json = edit::apply(&json, &edits).into();
    }
    Err(
        "the policy keeps matching its own markers; make its patterns and secrets more specific"
            .into(),
    )
}
