//! What all twelve scenarios share: the shape of the exchange, and of claw's JSON output.
//!
//! Both the wire and the agent's own account of it must be right, since either alone can be faked.

use parity_sdk::model::{Received, ToolResult};
use parity_sdk::{
    Call, Checks, Outcome, Reply, Request, Result, Scenario, Value, json, serde_json,
};

/// The line of PARITY.md that scenarios of more than one module back.
pub const PERMISSIONS: &str = "Permission modes are enforced";

const MODEL: &str = "claude-sonnet-4-6";
/// The capability of having claw's flags, tool names and JSON output.
const CAPABILITY: &str = "claw-contract";

/// A tool call that the model makes, and how it must end.
#[derive(Clone)]
pub struct Step {
    tool_call: Call,
    is_error: bool,
}

impl Step {
    pub fn succeeds(tool_call: Call) -> Self {
        Self {
            tool_call,
            is_error: false,
        }
    }

    pub fn fails(tool_call: Call) -> Self {
        Self {
            tool_call,
            is_error: true,
        }
    }
}

/// Words the model's last text from the tool results, of which there is one for each step.
type Answer = fn(&[&ToolResult]) -> String;

/// A scenario whose model answers at once. `reply` is told whether the request streams.
pub fn one_turn(name: &str, reply: fn(bool) -> Reply) -> Scenario {
    Scenario::new(name, move |request| Ok(as_sonnet(reply(request.stream))))
        .needs(CAPABILITY)
        .check(|run, checks| check_exchange(run, checks, &[]))
}

/// A scenario whose model calls tools, and then answers from their results.
pub fn two_turns(name: &str, steps: impl Into<Vec<Step>>, answer: Answer) -> Scenario {
    let steps = steps.into();
    let checked_steps = steps.clone();
    let respond = move |request: &Request| next_reply(request, &steps, answer).map(as_sonnet);
    Scenario::new(name, respond)
        .needs(CAPABILITY)
        .check(move |run, checks| check_exchange(run, checks, &checked_steps))
}

/// The tool calls if the request has no results yet, and otherwise the answer. The token counts
/// are those of claw's own mock.
fn next_reply(request: &Request, steps: &[Step], answer: Answer) -> Result<Reply> {
    let results = request.results();
    if results.is_empty() {
        let reply = Reply::tools(steps.iter().map(|step| step.tool_call.clone()));
        return Ok(match request.stream {
            true => reply.with_usage(12, 4),
            false => reply.with_usage(10, 3),
        });
    }
    if results.len() != steps.len() {
        return Err(format!(
            "expected {} tool results, but the request has {}",
            steps.len(),
            results.len()
        ));
    }
    let reply = Reply::text(answer(&results));
    Ok(match request.stream {
        true => reply.with_usage(14, 7),
        false => with_unstreamed_usage(reply),
    })
}

/// Gives a text the token counts that claw's own mock gives one that is not streamed.
pub fn with_unstreamed_usage(reply: Reply) -> Reply {
    reply.with_usage(10, 6)
}

fn as_sonnet(reply: Reply) -> Reply {
    Reply {
        model: Some(MODEL.into()),
        ..reply
    }
}

fn check_exchange(run: &Outcome, checks: &mut Checks, steps: &[Step]) {
    check_wire(run, checks, steps);
    if run.output.is_object() {
        check_output(run, checks, steps);
    } else {
        let stdout = format!("{:?}", run.stdout);
        checks.fail("the agent's output", "a JSON object on stdout", stdout);
    }
}

/// Checks what the agent sent to the model.
fn check_wire(run: &Outcome, checks: &mut Checks, steps: &[Step]) {
    let requests: Vec<_> = run.requests.iter().map(request_line).collect();
    let each_turn = ["POST /v1/messages/count_tokens", "POST /v1/messages"];
    let expected = each_turn.repeat(turn_count(steps));
    checks.equal("the requests, in order", requests, expected);

    let sent_back = run.calls().into_iter();
    let sent_back = sent_back.map(|call| json!([call.id, call.name, call.input]));
    let check = "the tool calls that the agent sent back";
    same_json(checks, check, &sent_back.collect(), &tool_calls(steps));

    let errors: Vec<_> = run.results().iter().map(|result| result.is_error).collect();
    let expected: Vec<_> = steps.iter().map(|step| step.is_error).collect();
    checks.equal("which results are errors", errors, expected);
}

/// Checks that the JSON object which the agent printed tells what crossed the wire.
fn check_output(run: &Outcome, checks: &mut Checks, steps: &[Step]) {
    let output = &run.output;
    let answer = json!(run.last_reply());
    same_json(checks, "the final message", &output["message"], &answer);

    let turns = json!(turn_count(steps));
    let check = "`iterations` in the output";
    same_json(checks, check, &output["iterations"], &turns);

    let listed = map_list(&output["tool_uses"], listed_tool_call);
    let check = "`tool_uses` in the output";
    same_json(checks, check, &listed, &tool_calls(steps));

    let listed = map_list(&output["tool_results"], listed_result);
    let sent = run.results().into_iter().zip(steps).map(|(result, step)| {
        json!([result.id, step.tool_call.name, result.text, result.is_error])
    });
    let check = "`tool_results` in the output, against what was sent";
    same_json(checks, check, &listed, &sent.collect());
}

fn turn_count(steps: &[Step]) -> usize {
    if steps.is_empty() { 1 } else { 2 }
}

fn request_line(request: &Received) -> String {
    let line = format!("{} {}", request.method, request.path);
    if request.kind == Received::TURN && !request.stream {
        return line + " (not streamed)";
    }
    line
}

/// The id, name and input of each tool call that the model makes.
fn tool_calls(steps: &[Step]) -> Value {
    let row = |Step { tool_call, .. }: &Step| {
        let assembled = serde_json::from_str(&tool_call.chunks.concat());
        let input: Value = assembled.unwrap_or_else(|_| tool_call.input.clone());
        json!([tool_call.id, tool_call.name, input])
    };
    steps.iter().map(row).collect()
}

/// The id, name and input of an item of `tool_uses`, which holds the input as JSON text.
fn listed_tool_call(item: &Value) -> Value {
    let text = item["input"].as_str().unwrap_or_default();
    let input: Value = serde_json::from_str(text).unwrap_or_else(|_| json!(text));
    json!([item["id"], item["name"], input])
}

/// The id, the tool's name, the text and the error mark of an item of `tool_results`.
fn listed_result(item: &Value) -> Value {
    let members = ["tool_use_id", "tool_name", "output", "is_error"];
    json!(members.map(|name| &item[name]))
}

/// Maps the items of a list. Anything else stays as it is, and so equals no list.
fn map_list(list: &Value, change: fn(&Value) -> Value) -> Value {
    match list.as_array() {
        Some(items) => items.iter().map(change).collect(),
        None => list.clone(),
    }
}

/// Like [`Checks::equal`], but shows both values as JSON.
fn same_json(checks: &mut Checks, check: &str, actual: &Value, expected: &Value) {
    if actual != expected {
        checks.fail(check, expected.to_string(), actual.to_string());
    }
}
