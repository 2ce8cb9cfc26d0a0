//! The default redactor: it masks credentials, email addresses and phone numbers, and nothing else.
//!
//! [`redact`] takes an `outline` of the JSON text, and `document` walks it, judging each value by the `names` around
//! it. Each string goes to `text`, which applies the `rules` and the user's `policy`, looks behind `escapes`, and hands
//! any JSON that it finds back to the walk. All of them yield an `edit` to the text as it came, so whatever is not a
//! secret keeps its bytes. `fingerprint` then derives what is hashed.
//!
//! The `settings` choose between two algorithms, which share all of that. They differ in how a name is paired with its
//! value and how the value is judged: the first has `rules::first`, and the second has `rules::pairs` and `judge`. Only
//! the second sees through `gutters`, and tags `personal` data.
//!
//! Recordings depend on every byte of the output. A change to what is masked needs a new algorithm name.

mod cleared;
mod columns;
mod deltas;
mod document;
mod edit;
mod escapes;
mod fingerprint;
mod gutters;
mod judge;
mod names;
mod object;
mod outline;
mod personal;
mod policy;
mod policy_file;
mod rules;
mod settings;
mod text;
mod values;

use std::borrow::Cow;
use std::sync::OnceLock;

use parity_sdk::Result;
use parity_sdk::redactor::{Mode, Redactor};

use cleared::Cleared;
pub use policy::Policy;
pub use settings::{Algorithm, Settings, TagKey};
use text::Scanner;

/// Masking one thing can uncover its neighbour, so passes are repeated. Only contrived text still changes after this
/// many, and from then on a string that changes is masked whole.
const PRECISE_PASSES: usize = 5;
/// After this many passes, the policy must be matching its own markers.
const MOST_PASSES: usize = 12;

/// The component.
pub struct Strict;

impl Redactor for Strict {
    const NAME: &str = "strict";
    const ALGORITHM: &str = "sha256-canonical-strict-v2";

    fn redact(mode: Mode, json: &str) -> Result<String> {
        static POLICY: OnceLock<Result<Policy>> = OnceLock::new();
        let load = || Ok(Policy::load()?.with(Settings::from_variables()));
        let policy = POLICY.get_or_init(load).as_ref()?;
        redact(policy, mode, json)
    }
}

parity_sdk::redactor!(Strict);

/// Masks a JSON text until nothing changes, and in [`Mode::Drop`] derives what is hashed from that.
///
/// So a value that was masked before is left as it is, and has the fingerprint of the original.
pub fn redact(policy: &Policy, mode: Mode, json: &str) -> Result<String> {
    let mut json = Cow::Borrowed(json);
    let mut cleared = Cleared::default();
    for pass in 0..MOST_PASSES {
        let mut scanner = Scanner::new(policy);
        scanner.masks_whole_strings = pass >= PRECISE_PASSES;

        let root = outline::whole(&json)?;
        let edits = scanner.document_edits(&json, &root, &mut cleared);
        if edits.is_empty() {
            return Ok(match mode {
                Mode::Mask => json.into_owned(),
                Mode::Drop => fingerprint::input(policy, &json, &root),
            });
        }
        cleared = cleared.after(&edits);
        json = edit::apply(&json, &edits).into();
    }
    Err(
        "the policy keeps matching its own markers; make its patterns and secrets more specific"
            .into(),
    )
}
