//! Works out what became of each tool call of a script, however the agent strayed from its turns.

use parity_sdk::Outcome;
use parity_sdk::model::{Message, Role, ToolResult};

use super::denials;
use super::turns::{Stretch, was_broken};

/// Words of which an error has at least one. Only some APIs and agents mark a result as an error.
const ERROR_WORDS: [&str; 29] = [
    "error",
    "fail",
    "invalid",
    "unknown",
    "unsupported",
    "unavailable",
    "expected",
    "malformed",
    "bad ",
    "wrong",
    "incorrect",
    "exception",
    "try again",
    "unable",
    "missing",
    "require",
    "must",
    "not ",
    "n't",
    "no such",
    "denied",
    "refus",
    "reject",
    "abort",
    "too l",
    "too big",
    "e2big",
    "errno",
    "exceed",
];

/// What became of one tool call.
#[derive(Clone, Copy)]
pub enum Fate<'a> {
    /// It arrived whole, and this result reached the model.
    Answered(&'a ToolResult),
    /// The user said no.
    Denied,
    /// It was never sent, or a fault or an interrupt came between it and its result.
    Open,
    /// The script may have made the call twice, through no fault of the agent.
    Repeated,
}

impl<'a> Fate<'a> {
    pub fn result(self) -> Option<&'a ToolResult> {
        match self {
            Self::Answered(result) => Some(result),
            Self::Denied | Self::Open | Self::Repeated => None,
        }
    }
}

/// The fate of each tool call of the main conversation, in the script's order.
pub fn of_all<'a>(main: &[Stretch], run: &'a Outcome) -> Vec<Fate<'a>> {
    let mut fates = Vec::new();
    for stretch in main {
        for turn in 0..stretch.turns.len() {
            fates.extend(of_turn(stretch, turn, run));
        }
    }
    fates
}

pub fn of_turn<'a>(stretch: &Stretch, turn: usize, run: &'a Outcome) -> Vec<Fate<'a>> {
    let denied = denials::of_turn(stretch, turn, run);
    let mut results = results_of_turn(stretch, turn, run);
    // If the agent has dropped a call, nothing tells which results are whose.
    if !arrived_whole(stretch, turn, run) || results.len() != denied.len() {
        results = vec![None; denied.len()];
    }
    let fate = |(result, was_denied)| match result {
        _ if was_denied => Fate::Denied,
        Some(result) => Fate::Answered(result),
        None => Fate::Open,
    };
    results.into_iter().zip(denied).map(fate).collect()
}

/// Whether the turn was asked for, and no fault broke its last attempt.
pub fn arrived_whole(stretch: &Stretch, turn: usize, run: &Outcome) -> bool {
    let mut requests = stretch.requests(run).into_iter();
    let last_attempt = requests.rfind(|request| request.turn == turn);
    last_attempt.is_some_and(|request| !was_broken(request))
}

pub fn reads_as_an_error(result: &ToolResult) -> bool {
    let text = result.text.to_lowercase();
    result.is_error || ERROR_WORDS.iter().any(|word| text.contains(word))
}

/// The result of each tool call that the agent sent back for the turn.
fn results_of_turn<'a>(
    stretch: &Stretch,
    turn: usize,
    run: &'a Outcome,
) -> Vec<Option<&'a ToolResult>> {
    let messages = match stretch.step {
        Some(step) => run.messages_of_step(step),
        None => &run.messages,
    };
    let speeches: Vec<_> = messages.chunk_by(|a, b| a.role == b.role).collect();
    let replies = (0..speeches.len()).filter(|&at| speeches[at][0].role == Role::Assistant);
    // An agent may send each call back as a reply of its own, and so pass over the next turns.
    let asked = stretch
        .requests(run)
        .into_iter()
        .map(|request| request.turn);
    let next_turn = asked
        .filter(|&other| other > turn)
        .min()
        .unwrap_or(turn + 1);

    let mut results = Vec::new();
    for position in replies.take(next_turn).skip(turn) {
        for call in speeches[position].iter().flat_map(Message::calls) {
            let later = speeches[position..].iter().copied().flatten();
            let mut later_results = later.flat_map(Message::results);
            results.push(later_results.find(|result| result.id == call.id));
        }
    }
    results
}
