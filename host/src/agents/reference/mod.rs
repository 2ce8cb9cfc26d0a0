//! The reference agent: a small real agent with claw's command line.
//!
//! It reads and writes the wire format with code of its own, so that a mistake in a provider cannot cancel out.

mod args;
mod client;
mod conversation;
mod permission;
mod reply;
mod session;
mod sse;
mod task;
mod tools;
mod usage;

use std::io::Write;
use std::process::ExitCode;

use anyhow::{Context, Result};
use serde_json::json;

use crate::text::{printable, warn};
pub use args::Args;
use args::Format;
use client::Client;
use permission::Mode;
use session::Session;
use task::{Account, Task};
use tools::Toolbox;

/// A bad set-up is an error. A task that cannot be finished is exit code 1, and prints no result.
pub async fn main(args: Args) -> Result<ExitCode> {
    let workspace = std::env::current_dir().context("cannot find the working folder")?;
    let (session, mut conversation) =
        Session::open(&workspace, args.resume.as_deref(), args.save.as_deref())?;
    let task = Task {
        args: &args,
        client: Client::new(&args)?,
        tools: Toolbox::new(&args, workspace)?,
    };

    conversation.ask(&args.prompt);
    let outcome = task.run(&mut conversation).await;
    match &outcome {
        Ok(account) => print(&args, account)?,
        Err(error) => eprintln!("error: {}", printable(&format!("{error:#}"))),
    }
    // Read-only mode changes nothing in the workspace unless the user asks for it.
    if let Some(session) =
        session.filter(|_| args.save.is_some() || args.permission_mode != Mode::ReadOnly)
    {
        session.save(&conversation)?;
    }
    Ok(if outcome.is_ok() {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

fn print(args: &Args, account: &Account) -> std::io::Result<()> {
    if args.output_format == Format::Text {
        return writeln!(std::io::stdout(), "{}", printable(&account.message));
    }
    let removed = account.removed_messages;
    let compaction = json!({ "removed_messages": removed, "notice": format!("a digest replaced {removed} messages") });
    let output = json!({
        "message": account.message,
        "model": args.model(),
        "iterations": account.iterations,
        "tool_uses": account.tool_uses,
        "tool_results": account.tool_results,
        "usage": account.usage,
        "estimated_cost": account.usage.cost(args.model()),
        "auto_compaction": (removed > 0).then_some(compaction),
    });
    writeln!(std::io::stdout(), "{output}")
}
