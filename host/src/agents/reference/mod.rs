//! The reference agent: a small real agent with claw's command line. It is `parity agent`, and the default of `parity run`.
//!
//! [`main`] loads a saved `history`, if one is named, and hands the `conversation` to a `task`. The task asks the model
//! through the `client`, whose streams `assembly` turns into a `reply`, and runs the reply's `tools` as far as
//! `permission` and the `user` allow. With `--acp`, an editor gives one task after another through `acp`.
//!
//! It reads and writes the API's JSON with code of its own, so that a mistake in a provider cannot cancel out.

mod acp;
mod args;
mod assembly;
mod client;
mod conversation;
mod history;
mod permission;
mod reply;
mod sse;
mod task;
mod tools;
mod usage;
mod user;

use std::io::Write;
use std::process::ExitCode;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::text::printable;
pub use args::Args;
use args::Format;
use client::Client;
use conversation::Conversation;
use history::History;
use permission::Mode;
use task::{Account, Task};
use tools::Toolbox;
use user::User;

/// A bad set-up is an error. A task that cannot be finished is exit code 1, and prints no result.
pub async fn main(args: Args) -> Result<ExitCode> {
    let Some(prompt) = &args.prompt else {
        return acp::serve(&args).await;
    };
    let workspace = std::env::current_dir().context("cannot find the working folder")?;
    let mut conversation = Conversation::default();
    let resumed = args.resume.as_deref();
    let history = match args.save.as_deref().or(resumed) {
        Some(id) => Some(History::open(&workspace, id, resumed, &mut conversation)?),
        None => None,
    };
    let task = Task {
        args: &args,
        client: &Client::new(&args)?,
        tools: &Toolbox::new(&args, workspace)?,
        user: &User::AtTerminal,
        is_subagent: false,
    };

    conversation.ask(prompt);
    let exit_code = match task.run(&mut conversation).await {
        Ok(account) => {
            print(&args, &account)?;
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("error: {}", printable(&format!("{error:#}")));
            ExitCode::FAILURE
        }
    };

    // Read-only mode changes nothing in the workspace unless the user asks for it.
    let may_save = args.save.is_some() || args.permission_mode != Mode::ReadOnly;
    if let Some(mut history) = history
        && may_save
    {
        history.save(&conversation)?;
    }
    Ok(exit_code)
}

fn print(args: &Args, account: &Account) -> std::io::Result<()> {
    let output = match args.output_format {
        Format::Text => printable(&account.message),
        Format::Json => account_as_json(account, args.model()).to_string(),
    };
    writeln!(std::io::stdout(), "{output}")
}

/// The members have claw's names.
fn account_as_json(account: &Account, model: &str) -> Value {
    let compaction = match account.removed_messages {
        0 => Value::Null,
        removed => json!({
            "removed_messages": removed,
            "notice": format!("a digest replaced {removed} messages"),
        }),
    };
    json!({
        "message": account.message,
        "model": model,
        "iterations": account.iterations,
        "tool_uses": account.tool_uses,
        "tool_results": account.tool_results,
        "usage": account.usage,
        "estimated_cost": account.usage.cost(model),
        "auto_compaction": compaction,
    })
}
