//! The tool calls that a model may make in a sketch: sound ones, awkward ones and slips.

use super::abilities::Abilities;
use crate::model::Portable;

/// Names that a file may have. The first is plain.
pub const NAMES: [&str; 11] = [
    "note.txt",
    "two words.txt",
    "naïve-日本.txt",
    "it's.txt",
    "say \"hi\".txt",
    "-dash.txt",
    "[id].txt",
    "$HOME.txt",
    "a;b&c.txt",
    "50%20#1.txt",
    "deep/er/down.txt",
];
/// More than a pipe holds, and more than Linux allows one argument of a program.
pub const HUGE_BYTES: usize = 150_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Action {
    Run(Command),
    Read {
        name: &'static str,
        content: Content,
    },
    ReadMissing,
    ReadFolder,
    Write {
        name: &'static str,
        content: Content,
    },
    /// Replaces a line of the file that the `Read` of the same number sets up.
    Edit(Content),
    /// Writes a shorter text over that same file.
    Overwrite,
    Search(Pattern),
    UnknownTool,
    Slip(Portable, Slip),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Command {
    Plain,
    /// Its effect shows if only the start of it has run.
    TwoParts,
    Silent,
    Failing,
    Killed,
    Slow,
    NotUtf8,
    NulBytes,
    HugeOutput,
    HugeErrors,
    /// It prints one line of characters that take two units in UTF-16, and four in UTF-8.
    HugeLine,
    /// The command itself is huge.
    HugeText,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Content {
    Plain,
    Empty,
    NotAscii,
    /// Quotes, backslashes, and what a shell or a regular expression would expand.
    Special,
    Crlf,
    NotUtf8,
    Huge,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pattern {
    Found,
    NotFound,
    Invalid,
}

/// What is wrong with the arguments of a tool that exists.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Slip {
    Missing,
    /// A write has the path of a file that exists, and no content.
    OnlyPath,
    Number,
    List,
    Null,
    Extra,
    NotJson,
    NotAnObject,
    /// The reply reaches its limit on tokens in the middle of them.
    CutOff,
}

impl Action {
    pub const RUN: Self = Self::Run(Command::Plain);
    pub const READ: Self = Self::read(Content::Plain);
    pub const WRITE: Self = Self::write(Content::Plain);

    pub const fn read(content: Content) -> Self {
        Self::Read {
            name: NAMES[0],
            content,
        }
    }

    pub const fn write(content: Content) -> Self {
        Self::Write {
            name: NAMES[0],
            content,
        }
    }

    pub fn suits(self, abilities: &Abilities) -> bool {
        match self {
            Self::Run(_) => abilities.has(Portable::Shell),
            Self::Read { .. } | Self::ReadMissing | Self::ReadFolder => {
                abilities.has(Portable::Read)
            }
            Self::Write { .. } => abilities.has(Portable::Write),
            Self::Edit(_) => abilities.has(Portable::Edit) && abilities.has(Portable::Read),
            Self::Overwrite => abilities.has(Portable::Write) && abilities.has(Portable::Read),
            Self::Search(_) => abilities.has(Portable::Search),
            Self::UnknownTool => true,
            Self::Slip(tool, Slip::OnlyPath) => abilities.path_argument(tool).is_some(),
            Self::Slip(tool, _) => abilities.has_arguments_for(tool),
        }
    }

    pub fn is_huge(self) -> bool {
        use Command::{HugeErrors, HugeLine, HugeOutput, HugeText};
        match self {
            Self::Run(command) => {
                matches!(command, HugeOutput | HugeErrors | HugeLine | HugeText)
            }
            Self::Read { content, .. } | Self::Write { content, .. } => content == Content::Huge,
            _ => false,
        }
    }

    /// Agents refuse to change a file that the model has not read, so this must come before it.
    pub fn read_before(self) -> Option<Self> {
        match self {
            Self::Edit(Content::NotUtf8) => Some(Self::read(Content::NotUtf8)),
            Self::Edit(_) | Self::Overwrite => Some(Self::READ),
            _ => None,
        }
    }

    /// Actions that may well fail for the same cause, and say more about it. The simplest comes first.
    pub fn simpler(self) -> Vec<Self> {
        let mut family = vec![Self::RUN, Self::READ];
        match self {
            Self::Run(Command::Failing | Command::Killed)
            | Self::ReadMissing
            | Self::ReadFolder
            | Self::Search(Pattern::Invalid) => {
                family.extend([
                    Self::UnknownTool,
                    Self::Run(Command::Failing),
                    Self::ReadMissing,
                ]);
            }
            Self::Run(Command::NulBytes) => family.push(Self::Run(Command::NotUtf8)),
            Self::Run(Command::HugeErrors | Command::HugeLine) => {
                family.push(Self::Run(Command::HugeOutput));
            }
            Self::Read { name, content } => {
                family.extend(content.as_output().map(Self::Run));
                family.push(Self::read(content));
                if name != NAMES[0] {
                    family.extend(NAMES.map(|name| Self::Read { name, content }));
                }
            }
            Self::Write { name, content } => {
                family.extend([Self::WRITE, Self::write(content)]);
                if name != NAMES[0] {
                    family.extend(NAMES.map(|name| Self::Write { name, content }));
                }
            }
            Self::Edit(_) => family.push(Self::Edit(Content::Plain)),
            Self::Overwrite => family.push(Self::WRITE),
            Self::Search(_) => family.push(Self::Search(Pattern::Found)),
            Self::Slip(tool, slip) => {
                let plainest = match slip {
                    Slip::NotAnObject | Slip::CutOff => Slip::NotJson,
                    Slip::List | Slip::Null => Slip::Number,
                    Slip::OnlyPath => Slip::Missing,
                    other => other,
                };
                family.push(Self::UnknownTool);
                for slip in [Slip::Missing, plainest] {
                    family.extend([Self::Slip(Portable::Shell, slip), Self::Slip(tool, slip)]);
                }
            }
            Self::Run(_) | Self::UnknownTool => {}
        }
        family
            .into_iter()
            .take_while(|other| *other != self)
            .collect()
    }

    /// What it is, in words that follow "the model sends".
    pub fn in_words(self) -> String {
        match self {
            Self::Run(command) => command.in_words().into(),
            Self::Read { name, content } => format!("a read of {}", file_in_words(name, content)),
            Self::ReadMissing => "a read of a missing file".into(),
            Self::ReadFolder => "a read of a folder".into(),
            Self::Write { name, content } => format!("a write of {}", file_in_words(name, content)),
            Self::Edit(Content::NotUtf8) => "an edit of a file that is not UTF-8".into(),
            Self::Edit(content) => {
                format!("an edit that gives {}", file_in_words(NAMES[0], content))
            }
            Self::Overwrite => "a write over a longer file".into(),
            Self::Search(Pattern::Found) => "a search".into(),
            Self::Search(Pattern::NotFound) => "a search that finds nothing".into(),
            Self::Search(Pattern::Invalid) => "a search with an invalid pattern".into(),
            Self::UnknownTool => "a call to a tool that does not exist".into(),
            Self::Slip(tool, slip) => format!("a {} call {}", tool.name(), slip.in_words()),
        }
    }
}

impl Command {
    fn in_words(self) -> &'static str {
        match self {
            Self::Plain => "a command",
            Self::TwoParts => "a command in two parts",
            Self::Silent => "a command that prints nothing",
            Self::Failing => "a command that fails",
            Self::Killed => "a command that is killed",
            Self::Slow => "a slow command",
            Self::NotUtf8 => "a command whose output is not UTF-8",
            Self::NulBytes => "a command that prints NUL bytes",
            Self::HugeOutput => "a command with a huge output",
            Self::HugeErrors => "a command with a huge stderr",
            Self::HugeLine => "a command that prints a huge line of emoji",
            Self::HugeText => "a huge command",
        }
    }
}

impl Content {
    /// The command whose output is awkward in the same way.
    fn as_output(self) -> Option<Command> {
        match self {
            Self::Empty => Some(Command::Silent),
            Self::NotUtf8 => Some(Command::NotUtf8),
            Self::Huge => Some(Command::HugeOutput),
            Self::Plain | Self::NotAscii | Self::Special | Self::Crlf => None,
        }
    }
}

impl Slip {
    fn in_words(self) -> &'static str {
        match self {
            Self::Missing => "without arguments",
            Self::OnlyPath => "with a path and no content",
            Self::Number => "with numbers for arguments",
            Self::List => "with lists for arguments",
            Self::Null => "with null for arguments",
            Self::Extra => "with an extra argument",
            Self::NotJson => "whose arguments are not JSON",
            Self::NotAnObject => "whose arguments are no JSON object",
            Self::CutOff => "that the limit on tokens cuts off",
        }
    }
}

fn file_in_words(name: &str, content: Content) -> String {
    let file = match content {
        Content::Plain => "a file",
        Content::Empty => "an empty file",
        Content::NotAscii => "a file with text outside ASCII",
        Content::Special => "a file with quotes and dollar signs",
        Content::Crlf => "a file with CRLF",
        Content::NotUtf8 => "a file that is not UTF-8",
        Content::Huge => "a huge file",
    };
    if name == NAMES[0] {
        file.into()
    } else {
        format!("{file} named like `{name}`")
    }
}
