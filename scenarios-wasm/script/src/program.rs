//! A script that has been read and found sound. `read` makes it; `play` and `judge` use it.

use std::collections::BTreeMap;
use std::ops::Range;

use parity_sdk::model::{McpCall, Thread, Usage};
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
    pub fn encode_script(script: &Script) -> Value {
        let encode_all = |turns: &[Turn]| Value::from_iter(turns.iter().map(encode));
        let mut data = json!({
            "turns": encode_all(&script.turns),
            "expect": encode(&script.expect),
        });
        if script.expect.sound {
            data["sound"] = true.into();
        }
        if !script.steps.is_empty() {
            data["steps"] = encode(&script.steps).into();
        }
        for (thread, turns) in &script.threads {
            data[thread.name()] = encode_all(turns);
        }
        data
    }

    /// The data of an inline reply.
    pub fn encode_inline(turn: &Turn) -> Value {
        json!({ "inline": encode(turn) })
    }

    /// The only turn, if this is an inline reply and no script.
    pub fn inline_reply(&self) -> Result<Option<Turn>> {
        self.data.get("inline").map(decode).transpose()
    }

    /// How many turns a thread has, or with `None` the main conversation, through all its steps.
    pub fn turn_count(&self, thread: Option<Thread>) -> usize {
        self.encoded_turns(thread).as_array().map_or(0, Vec::len)
    }

    pub fn turn(&self, thread: Option<Thread>, index: usize) -> Result<Turn> {
        decode(&self.encoded_turns(thread)[index])
    }

    pub fn turns(&self, thread: Option<Thread>) -> Result<Vec<Turn>> {
        let indexes = 0..self.turn_count(thread);
        indexes.map(|index| self.turn(thread, index)).collect()
    }

    fn encoded_turns(&self, thread: Option<Thread>) -> &Value {
        &self.data[thread.map_or("turns", Thread::name)]
    }

    pub fn steps(&self) -> Result<Vec<StepPart>> {
        self.data.get("steps").map_or(Ok(Vec::new()), decode)
    }

    pub fn is_sound(&self) -> bool {
        self.data["sound"] == true
    }

    pub fn expect(&self) -> Result<Expect> {
        Ok(Expect {
            sound: self.is_sound(),
            ..decode(&self.data["expect"])?
        })
    }
}

fn encode(part: &impl Serialize) -> String {
    serde_json::to_string(part).expect("the parts have only string keys")
}

fn decode<T: DeserializeOwned>(part: &Value) -> Result<T> {
    let json = part.as_str().unwrap_or_default();
    serde_json::from_str(json).map_err(|error| format!("the script is damaged: {error}"))
}

/// The parts of a script, before they are encoded.
pub struct Script {
    /// The turns of the main conversation, through all its steps.
    pub turns: Vec<Turn>,
    pub steps: Vec<StepPart>,
    pub threads: BTreeMap<Thread, Vec<Turn>>,
    pub expect: Expect,
}

/// The model's side of a `[[step]]`, and what the step expects. The host has the user's side.
#[derive(Serialize, Deserialize)]
pub struct StepPart {
    /// Which turns of the main conversation are the step's.
    pub turns: Range<usize>,
    pub final_message: Vec<Test>,
    pub stop_reason: Option<String>,
    pub events: Vec<ExpectedEvent>,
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
    /// What each request for the turn must hold.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub expect: Vec<RequestFact>,
}

impl Turn {
    pub fn is_spoken(&self) -> bool {
        self.reply.utterance.is_some()
    }

    pub fn gives_embeddings(&self) -> bool {
        self.reply.embeddings.is_some()
    }

    pub fn is_chat(&self) -> bool {
        !self.is_spoken() && !self.gives_embeddings()
    }

    pub fn calls_a_tool(&self) -> bool {
        self.reply.calls().next().is_some()
    }
}

/// One thing that a turn's `expect` asks of a request.
#[derive(Serialize, Deserialize)]
pub enum RequestFact {
    /// Tests of all the request's texts.
    Text(Vec<Test>),
    System(Vec<Test>),
    Tool {
        name: String,
        is_offered: bool,
    },
    /// The body has this value at the pointer, or has nothing there.
    Json {
        pointer: String,
        /// A list of one value or of none, since an `Option` could not hold null.
        value: Vec<Value>,
    },
    /// The header passes the tests, or with `None` is not sent.
    Header {
        name: String,
        tests: Option<Vec<Test>>,
    },
    /// Each retry comes at least this many milliseconds after the answer before it.
    WaitedMs(u64),
}

/// One entry of a list of `events`.
#[derive(Serialize, Deserialize)]
pub struct ExpectedEvent {
    /// The values that the event has, by JSON pointer.
    pub values: BTreeMap<String, Value>,
    /// Texts that some string in the event contains.
    pub parts: Vec<String>,
    /// How many such events there are, anywhere. Without it, one must follow the entry before.
    pub count: Option<usize>,
}

/// What `[expect]` asks of a finished run.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Expect {
    /// Whether the agent need only do what any sound one does, and not follow the script to the letter.
    /// It is encoded beside the expectations, since a request needs it too.
    #[serde(skip)]
    pub sound: bool,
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
    /// Each file in the agent's home whose path matches this pattern.
    HomeFile(String),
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
    /// The tool call with this index leaves just this content in the file, each time that it runs.
    Effect {
        index: usize,
        path: String,
        content: Content,
    },
    /// The script answered this many requests.
    Requests(usize),
    /// Each turn was asked for this many times.
    Attempts(Vec<usize>),
    /// Every request asked for a stream, or none did.
    Streamed(bool),
    Usage(Usage),
    ExitCode(i32),
    /// No file in the agent's home matches this pattern.
    AbsentFromHome(String),
    Events(Vec<ExpectedEvent>),
    /// Just these calls reached the MCP servers. A null `input` stands for any.
    McpCalls(Vec<McpCall>),
}

/// What a file holds.
#[derive(Serialize, Deserialize)]
pub enum Content {
    Text(String),
    Bytes(Vec<u8>),
}

impl Content {
    pub fn as_bytes(&self) -> &[u8] {
        match self {
            Self::Text(text) => text.as_bytes(),
            Self::Bytes(bytes) => bytes,
        }
    }
}
