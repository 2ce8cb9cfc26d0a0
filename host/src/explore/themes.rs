//! What each script is about. There are at most 100 themes, so that 100 cases try them all.

use super::abilities::Abilities;
use super::actions::{Action, Command, Content, NAMES, Pattern, Slip};
use super::sketch::{End, Mishap, Oddity, Reach};
use crate::model::{FaultKind, Portable, Stop};

pub const VARIANTS: [&str; 12] = [
    "split=utf8",
    "crlf",
    "crlf,multiline,split=crlf",
    "split",
    "cr",
    "comments",
    "multiline",
    "tiny-deltas",
    "empty-deltas",
    "pings,unknown-events",
    "usage-only",
    "interleave",
];
/// The faults that break a stream in the middle.
pub const BREAKS: [FaultKind; 4] = [
    FaultKind::Cut,
    FaultKind::EarlyEnd,
    FaultKind::ErrorEvent,
    FaultKind::Malformed,
];
pub const SILENCES: [Oddity; 4] = [
    Oddity::NoContent,
    Oddity::EmptyText,
    Oddity::BlankText,
    Oddity::OnlyThinking,
];
pub const STOPS: [Stop; 5] = [
    Stop::MaxTokens,
    Stop::ContextWindowExceeded,
    Stop::Refusal,
    Stop::PauseTurn,
    Stop::StopSequence,
];

#[derive(Clone, Debug)]
pub enum Theme {
    Action(Action),
    /// Each of these files is read, and another like it written.
    Names(&'static [&'static str]),
    ParallelCalls,
    EmptyTextAndCall,
    LongChain,
    LineSeparator,
    Oddity(Oddity),
    Variant(&'static str),
    /// The fault strikes the answer that follows a tool call.
    StruckAnswer(Mishap),
    StruckCall(Mishap),
    Live(Scene),
}

/// What comes before a live agent's last prompt.
#[derive(Clone, Debug)]
pub enum Scene {
    Relaunch,
    Ending(End),
    /// A command is interrupted, and the agent is then relaunched.
    InterruptAndRelaunch,
    Silence,
    CutOffCall,
    Refused,
}

pub fn all(abilities: &Abilities) -> Vec<Theme> {
    let mut themes: Vec<_> = actions(abilities).into_iter().map(Theme::Action).collect();
    if abilities.has(Portable::Read) {
        themes.extend(NAMES[1..].chunks(4).map(Theme::Names));
    }
    themes.extend([
        Theme::ParallelCalls,
        Theme::EmptyTextAndCall,
        Theme::LongChain,
        Theme::LineSeparator,
    ]);
    themes.extend(SILENCES.map(Theme::Oddity));
    themes.extend(STOPS.map(|stop| Theme::Oddity(Oddity::Stops(stop))));
    themes.extend(VARIANTS.map(Theme::Variant));
    themes.extend(faults());
    if abilities.is_live {
        themes.extend(scenes(abilities).into_iter().map(Theme::Live));
    }
    themes
}

/// Every action that suits the agent, but for the plain ones.
pub fn actions(abilities: &Abilities) -> Vec<Action> {
    use Command::*;
    let commands = [
        Silent, Failing, Killed, Slow, NotUtf8, NulBytes, HugeOutput, HugeErrors, HugeLine,
        HugeText,
    ];
    let read = [
        Content::Empty,
        Content::NotAscii,
        Content::Crlf,
        Content::NotUtf8,
        Content::Huge,
    ];
    let written = [Content::NotAscii, Content::Special, Content::Huge];
    let shell_slips = [
        Slip::Missing,
        Slip::Number,
        Slip::List,
        Slip::Null,
        Slip::Extra,
        Slip::NotJson,
        Slip::NotAnObject,
        Slip::CutOff,
    ];

    let mut actions = vec![Action::UnknownTool, Action::ReadMissing, Action::ReadFolder];
    actions.extend(commands.map(Action::Run));
    actions.extend(read.map(Action::read));
    actions.extend(written.map(Action::write));
    actions.extend([Content::NotUtf8, Content::Special].map(Action::Edit));
    actions.push(Action::Overwrite);
    actions.extend([Pattern::Found, Pattern::NotFound, Pattern::Invalid].map(Action::Search));
    actions.extend(shell_slips.map(|slip| Action::Slip(Portable::Shell, slip)));
    actions.extend(
        [Slip::Missing, Slip::Number, Slip::NotJson].map(|slip| Action::Slip(Portable::Read, slip)),
    );
    actions.extend([Slip::OnlyPath, Slip::List].map(|slip| Action::Slip(Portable::Write, slip)));
    actions.retain(|action| action.suits(abilities));
    actions
}

/// Every fault that strikes only the first attempt.
pub fn passing_mishaps() -> Vec<Mishap> {
    let mut mishaps = Vec::from([500, 429, 529, 400].map(Mishap::status));
    mishaps.extend(BREAKS.map(Mishap::once));
    mishaps.push(Mishap::once(FaultKind::Stall));
    mishaps
}

fn faults() -> Vec<Theme> {
    let endless = |mishap| Mishap {
        is_endless: true,
        ..mishap
    };
    // No retry is due after a 400, so only an endless one shows whether an agent goes on with them.
    let mut themes: Vec<_> = passing_mishaps()
        .into_iter()
        .filter(|mishap| *mishap != Mishap::status(400))
        .map(Theme::StruckAnswer)
        .collect();
    themes
        .extend([500, 429, 400].map(|status| Theme::StruckAnswer(endless(Mishap::status(status)))));
    for mishap in BREAKS.map(Mishap::once) {
        let late = Mishap {
            reach: Reach::AllDeltas,
            ..mishap
        };
        themes.push(Theme::StruckAnswer(endless(mishap)));
        themes.push(Theme::StruckCall(mishap));
        themes.push(Theme::StruckCall(late));
    }
    themes
}

fn scenes(abilities: &Abilities) -> Vec<Scene> {
    let mut scenes = vec![
        Scene::Relaunch,
        Scene::Ending(End::InterruptedText),
        Scene::Silence,
        Scene::Refused,
    ];
    if abilities.has(Portable::Shell) {
        scenes.push(Scene::Ending(End::InterruptedCall));
        scenes.push(Scene::Ending(End::InterruptedCommand));
        scenes.push(Scene::InterruptAndRelaunch);
    }
    if abilities.has_arguments_for(Portable::Shell) {
        scenes.push(Scene::CutOffCall);
    }
    if abilities.has(Portable::Shell) && abilities.asks {
        scenes.push(Scene::Ending(End::Denial));
    }
    scenes
}
