//! A script that has been read and found sound. `read` makes it; `play` and `judge` use it.

use std::collections::BTreeMap;

use parity_sdk::model::Usage;
use parity_sdk::{Reply, Result, Value, json, serde_json};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// A view of a scenario's `data`.
///
/// The data is copied and parsed for every request. So each turn is one string of JSON, as are the
/// expectations, and an invocation decodes only the strings that it needs.
pub struct Program<'a> {
    data: &'a Value,
}

impl<'a> Program<'a> {
    pub fn new(data: &'a Value) -> Self {
        Self { data }
    }

    /// The data of a script.
    pub fn encode_script(turns: &[Turn], expect: &Expect) -> Value {
        let turns: Vec<_> = turns.iter().map(encode).collect();
        json!({ "turns": turns, "expect": encode(expect) })
    }

    /// The data of an inline reply.
    pub fn encode_inline(turn: &Turn) -> Value {
        json!({ "inline": encode(turn) })
    }

    /// The only turn, if this is an inline reply and no script.
    pub fn inline_reply(&self) -> Result<Option<Turn>> {
        self.data.get("inline").map(decode).transpose()
    }

    pub fn turn_count(&self) -> usize {
        self.data["turns"].as_array().map_or(0, Vec::len)
    }

    pub fn turn(&self, index: usize) -> Result<Turn> {
        decode(&self.data["turns"][index])
    }

    pub fn turns(&self) -> Result<Vec<Turn>> {
        let indexes = 0..self.turn_count();
        indexes.map(|index| self.turn(index)).collect()
    }

    pub fn expect(&self) -> Result<Expect> {
        decode(&self.data["expect"])
    }
}

fn encode(part: &impl Serialize) -> String {
    serde_json::to_string(part).expect("the parts have only string keys")
}

fn decode<T: DeserializeOwned>(part: &Value) -> Result<T> {
    let json = part.as_str().unwrap_or_default();
    serde_json::from_str(json).map_err(|error| format!("the script is damaged: {error}"))
}

/// One `[[turn]]`, or an inline reply.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Turn {
    /// The line of the script at which the turn starts, for error messages.
    pub line: usize,
    /// The reply, with its templates not yet rendered.
    pub reply: Reply,
    /// Whether the reply's text is JSON, in which each string is a template of its own.
    pub is_json: bool,
    /// The vector for each text that may be embedded, if the turn gives its vectors so.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub vectors_by_text: BTreeMap<String, Vec<f64>>,
}

/// What `[expect]` asks of a finished run.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Expect {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub texts: Vec<ExpectedText>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub facts: Vec<Fact>,
}

/// A text that must exist, and the tests that it must pass.
#[derive(Serialize, Deserialize)]
pub struct ExpectedText {
    pub subject: Subject,
    pub tests: Vec<Test>,
}

/// A text that a run leaves behind.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Subject {
    FinalMessage,
    Stdout,
    Stderr,
    /// The model that each request names.
    Model,
    /// The workspace's file at this path.
    File(String),
    /// The result of the tool call with this index, counting through all turns.
    ToolResult(usize),
}

#[derive(Serialize, Deserialize)]
pub enum Test {
    Equals(String),
    Contains(String),
    Lacks(String),
}

/// An expectation that is not about a text.
#[derive(Serialize, Deserialize)]
pub enum Fact {
    /// Nothing is at this path in the workspace.
    Absent(String),
    /// The tool result with this index is marked as an error, or is not.
    IsError {
        index: usize,
        is_error: bool,
    },
    /// The script answered this many requests.
    Requests(usize),
    /// Each turn was asked for this many times.
    Attempts(Vec<usize>),
    /// Every request asked for a stream, or none did.
    Streamed(bool),
    Usage(Usage),
    ExitCode(i32),
}
