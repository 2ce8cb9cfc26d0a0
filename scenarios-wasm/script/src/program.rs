//! A script that has been read and found sound.

use parity_sdk::model::Usage;
use parity_sdk::{Reply, Result, Value, json, serde_json};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// A scenario's `data`. It is copied and parsed for every request, so each turn and the
/// expectations are one string of JSON, and a call unpacks only those that it needs.
pub struct Program<'a>(pub &'a Value);

impl Program<'_> {
    pub fn pack(turns: &[Turn], expect: &Expect) -> Value {
        fn packed(part: &impl Serialize) -> String {
            serde_json::to_string(part).expect("the parts have only string keys")
        }
        json!({ "turns": turns.iter().map(packed).collect::<Vec<_>>(), "expect": packed(expect) })
    }

    pub fn turn_count(&self) -> usize {
        self.0["turns"].as_array().map_or(0, Vec::len)
    }

    pub fn turn(&self, index: usize) -> Result<Turn> {
        unpack(&self.0["turns"][index])
    }

    pub fn expect(&self) -> Result<Expect> {
        unpack(&self.0["expect"])
    }
}

fn unpack<T: DeserializeOwned>(part: &Value) -> Result<T> {
    serde_json::from_str(part.as_str().unwrap_or_default())
        .map_err(|error| format!("the script is damaged: {error}"))
}

#[derive(Serialize, Deserialize)]
pub struct Turn {
    pub line: usize,
    /// Its texts and tool inputs are templates.
    pub reply: Reply,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Expect {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub texts: Vec<(Subject, Vec<Test>)>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub facts: Vec<Fact>,
}

/// A text that a run leaves behind.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Subject {
    Final,
    Stdout,
    Stderr,
    /// Of every request.
    Model,
    File(String),
    Result(usize),
}

#[derive(Serialize, Deserialize)]
pub enum Test {
    Equals(String),
    Contains(String),
    Lacks(String),
}

#[derive(Serialize, Deserialize)]
pub enum Fact {
    Absent(String),
    IsError(usize, bool),
    Requests(usize),
    Attempts(Vec<usize>),
    Streamed(bool),
    Usage(Usage),
    ExitCode(i32),
}
