//! The agent's loop: ask the model, run its tool calls, and ask again until it has an answer.

use anyhow::{Result, bail, ensure};
use serde_json::{Value, json};

use super::args::Args;
use super::client::Client;
use super::conversation::Conversation;
use super::reply::{Reply, ToolCall};
use super::tools::Toolbox;
use super::usage::Usage;
use crate::text::warn;

const MAX_TOKENS: u32 = 32_000;

pub struct Task<'a> {
    pub args: &'a Args,
    pub client: Client,
    pub tools: Toolbox,
}

/// What happened in a run, for printing.
#[derive(Default)]
pub struct Account {
    /// What the model has said since its last tool call.
    pub message: String,
    /// How many replies the model gave.
    pub iterations: u32,
    pub tool_uses: Vec<Value>,
    pub tool_results: Vec<Value>,
    pub usage: Usage,
    /// How many messages compaction removed.
    pub removed_messages: usize,
}

impl Task<'_> {
    /// However this ends, every tool call in the conversation has its result.
    pub async fn run(&self, conversation: &mut Conversation) -> Result<Account> {
        let mut account = Account::default();
        while account.iterations < self.args.max_iterations {
            let reply = self.ask(conversation, &mut account).await?;
            account.message += &reply.text();
            conversation.push("assistant", reply.blocks);

            let mut results = Vec::new();
            for tool_call in &reply.tool_calls {
                results.push(self.run_tool(tool_call, &mut account).await);
            }
            conversation.push("user", results);
            self.compact_if_full(conversation, reply.usage.total(), &mut account);

            if !reply.tool_calls.is_empty() {
                account.message.clear();
            } else if reply.stop_reason != "pause_turn" {
                return Ok(account);
            }
        }
        bail!(
            "gave up: the model has no answer after {} turns (--max-iterations)",
            account.iterations
        )
    }

    /// Counts the conversation's tokens, and then asks the model for its next reply.
    async fn ask(&self, conversation: &mut Conversation, account: &mut Account) -> Result<Reply> {
        match self.client.count_tokens(&self.request(conversation)).await {
            Ok(tokens) => self.compact_if_full(conversation, tokens, account),
            Err(error) => warn(&format!("going on without a token count: {error:#}")),
        }

        let mut request = self.request(conversation);
        request["max_tokens"] = MAX_TOKENS.into();
        request["stream"] = true.into();
        let reply = self.client.reply(&request).await?;
        ensure!(
            reply.is_whole(),
            "the answer is incomplete: the model stopped with {}",
            reply.stop_reason
        );

        account.iterations += 1;
        account.usage.add(reply.usage);
        Ok(reply)
    }

    /// The members that a token count and a request for a reply share.
    fn request(&self, conversation: &Conversation) -> Value {
        json!({
            "model": self.args.model(),
            "messages": conversation.to_send(),
            "tools": self.tools.definitions(),
        })
    }

    fn compact_if_full(&self, conversation: &mut Conversation, tokens: u64, account: &mut Account) {
        if tokens >= self.args.compact_at {
            account.removed_messages += conversation.compact();
        }
    }

    /// Returns the block that tells the model the result.
    async fn run_tool(&self, tool_call: &ToolCall, account: &mut Account) -> Value {
        let result = self.tools.run(tool_call).await;
        let is_error = result.is_err();
        let output = result.unwrap_or_else(|error| format!("{error:#}"));

        let ToolCall { id, name, input } = tool_call;
        account.tool_uses.push(json!({
            "id": id,
            "name": name,
            "input": input.to_string(),
        }));
        account.tool_results.push(json!({
            "tool_use_id": id,
            "tool_name": name,
            "output": output,
            "is_error": is_error,
        }));
        json!({ "type": "tool_result", "tool_use_id": id, "content": output, "is_error": is_error })
    }
}
