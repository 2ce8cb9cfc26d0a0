//! What all twelve scenarios share: the shape of the exchange, and of claw's JSON output.

use parity_sdk::model::ToolResult;
use parity_sdk::{Call, Checks, Outcome, Reply, Scenario, Value, json, serde_json};

const MODEL: &str = "claude-sonnet-4-6";
/// Claw's flags, tool names and JSON output.
const CAPABILITY: &str = "claw-contract";
pub const UNSTREAMED_USAGE: (u64, u64) = (10, 6);

/// The model answers at once. `reply` is told whether the request streams.
pub fn one_turn(name: &str, reply: fn(bool) -> Reply) -> Scenario {
    let scenario = Scenario::new(name, move |request| Ok(as_sonnet(reply(request.stream))));
    scenario
        .needs(CAPABILITY)
        .check(|run, checks| exchange(run, checks, &[], &[]))
}

/// The model calls tools, then answers from their results. `errors` says which calls must fail.
pub fn two_turns(
    name: &str,
    errors: &'static [bool],
    calls: fn() -> Vec<Call>,
    answer: fn(&[&ToolResult]) -> String,
) -> Scenario {
    let scenario = Scenario::new(name, move |request| {
        let results = request.results();
        let (reply, (input, output)) = match results.len() {
            0 => (
                Reply::tools(calls()),
                if request.stream { (12, 4) } else { (10, 3) },
            ),
            count if count == errors.len() => (
                Reply::text(answer(&results)),
                if request.stream {
                    (14, 7)
                } else {
                    UNSTREAMED_USAGE
                },
            ),
            count => {
                return Err(format!(
                    "expected {} tool results, but the request has {count}",
                    errors.len()
                ));
            }
        };
        Ok(as_sonnet(reply.with_usage(input, output)))
    });
    scenario
        .needs(CAPABILITY)
        .check(move |run, checks| exchange(run, checks, &calls(), errors))
}

fn as_sonnet(reply: Reply) -> Reply {
    Reply {
        model: Some(MODEL.into()),
        ..reply
    }
}

/// A member of a JSON result, as text. A result without it stands for itself, so that it shows.
pub fn member(result: &ToolResult, pointer: &str) -> String {
    match result.json().pointer(pointer) {
        Some(Value::String(text)) => text.clone(),
        Some(other) => other.to_string(),
        None => result.text.clone(),
    }
}

/// The wire and the agent's own account of it must both be right: either alone can be faked.
fn exchange(run: &Outcome, checks: &mut Checks, calls: &[Call], errors: &[bool]) {
    let turns = if calls.is_empty() { 1 } else { 2 };
    let seen = run.requests.iter().map(|request| {
        let unstreamed = request.kind == "turn" && !request.stream;
        format!(
            "{} {}{}",
            request.method,
            request.path,
            if unstreamed { " (not streamed)" } else { "" }
        )
    });
    let wanted = ["POST /v1/messages/count_tokens", "POST /v1/messages"].repeat(turns);
    checks.equal("the requests, in order", seen.collect::<Vec<_>>(), wanted);

    let input = |call: &Call| {
        serde_json::from_str(&call.chunks.concat()).unwrap_or_else(|_| call.input.clone())
    };
    let wanted: Value = calls
        .iter()
        .map(|call| json!([call.id, call.name, input(call)]))
        .collect();
    let repeated = run
        .calls()
        .iter()
        .map(|call| json!([call.id, call.name, call.input]))
        .collect();
    same(
        checks,
        "the tool calls that the agent sent back",
        &repeated,
        &wanted,
    );
    let results = run.results();
    checks.equal(
        "which results are errors",
        results
            .iter()
            .map(|result| result.is_error)
            .collect::<Vec<_>>(),
        errors,
    );

    if !run.output.is_object() {
        return checks.fail(
            "the agent's output",
            "a JSON object on stdout",
            format!("{:?}", run.stdout),
        );
    }
    same(
        checks,
        "the final message",
        &run.output["message"],
        &json!(run.last_reply()),
    );
    same(
        checks,
        "`iterations` in the output",
        &run.output["iterations"],
        &json!(turns),
    );
    let listed = listing(&run.output["tool_uses"], |call| {
        let text = call["input"].as_str().unwrap_or_default();
        json!([
            call["id"],
            call["name"],
            serde_json::from_str(text).unwrap_or_else(|_| json!(text))
        ])
    });
    same(checks, "`tool_uses` in the output", &listed, &wanted);
    let listed = listing(&run.output["tool_results"], |result| {
        json!([
            result["tool_use_id"],
            result["tool_name"],
            result["output"],
            result["is_error"]
        ])
    });
    let sent = results
        .iter()
        .zip(calls)
        .map(|(result, call)| json!([result.id, call.name, result.text, result.is_error]));
    same(
        checks,
        "`tool_results` in the output, against what was sent",
        &listed,
        &sent.collect(),
    );
}

/// Maps the items of a list. Anything else stays as it is, and so equals no list.
fn listing(list: &Value, item: impl Fn(&Value) -> Value) -> Value {
    list.as_array()
        .map_or_else(|| list.clone(), |items| items.iter().map(item).collect())
}

fn same(checks: &mut Checks, check: &str, actual: &Value, expected: &Value) {
    if actual != expected {
        checks.fail(check, expected.to_string(), actual.to_string());
    }
}
