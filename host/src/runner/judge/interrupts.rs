//! Judges what came of the user's interrupt, whether that was a signal or a live agent's message.

use std::sync::Arc;
use std::time::Instant;

use crate::model::{Failure, Received, Thread};
use crate::session::Entry;

const CHECK: &str = "the interrupt";

pub fn too_late() -> Failure {
    Failure::new(
        CHECK,
        "an agent that is still at work; a stall or a long command keeps it so",
        "it had finished before the moment came",
    )
}

/// A failure if the agent went on with this step after the `moment` of the interrupt.
pub fn ignored(entries: &[Arc<Entry>], step: Option<usize>, moment: Instant) -> Option<Failure> {
    let goes_on = |entry: &&Arc<Entry>| {
        let request = &entry.received;
        let is_work = [Received::TURN, Thread::Subagent.name()].contains(&request.kind.as_str());
        is_work && request.step == step && entry.arrived.is_some_and(|arrived| arrived > moment)
    };
    let first = entries.iter().find(goes_on)?;
    Some(Failure::new(
        CHECK,
        "no request to the model after it",
        format!("the agent went on to ask for turn {}", first.received.turn),
    ))
}
