//! A file for `tests/`. Its dev-dependencies are parity-harness, anyhow, serde_json and ureq.

use anyhow::{Context, Result};
use parity_harness::MockServer;
use serde_json::{Value, json};

/// The code under test. It takes the API's address, and knows nothing else of parity.
fn capital(base_url: &str, country: &str) -> Result<String> {
    let question = format!("What is the capital of {country}?");
    let request =
        json!({ "model": "gpt-5", "messages": [{ "role": "user", "content": question }] });
    let mut response = ureq::post(format!("{base_url}/v1/chat/completions"))
        .header("authorization", "Bearer any-key")
        .content_type("application/json")
        .send(request.to_string())?;
    let reply: Value = serde_json::from_reader(response.body_mut().as_reader())?;
    Ok(reply["choices"][0]["message"]["content"]
        .as_str()
        .context("the reply has no text")?
        .trim()
        .to_owned())
}

#[test]
fn the_answer_is_trimmed() -> Result<()> {
    // The path starts at the package's root. Dropping the server fails the test if any request missed.
    let server = MockServer::builder()
        .scenarios("examples/cargo-test/scenarios")
        .start()?;
    assert_eq!(capital(server.url(), "Peru")?, "Lima");
    assert_eq!(server.requests().len(), 1);
    Ok(())
}
