//! The agent's side of the Agent Client Protocol. It has one session at a time, which it saves under the user's home.

use std::path::PathBuf;
use std::pin::pin;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::{Value, json};
use tokio::io::{BufReader, Split, Stdin};
use tokio::sync::mpsc;

use super::args::{Args, history_id};
use super::client::Client;
use super::conversation::Conversation;
use super::history::History;
use super::task::Task;
use super::tools::Toolbox;
use super::user::{Editor, Response, User};
use crate::jsonrpc::{self, INTERNAL_ERROR, Message, Outbox};

struct Connection<'a> {
    args: &'a Args,
    client: Client,
    outbox: Outbox,
    lines: Split<BufReader<Stdin>>,
}

struct Session {
    id: String,
    conversation: Conversation,
    history: History,
    tools: Toolbox,
    user: User,
    /// Carries the editor's responses to the task that waits for one.
    responses: mpsc::UnboundedSender<Response>,
}

/// Answers the editor until it closes stdin.
pub async fn serve(args: &Args) -> Result<ExitCode> {
    let (outbox, writer) = Outbox::new(tokio::io::stdout());
    let connection = Connection {
        args,
        client: Client::new(args)?,
        outbox,
        lines: jsonrpc::lines(tokio::io::stdin()),
    };
    connection.answer_all().await?;
    writer.await?;
    Ok(ExitCode::SUCCESS)
}

impl Connection<'_> {
    async fn answer_all(mut self) -> Result<()> {
        let mut session = None;
        while let Some(line) = self.lines.next_segment().await? {
            let Some(Message::Request { id, method, params }) = Message::parse(&line) else {
                continue;
            };
            let result = match method.as_str() {
                "initialize" => Ok(greeting()),
                "session/new" => self.open(&params, None, &mut session).await,
                "session/load" => {
                    let resumed = params["sessionId"].as_str().unwrap_or_default();
                    self.open(&params, Some(resumed), &mut session).await
                }
                "session/prompt" => self.prompt(&params, session.as_mut()).await,
                _ => {
                    self.outbox.send(&jsonrpc::unknown_method(&id));
                    continue;
                }
            };
            self.outbox.send(&match result {
                Ok(result) => jsonrpc::success(&id, result),
                Err(error) => jsonrpc::error(&id, INTERNAL_ERROR, &format!("{error:#}")),
            });
        }
        Ok(())
    }

    async fn open(
        &self,
        params: &Value,
        resumed: Option<&str>,
        current: &mut Option<Session>,
    ) -> Result<Value> {
        let id = match resumed {
            Some(id) => history_id(id).map_err(|rule| anyhow!("the session's id: {rule}"))?,
            None => format!("{:016x}", rand::random::<u64>()),
        };
        let home = dirs::home_dir().context("there is no home to save the session in")?;
        let mut conversation = Conversation::default();
        let history = History::open(&home, &id, resumed, &mut conversation)?;

        let workspace = params["cwd"].as_str().context("the session has no `cwd`")?;
        let mut tools = Toolbox::new(self.args, PathBuf::from(workspace).canonicalize()?)?;
        std::env::set_current_dir(workspace)?;
        for server in params["mcpServers"].as_array().into_iter().flatten() {
            tools.add_mcp_server(server).await?;
        }

        let (responses, received) = mpsc::unbounded_channel();
        let user = User::InEditor(Editor {
            outbox: self.outbox.clone(),
            session_id: id.clone(),
            responses: received.into(),
        });
        // The protocol has an agent show a resumed conversation again.
        let replies = conversation
            .messages
            .iter()
            .filter(|said| said.role == "assistant");
        for block in replies.flat_map(|reply| &reply.content) {
            user.show_text(block["text"].as_str().unwrap_or_default());
        }

        let opened = json!({ "sessionId": id });
        *current = Some(Session {
            id,
            conversation,
            history,
            tools,
            user,
            responses,
        });
        Ok(opened)
    }

    async fn prompt(&mut self, params: &Value, session: Option<&mut Session>) -> Result<Value> {
        let session = session.context("there is no session")?;
        ensure!(
            params["sessionId"] == session.id,
            "that session is not open"
        );
        let blocks = params["prompt"].as_array().into_iter().flatten();
        let texts: Vec<_> = blocks.filter_map(|block| block["text"].as_str()).collect();
        session.conversation.ask(&texts.join("\n"));

        let stop_reason = self.work(session).await;
        session.conversation.close_open_calls();
        session.history.save(&session.conversation)?;
        Ok(json!({ "stopReason": stop_reason? }))
    }

    /// Runs a task while listening to the editor. To drop the task ends its request, and kills its command.
    async fn work(&mut self, session: &mut Session) -> Result<&'static str> {
        let task = Task {
            args: self.args,
            client: &self.client,
            tools: &session.tools,
            user: &session.user,
            is_subagent: false,
        };
        let mut running = pin!(task.run(&mut session.conversation));
        loop {
            let line = tokio::select! {
                account = &mut running => return account.map(|_| "end_turn"),
                line = self.lines.next_segment() => line?,
            };
            let Some(line) = line else {
                return Ok("cancelled");
            };
            match Message::parse(&line) {
                Some(Message::Notification { method, .. }) if method == "session/cancel" => {
                    return Ok("cancelled");
                }
                Some(Message::Response { id, result }) => {
                    let result = result.unwrap_or_default();
                    let _ = session.responses.send(Response { id, result });
                }
                Some(Message::Request { id, .. }) => {
                    let busy = jsonrpc::error(&id, INTERNAL_ERROR, "a prompt is being answered");
                    self.outbox.send(&busy);
                }
                _ => {}
            }
        }
    }
}

fn greeting() -> Value {
    json!({
        "protocolVersion": 1,
        "agentCapabilities": { "loadSession": true, "mcpCapabilities": { "http": true } },
        "authMethods": [],
    })
}
