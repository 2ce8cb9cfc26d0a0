//! What a recorded case's inputs file says.

use serde::{Deserialize, Serialize};

use crate::model::Volatile;

/// All that replay needs in order to see requests as the recorder saw them.
#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Inputs {
    pub source: String,
    pub format: i64,
    pub call_count: usize,
    /// The names of the folders that the cassettes mention.
    pub folders: Vec<String>,
    /// The headers that count in a match.
    pub headers: Vec<String>,
    /// What the user declared.
    pub volatile: Volatile,
}

impl Inputs {
    /// It changes when the way in which a request is seen does, and the earlier ways then stay.
    pub const FORMAT: i64 = 1;
}
