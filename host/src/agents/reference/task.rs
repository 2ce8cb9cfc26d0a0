//! The agent's loop: ask the model, run its calls, and ask again until it has an answer.

use anyhow::{Result, bail, ensure};
use serde_json::{Value, json};

use super::client::Client;
use super::conversation::Conversation;
use super::reply::{Call, Reply};
use super::tools::Toolbox;
use super::usage::Usage;
use super::{Args, warn};

const MAX_TOKENS: u32 = 32_000;

pub struct Task<'a> {
    pub args: &'a Args,
    pub client: Client,
    pub tools: Toolbox,
}

/// What happened in a run.
#[derive(Default)]
pub struct Account {
    pub message: String,
    pub iterations: u32,
    pub tool_uses: Vec<Value>,
    pub tool_results: Vec<Value>,
    pub usage: Usage,
    pub removed_messages: usize,
}

impl Task<'_> {
    /// However this ends, every call in the conversation has its result.
    pub async fn run(&self, conversation: &mut Conversation) -> Result<Account> {
        let mut account = Account::default();
        while account.iterations < self.args.max_iterations {
            let reply = self.ask(conversation, &mut account).await?;
            account.message += &reply.text();
            conversation.push("assistant", reply.blocks);
            let mut results = Vec::new();
            for call in &reply.calls {
                results.push(self.answer(call, &mut account).await);
            }
            conversation.push("user", results);
            self.compact(conversation, reply.usage.total(), &mut account);
            if !reply.calls.is_empty() {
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

    async fn ask(&self, conversation: &mut Conversation, account: &mut Account) -> Result<Reply> {
        match self.client.count_tokens(&self.request(conversation)).await {
            Ok(tokens) => self.compact(conversation, tokens, account),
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

    fn request(&self, conversation: &Conversation) -> Value {
        json!({ "model": self.args.model(), "messages": conversation.to_send(), "tools": self.tools.definitions() })
    }

    fn compact(&self, conversation: &mut Conversation, tokens: u64, account: &mut Account) {
        if tokens >= self.args.compact_at {
            account.removed_messages += conversation.compact();
        }
    }

    async fn answer(&self, call: &Call, account: &mut Account) -> Value {
        let Call { id, name, input } = call;
        let result = self.tools.run(call).await;
        let is_error = result.is_err();
        let output = result.unwrap_or_else(|error| format!("{error:#}"));
        account
            .tool_uses
            .push(json!({ "id": id, "name": name, "input": input.to_string() }));
        let listed =
            json!({ "tool_use_id": id, "tool_name": name, "output": output, "is_error": is_error });
        account.tool_results.push(listed);
        json!({ "type": "tool_result", "tool_use_id": id, "content": output, "is_error": is_error })
    }
}
