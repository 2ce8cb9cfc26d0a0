//! `POST /responses/compact`. As in the real API, what the user said stays, and one opaque item stands
//! for all the rest. No scenario is asked.

use parity_sdk::model::Reply;
use parity_sdk::provider::{ApiError, CREATED, Decoded, Response, checksum, signature};
use parity_sdk::{Value, json};

use super::decode::Valid;
use super::encode::usage;
use super::stored::as_listed;

/// What the opaque item is said to have cost.
const OUTPUT_TOKENS: u64 = 1;

pub fn answer(valid: Valid) -> Result<Decoded, ApiError> {
    let items = valid.history()?;
    let history = items.concat();
    let id = checksum(history.as_bytes());

    let mut output = Vec::new();
    for (index, item) in items.iter().enumerate() {
        let item: Value = serde_json::from_str(item).unwrap_or_default();
        if item["role"] == "user" {
            output.push(as_listed(item, &format!("{id}{index:04}")));
        }
    }
    output.push(json!({
        "id": format!("cmp_{id}"),
        "type": "compaction",
        "encrypted_content": signature::sign(0, &history),
    }));

    let cost = Reply::default().with_usage(valid.conversation.input_tokens, OUTPUT_TOKENS);
    let compacted = json!({
        "id": format!("resp_{id}"),
        "object": "response.compaction",
        "created_at": CREATED,
        "output": output,
        "usage": usage(&cost),
    });
    Ok(Response::json(200, &compacted).answer("compact"))
}
