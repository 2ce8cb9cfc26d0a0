//! Works out which tool calls the user denied. A question says only which turn it is about.

use parity_sdk::model::{Approval, Portable};
use parity_sdk::{Call, Outcome};

use super::turns::Stretch;

/// Whether each call of the turn is known to have been denied. An agent is taken to ask in the order of the calls.
pub fn of_turn(stretch: &Stretch, turn: usize, run: &Outcome) -> Vec<bool> {
    let calls = Vec::from_iter(stretch.turns[turn].reply.calls());
    // A question may then be about one of the sub-agent's own calls.
    let delegates = calls
        .iter()
        .any(|call| call.portable == Some(Portable::Subagent));
    if delegates {
        return vec![false; calls.len()];
    }

    let answers = answers_about(stretch, turn, run);
    if answers.len() == calls.len() {
        return answers
            .iter()
            .map(|&answer| answer == Approval::Deny)
            .collect();
    }

    let risky = Vec::from_iter((0..calls.len()).filter(|&index| !only_reads(calls[index])));
    let mut denied = vec![false; calls.len()];
    if answers.len() == risky.len() {
        for (&index, &answer) in risky.iter().zip(&answers) {
            denied[index] = answer == Approval::Deny;
        }
        return denied;
    }

    // After one denial, an agent may drop the other calls to the same tool without asking.
    let tool_of = |index: usize| (calls[index].portable, &calls[index].name);
    let are_alike = risky
        .iter()
        .all(|&index| tool_of(index) == tool_of(risky[0]));
    if are_alike && !answers.is_empty() && !answers.contains(&Approval::Allow) {
        for &index in &risky {
            denied[index] = true;
        }
    }
    denied
}

/// The tool calls of the main conversation, without those that are known to have been denied.
pub fn other_calls<'a>(main: &[Stretch<'a>], run: &Outcome) -> Vec<&'a Call> {
    let mut others = Vec::new();
    for stretch in main {
        for (index, turn) in stretch.turns.iter().enumerate() {
            for (call, was_denied) in turn.reply.calls().zip(of_turn(stretch, index, run)) {
                if !was_denied {
                    others.push(call);
                }
            }
        }
    }
    others
}

fn answers_about(stretch: &Stretch, turn: usize, run: &Outcome) -> Vec<Approval> {
    let Some(step) = stretch.step.and_then(|step| run.steps.get(step)) else {
        return Vec::new();
    };
    let about_turn = step.questions.iter().filter(|asked| asked.turn == turn);
    about_turn.map(|question| question.approval).collect()
}

fn only_reads(call: &Call) -> bool {
    matches!(call.portable, Some(Portable::Read | Portable::Search))
}
