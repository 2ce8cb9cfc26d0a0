//! The shape that all of the pack's scenarios share: rounds of tool calls, then an answer.

use parity_sdk::model::ToolResult;
use parity_sdk::{Call, Outcome, Reply, Request, Result, Scenario};

/// A scenario that answers after `rounds` turns of tool calls. The agent must show that answer.
pub fn dialogue(
    name: &str,
    rounds: usize,
    respond: impl Fn(&Request) -> Result<Reply> + 'static,
) -> Scenario {
    Scenario::new(name, respond).check(move |run, checks| {
        let turns: Vec<_> = run.turns().map(|request| request.turn).collect();
        checks.equal(
            "the turns that were requested",
            turns,
            Vec::from_iter(0..=rounds),
        );
        match &run.final_message {
            Some(shown) => checks.equal("the final message", shown, &run.last_reply()),
            None => checks.fail(
                "the final message",
                format!("{:?}", run.last_reply()),
                "none in the agent's output",
            ),
        }
    })
}

/// A scenario that makes these calls in one turn.
pub fn one_round(name: &str, calls: impl IntoIterator<Item = Call>) -> Scenario {
    let reply = Reply::tools(calls);
    let mut tools: Vec<_> = reply.calls().filter_map(|call| call.portable).collect();
    tools.dedup();
    let scenario = dialogue(name, 1, move |request| {
        Ok(if request.turn == 0 {
            reply.clone()
        } else {
            done()
        })
    });
    tools
        .into_iter()
        .fold(scenario, |scenario, tool| scenario.needs(tool.name()))
}

pub fn done() -> Reply {
    Reply::chunks(["That is ", "all I needed."])
}

/// The result of a call, which is empty if none came.
pub fn result(run: &Outcome, index: usize) -> ToolResult {
    run.results()
        .get(index)
        .copied()
        .cloned()
        .unwrap_or_default()
}
