//! The client's side of the Agent Client Protocol, version 1. It offers the agent no files and no terminal.

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, BufReader, Split, Take};
use tokio::net::unix::pipe;
use tokio::process::ChildStdout;

use super::driver::{Driver, Event, Log, McpAddress, Opening, Report};
use crate::jsonrpc::{self, Message, Outbox};
use crate::mcp::bridge;
use crate::model::Approval;
use crate::process::MAX_OUTPUT_BYTES;

const VERSION: u32 = 1;
const ASKING: &str = "session/request_permission";

pub struct Acp<'a> {
    /// It is absent once the user has left.
    outbox: Option<Outbox>,
    lines: Split<BufReader<Take<ChildStdout>>>,
    log: &'a mut Log,
    session_id: String,
    /// The id of the request whose response is awaited.
    awaited: u64,
    question: Option<Question>,
}

/// A request for permission that has not been answered.
struct Question {
    id: Value,
    options: Value,
}

impl<'a> Acp<'a> {
    pub fn new(stdin: pipe::Sender, stdout: ChildStdout, log: &'a mut Log) -> Self {
        let (outbox, _) = Outbox::new(stdin);
        Self {
            outbox: Some(outbox),
            lines: jsonrpc::lines(stdout.take(MAX_OUTPUT_BYTES as u64 + 1)),
            log,
            session_id: String::new(),
            awaited: 0,
            question: None,
        }
    }

    fn send(&mut self, message: Value) {
        if let Some(outbox) = &self.outbox {
            self.log.note_sent(&message);
            outbox.send(&message);
        }
    }

    fn request(&mut self, method: &str, params: Value) {
        self.awaited += 1;
        self.send(jsonrpc::request(self.awaited, method, params));
    }

    /// Waits for the response, and passes over what comes before it, such as a resumed conversation's history.
    async fn call(&mut self, method: &str, params: Value) -> Result<Value> {
        self.request(method, params);
        loop {
            match self.receive().await? {
                Message::Response { id, result } if id == self.awaited => {
                    return result.map_err(|error| anyhow!("it answered {method} with {error}"));
                }
                Message::Request { method, .. } if method == ASKING => {
                    bail!("it asked for permission before it had a prompt");
                }
                Message::Request { id, .. } => self.send(jsonrpc::unknown_method(&id)),
                _ => {}
            }
        }
    }

    /// Some agents print other lines between their messages. Only the log has those.
    async fn receive(&mut self) -> Result<Message> {
        loop {
            let line = self.lines.next_segment().await?;
            let line = line.context("it closed its stdout")?;
            self.log.note_received(&line);
            ensure!(
                self.log.stdout.len() <= MAX_OUTPUT_BYTES,
                "it printed over {} MiB",
                MAX_OUTPUT_BYTES >> 20
            );
            if let Some(message) = Message::parse(&line) {
                return Ok(message);
            }
        }
    }

    /// What a message means for the user, if anything.
    fn interpret(&mut self, message: Message) -> Option<Report> {
        let report = |event, original| Some(Report { event, original });
        match message {
            Message::Response { id, result } if id == self.awaited => match result {
                Ok(result) => report(Event::Stops(text(&result["stopReason"])), result),
                Err(error) => report(Event::Fails(error.clone()), json!({ "error": error })),
            },
            Message::Notification { method, mut params }
                if method == "session/update" && params["sessionId"] == self.session_id =>
            {
                let update = params["update"].take();
                report(event_in(&update), update)
            }
            Message::Request { id, method, params } if method == ASKING => {
                let options = params["options"].clone();
                self.question = Some(Question { id, options });
                report(Event::Asks(title_of(&params["toolCall"])), params)
            }
            Message::Request { id, .. } => {
                self.send(jsonrpc::unknown_method(&id));
                None
            }
            _ => None,
        }
    }
}

impl Driver for Acp<'_> {
    async fn open(&mut self, opening: &Opening, resumed: Option<&str>) -> Result<String> {
        let greeting = json!({ "protocolVersion": VERSION, "clientCapabilities": {} });
        let agent = self.call("initialize", greeting).await?;
        ensure!(
            agent["protocolVersion"] == VERSION,
            "it speaks version {} of the Agent Client Protocol, and parity version {VERSION}",
            agent["protocolVersion"]
        );

        let servers = Value::from_iter(opening.mcp_servers.iter().map(mcp_server));
        let mut params = json!({ "cwd": opening.workspace, "mcpServers": servers });
        self.session_id = match resumed {
            Some(id) => {
                params["sessionId"] = id.into();
                self.call("session/load", params).await?;
                id.to_owned()
            }
            None => {
                let session = self.call("session/new", params).await?;
                let id = session["sessionId"].as_str();
                id.context("it gave its session no id")?.to_owned()
            }
        };
        Ok(self.session_id.clone())
    }

    fn prompt(&mut self, text: &str) {
        let prompt = json!([{ "type": "text", "text": text }]);
        let params = json!({ "sessionId": self.session_id, "prompt": prompt });
        self.request("session/prompt", params);
    }

    async fn next(&mut self) -> Result<Report> {
        loop {
            let message = self.receive().await?;
            if let Some(report) = self.interpret(message) {
                return Ok(report);
            }
        }
    }

    fn answer(&mut self, approval: Option<Approval>) -> Result<()> {
        let Question { id, options } = self.question.take().context("it has asked nothing")?;
        let outcome = match approval {
            Some(approval) => {
                json!({ "outcome": "selected", "optionId": option_for(approval, &options)? })
            }
            None => json!({ "outcome": "cancelled" }),
        };
        self.send(jsonrpc::success(&id, json!({ "outcome": outcome })));
        Ok(())
    }

    fn interrupt(&mut self) {
        let params = json!({ "sessionId": self.session_id });
        self.send(jsonrpc::notification("session/cancel", params));
    }

    fn close(&mut self) {
        self.outbox = None;
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

fn event_in(update: &Value) -> Event {
    match update["sessionUpdate"].as_str() {
        Some("agent_message_chunk") => Event::Says(text(&update["content"]["text"])),
        Some("tool_call") => Event::CallsTool,
        _ => Event::Other,
    }
}

/// A question need not repeat the title that its tool call was announced with.
fn title_of(tool_call: &Value) -> String {
    match (&tool_call["title"], &tool_call["rawInput"]) {
        (Value::String(title), _) => title.clone(),
        (_, Value::Null) => text(&tool_call["toolCallId"]),
        (_, input) => input.to_string(),
    }
}

/// The ids of the options differ between agents, but their kinds do not.
fn option_for(approval: Approval, options: &Value) -> Result<&Value> {
    let kinds = match approval {
        Approval::Allow => ["allow_once", "allow_always"],
        Approval::Deny => ["reject_once", "reject_always"],
    };
    let of_kind = |kind| {
        let mut options = options.as_array()?.iter();
        options
            .find(|option| option["kind"] == kind)?
            .get("optionId")
    };
    let found = kinds.into_iter().find_map(of_kind);
    found.with_context(|| format!("its question has no option of the kind {}", kinds[0]))
}

fn mcp_server(address: &McpAddress) -> Value {
    let McpAddress { name, url, bridge } = address;
    match bridge {
        Some(parity) => json!({
            "name": name,
            "command": parity.to_string_lossy(),
            "args": [bridge::COMMAND, url],
            "env": [],
        }),
        None => json!({ "type": "http", "name": name, "url": url, "headers": [] }),
    }
}
