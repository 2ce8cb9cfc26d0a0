//! The agent's loop: ask the model, run its tool calls, and ask again until it has an answer.

use anyhow::{Result, bail, ensure};
use serde_json::{Value, json};

use super::args::Args;
use super::client::Client;
use super::conversation::{Conversation, result_block, text_block};
use super::reply::{Reply, ToolCall};
use super::tools::Toolbox;
use super::usage::Usage;
use super::user::User;
use crate::text::warn;

const MAX_TOKENS: u32 = 32_000;
const SUBAGENT_SYSTEM: &str = "You are a sub-agent. Do the task, and answer with what you found.";
const SUMMARY_PROMPT: &str =
    "Sum up this conversation, so that the work can go on from the summary.";

#[derive(Clone, Copy)]
pub struct Task<'a> {
    pub args: &'a Args,
    pub client: &'a Client,
    pub tools: &'a Toolbox,
    pub user: &'a User,
    pub is_subagent: bool,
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
    /// Unless it is dropped, every tool call in the conversation has its result.
    pub async fn run(&self, conversation: &mut Conversation) -> Result<Account> {
        let mut account = Account::default();
        while account.iterations < self.args.max_iterations {
            let reply = self.ask(conversation, &mut account).await?;
            account.message += &reply.text();
            if !self.is_subagent {
                self.user.show_text(&reply.text());
            }
            conversation.push("assistant", reply.blocks);

            for tool_call in &reply.tool_calls {
                let result = self.run_tool(tool_call, &mut account).await;
                conversation.add_results(vec![result]);
            }
            self.compact_if_full(conversation, reply.usage.total(), &mut account)
                .await?;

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

    /// Has a sub-agent do a task in a conversation of its own, and returns its answer.
    pub async fn delegate(&self, prompt: &str) -> Result<String> {
        ensure!(!self.is_subagent, "a sub-agent cannot start another");
        let subagent = Task {
            is_subagent: true,
            ..*self
        };
        let mut conversation = Conversation::default();
        conversation.ask(prompt);
        Ok(subagent.run(&mut conversation).await?.message)
    }

    /// Counts the conversation's tokens, and then asks the model for its next reply.
    async fn ask(&self, conversation: &mut Conversation, account: &mut Account) -> Result<Reply> {
        match self.client.count_tokens(&self.request(conversation)).await {
            Ok(tokens) => self.compact_if_full(conversation, tokens, account).await?,
            Err(error) => warn(&format!("going on without a token count: {error:#}")),
        }
        let reply = self.reply_to(conversation).await?;
        account.iterations += 1;
        account.usage.add(reply.usage);
        Ok(reply)
    }

    async fn reply_to(&self, conversation: &Conversation) -> Result<Reply> {
        let mut request = self.request(conversation);
        request["max_tokens"] = MAX_TOKENS.into();
        request["stream"] = true.into();
        let reply = self.client.reply(&request).await?;
        ensure!(
            reply.is_whole(),
            "the answer is incomplete: the model stopped with {}",
            reply.stop_reason
        );
        Ok(reply)
    }

    /// The members that a token count and a request for a reply share.
    fn request(&self, conversation: &Conversation) -> Value {
        let mut request = json!({
            "model": self.args.model(),
            "messages": conversation.to_send(),
            "tools": self.tools.definitions(),
        });
        if self.is_subagent {
            request["system"] = SUBAGENT_SYSTEM.into();
        }
        request
    }

    async fn compact_if_full(
        &self,
        conversation: &mut Conversation,
        tokens: u64,
        account: &mut Account,
    ) -> Result<()> {
        if tokens < self.args.compact_at {
            return Ok(());
        }
        let mut compacted = conversation.clone();
        let removed = compacted.compact();
        if removed > 0 && self.args.summarise {
            let mut whole = conversation.clone();
            whole.push("user", vec![text_block(SUMMARY_PROMPT)]);
            compacted.digest = vec![self.reply_to(&whole).await?.text()];
        }
        *conversation = compacted;
        account.removed_messages += removed;
        Ok(())
    }

    /// Returns the block that tells the model the result.
    async fn run_tool(&self, tool_call: &ToolCall, account: &mut Account) -> Value {
        self.user.show_tool_call(tool_call);
        let result = self.tools.run(tool_call, self).await;
        let is_error = result.is_err();
        self.user.show_result(tool_call, is_error);
        let output = result.unwrap_or_else(|error| format!("{error:#}"));

        let ToolCall {
            id, name, input, ..
        } = tool_call;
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
        result_block(&json!(id), &output, is_error)
    }
}
