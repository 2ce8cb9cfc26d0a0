//! A script before it is written: just the choices that were made, so that they can be undone one by one.

use std::collections::BTreeSet;

use super::actions::{Action, HUGE_BYTES};
use crate::model::{FaultKind, Stop};

/// The answer that tests nothing.
pub const PLAIN_ANSWER: &str = "All done.";
/// JSON need not escape it, but JavaScript and Python may take it for the end of a line.
pub const LINE_SEPARATOR: char = '\u{2028}';
/// An answer of more bytes than this counts as long.
const LONG_BYTES: usize = 500;

#[derive(Clone, Debug, PartialEq)]
pub struct Sketch {
    /// Whether the agent is driven live. If not, there is one step.
    pub is_live: bool,
    pub steps: Vec<Step>,
}

/// One prompt, and all that follows it.
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub relaunch: bool,
    /// The turns before the end. Each calls a tool, but for the last, which may be an oddity.
    pub turns: Vec<Turn>,
    pub end: End,
}

#[derive(Clone, Debug, PartialEq)]
pub enum End {
    /// A turn with text and no tool call.
    Answer(Turn),
    /// The user denies a command.
    Denial,
    /// The user interrupts in the middle of a text.
    InterruptedText,
    /// The user interrupts in the middle of a tool call's arguments.
    InterruptedCall,
    /// The user interrupts while a command runs.
    InterruptedCommand,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Turn {
    pub thinks: bool,
    pub text: Option<String>,
    pub calls: Vec<ToolCall>,
    pub oddity: Option<Oddity>,
    /// Whether it is streamed in small deltas.
    pub is_chunked: bool,
    pub mishap: Option<Mishap>,
    pub variant: Option<&'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ToolCall {
    /// Keeps its files and its output apart from those of the script's other calls.
    pub number: usize,
    pub action: Action,
    /// The size of whatever is huge about it.
    pub huge_bytes: usize,
}

/// A reply that is legal, but is neither an answer nor a tool call.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Oddity {
    NoContent,
    EmptyText,
    BlankText,
    OnlyThinking,
    Stops(Stop),
}

/// A fault, and how long it lasts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Mishap {
    pub kind: FaultKind,
    /// It counts only for [`FaultKind::Status`].
    pub status: u16,
    pub reach: Reach,
    /// Whether it strikes every attempt, and not only the first.
    pub is_endless: bool,
}

/// How much of a stream gets through before a fault.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reach {
    Midway,
    AllDeltas,
}

impl Sketch {
    pub fn turns(&self) -> impl Iterator<Item = &Turn> {
        self.steps
            .iter()
            .flat_map(|step| step.turns.iter().chain(step.answer()))
    }

    /// All that sets it apart from the plainest script, in words.
    pub fn features(&self) -> BTreeSet<String> {
        let mut features: BTreeSet<_> = self.turns().flat_map(Turn::features).collect();
        let mut note = |holds: bool, words: &str| features.extend(holds.then(|| words.to_owned()));
        note(self.is_live, "a live agent");
        note(self.steps.len() > 1, "several prompts");
        for step in &self.steps {
            note(step.relaunch, "a relaunch");
            note(step.turns.len() > 1, "a chain of turns");
            note(step.end == End::Denial, "a denial");
            note(step.end == End::InterruptedText, "an interrupted text");
            note(step.end == End::InterruptedCall, "an interrupted tool call");
            note(
                step.end == End::InterruptedCommand,
                "an interrupted command",
            );
        }
        features
    }
}

impl Step {
    /// These turns, and then the plain answer.
    pub fn of(turns: Vec<Turn>) -> Self {
        Self {
            relaunch: false,
            turns,
            end: End::Answer(Turn::saying(PLAIN_ANSWER)),
        }
    }

    pub fn answer(&self) -> Option<&Turn> {
        match &self.end {
            End::Answer(turn) => Some(turn),
            _ => None,
        }
    }
}

impl Turn {
    pub fn saying(text: &str) -> Self {
        Self {
            text: Some(text.into()),
            ..Self::default()
        }
    }

    fn features(&self) -> Vec<String> {
        let mut features: Vec<_> = self
            .calls
            .iter()
            .map(|call| call.action.in_words())
            .collect();
        features.extend(self.oddity.map(Oddity::in_words));
        features.extend(self.mishap.iter().flat_map(Mishap::features));
        features.extend(self.variant.map(|name| format!("the variant {name}")));

        let text = self.text.as_deref().unwrap_or_default();
        let mut note = |holds: bool, words: &str| features.extend(holds.then(|| words.to_owned()));
        note(self.thinks, "thinking");
        note(self.is_chunked, "small deltas");
        note(self.calls.len() > 1, "parallel calls");
        note(
            !self.calls.is_empty() && !text.is_empty(),
            "text beside a call",
        );
        note(
            self.text.as_deref() == Some(""),
            "an empty text beside a call",
        );
        note(!text.is_ascii(), "text outside ASCII");
        note(text.contains(LINE_SEPARATOR), "the character U+2028");
        note(text.contains('\n'), "text of several lines");
        note(text.len() > LONG_BYTES, "a long text");
        features
    }
}

impl ToolCall {
    pub fn new(number: usize, action: Action) -> Self {
        Self {
            number,
            action,
            huge_bytes: HUGE_BYTES,
        }
    }
}

impl Oddity {
    fn in_words(self) -> String {
        match self {
            Self::NoContent => "a reply without content".into(),
            Self::EmptyText => "an empty text".into(),
            Self::BlankText => "a blank text".into(),
            Self::OnlyThinking => "a reply that only thinks".into(),
            Self::Stops(stop) => format!("the stop reason {}", serde_json::json!(stop)),
        }
    }
}

impl Mishap {
    pub const fn once(kind: FaultKind) -> Self {
        Self {
            kind,
            status: 500,
            reach: Reach::Midway,
            is_endless: false,
        }
    }

    pub const fn status(status: u16) -> Self {
        Self {
            status,
            ..Self::once(FaultKind::Status)
        }
    }

    fn features(&self) -> Vec<String> {
        let mut features = vec![match self.kind {
            FaultKind::Status => format!("the status {}", self.status),
            kind => format!("the fault {}", kind.name()),
        }];
        if self.is_endless {
            features.push("a fault at every attempt".into());
        }
        if self.reach == Reach::AllDeltas {
            features.push("a fault after the last delta".into());
        }
        features
    }
}
