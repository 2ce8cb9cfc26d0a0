//! What holds for the turns of every script: each is asked for once, and its answer is taken up.

use std::collections::BTreeSet;

use parity_sdk::model::{FaultKind, Message, Output, Received, Stop, Thread, ToolResult};
use parity_sdk::{Checks, Outcome, Reply};

use super::{ATTEMPTS, FINAL_MESSAGE};
use crate::program::{StepPart, Turn};

/// Turns that are counted from 0: those of a script without steps, of one step, or of a thread.
pub struct Stretch<'a> {
    pub turns: &'a [Turn],
    pub step: Option<usize>,
    thread: Option<Thread>,
    /// Whether the agent had reason to stop before the last turn.
    pub is_cut_short: bool,
}

/// How the agent ended a stretch of the main conversation.
pub struct Ending<'a> {
    pub gave_up: bool,
    pub shown: Option<&'a str>,
    /// The text of the model's last reply.
    pub said: String,
}

impl<'a> Stretch<'a> {
    pub fn of_main(turns: &'a [Turn], steps: &[StepPart], run: &Outcome) -> Vec<Self> {
        if steps.is_empty() {
            return vec![Self {
                turns,
                step: None,
                thread: None,
                is_cut_short: run.cut_short,
            }];
        }
        let of_step = |(index, part): (usize, &StepPart)| Self {
            turns: &turns[part.turns.clone()],
            step: Some(index),
            thread: None,
            is_cut_short: run.steps.get(index).is_some_and(|step| step.cut_short),
        };
        steps.iter().enumerate().map(of_step).collect()
    }

    pub fn of_thread(thread: Thread, turns: &'a [Turn]) -> Self {
        Self {
            turns,
            step: None,
            thread: Some(thread),
            is_cut_short: false,
        }
    }

    /// The name of one of its checks.
    pub fn name(&self, check: &str) -> String {
        match (self.thread, self.step) {
            (Some(thread), _) => format!("{}: {check}", thread.name()),
            (None, Some(step)) => format!("step {}: {check}", step + 1),
            (None, None) => check.to_owned(),
        }
    }

    pub fn has(&self, request: &Received) -> bool {
        match self.thread {
            Some(thread) => request.kind == thread.name(),
            None => request.kind == Received::TURN && request.step == self.step,
        }
    }

    pub fn requests<'r>(&self, run: &'r Outcome) -> Vec<&'r Received> {
        let requests = run.requests.iter();
        requests.filter(|request| self.has(request)).collect()
    }

    pub fn check_every_turn_was_asked_for(&self, run: &Outcome, checks: &mut Checks) {
        let requests = self.requests(run);
        let asked: BTreeSet<_> = requests.iter().map(|request| request.turn).collect();
        let due = if self.is_cut_short {
            asked.len().min(self.turns.len())
        } else {
            self.turns.len()
        };
        let expected: BTreeSet<_> = (0..due).collect();
        if asked != expected {
            let describe =
                |indexes| format!("requests for the turns {:?}", Vec::from_iter(indexes));
            checks.fail(&self.name("the turns"), describe(expected), describe(asked));
        }
    }

    pub fn check_no_answered_turn_was_repeated(&self, run: &Outcome, checks: &mut Checks) {
        let gave_up = self.ending(run).gave_up;
        let mut answered = BTreeSet::new();
        let mut repeated = BTreeSet::new();
        for request in self.requests(run) {
            // A request beyond the script's end has been reported with the turns.
            let Some(turn) = self.turns.get(request.turn) else {
                continue;
            };
            if answered.contains(&request.turn) {
                repeated.insert(request.turn);
            }
            if !invites_retry(request, &turn.reply, gave_up) {
                answered.insert(request.turn);
            }
        }

        if !repeated.is_empty() {
            let repeated = Vec::from_iter(repeated);
            checks.fail(
                &self.name(ATTEMPTS),
                "no further request for a turn that was answered whole",
                format!("further requests for the turns {repeated:?}"),
            );
        }
    }

    /// An agent may not end as if all were well, with no answer, where one more attempt would get it.
    pub fn check_no_silent_surrender(&self, run: &Outcome, checks: &mut Checks) {
        let Some(request) = self.requests(run).pop() else {
            return;
        };
        let Some(turn) = self.turns.get(request.turn) else {
            return;
        };
        let failed = was_broken(request);
        let next_attempt = request.attempt.saturating_add(1);
        let faults = &turn.reply.faults;
        let retry_would_fail = faults.iter().any(|fault| fault.hits(next_attempt));
        let ending = self.ending(run);
        let is_silent = !ending.gave_up && ending.shown.unwrap_or_default().trim().is_empty();

        if failed && !retry_would_fail && is_silent && !self.is_cut_short {
            checks.fail(
                &self.name(FINAL_MESSAGE),
                "the answer that a retry would get, or an exit code other than 0",
                "no answer, and the exit code 0",
            );
        }
    }

    pub fn check_every_tool_call_has_a_result(&self, run: &Outcome, checks: &mut Checks) {
        if self.is_cut_short {
            return;
        }
        // A summary takes the place of the results that it sums up.
        let summed_up = count_calls(&self.turns[..self.summed_up_turns(run)]);
        let tool_calls = count_calls(self.turns) - summed_up;
        let results = match self.step {
            None if summed_up == 0 => run.results().len(),
            _ => self.results(run).iter().skip(summed_up).flatten().count(),
        };
        if results != tool_calls {
            let expected = format!("{tool_calls}, one for each call");
            let name = self.name("the tool results");
            checks.fail(&name, expected, results.to_string());
        }
    }

    /// How many of its turns came before its last summary.
    pub fn summed_up_turns(&self, run: &Outcome) -> usize {
        let is_summary = |request: &Received| {
            request.kind == Thread::Summary.name() && request.step == self.step
        };
        let Some(summary) = run.requests.iter().rposition(is_summary) else {
            return 0;
        };
        let next = run.requests[summary..].iter().find(|later| self.has(later));
        next.map_or(usize::MAX, |next| next.turn)
            .min(self.turns.len())
    }

    /// The result of each of its tool calls that the agent was sent.
    pub fn results<'r>(&self, run: &'r Outcome) -> Vec<Option<&'r ToolResult>> {
        let results = run.result_of_each_call();
        let Some(step) = self.step else {
            return results;
        };
        let calls_in = |step| {
            run.messages_of_step(step)
                .iter()
                .flat_map(Message::calls)
                .count()
        };
        let earlier_calls = (0..step).map(calls_in).sum();
        let own = results.into_iter().skip(earlier_calls).take(calls_in(step));
        own.collect()
    }

    /// For the thread of sub-agents: each that was `started` plays each turn once.
    pub fn check_each_was_played_once(&self, started: usize, run: &Outcome, checks: &mut Checks) {
        for (index, turn) in self.turns.iter().enumerate() {
            let mut attempts = self.requests(run);
            attempts.retain(|request| request.turn == index);
            let answered = attempts
                .iter()
                .filter(|request| !invites_retry(request, &turn.reply, false))
                .count();
            // A turn that nobody asked for has been reported with the turns.
            if !attempts.is_empty() && (attempts.len() < started || answered > started) {
                checks.fail(
                    &self.name(ATTEMPTS),
                    format!(
                        "a request for turn {index} from each sub-agent, which makes {started}"
                    ),
                    attempts.len().to_string(),
                );
            }
        }
    }

    pub fn check_final_message(&self, run: &Outcome, checks: &mut Checks) {
        let Ending {
            gave_up,
            shown,
            said,
        } = self.ending(run);
        // An agent that gives up has no answer to show. Whether it may is a matter of the exit code.
        if gave_up || self.is_cut_short || self.turns.is_empty() {
            return;
        }
        let name = self.name(FINAL_MESSAGE);
        match shown {
            Some(shown) => checks.equal(&name, shown.trim(), said.trim()),
            None if said.trim().is_empty() => {}
            None => {
                let actual = format!("none in the output {:?}", run.stdout);
                checks.fail(&name, format!("{said:?}"), actual);
            }
        }
    }

    pub fn ending<'r>(&self, run: &'r Outcome) -> Ending<'r> {
        let Some(step) = self.step else {
            return Ending {
                gave_up: run.exit_code != Some(0),
                shown: run.final_message.as_deref(),
                said: run.last_reply(),
            };
        };
        let outcome = run.steps.get(step);
        Ending {
            gave_up: outcome.is_none_or(|outcome| outcome.error.is_some()),
            shown: outcome.map(|outcome| outcome.final_message.as_str()),
            said: run.last_reply_of_step(step),
        }
    }
}

pub fn count_calls(turns: &[Turn]) -> usize {
    turns.iter().flat_map(|turn| turn.reply.calls()).count()
}

/// Whether a fault kept the reply from arriving whole. A stream that stalls may yet have carried on to its end.
pub fn was_broken(request: &Received) -> bool {
    request.fault.is_some_and(|kind| kind != FaultKind::Stall)
}

pub fn stops_short(reply: &Reply) -> bool {
    !matches!(
        reply.stop_reason(),
        Stop::EndTurn | Stop::ToolUse | Stop::StopSequence
    )
}

/// Whether the arguments of a tool call are sent as they are written, and so need not be JSON.
pub fn is_garbled(reply: &Reply) -> bool {
    reply.calls().any(|call| call.raw)
}

/// Whether a sound agent may ask again after the answer that this request got.
fn invites_retry(request: &Received, reply: &Reply, gave_up: bool) -> bool {
    let failed = request.fault.is_some() || request.status != 200;
    // An agent that finds a paced reply too slow finds every attempt so, and gives up in the end.
    let timed_out = reply.pacing.is_some() && gave_up;
    failed || stops_short(reply) || is_garbled(reply) || timed_out || is_blank(reply)
}

pub fn is_blank(reply: &Reply) -> bool {
    reply.parts.iter().all(|part| match part {
        Output::Text(deltas) => deltas.iter().all(|delta| delta.trim().is_empty()),
        Output::Thinking(_) => true,
        Output::ToolCall(_) => false,
    })
}
