//! Lists the sketches that are one change smaller or simpler than a given one. The largest changes come first.
//!
//! Every change leaves a sketch that a real model could play, so that whatever still fails is still worth reading.

use super::abilities::Abilities;
use super::sketch::{End, Mishap, Oddity, PLAIN_ANSWER, Reach, Sketch, Step, ToolCall, Turn};
use super::themes::{BREAKS, SILENCES, STOPS};
use crate::model::FaultKind;

/// Nothing huge is made smaller than this.
const MIN_HUGE_BYTES: usize = 1000;
/// A text of no more characters than this is not halved.
const MIN_TEXT_CHARS: usize = 8;

pub fn sketches(sketch: &Sketch, abilities: &Abilities) -> Vec<Sketch> {
    let mut all_steps = Vec::new();
    if sketch.steps.len() > 1 {
        all_steps.extend(each_dropped(&sketch.steps));
    }
    all_steps.extend(each_changed(&sketch.steps, |step| steps(step, abilities)));

    let mut smaller = Vec::new();
    if sketch.is_live && matches!(&sketch.steps[..], [only] if only.answer().is_some()) {
        smaller.push(Sketch {
            is_live: false,
            ..sketch.clone()
        });
    }
    for mut steps in all_steps {
        // The first step has no conversation to resume.
        steps[0].relaunch = false;
        smaller.push(Sketch {
            is_live: sketch.is_live,
            steps,
        });
    }
    smaller
}

fn steps(step: &Step, abilities: &Abilities) -> Vec<Step> {
    let with_turns = |turns| Step {
        turns,
        ..step.clone()
    };
    let with_answer = |answer| Step {
        end: End::Answer(answer),
        ..step.clone()
    };

    let mut smaller = vec![
        with_turns(Vec::new()),
        with_answer(Turn::saying(PLAIN_ANSWER)),
    ];
    smaller.extend(each_dropped(&step.turns).into_iter().map(with_turns));
    smaller.push(Step {
        relaunch: false,
        ..step.clone()
    });
    if let End::InterruptedCall | End::InterruptedCommand = step.end {
        smaller.push(Step {
            end: End::InterruptedText,
            ..step.clone()
        });
    }
    if let Some(answer) = step.answer() {
        // A fault or a variant may do the same on the answer, and then needs no tool call.
        for turn in &step.turns {
            if turn.mishap.is_some() || turn.variant.is_some() {
                let moved = Turn {
                    mishap: turn.mishap,
                    variant: turn.variant,
                    is_chunked: turn.is_chunked,
                    ..answer.clone()
                };
                smaller.push(Step {
                    turns: Vec::new(),
                    ..with_answer(moved)
                });
            }
        }
        smaller.extend(turns(answer, abilities).into_iter().map(with_answer));
    }
    let changed = each_changed(&step.turns, |turn| turns(turn, abilities));
    smaller.extend(changed.into_iter().map(with_turns));
    smaller.retain(|other| other != step);
    smaller
}

fn turns(turn: &Turn, abilities: &Abilities) -> Vec<Turn> {
    let mut smaller = Vec::new();
    let mut change = |edit: &dyn Fn(&mut Turn)| {
        let mut changed = turn.clone();
        edit(&mut changed);
        if changed != *turn {
            smaller.push(changed);
        }
    };

    change(&|turn| turn.mishap = None);
    change(&|turn| turn.variant = None);
    if turn.calls.len() > 1 {
        for &call in &turn.calls {
            change(&|turn| turn.calls = vec![call]);
        }
        for fewer in each_dropped(&turn.calls) {
            change(&|turn| turn.calls.clone_from(&fewer));
        }
    }
    change(&|turn| turn.thinks = false);
    change(&|turn| turn.is_chunked = false);
    if !turn.calls.is_empty() {
        change(&|turn| turn.text = None);
    } else if let Some(text) = &turn.text {
        for shorter in texts(text) {
            change(&|turn| turn.text = Some(shorter.clone()));
        }
    }

    for mishap in turn.mishap.into_iter().flat_map(mishaps) {
        change(&|turn| turn.mishap = Some(mishap));
    }
    for variant in turn.variant.into_iter().flat_map(variants) {
        change(&|turn| turn.variant = Some(variant));
    }
    for oddity in turn.oddity.into_iter().flat_map(oddities) {
        change(&|turn| turn.oddity = Some(oddity));
    }
    for other_calls in each_changed(&turn.calls, |call| calls(*call, abilities)) {
        change(&|turn| turn.calls.clone_from(&other_calls));
    }
    smaller
}

fn texts(text: &str) -> Vec<String> {
    let mut shorter = Vec::new();
    if text.len() > PLAIN_ANSWER.len() {
        shorter.push(PLAIN_ANSWER.into());
    }
    if text != PLAIN_ANSWER && text.chars().count() > MIN_TEXT_CHARS {
        let (start, end) = text.split_at(text.floor_char_boundary(text.len() / 2));
        let halves = [start, end]
            .into_iter()
            .filter(|half| !half.trim().is_empty());
        shorter.extend(halves.map(str::to_owned));
    }
    shorter
}

fn calls(call: ToolCall, abilities: &Abilities) -> Vec<ToolCall> {
    let mut actions = call.action.simpler();
    actions.retain(|action| action.suits(abilities));
    let mut simpler: Vec<_> = actions
        .into_iter()
        .map(|action| ToolCall { action, ..call })
        .collect();

    let huge_bytes = call.huge_bytes / 2;
    if call.action.is_huge() && huge_bytes >= MIN_HUGE_BYTES {
        simpler.push(ToolCall { huge_bytes, ..call });
    }
    simpler
}

fn mishaps(mishap: Mishap) -> Vec<Mishap> {
    let mut simpler = vec![
        Mishap {
            is_endless: false,
            ..mishap
        },
        Mishap {
            reach: Reach::Midway,
            ..mishap
        },
    ];
    // Every agent gives up at a 400, so that shows whatever is wrong with its giving up.
    let refusal = Mishap::status(400);
    // A stall breaks nothing, so it has little in common with the other faults.
    if mishap.kind != FaultKind::Stall && mishap != refusal {
        simpler.insert(0, refusal);
        simpler.insert(
            1,
            Mishap {
                is_endless: mishap.is_endless,
                ..refusal
            },
        );
    }
    if mishap.kind != FaultKind::Stall && mishap.status != refusal.status {
        simpler.push(Mishap {
            is_endless: mishap.is_endless,
            ..Mishap::status(500)
        });
    }
    if BREAKS.contains(&mishap.kind) {
        simpler.extend(before(&BREAKS, mishap.kind).map(|kind| Mishap { kind, ..mishap }));
    }
    simpler
}

/// Each of a mixture, and the variants that are a narrower or a more usual form of this one.
fn variants(variant: &'static str) -> Vec<&'static str> {
    match variant {
        "split" => vec!["split=utf8"],
        "cr" => vec!["crlf"],
        "crlf,multiline,split=crlf" => vec!["crlf,split=crlf", "multiline"],
        "crlf,split=crlf" => vec!["crlf", "split"],
        _ => variant.split(',').collect(),
    }
}

fn oddities(oddity: Oddity) -> Vec<Oddity> {
    match oddity {
        Oddity::Stops(stop) => before(&STOPS, stop).map(Oddity::Stops).collect(),
        silence => before(&SILENCES, silence).collect(),
    }
}

/// The items that come before this one.
fn before<T: Copy + PartialEq>(items: &[T], item: T) -> impl Iterator<Item = T> {
    items
        .iter()
        .copied()
        .take_while(move |other| *other != item)
}

/// Every list that lacks just one of the items.
fn each_dropped<T: Clone>(items: &[T]) -> Vec<Vec<T>> {
    let without = |index: usize| [&items[..index], &items[index + 1..]].concat();
    (0..items.len()).map(without).collect()
}

/// Every list in which just one item has been replaced by one of its `changes`.
fn each_changed<T: Clone>(items: &[T], changes: impl Fn(&T) -> Vec<T>) -> Vec<Vec<T>> {
    let mut lists = Vec::new();
    for (index, item) in items.iter().enumerate() {
        for changed in changes(item) {
            let mut list = items.to_vec();
            list[index] = changed;
            lists.push(list);
        }
    }
    lists
}
