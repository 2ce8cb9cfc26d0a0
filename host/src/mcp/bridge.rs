//! The program that an agent starts for an MCP server on stdio. It posts each line to the mock, and prints the answers.

use std::process::ExitCode;

use anyhow::Result;
use reqwest::{Client, StatusCode, Url};
use serde_json::Value;

use crate::jsonrpc::{self, INTERNAL_ERROR, Message, Outbox};

/// The hidden subcommand that runs [`main`].
pub const COMMAND: &str = "__mcp";

#[derive(clap::Args)]
pub struct Args {
    /// The server's URL on the mock.
    url: Url,
}

pub async fn main(Args { url }: Args) -> Result<ExitCode> {
    let client = crate::tls::client(&url).no_proxy().build()?;
    let (outbox, writer) = Outbox::new(tokio::io::stdout());
    let mut lines = jsonrpc::lines(tokio::io::stdin());
    while let Some(line) = lines.next_segment().await? {
        if !line.trim_ascii().is_empty() {
            // A slow call must not hold up the messages after it.
            tokio::spawn(relay(client.clone(), url.clone(), line, outbox.clone()));
        }
    }
    drop(outbox);
    writer.await?;
    Ok(ExitCode::SUCCESS)
}

async fn relay(client: Client, url: Url, line: Vec<u8>, outbox: Outbox) {
    let message = Message::parse(&line);
    match (post(client, url, line).await, message) {
        (Ok(Some(answer)), _) => outbox.send(&answer),
        (Err(error), Some(Message::Request { id, .. })) => {
            outbox.send(&jsonrpc::error(&id, INTERNAL_ERROR, &format!("{error:#}")));
        }
        _ => {}
    }
}

async fn post(client: Client, url: Url, body: Vec<u8>) -> Result<Option<Value>> {
    let request = client.post(url).header("content-type", "application/json");
    let response = request.body(body).send().await?;
    if response.status() == StatusCode::ACCEPTED {
        return Ok(None);
    }
    Ok(Some(serde_json::from_slice(&response.bytes().await?)?))
}
