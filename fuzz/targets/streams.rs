//! Fuzzes the reader and the writer of each framing. The input's first bytes say how the rest, a stream, is split.

#![no_main]

// The host's own files, since linking the host would mean building wasmtime.
#[allow(dead_code, unused_imports)]
#[path = "../../host/src/framing/mod.rs"]
mod framing;

use framing::{Found, Frame, Framing, Writer};
use libfuzzer_sys::fuzz_target;
use serde_json::value::RawValue;

/// How many bytes of the input are the lengths of pieces.
const SPLIT_BYTES: usize = 4;

fuzz_target!(|input: &[u8]| {
    let Some((split, stream)) = input.split_first_chunk::<SPLIT_BYTES>() else {
        return;
    };
    for framing in Framing::ALL {
        let found: Vec<Found> = framing.read(stream).collect();
        assert_eq!(read_in_pieces(framing, stream, split), found);
        assert!(found.is_sorted_by_key(|found| found.end));
        assert!(found.iter().all(|found| found.end <= stream.len()));

        let frames = whole_frames(found);
        check_round_trip(framing, &frames);
        match framing {
            Framing::ServerSentEvents => check_events(stream, &frames),
            Framing::JsonArray => check_elements(stream, &frames),
            Framing::JsonLines => check_lines(stream, &frames),
            // Its frames have one spelling, which the round trip has checked.
            Framing::AwsEvents => {}
        }
    }
});

/// Feeds the stream in pieces of 1 to 8 bytes, with an empty piece after each.
fn read_in_pieces(framing: Framing, mut stream: &[u8], split: &[u8]) -> Vec<Found> {
    let mut reader = framing.reader();
    let mut found = Vec::new();
    for byte in split.iter().cycle() {
        if stream.is_empty() {
            break;
        }
        let length = 1 + usize::from(byte % 8);
        let (piece, rest) = stream.split_at(length.min(stream.len()));
        found.extend(reader.feed(piece));
        found.extend(reader.feed(&[]));
        stream = rest;
    }
    found.extend(reader.finish());
    found
}

/// The frames without stray bytes, and without one that the stream ended in.
fn whole_frames(found: impl IntoIterator<Item = Found>) -> Vec<Frame> {
    let complete = found.into_iter().filter(|found| found.complete);
    let frames = complete.map(|found| found.frame);
    frames
        .filter(|frame| !matches!(frame, Frame::Stray(_)))
        .collect()
}

/// What was read can be written, and then reads the same.
fn check_round_trip(framing: Framing, frames: &[Frame]) {
    let mut written = Vec::new();
    let mut writer = Writer::default();
    for frame in frames {
        writer.write(frame, &mut written);
    }
    writer.finish(framing, &mut written);
    assert_eq!(whole_frames(framing.read(&written)), frames);
}

/// The lines of a stream that is text, read in the plainest way. A line that has no ending is left out.
fn ended_lines(stream: &[u8]) -> Option<Vec<String>> {
    let text = str::from_utf8(stream).ok()?;
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let text = text.replace("\r\n", "\n");

    let mut lines: Vec<String> = text.split(['\r', '\n']).map(String::from).collect();
    lines.pop();
    Some(lines)
}

fn check_lines(stream: &[u8], frames: &[Frame]) {
    let Some(mut lines) = ended_lines(stream) else {
        return;
    };
    lines.retain(|line| !line.is_empty());
    let expected: Vec<_> = lines
        .into_iter()
        .map(|line| Frame::Line(line.into()))
        .collect();
    assert_eq!(frames, expected);
}

/// The events' data is what a client that follows the HTML standard would be given.
fn check_events(stream: &[u8], frames: &[Frame]) {
    let Some(lines) = ended_lines(stream) else {
        return;
    };
    let mut expected = Vec::new();
    let mut data_lines = Vec::new();
    for line in &lines {
        let (name, value) = line.split_once(':').unwrap_or((line, ""));
        if name == "data" {
            data_lines.push(value.strip_prefix(' ').unwrap_or(value));
        } else if line.is_empty() && !data_lines.is_empty() {
            expected.push(data_lines.join("\n").into_bytes());
            data_lines.clear();
        }
    }

    let mut data = Vec::new();
    for frame in frames {
        if let Frame::Event(event) = frame {
            data.extend(event.data.clone());
        }
    }
    assert_eq!(data, expected);
}

/// A stream that is a JSON array has the elements that serde_json finds.
fn check_elements(stream: &[u8], frames: &[Frame]) {
    if let Ok(elements) = serde_json::from_slice::<Vec<&RawValue>>(stream) {
        let as_frame = |element: &&RawValue| Frame::Element(element.get().into());
        let expected: Vec<_> = elements.iter().map(as_frame).collect();
        assert_eq!(frames, expected);
    }
}
