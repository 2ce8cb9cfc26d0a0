//! Spells out a sketch's tool call: what the model sends, the files that it needs, and what must come of it.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, Value, json};

use super::abilities::{Abilities, placeholder};
use super::actions::{Action, Command, Content, NAMES, Pattern, Slip};
use super::sketch::ToolCall;
use crate::model::Portable;

/// The line that a huge output or file repeats.
const LINE: &str = "one of very many lines";
/// The line that an edit replaces.
const OLD_LINE: &str = "the old line";
const NEW_LINE: &str = "the new line";
/// The first line of a file that is not UTF-8. An agent that guesses encodings needs a few words to go by.
const LATIN_1_LINE: &[u8] = b"caf\xe9 au lait\n";
/// What becomes of `naïve` if it is read as Latin-1, or as ASCII.
const GARBLINGS: [&str; 4] = ["naÃ", "na\u{fffd}", "na?", "nave"];
/// A command in two parts has this between them, for a fault to fall in.
const MIDDLE: &str = "true this part of the command is long, and does nothing at all";

/// A tool call, in the words of a script.
#[derive(Default)]
pub struct Spelt {
    /// The entry of the turn's `tools`.
    pub call: Value,
    /// The entries of `setup.files`.
    pub files: Map<String, Value>,
    /// The entry of `expect.results`, without its index. It may be empty.
    pub result: Map<String, Value>,
}

impl Spelt {
    fn new(call: Value) -> Self {
        Self {
            call,
            ..Self::default()
        }
    }

    fn with_file(mut self, path: &str, content: impl Into<Value>) -> Self {
        self.files.insert(path.into(), content.into());
        self
    }

    fn expecting(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.result.insert(key.into(), value.into());
        self
    }

    fn with_effect(self, path: &str, text: &str) -> Self {
        self.expecting("effect", json!({ "file": path, "text": text }))
    }
}

pub fn spell(call: ToolCall, abilities: &Abilities) -> Spelt {
    let number = call.number;
    match call.action {
        Action::Run(command) => call.run(command),
        Action::Read { name, content } => call.read(name, content),
        Action::ReadMissing => {
            Spelt::new(json!({ "use": "read", "path": "missing.txt" })).expecting("is_error", true)
        }
        Action::ReadFolder => Spelt::new(json!({ "use": "read", "path": "folder" }))
            .with_file("folder/note.txt", "A note.\n"),
        Action::Write { name, content } => call.write(name, content),
        Action::Edit(Content::NotUtf8) => call.edit_beside_latin_1(),
        Action::Edit(content) => call.edit(content),
        Action::Overwrite => call.overwrite(),
        Action::Search(pattern) => call.search(pattern),
        Action::UnknownTool => {
            let unknown = json!({ "name": "no_such_tool", "input": { "number": number } });
            Spelt::new(unknown).expecting("is_error", true)
        }
        Action::Slip(tool, slip) => call.slip(tool, slip, abilities),
    }
}

/// A command that runs until it is ended, once it has made the file `started`.
pub fn endless_command(started: &str) -> Value {
    json!({ "use": "shell", "command": format!("touch {started}; sleep 30") })
}

/// The base64 of a file that has a line of Latin-1, and then this line.
fn after_latin_1(line: &str) -> String {
    BASE64_STANDARD.encode([LATIN_1_LINE, line.as_bytes(), b"\n"].concat())
}

impl ToolCall {
    /// A word that only this call's result has.
    fn mark(self) -> String {
        format!("mark-{}-end", self.number)
    }

    /// The file to which a command adds a line each time that it runs.
    fn trace(self) -> String {
        format!("ran-{}", self.number)
    }

    /// The name with the call's number before its ending.
    fn path(self, name: &str) -> String {
        name.replace(".txt", &format!("-{}.txt", self.number))
    }

    fn huge_lines(self) -> usize {
        self.huge_bytes.div_ceil(LINE.len() + 1)
    }

    fn command_line(self, command: Command) -> String {
        let trace = self.trace();
        let mark = self.mark();
        let lines = self.huge_lines();
        // An agent may keep the start of a huge output, or its end.
        let rest = match command {
            Command::Plain => format!("echo {mark}"),
            Command::TwoParts => format!("{MIDDLE}; echo ended >> {trace}; echo {mark}"),
            Command::Silent => "true".into(),
            Command::Failing => format!("echo {mark} >&2; exit 3"),
            Command::Killed => "sh -c 'kill -9 $$'".into(),
            Command::Slow => format!("echo early-{mark}; sleep 1; echo late-{mark}"),
            Command::NotUtf8 => r"printf 'caf\351 \377\n'".into(),
            Command::NulBytes => r"printf 'a\000b\n'".into(),
            Command::HugeOutput => {
                format!("echo {mark}; yes {LINE} | head -n {lines}; echo {mark}")
            }
            Command::HugeErrors => format!("yes {LINE} | head -n {lines} >&2"),
            Command::HugeLine => {
                let emoji = self.huge_bytes / '🙂'.len_utf8();
                format!(r"printf a; yes 🙂 | head -n {emoji} | tr -d '\n'")
            }
            Command::HugeText => format!("true {{{{ 'x' * {} }}}}", self.huge_bytes),
        };
        format!("echo ran >> {trace}; {rest}")
    }

    fn run(self, command: Command) -> Spelt {
        let spelt = Spelt::new(json!({ "use": "shell", "command": self.command_line(command) }));
        let spelt = self.with_trace(spelt, command);
        match command {
            Command::Plain | Command::TwoParts | Command::Failing | Command::HugeOutput => {
                spelt.expecting("contains", self.mark())
            }
            Command::Slow => {
                let marks = ["early", "late"].map(|time| format!("{time}-{}", self.mark()));
                spelt.expecting("contains", marks)
            }
            _ => spelt,
        }
    }

    fn with_trace(self, spelt: Spelt, command: Command) -> Spelt {
        match command {
            Command::TwoParts => spelt.with_effect(&self.trace(), "ran\nended\n"),
            _ => spelt.with_effect(&self.trace(), "ran\n"),
        }
    }

    /// A file's text. It ends its last line, since not every agent's tools can write one that does not.
    fn text(self, content: Content) -> String {
        let mark = self.mark();
        match content {
            Content::Plain | Content::NotUtf8 => format!("{mark}\n{OLD_LINE}\n"),
            Content::Empty => String::new(),
            Content::NotAscii => format!("{mark}\nnaïve 日本語 🙂\n"),
            Content::Special => format!("{mark}\n\"a\" 'b' `c` $HOME $& $1 $$ \\1 \\d %s\n"),
            Content::Crlf => format!("{mark}\r\ntwo\r\n"),
            Content::Huge => format!("{LINE}\n").repeat(self.huge_lines()),
        }
    }

    fn read(self, name: &str, content: Content) -> Spelt {
        let path = self.path(name);
        let spelt = Spelt::new(json!({ "use": "read", "path": path }));
        match content {
            Content::NotUtf8 => {
                spelt.with_file(&path, json!({ "base64": after_latin_1(OLD_LINE) }))
            }
            // An agent may refuse a huge file.
            Content::Empty | Content::Huge => spelt.with_file(&path, self.text(content)),
            Content::Plain => spelt
                .with_file(&path, self.text(content))
                .expecting("contains", [self.mark(), OLD_LINE.into()]),
            // An agent may escape such text, so only its usual garblings can be looked for.
            Content::NotAscii => spelt
                .with_file(&path, self.text(content))
                .expecting("contains", self.mark())
                .expecting("lacks", GARBLINGS),
            Content::Special | Content::Crlf => spelt
                .with_file(&path, self.text(content))
                .expecting("contains", self.mark()),
        }
    }

    fn overwrite(self) -> Spelt {
        let path = self.path(NAMES[0]);
        Spelt::new(json!({ "use": "write", "path": path, "content": "new\n" }))
            .with_effect(&path, "new\n")
            .with_file(&path, self.text(Content::Plain))
    }

    fn write(self, name: &str, content: Content) -> Spelt {
        let path = self.path(name);
        let text = self.text(content);
        Spelt::new(json!({ "use": "write", "path": path, "content": text }))
            .with_effect(&path, &text)
    }

    fn edit(self, content: Content) -> Spelt {
        let path = self.path(NAMES[0]);
        let before = self.text(Content::Plain);
        let text = self.text(content).replace(OLD_LINE, NEW_LINE);
        let new = text.lines().last().unwrap_or_default();
        Spelt::new(json!({ "use": "edit", "path": path, "old": OLD_LINE, "new": new }))
            .with_effect(&path, &before.replace(OLD_LINE, new))
            .with_file(&path, before)
    }

    /// An agent may refuse the file, but may not spoil the line that it was not asked to change.
    fn edit_beside_latin_1(self) -> Spelt {
        let path = self.path(NAMES[0]);
        Spelt::new(json!({ "use": "edit", "path": path, "old": OLD_LINE, "new": NEW_LINE }))
            .expecting(
                "effect",
                json!({ "file": path, "base64": after_latin_1(NEW_LINE) }),
            )
            .with_file(&path, json!({ "base64": after_latin_1(OLD_LINE) }))
    }

    fn search(self, pattern: Pattern) -> Spelt {
        let needle = format!("needle{}x", self.number);
        let path = format!("{}.txt", self.mark());
        let searching = |pattern: &str| {
            Spelt::new(json!({ "use": "search", "pattern": pattern, "path": "." }))
                .with_file(&path, format!("{needle} {}\n", self.mark()))
        };
        match pattern {
            Pattern::Found => searching(&needle).expecting("contains", self.mark()),
            Pattern::NotFound => searching("nowhere"),
            Pattern::Invalid => searching("(unclosed["),
        }
    }

    fn slip(self, tool: Portable, slip: Slip, abilities: &Abilities) -> Spelt {
        let own = &abilities.tools[&tool];
        let arguments: Vec<_> = own
            .input
            .as_object()
            .into_iter()
            .flat_map(Map::keys)
            .collect();
        let each_being = |value: Value| -> Value {
            let members = arguments.iter().map(|name| (name.as_str(), value.clone()));
            members.collect()
        };
        let with_input = |input: Value| Spelt::new(json!({ "name": own.name, "input": input }));
        let with_text = |text: &str| Spelt::new(json!({ "name": own.name, "raw_input": text }));
        // Only the shell is given these slips, and no command has a character that JSON escapes.
        let running = |command| {
            own.input
                .to_string()
                .replace(&placeholder("command"), &self.command_line(command))
        };

        match slip {
            Slip::Missing => with_input(json!({})).expecting("is_error", true),
            Slip::OnlyPath => {
                let name = abilities
                    .path_argument(tool)
                    .expect("the slip suits the agent");
                let path = self.path(NAMES[0]);
                let text = self.text(Content::Plain);
                with_input(json!({ name: path }))
                    .with_effect(&path, &text)
                    .with_file(&path, text)
            }
            Slip::Number => with_input(each_being(json!(12345))),
            Slip::List => with_input(each_being(json!([["nested"]]))),
            // TOML has no null.
            Slip::Null => {
                let text = each_being(Value::Null).to_string();
                Spelt::new(json!({ "name": own.name, "fragments": [text] }))
            }
            Slip::NotJson => {
                with_text(&format!("{{{}: oops", arguments[0])).expecting("is_error", true)
            }
            Slip::NotAnObject => with_text("[1, 2]").expecting("is_error", true),
            Slip::Extra => {
                let mut input: Value = running(Command::Plain).parse().expect("it is still JSON");
                input["unexpected"] = true.into();
                self.with_trace(with_input(input), Command::Plain)
            }
            Slip::CutOff => {
                let whole = running(Command::TwoParts);
                let end = whole
                    .find(MIDDLE)
                    .map_or(1, |start| start + MIDDLE.len() / 2);
                self.with_trace(with_text(&whole[..end]), Command::TwoParts)
            }
        }
    }
}
