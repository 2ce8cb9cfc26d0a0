//! The variants that the host makes by itself: other deltas, and other spellings of an event.

use std::collections::BTreeSet;

use crate::model::{Call, Output, Reply, Variant};

/// How many deltas each variant may add to a reply; the rest of a long one stays as it is.
const ADDED_DELTAS: usize = 2000;
/// Into how many pieces a call that came whole is cut, so that there is something to interleave.
const FRAGMENTS: usize = 3;

pub fn recut(reply: &mut Reply, variants: &[Variant]) {
    let (mut tiny, mut empty) = (ADDED_DELTAS, ADDED_DELTAS);
    for part in &mut reply.parts {
        let is_call = matches!(part, Output::ToolCall(_));
        let (Output::Text(chunks)
        | Output::Thinking(chunks)
        | Output::ToolCall(Call { chunks, .. })) = part;
        if variants.contains(&Variant::TinyDeltas) {
            *chunks = chunks
                .iter()
                .flat_map(|chunk| cut(chunk, 1, &mut tiny))
                .collect();
        } else if let ([whole], true) = (
            &chunks[..],
            is_call && variants.contains(&Variant::Interleave),
        ) {
            *chunks = cut(whole, whole.chars().count().div_ceil(FRAGMENTS), &mut tiny);
        }
        if variants.contains(&Variant::EmptyDeltas) {
            let mut blank = || {
                empty
                    .checked_sub(1)
                    .map(|left| (empty = left, String::new()).1)
            };
            let mut padded = Vec::from_iter(blank());
            padded.extend(
                chunks
                    .drain(..)
                    .flat_map(|chunk| [Some(chunk), blank()])
                    .flatten(),
            );
            *chunks = padded;
        }
    }
}

/// Pieces of so many characters, for as long as `budget` has cuts left.
fn cut(mut text: &str, chars: usize, budget: &mut usize) -> Vec<String> {
    let mut pieces = Vec::new();
    while let Some((end, _)) = text.char_indices().nth(chars).filter(|_| *budget > 0) {
        pieces.push(text[..end].to_owned());
        (text, *budget) = (&text[end..], *budget - 1);
    }
    pieces.push(text.to_owned());
    pieces
}

/// Rewrites the server-sent event that is at `index` in its stream.
pub fn event(frame: &[u8], index: usize, variants: &BTreeSet<Variant>) -> Vec<u8> {
    let frame = String::from_utf8_lossy(frame);
    let own_end = if frame.ends_with("\r\n") {
        "\r\n"
    } else {
        "\n"
    };
    let ends = [(Variant::Crlf, "\r\n"), (Variant::Cr, "\r")];
    let end = ends
        .into_iter()
        .find(|(variant, _)| variants.contains(variant))
        .map_or(own_end, |(_, end)| end);
    let mut lines = Vec::new();
    if variants.contains(&Variant::Comments) {
        // A bare one, one with words, and one that belongs to the event.
        lines.extend(
            [&[":", ""][..], &[": keep-alive", ""], &[": keep-alive"]][index % 3]
                .iter()
                .map(|it| it.to_string()),
        );
    }
    for line in frame.lines() {
        // A client joins the lines with a line feed, which JSON allows after a brace.
        match line
            .strip_prefix("data: {")
            .filter(|_| variants.contains(&Variant::Multiline))
        {
            Some(rest) => lines.extend(["data: {".into(), format!("data: {rest}")]),
            None => lines.push(line.into()),
        }
    }
    lines
        .iter()
        .flat_map(|line| [line, end])
        .collect::<String>()
        .into()
}
