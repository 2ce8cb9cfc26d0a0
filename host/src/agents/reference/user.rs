//! Whom a task asks and tells: someone at a terminal, or an editor that speaks the Agent Client Protocol.

use std::io::Write;

use anyhow::Result;
use serde_json::{Value, json};
use tokio::sync::{Mutex, mpsc};

use super::reply::ToolCall;
use crate::jsonrpc::{self, Outbox};
use crate::text::printable;

const ALLOW: &str = "allow";

pub enum User {
    /// This user sees only the answer, at the end.
    AtTerminal,
    InEditor(Editor),
}

/// One session of an editor.
pub struct Editor {
    pub outbox: Outbox,
    pub session_id: String,
    pub responses: Mutex<mpsc::UnboundedReceiver<Response>>,
}

/// The editor's response to a request of the agent's.
pub struct Response {
    pub id: Value,
    /// It is null after an error.
    pub result: Value,
}

impl User {
    /// `question` is worded for a terminal.
    pub async fn approves(&self, tool_call: &ToolCall, question: &str) -> Result<bool> {
        match self {
            Self::AtTerminal => Ok(ask_at_terminal(question)?),
            Self::InEditor(editor) => Ok(editor.approves(tool_call).await),
        }
    }

    pub fn show_text(&self, text: &str) {
        if !text.is_empty() {
            let content = json!({ "type": "text", "text": text });
            self.update(json!({ "sessionUpdate": "agent_message_chunk", "content": content }));
        }
    }

    pub fn show_tool_call(&self, tool_call: &ToolCall) {
        self.update(json!({
            "sessionUpdate": "tool_call",
            "toolCallId": tool_call.id,
            "title": title_of(tool_call),
            "rawInput": tool_call.input,
        }));
    }

    pub fn show_result(&self, tool_call: &ToolCall, is_error: bool) {
        self.update(json!({
            "sessionUpdate": "tool_call_update",
            "toolCallId": tool_call.id,
            "status": if is_error { "failed" } else { "completed" },
        }));
    }

    fn update(&self, update: Value) {
        if let Self::InEditor(editor) = self {
            let params = json!({ "sessionId": editor.session_id, "update": update });
            let notification = jsonrpc::notification("session/update", params);
            editor.outbox.send(&notification);
        }
    }
}

impl Editor {
    async fn approves(&self, tool_call: &ToolCall) -> bool {
        let params = json!({
            "sessionId": self.session_id,
            "toolCall": { "toolCallId": tool_call.id, "title": title_of(tool_call) },
            "options": [
                { "optionId": ALLOW, "name": "Allow", "kind": "allow_once" },
                { "optionId": "deny", "name": "Deny", "kind": "reject_once" },
            ],
        });
        let id = self.outbox.next_id();
        let request = jsonrpc::request(id, "session/request_permission", params);
        self.outbox.send(&request);

        // The answer to a question that an interrupt has made moot may come first.
        let mut responses = self.responses.lock().await;
        while let Some(response) = responses.recv().await {
            if response.id == id {
                return response.result["outcome"]["optionId"] == ALLOW;
            }
        }
        false
    }
}

fn title_of(tool_call: &ToolCall) -> String {
    format!("{} {}", tool_call.name, tool_call.input)
}

fn ask_at_terminal(question: &str) -> std::io::Result<bool> {
    let mut stdout = std::io::stdout();
    write!(stdout, "{}", printable(question))?;
    stdout.flush()?;

    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer)?;
    // Piped input is not echoed, so the prompt's line is still open.
    writeln!(stdout)?;

    let answer = answer.trim().to_lowercase();
    Ok(answer == "y" || answer == "yes")
}
