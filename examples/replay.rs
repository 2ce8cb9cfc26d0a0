//! Replays the case that the example `record` wrote, to a client in this process.
//!
//! `cargo run --example replay -- ~/pack`

use anyhow::Context;
use parity_harness::replay::Replayer;
use serde_json::json;

fn main() -> anyhow::Result<()> {
    let pack = std::env::args_os().nth(1).context("give a pack's folder")?;
    let replayer = Replayer::builder(pack, "capital").start()?;

    // Ask about another country, and the replay fails. The key does not count.
    let request = json!({
        "model": "any",
        "max_tokens": 64,
        "messages": [{ "role": "user", "content": "What is the capital of Peru?" }],
    });
    let mut response = ureq::post(format!("{}/v1/messages", replayer.url()))
        .header("content-type", "application/json")
        .header("anthropic-version", "2023-06-01")
        .header("x-api-key", "another-made-up-key")
        .send(request.to_string())?;
    println!("{}", response.body_mut().read_to_string()?);

    let outcome = replayer.finish()?;
    println!("{outcome}");
    anyhow::ensure!(outcome.passed(), "the replay failed");
    Ok(())
}
