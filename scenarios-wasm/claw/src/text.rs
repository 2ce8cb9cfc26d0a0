//! The scenarios in which the model answers at once, and calls no tool.

use parity_sdk::{Checks, Outcome, Reply, Scenario};

use crate::contract::{self, one_turn};

/// A line of PARITY.md.
const USAGE: &str = "Usage and cost are reported";
/// The input of a turn after which claw must consider compaction.
const LARGE_INPUT_TOKENS: u64 = 50_000;

pub fn streaming_text() -> Scenario {
    let reply = |streamed| {
        let reply = Reply::chunks(["Mock streaming ", "says hello from the parity harness."]);
        if streamed {
            reply.with_usage(11, 8)
        } else {
            contract::with_unstreamed_usage(reply)
        }
    };
    one_turn("streaming_text", reply)
        .describe("baseline", "Joins a text that is streamed in two deltas.")
        .backs("Streamed text arrives whole")
}

pub fn auto_compact_triggered() -> Scenario {
    let reply =
        |_| Reply::text("auto compact parity complete.").with_usage(LARGE_INPUT_TOKENS, 200);
    let description = "Reports on compaction after a turn with a large input.";
    one_turn("auto_compact_triggered", reply)
        .describe("session-compaction", description)
        .backs("Compaction is reported")
        .backs(USAGE)
        .check(|run, checks| {
            if run.output.get("auto_compaction").is_none() {
                let check = "`auto_compaction` in the output";
                checks.fail(check, "present, even if null", "absent");
            }
            tokens_at_least(run, checks, "input_tokens", LARGE_INPUT_TOKENS);
        })
}

pub fn token_cost_reporting() -> Scenario {
    let reply = |_| Reply::text("token cost reporting parity complete.").with_usage(1000, 500);
    one_turn("token_cost_reporting", reply)
        .describe("token-usage", "Reports token counts and what they cost.")
        .backs(USAGE)
        .check(|run, checks| {
            tokens_at_least(run, checks, "input_tokens", 1);
            tokens_at_least(run, checks, "output_tokens", 1);

            let cost = &run.output["estimated_cost"];
            if !cost.as_str().is_some_and(|cost| cost.starts_with('$')) {
                let check = "`estimated_cost` in the output";
                checks.fail(check, "text that starts with $", cost.to_string());
            }
        })
}

fn tokens_at_least(run: &Outcome, checks: &mut Checks, name: &str, least: u64) {
    let count = &run.output["usage"][name];
    if count.as_u64().is_none_or(|count| count < least) {
        let check = format!("`usage.{name}` in the output");
        checks.fail(&check, format!("at least {least}"), count.to_string());
    }
}
