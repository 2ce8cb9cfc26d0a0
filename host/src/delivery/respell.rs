//! The variants of a stream that the host makes by itself, with no help from the provider.
//!
//! [`recut`] changes a reply's deltas before the provider encodes it. [`event`] changes how an encoded
//! event is spelt. A client must make the same of the stream either way.

use std::collections::BTreeSet;

use crate::framing::lines;
use crate::framing::sse::{Line, LineWriter};
use crate::model::{Output, Reply, Variant};

/// How many deltas each variant may add to a reply. The rest of a long reply stays as it is.
const ADDED_DELTAS: usize = 2000;
/// Into how many pieces a tool call that came whole is cut, so that there is something to interleave.
const FRAGMENTS: usize = 3;
const COMMENT: &str = "keep-alive";

/// How many more deltas a variant may add.
struct Allowance(usize);

impl Allowance {
    /// Uses one up, or says that none is left.
    fn spend(&mut self) -> bool {
        let has_one = self.0 > 0;
        self.0 = self.0.saturating_sub(1);
        has_one
    }
}

/// Cuts the reply's parts into other deltas, as the variants ask.
pub fn recut(reply: &mut Reply, variants: &[Variant]) {
    let mut cuts = Allowance(ADDED_DELTAS);
    let mut empties = Allowance(ADDED_DELTAS);

    for part in &mut reply.parts {
        let is_tool_call = matches!(part, Output::ToolCall(_));
        let chunks = match part {
            Output::Text(chunks) | Output::Thinking(chunks) => chunks,
            Output::ToolCall(tool_call) => &mut tool_call.chunks,
        };

        if variants.contains(&Variant::TinyDeltas) {
            let characters = chunks.iter().flat_map(|chunk| cut(chunk, 1, &mut cuts));
            *chunks = characters.collect();
        } else if is_tool_call
            && variants.contains(&Variant::Interleave)
            && let [whole] = &chunks[..]
        {
            let length = whole.chars().count().div_ceil(FRAGMENTS);
            *chunks = cut(whole, length, &mut cuts);
        }

        if variants.contains(&Variant::EmptyDeltas) {
            *chunks = padded(std::mem::take(chunks), &mut empties);
        }
    }
}

/// Cuts the text into pieces of `length` characters, for as long as cuts are allowed.
fn cut(mut text: &str, length: usize, cuts: &mut Allowance) -> Vec<String> {
    let mut pieces = Vec::new();
    while let Some((end, _)) = text.char_indices().nth(length)
        && cuts.spend()
    {
        pieces.push(text[..end].to_owned());
        text = &text[end..];
    }
    pieces.push(text.to_owned());
    pieces
}

/// Puts an empty chunk before the first chunk and after each, for as long as that is allowed.
fn padded(chunks: Vec<String>, empties: &mut Allowance) -> Vec<String> {
    let mut padded = Vec::new();
    if empties.spend() {
        padded.push(String::new());
    }
    for chunk in chunks {
        padded.push(chunk);
        if empties.spend() {
            padded.push(String::new());
        }
    }
    padded
}

/// Rewrites the server-sent event that is at `index` in its stream.
pub fn event(frame: &[u8], index: usize, variants: &BTreeSet<Variant>) -> Vec<u8> {
    let mut respelt = Vec::new();
    let mut writer = LineWriter {
        out: &mut respelt,
        ending: line_ending(frame, variants),
    };

    if variants.contains(&Variant::Comments) {
        write_comment(&mut writer, index);
    }
    for line in lines::split(frame) {
        match Line::parse(&line.text) {
            // A client joins the data lines with a line feed, which JSON allows after a brace.
            Line::Field {
                name: b"data",
                value: [b'{', rest @ ..],
            } if variants.contains(&Variant::Multiline) => {
                writer.field("data", b"{");
                writer.field("data", rest);
            }
            _ => writer.line(&line.text),
        }
    }
    respelt
}

/// The ending that a variant asks for, or else the one that the frame has.
fn line_ending(frame: &[u8], variants: &BTreeSet<Variant>) -> &'static str {
    if variants.contains(&Variant::Crlf) {
        "\r\n"
    } else if variants.contains(&Variant::Cr) {
        "\r"
    } else if frame.ends_with(b"\r\n") {
        "\r\n"
    } else {
        "\n"
    }
}

/// Writes, in turn, a bare comment, one with words, and one that is part of the event after it.
fn write_comment(writer: &mut LineWriter, index: usize) {
    match index % 3 {
        0 => {
            writer.comment("");
            writer.blank();
        }
        1 => {
            writer.comment(COMMENT);
            writer.blank();
        }
        _ => writer.comment(COMMENT),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn respelt(frame: &str, index: usize, variants: &[Variant]) -> String {
        let variants = variants.iter().copied().collect();
        String::from_utf8(event(frame.as_bytes(), index, &variants)).unwrap()
    }

    #[test]
    fn an_event_keeps_all_that_no_variant_changes() {
        let frame = "id:1\r\n: own\r\ndata: {\"a\":1}\r\n\r\n";
        assert_eq!(respelt(frame, 0, &[]), frame);
        assert_eq!(
            respelt(frame, 0, &[Variant::Cr, Variant::Multiline]),
            "id:1\r: own\rdata: {\rdata: \"a\":1}\r\r"
        );
    }

    #[test]
    fn the_three_kinds_of_comment_take_turns() {
        let commented = [0, 1, 2].map(|index| respelt("data: a\n\n", index, &[Variant::Comments]));
        assert_eq!(
            commented,
            [
                ":\n\ndata: a\n\n",
                ": keep-alive\n\ndata: a\n\n",
                ": keep-alive\ndata: a\n\n"
            ]
        );
    }

    #[test]
    fn no_delta_is_added_beyond_the_allowance() {
        assert_eq!(cut("a語cd", 1, &mut Allowance(2)), ["a", "語", "cd"]);
        let chunks = vec!["a".into(), "b".into()];
        assert_eq!(padded(chunks, &mut Allowance(2)), ["", "a", "", "b"]);
    }
}
