//! What the scenarios of this pack share: a fixed list of replies for each step, and the checks that follow from it.

use parity_sdk::model::{Received, Sent};
use parity_sdk::{Checks, Outcome, Reply, Request, Result, Scenario};

/// The replies of each step, in order.
pub type Replies = Vec<Vec<Reply>>;

/// A scenario in which the model gives these replies, and the agent must show the last of each step.
pub fn scenario(name: &str, description: &str, replies: fn() -> Replies) -> Scenario {
    with_threads(name, description, replies, |_| Reply::default())
}

/// The same, with `in_thread` to answer a sub-agent or a request for a summary.
pub fn with_threads(
    name: &str,
    description: &str,
    replies: fn() -> Replies,
    in_thread: fn(&Request) -> Reply,
) -> Scenario {
    let respond = move |request: &Request| match request.thread {
        Some(_) => Ok(in_thread(request)),
        None => due_reply(replies(), request),
    };
    Scenario::new(name, respond)
        .describe("live", description)
        .inspect()
        .check(move |run, checks| {
            for (step, replies) in replies().iter().enumerate() {
                check_step(step, replies, run, checks);
            }
        })
}

fn due_reply(replies: Replies, request: &Request) -> Result<Reply> {
    let step = request
        .step
        .ok_or("it has steps, so only `parity run` can play it")?;
    let due = replies
        .get(step)
        .and_then(|replies| replies.get(request.turn));
    let number = step + 1;
    due.cloned()
        .ok_or_else(|| format!("the agent asks for more turns than step {number} has"))
}

fn check_step(step: usize, replies: &[Reply], run: &Outcome, checks: &mut Checks) {
    let Some(outcome) = run.steps.get(step) else {
        return;
    };
    let name = |check: &str| format!("step {}: {check}", step + 1);

    // Each reply is asked for once, and once more for each fault that leaves a later attempt whole.
    let mut expected = Vec::new();
    for (turn, reply) in replies.iter().enumerate() {
        let retries = reply.faults.iter().map(|fault| fault.attempts.len());
        expected.extend(std::iter::repeat_n(turn, 1 + retries.sum::<usize>()));
    }
    let in_step = run.turns().filter(|request| request.step == Some(step));
    let asked: Vec<_> = in_step.map(|request| request.turn).collect();
    if outcome.cut_short {
        expected.truncate(asked.len().max(1));
    }
    checks.equal(&name("the turns that were requested"), asked, expected);

    if !outcome.cut_short {
        let said = run.last_reply_of_step(step);
        let shown = outcome.final_message.trim();
        checks.equal(&name("the final message"), shown, said.as_str());
    }
}

/// The last request for a turn of the main conversation.
pub fn request_for(run: &Outcome, step: usize, turn: usize) -> Option<&Sent> {
    run.sent.iter().rfind(|sent| {
        let request = &sent.request;
        request.kind == Received::TURN && request.step == Some(step) && request.turn == turn
    })
}

/// Fails unless there is such a request, and it has each of these texts.
pub fn check_holds(name: &str, request: Option<&Sent>, parts: &[&str], checks: &mut Checks) {
    let Some(text) = request.map(Sent::text) else {
        return checks.fail(name, "a request to check", "there is none");
    };
    for part in parts.iter().filter(|part| !text.contains(**part)) {
        checks.fail(name, format!("a request with {part:?}"), "it lacks that");
    }
}
