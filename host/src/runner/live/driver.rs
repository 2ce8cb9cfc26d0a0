//! What the user needs of a protocol in order to drive an agent. `acp` is the one protocol so far.

use std::collections::VecDeque;
use std::path::PathBuf;

use anyhow::Result;
use serde_json::Value;

use crate::model::Approval;
use crate::text::excerpt;

/// How many of the latest messages a failure shows, and how much of each.
const SHOWN_MESSAGES: usize = 8;
const SHOWN_CHARS: usize = 400;

/// One launch of an agent. An error means that the agent has gone, or has broken the protocol.
pub trait Driver {
    /// Begins a conversation, or resumes the one with this id. Returns the id.
    async fn open(&mut self, opening: &Opening, resumed: Option<&str>) -> Result<String>;

    fn prompt(&mut self, text: &str);

    /// Waits for the agent's next word. Nothing is lost if the wait is given up.
    async fn next(&mut self) -> Result<Report>;

    /// Answers the latest question, or with `None` says that an interrupt has made it moot.
    fn answer(&mut self, approval: Option<Approval>) -> Result<()>;

    fn interrupt(&mut self);

    /// Tells the agent that the user has left. It may still have something to report.
    fn close(&mut self);
}

/// What an agent is told as a conversation begins.
pub struct Opening {
    pub workspace: String,
    pub mcp_servers: Vec<McpAddress>,
}

/// How an agent reaches an MCP server.
pub struct McpAddress {
    pub name: String,
    pub url: String,
    /// The `parity` binary, if the agent is to start that as a bridge to the URL.
    pub bridge: Option<PathBuf>,
}

/// Something that the agent has told the user.
pub struct Report {
    pub event: Event,
    /// The same in the protocol's words, for a scenario's checks.
    pub original: Value,
}

pub enum Event {
    /// A piece of the text that it shows.
    Says(String),
    CallsTool,
    /// It asks whether it may run the tool call with this title.
    Asks(String),
    /// It has answered the prompt, and gives this reason for stopping.
    Stops(String),
    /// It has answered the prompt with this error.
    Fails(String),
    Other,
}

/// What has passed between a driver and its agent, in all launches.
#[derive(Default)]
pub struct Log {
    pub stdout: Vec<u8>,
    latest: VecDeque<String>,
}

impl Log {
    pub fn note_sent(&mut self, message: &Value) {
        self.note("sent:    ", &message.to_string());
    }

    pub fn note_received(&mut self, line: &[u8]) {
        self.stdout.extend_from_slice(line);
        self.stdout.push(b'\n');
        self.note("received:", &String::from_utf8_lossy(line));
    }

    fn note(&mut self, direction: &str, text: &str) {
        if self.latest.len() == SHOWN_MESSAGES {
            self.latest.pop_front();
        }
        let text = excerpt(text.trim_end(), SHOWN_CHARS);
        self.latest.push_back(format!("{direction} {text}"));
    }

    /// The latest messages, one a line.
    pub fn latest(&self) -> String {
        Vec::from_iter(self.latest.iter().map(String::as_str)).join("\n")
    }
}
