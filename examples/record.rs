//! Records one call that this process makes, as the case `capital`. A mock stands in for the real API.
//!
//! ```sh
//! export PARITY_STAGE=dev PARITY_CAPTURE=1 PARITY_ALLOWED_PRINCIPALS=me PARITY_PACK_ROOT=~/pack
//! cargo run --example record
//! ```

use parity_harness::MockServer;
use parity_harness::capture::Gate;
use parity_harness::record::Recorder;
use serde_json::json;

fn main() -> anyhow::Result<()> {
    let api = MockServer::builder().start()?;
    api.reply("Lima")?;

    let gate = Gate::new(|name| std::env::var(name).ok());
    let recorder = Recorder::builder(gate, api.url(), "capital")
        .principal("me")
        .replace(true)
        .start()?;

    let request = json!({
        "model": "any",
        "max_tokens": 64,
        "messages": [{ "role": "user", "content": "What is the capital of Peru?" }],
    });
    let mut response = ureq::post(format!("{}/v1/messages", recorder.url()))
        .header("content-type", "application/json")
        .header("anthropic-version", "2023-06-01")
        .header("x-api-key", "made-up-key")
        .send(request.to_string())?;
    println!("{}", response.body_mut().read_to_string()?);

    // If the gate is shut, the outcome warns that nothing was stored.
    let outcome = recorder.finish()?;
    println!("{outcome}");
    anyhow::ensure!(outcome.passed(), "the recording failed");
    Ok(())
}
