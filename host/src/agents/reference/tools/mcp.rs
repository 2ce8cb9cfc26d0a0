//! A client of one MCP server, on stdio or by HTTP. Over HTTP it reads only answers in JSON, and keeps no session.

use std::process::Stdio;

use anyhow::{Context, Result, anyhow, bail};
use reqwest::Url;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::{BufReader, Split};
use tokio::process::{Child, ChildStdout, Command};
use tokio::sync::Mutex;
use tokio::time::timeout;

use super::process::DEFAULT_TIMEOUT;
use crate::jsonrpc::{self, Message, Outbox};

/// A server as the Agent Client Protocol names it.
#[derive(Deserialize)]
struct Address {
    name: String,
    url: Option<String>,
    command: Option<String>,
    #[serde(default)]
    args: Vec<String>,
    #[serde(default)]
    env: Vec<Variable>,
}

#[derive(Deserialize)]
struct Variable {
    name: String,
    value: String,
}

pub struct Server {
    pub name: String,
    transport: Transport,
}

enum Transport {
    Stdio {
        outbox: Outbox,
        lines: Mutex<Split<BufReader<ChildStdout>>>,
        _process: Box<Child>,
    },
    Http {
        client: reqwest::Client,
        url: Url,
    },
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Listed {
    pub name: String,
    #[serde(default)]
    pub description: String,
    pub input_schema: Value,
}

impl Server {
    pub async fn connect(address: &Value) -> Result<Self> {
        let address = Address::deserialize(address)?;
        let server = Self {
            transport: Transport::open(&address)?,
            name: address.name,
        };
        let greeting = json!({
            "protocolVersion": "2025-06-18",
            "capabilities": {},
            "clientInfo": { "name": "parity-agent", "version": env!("CARGO_PKG_VERSION") },
        });
        server.request("initialize", greeting).await?;
        server.transport.notify("notifications/initialized").await?;
        Ok(server)
    }

    pub async fn tools(&self) -> Result<Vec<Listed>> {
        let listing = self.request("tools/list", json!({})).await?;
        Ok(Vec::deserialize(&listing["tools"])?)
    }

    pub async fn call(&self, tool: &str, input: &Value) -> Result<String> {
        let params = json!({ "name": tool, "arguments": input });
        let result = self.request("tools/call", params).await?;
        let blocks = result["content"].as_array().into_iter().flatten();
        let texts: Vec<_> = blocks.filter_map(|block| block["text"].as_str()).collect();
        if result["isError"] == true {
            bail!(texts.join("\n"));
        }
        Ok(texts.join("\n"))
    }

    async fn request(&self, method: &str, params: Value) -> Result<Value> {
        let answer = timeout(DEFAULT_TIMEOUT, self.transport.request(method, params)).await;
        let answer = answer.unwrap_or_else(|_| bail!("no answer within {DEFAULT_TIMEOUT:?}"));
        answer.with_context(|| format!("the MCP server {}", self.name))
    }
}

impl Transport {
    fn open(address: &Address) -> Result<Self> {
        if let Some(url) = &address.url {
            let url = Url::parse(url)?;
            let client = crate::tls::client(&url).no_proxy().build()?;
            return Ok(Self::Http { client, url });
        }
        let program = address.command.as_ref();
        let program = program.context("an MCP server has neither `url` nor `command`")?;
        let mut process = Command::new(program)
            .args(&address.args)
            .env_remove("ANTHROPIC_API_KEY")
            .envs(address.env.iter().map(|pair| (&pair.name, &pair.value)))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .with_context(|| format!("cannot run {program:?}"))?;
        let (outbox, _) = Outbox::new(process.stdin.take().expect("stdin is piped"));
        let lines = jsonrpc::lines(process.stdout.take().expect("stdout is piped"));
        Ok(Self::Stdio {
            outbox,
            lines: lines.into(),
            _process: process.into(),
        })
    }

    async fn notify(&self, method: &str) -> Result<()> {
        let notification = jsonrpc::notification(method, json!({}));
        match self {
            Self::Stdio { outbox, .. } => outbox.send(&notification),
            Self::Http { client, url } => _ = post(client, url, &notification).await?,
        }
        Ok(())
    }

    async fn request(&self, method: &str, params: Value) -> Result<Value> {
        let (outbox, lines) = match self {
            Self::Stdio { outbox, lines, .. } => (outbox, lines),
            Self::Http { client, url } => {
                let body = post(client, url, &jsonrpc::request(1, method, params)).await?;
                let Some(Message::Response { result, .. }) = Message::parse(&body) else {
                    bail!("its answer is no JSON-RPC response");
                };
                return result.map_err(|error| anyhow!(error));
            }
        };

        let mut lines = lines.lock().await;
        let awaited = outbox.next_id();
        outbox.send(&jsonrpc::request(awaited, method, params));
        while let Some(line) = lines.next_segment().await? {
            if let Some(Message::Response { id, result }) = Message::parse(&line)
                && id == awaited
            {
                return result.map_err(|error| anyhow!(error));
            }
        }
        bail!("it has ended")
    }
}

async fn post(client: &reqwest::Client, url: &Url, message: &Value) -> Result<bytes::Bytes> {
    let request = client
        .post(url.clone())
        .header("content-type", "application/json")
        .header("accept", "application/json, text/event-stream")
        .body(message.to_string());
    Ok(request.send().await?.error_for_status()?.bytes().await?)
}
