//! Writes a sketch as an ordinary script, and the comment that says what a script has found.

use serde_json::{Map, Value, json};

use super::abilities::Abilities;
use super::actions::{Action, Command, Slip};
use super::sketch::{
    End, LINE_SEPARATOR, Mishap, Oddity, PLAIN_ANSWER, Reach, Sketch, Step, ToolCall, Turn,
};
use super::tool_calls::{self, Spelt};
use crate::model::{FaultKind, Permission, Stop};
use crate::report::CaseReport;
use crate::text::{excerpt, one_line};

const THOUGHT: &str = "I should take this one step at a time.";
const CHUNK_CHARS: usize = 16;
/// So many small deltas end in the middle of a command in two parts.
const HALF_A_CALL: usize = 4;
/// More deltas than any reply has that a fault is to strike after its last.
const ALL_DELTAS: usize = 10_000;
const STALL_MS: u64 = 200;
/// The tool calls that end a step are numbered from here, past those of any sketch.
const FIRST_ENDING_CALL: usize = 100;
/// How much of a failure's text the comment quotes.
const MAX_QUOTED_CHARS: usize = 300;

pub fn script(sketch: &Sketch, abilities: &Abilities) -> String {
    let mut writer = Writer {
        abilities,
        asks: sketch.steps.iter().any(|step| step.end == End::Denial),
        turn_header: if sketch.is_live { "step.turn" } else { "turn" },
        body: String::new(),
        files: Map::new(),
        results: Vec::new(),
        calls: 0,
    };
    for (index, step) in sketch.steps.iter().enumerate() {
        if sketch.is_live {
            writer.step_header(index, step);
        }
        writer.turns(index, step);
    }
    writer.finish()
}

/// The lines that go before the script of a case that has failed.
pub fn comment(case: &CaseReport, sketch: &Sketch) -> String {
    let mut lines = vec![format!(
        "`parity explore` found this with the agent {}.",
        case.agent
    )];
    let features = Vec::from_iter(sketch.features());
    if !features.is_empty() {
        lines.push(format!("It takes {}.", features.join("; ")));
    }
    for failure in &case.failures {
        lines.push(format!("What went wrong: {}", failure.check));
        lines.push(format!(
            "  expected: {}",
            excerpt(&failure.expected, MAX_QUOTED_CHARS)
        ));
        lines.push(format!(
            "  actual:   {}",
            excerpt(&failure.actual, MAX_QUOTED_CHARS)
        ));
    }
    lines.push(format!("Rerun: {}", case.rerun));

    let commented = lines.iter().map(|line| format!("# {}\n", one_line(line)));
    commented.collect::<String>() + "\n"
}

struct Writer<'a> {
    abilities: &'a Abilities,
    /// Whether the agent asks before it runs a command.
    asks: bool,
    turn_header: &'static str,
    /// The steps and the turns so far.
    body: String,
    files: Map<String, Value>,
    results: Vec<Value>,
    /// How many tool calls have been written.
    calls: usize,
}

impl Writer<'_> {
    fn step_header(&mut self, index: usize, step: &Step) {
        let mut keys = json!({ "prompt": format!("Do task {}.", index + 1) });
        if step.relaunch {
            keys["relaunch"] = true.into();
        }
        if self.asks {
            let is_denied = step.end == End::Denial;
            keys["approve"] = if is_denied { "deny" } else { "allow" }.into();
        }
        match step.end {
            End::InterruptedText | End::InterruptedCall => keys["interrupt"] = "streaming".into(),
            End::InterruptedCommand => keys["interrupt"] = json!({ "file": started(index) }),
            End::Answer(_) | End::Denial => {}
        }
        self.table("step", &keys);
    }

    fn turns(&mut self, index: usize, step: &Step) {
        for turn in &step.turns {
            self.turn(turn);
        }

        let running = |command| ToolCall::new(FIRST_ENDING_CALL + index, Action::Run(command));
        let keys = match &step.end {
            End::Answer(turn) => return self.turn(turn),
            End::Denial => {
                let call = self.tool_call(running(Command::Plain));
                self.table(self.turn_header, &json!({ "tools": [call] }));
                json!({ "text": PLAIN_ANSWER })
            }
            End::InterruptedText => json!({
                "text": ["The first half, ", "and the second."],
                "faults": [{ "kind": "stall" }],
            }),
            End::InterruptedCall => json!({
                "tools": [self.tool_call(running(Command::TwoParts))],
                "chunk_chars": CHUNK_CHARS,
                "faults": [{ "kind": "stall", "after_deltas": HALF_A_CALL }],
            }),
            End::InterruptedCommand => {
                self.calls += 1;
                json!({ "tools": [tool_calls::endless_command(&started(index))] })
            }
        };
        self.table(self.turn_header, &keys);
    }

    fn turn(&mut self, turn: &Turn) {
        let mut keys = turn.oddity.map_or(json!({}), oddity);
        if turn.thinks {
            keys["thinking"] = THOUGHT.into();
        }
        if let Some(text) = &turn.text {
            keys["text"] = text.as_str().into();
        }
        if !turn.calls.is_empty() {
            keys["tools"] = turn
                .calls
                .iter()
                .map(|&call| self.tool_call(call))
                .collect();
        }
        let is_cut_off = |call: &ToolCall| matches!(call.action, Action::Slip(_, Slip::CutOff));
        if turn.calls.iter().any(is_cut_off) {
            keys["stop"] = json!(Stop::MaxTokens);
        }
        if turn.is_chunked {
            keys["chunk_chars"] = CHUNK_CHARS.into();
        }
        if let Some(mishap) = turn.mishap {
            keys["faults"] = json!([fault(mishap, turn)]);
        }
        if let Some(variant) = turn.variant {
            keys["variant"] = variant.into();
        }
        self.table(self.turn_header, &keys);
    }

    /// Notes the call's files and what must come of it, and returns its entry in the turn.
    fn tool_call(&mut self, call: ToolCall) -> Value {
        let Spelt {
            call,
            files,
            result,
        } = tool_calls::spell(call, self.abilities);
        self.files.extend(files);
        if !result.is_empty() {
            let mut entry = Map::from_iter([("index".into(), self.calls.into())]);
            entry.extend(result);
            self.results.push(entry.into());
        }
        self.calls += 1;
        call
    }

    fn table(&mut self, header: &str, keys: &Value) {
        self.body += &format!("\n[[{header}]]\n");
        for (key, value) in keys.as_object().into_iter().flatten() {
            self.body += &assignment(key, value);
        }
    }

    fn finish(self) -> String {
        let permission = if self.asks {
            Permission::Ask
        } else {
            self.abilities.permission
        };
        let mut script = assignment("setup.permission", &json!(permission));
        for (path, content) in &self.files {
            script += &assignment(&format!("setup.files.{}", json!(path)), content);
        }
        script += &self.body;
        script += "\n[expect]\nsound = true\n";
        if !self.results.is_empty() {
            script += &assignment("results", &self.results.into());
        }
        script
    }
}

/// The file that shows that the command of this step runs.
fn started(step: usize) -> String {
    format!("started-{}", step + 1)
}

fn oddity(oddity: Oddity) -> Value {
    match oddity {
        Oddity::NoContent => json!({ "stop": Stop::EndTurn }),
        Oddity::EmptyText => json!({ "text": "" }),
        Oddity::BlankText => json!({ "text": "\n\n" }),
        Oddity::OnlyThinking => json!({ "thinking": THOUGHT }),
        Oddity::Stops(stop) => json!({ "text": "So far, the work", "stop": stop }),
    }
}

fn fault(mishap: Mishap, turn: &Turn) -> Value {
    let mut fault = match mishap.kind {
        // An agent that heeds the header does not make the case wait.
        FaultKind::Status if mishap.is_endless || mishap.status == 429 => {
            json!({ "status": mishap.status, "retry_after": 0 })
        }
        FaultKind::Status => json!({ "status": mishap.status }),
        FaultKind::Stall => json!({ "kind": mishap.kind, "stall_ms": STALL_MS }),
        kind => {
            let after_deltas = match mishap.reach {
                Reach::AllDeltas => ALL_DELTAS,
                Reach::Midway if !turn.is_chunked => 0,
                Reach::Midway if turn.calls.is_empty() => 1,
                Reach::Midway => HALF_A_CALL,
            };
            json!({ "kind": kind, "after_deltas": after_deltas })
        }
    };
    if !mishap.is_endless {
        fault["attempts"] = json!([1]);
    }
    fault
}

/// A line of TOML. A list of several tables gets a line for each.
fn assignment(key: &str, value: &Value) -> String {
    match value.as_array() {
        Some(items) if items.len() > 1 && items[0].is_object() => {
            let lines: String = items
                .iter()
                .map(|item| format!("  {},\n", inline(item)))
                .collect();
            format!("{key} = [\n{lines}]\n")
        }
        _ => format!("{key} = {}\n", inline(value)),
    }
}

/// The `toml` crate would sort a table's keys, and spread a string over several lines.
fn inline(value: &Value) -> String {
    match value {
        Value::Array(items) => {
            let items: Vec<_> = items.iter().map(inline).collect();
            format!("[{}]", items.join(", "))
        }
        Value::Object(members) if members.is_empty() => "{}".into(),
        Value::Object(members) => {
            let is_bare = |key: &str| key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            let pair = |(key, value): (&String, &Value)| match is_bare(key) {
                true => format!("{key} = {}", inline(value)),
                false => format!("{} = {}", json!(key), inline(value)),
            };
            let pairs: Vec<_> = members.iter().map(pair).collect();
            format!("{{ {} }}", pairs.join(", "))
        }
        // JSON spells these as TOML does. A reader could not see the separator, so it is escaped.
        scalar => scalar.to_string().replace(LINE_SEPARATOR, r"\u2028"),
    }
}
