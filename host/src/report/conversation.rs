//! A case's conversation as lines of a report: what was said, and between that what the user did.

use serde::{Deserialize, Serialize};

use crate::model::{Approval, Message, Outcome, Part, Question, Role, StepOutcome, UserStep};

/// One part of one message of the conversation, or one thing that the user did or was asked.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Line {
    /// One of `system`, `user`, `assistant`, `thinking`, `tool_call`, `tool_result` and `tool_error`.
    /// A live run also has `step`, `question`, `answer`, `interrupt` and `stopped`.
    pub speaker: String,
    pub text: String,
}

pub fn lines(outcome: &Outcome, steps: &[UserStep]) -> Vec<Line> {
    if steps.is_empty() {
        return outcome.messages.iter().flat_map(of_message).collect();
    }
    let mut lines = Vec::new();
    for (index, (step, seen)) in steps.iter().zip(&outcome.steps).enumerate() {
        let relaunch = if step.relaunch {
            ", after a relaunch"
        } else {
            ""
        };
        lines.push(Line::new("step", format!("{}{relaunch}", index + 1)));
        lines.extend(of_step(outcome.messages_of_step(index), seen));
    }
    lines
}

/// Each question follows the turn whose tool call it is about.
fn of_step(messages: &[Message], seen: &StepOutcome) -> Vec<Line> {
    let mut lines = Vec::new();
    let mut questions = seen.questions.iter().peekable();
    let mut turn = 0;
    for run in messages.chunk_by(|one, next| one.role == next.role) {
        lines.extend(run.iter().flat_map(of_message));
        if run[0].role == Role::Assistant {
            while let Some(question) = questions.next_if(|question| question.turn <= turn) {
                lines.extend(of_question(question));
            }
            turn += 1;
        }
    }
    lines.extend(questions.flat_map(of_question));

    if seen.interrupted {
        lines.push(Line::new("interrupt", "the user interrupts"));
    }
    match &seen.error {
        Some(error) => lines.push(Line::new("stopped", format!("with the error {error}"))),
        None if seen.stop_reason.is_empty() => {}
        None => lines.push(Line::new("stopped", &seen.stop_reason)),
    }
    lines
}

fn of_question(question: &Question) -> [Line; 2] {
    let answer = match question.approval {
        Approval::Allow => "allow",
        Approval::Deny => "deny",
    };
    [
        Line::new("question", &question.title),
        Line::new("answer", answer),
    ]
}

fn of_message(message: &Message) -> impl Iterator<Item = Line> {
    let role = match message.role {
        Role::System => "system",
        Role::User => "user",
        Role::Assistant => "assistant",
    };
    message.parts.iter().map(move |part| Line::of(part, role))
}

impl Line {
    fn new(speaker: &str, text: impl Into<String>) -> Self {
        Self {
            speaker: speaker.into(),
            text: text.into(),
        }
    }

    fn of(part: &Part, role: &str) -> Self {
        match part {
            Part::Text(text) => Self::new(role, text),
            Part::Other(kind) => Self::new(role, format!("({kind})")),
            Part::Thinking(text) => Self::new("thinking", text),
            Part::ToolCall(used) => Self::new("tool_call", format!("{} {}", used.name, used.input)),
            Part::ToolResult(result) if result.is_error => Self::new("tool_error", &result.text),
            Part::ToolResult(result) => Self::new("tool_result", &result.text),
        }
    }
}
