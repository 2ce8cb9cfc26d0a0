//! What a recorded case's inputs file says. The recorder writes it, and replay reads it first.

use serde::{Deserialize, Serialize};

use crate::model::Volatile;

/// The `source` of the cassettes and the inputs that `parity record` writes.
pub const SOURCE: &str = "parity-record";

/// All that replay needs in order to see requests as the recorder saw them.
#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Inputs {
    /// What wrote the case, which is [`SOURCE`].
    pub source: String,
    /// The [`Inputs::FORMAT`] of the parity that wrote the case.
    pub format: i64,
    /// How many cassettes were written, so that a shortened list of them is noticed.
    pub call_count: usize,
    /// The calls' ordinals in the order in which the calls began. Absent if they rise.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub order: Option<Vec<u64>>,
    /// The names of the folders that the cassettes mention.
    pub folders: Vec<String>,
    /// The headers that count in a match.
    pub headers: Vec<String>,
    /// What the user declared volatile when recording.
    pub volatile: Volatile,
}

impl Inputs {
    /// The version of the way in which a request is reduced. A new way gets a new number, and the
    /// earlier ways stay for the cases that name them.
    pub const FORMAT: i64 = 1;
}
