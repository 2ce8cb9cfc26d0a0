//! The conversation goes on: over prompts, launches, a compaction and a rate limit.

use parity_sdk::model::{Fault, Message, Thread, UserStep};
use parity_sdk::{Call, Checks, Outcome, Reply, Scenario};

use crate::replies::{Replies, check_holds, request_for, scenario, with_threads};

const QUESTION: &str = "When does the ferry leave?";
const ANSWER: &str = "It leaves at nine.";
const TASK: &str = "Count the lighthouses in chart.txt.";
const SUMMARY: &str = "So far: the lighthouses are being counted, and the keeper is away.";
/// More input tokens than any agent lets a conversation have, and fewer than a model's largest window.
const FULL_TOKENS: u64 = 900_000;
/// Longer than any agent waits by itself before its first retry.
const RETRY_AFTER_SECONDS: u32 = 8;

fn two_answers() -> Replies {
    vec![vec![Reply::text(ANSWER)], vec![Reply::text("At noon.")]]
}

fn check_remembers(run: &Outcome, checks: &mut Checks) {
    let request = request_for(run, 1, 0);
    check_holds("the history", request, &[QUESTION, ANSWER], checks);
}

pub fn second_prompt() -> Scenario {
    let description = "Sends the first prompt and its answer along with the second.";
    scenario("second_prompt", description, two_answers)
        .step(UserStep::new(QUESTION))
        .step(UserStep::new("And the next?"))
        .check(check_remembers)
}

pub fn relaunch() -> Scenario {
    let description = "Resumes the conversation in a new process.";
    scenario("relaunch", description, two_answers)
        .step(UserStep::new(QUESTION))
        .step(UserStep::new("And the next?").relaunch())
        .check(check_remembers)
}

/// The window fills in the middle of a task, after enough history to be worth a summary.
pub fn compaction() -> Scenario {
    let replies = || {
        let read = || Reply::tools([Call::read("chart.txt")]);
        // An agent may take a text that repeats itself for a loop, and break it off.
        let depths = (1..=400).map(|number: u32| (number * 7919 % 10_007).to_string());
        let long_answer = Reply::text(Vec::from_iter(depths).join(", "));
        vec![
            vec![read(), long_answer],
            vec![
                read().with_usage(FULL_TOKENS, 10),
                Reply::text("There are two."),
            ],
        ]
    };
    let description = "Has a full conversation summed up, and goes on from the summary.";
    with_threads("compaction", description, replies, |_| Reply::text(SUMMARY))
        .answers(Thread::Summary)
        .needs("read")
        .file("chart.txt", "north light\nsouth light\n")
        .step(UserStep::new(TASK))
        .step(UserStep::new("Count them again."))
        .check(|run, checks| {
            let mut requests = run.sent.iter();
            let summary = requests.find(|sent| sent.request.kind == Thread::Summary.name());
            check_holds("the request for a summary", summary, &[TASK], checks);
            let next = request_for(run, 1, 1);
            check_holds("the request after the summary", next, &[SUMMARY], checks);

            // The latest call may stay, but the first step's is what was summed up.
            let messages = next.iter().flat_map(|sent| &sent.messages);
            if messages.flat_map(Message::calls).count() > 1 {
                let expected = "the summary in place of the first step";
                checks.fail("the compacted history", expected, "it has both");
            }
        })
}

pub fn retry_after() -> Scenario {
    let replies = || {
        let rate_limit = Fault {
            retry_after: Some(RETRY_AFTER_SECONDS),
            attempts: vec![1],
            ..Fault::status(429)
        };
        vec![vec![Reply::text(ANSWER).with_fault(rate_limit)]]
    };
    let description = "Waits as long as a rate limit asks before it retries.";
    scenario("retry_after", description, replies)
        .step(UserStep::new(QUESTION))
        .check(|run, checks| {
            let least = u64::from(RETRY_AFTER_SECONDS) * 1000;
            let waited = request_for(run, 0, 0).and_then(|sent| sent.waited_ms);
            if waited.is_none_or(|waited| waited < least) {
                let actual = waited.map_or("no retry".into(), |waited| format!("{waited} ms"));
                let expected = format!("at least {least} ms");
                checks.fail("the wait before the retry", expected, actual);
            }
        })
}
