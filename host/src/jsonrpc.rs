//! JSON-RPC 2.0 with one message a line, which both the Agent Client Protocol and MCP speak on stdio.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader, Split};
use tokio::sync::mpsc;

pub const PARSE_ERROR: i32 = -32700;
pub const INVALID_REQUEST: i32 = -32600;
pub const METHOD_NOT_FOUND: i32 = -32601;
pub const INVALID_PARAMS: i32 = -32602;
pub const INTERNAL_ERROR: i32 = -32603;

pub enum Message {
    Request {
        id: Value,
        method: String,
        params: Value,
    },
    Notification {
        method: String,
        params: Value,
    },
    /// An error is given by its message, and any data.
    Response {
        id: Value,
        result: Result<Value, String>,
    },
}

impl Message {
    /// `None` if the value is no message.
    pub fn read(value: Value) -> Option<Self> {
        let Value::Object(mut members) = value else {
            return None;
        };
        let params = members.remove("params").unwrap_or_default();
        match (members.remove("id"), members.remove("method")) {
            (Some(id), Some(Value::String(method))) => Some(Self::Request { id, method, params }),
            (None, Some(Value::String(method))) => Some(Self::Notification { method, params }),
            (Some(id), None) => {
                let result = match members.remove("error") {
                    Some(error) if !error.is_null() => Err(describe(&error)),
                    _ => Ok(members.remove("result")?),
                };
                Some(Self::Response { id, result })
            }
            _ => None,
        }
    }

    pub fn parse(line: &[u8]) -> Option<Self> {
        Self::read(serde_json::from_slice(line).ok()?)
    }
}

fn describe(error: &Value) -> String {
    match (error["message"].as_str(), &error["data"]) {
        (Some(message), Value::Null) => message.to_owned(),
        (Some(message), data) => format!("{message}: {data}"),
        (None, _) => error.to_string(),
    }
}

pub fn request(id: u64, method: &str, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params })
}

pub fn notification(method: &str, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "method": method, "params": params })
}

pub fn success(id: &Value, result: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "result": result })
}

pub fn error(id: &Value, code: i32, message: &str) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "error": { "code": code, "message": message } })
}

pub fn unknown_method(id: &Value) -> Value {
    error(id, METHOD_NOT_FOUND, "Method not found")
}

/// The lines of a stream. Waiting for the next may be given up without losing any of it.
pub fn lines<R: AsyncRead + Unpin>(stream: R) -> Split<BufReader<R>> {
    BufReader::new(stream).split(b'\n')
}

/// Writes messages without ever waiting. The stream is closed when the last clone is dropped.
#[derive(Clone)]
pub struct Outbox {
    lines: mpsc::UnboundedSender<String>,
    requests: Arc<AtomicU64>,
}

impl Outbox {
    /// Also returns the task that writes, which ends when all is written or the reader has gone.
    pub fn new(
        mut stream: impl AsyncWrite + Unpin + Send + 'static,
    ) -> (Self, tokio::task::JoinHandle<()>) {
        let (lines, mut queued) = mpsc::unbounded_channel::<String>();
        let writer = tokio::spawn(async move {
            while let Some(line) = queued.recv().await {
                let written = stream.write_all(line.as_bytes()).await;
                if written.is_err() || stream.flush().await.is_err() {
                    return;
                }
            }
        });
        let requests = Arc::default();
        (Self { lines, requests }, writer)
    }

    /// That the reader has gone shows where its own messages are read.
    pub fn send(&self, message: &Value) {
        let _ = self.lines.send(format!("{message}\n"));
    }

    /// The id for a request.
    pub fn next_id(&self) -> u64 {
        self.requests.fetch_add(1, Ordering::Relaxed) + 1
    }
}
