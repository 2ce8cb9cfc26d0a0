//! Each framing at its edges, and the properties that all of them have.

use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use super::sse::Event;
use super::{Found, Frame, Framing, Writer, aws_events};

fn frames(framing: Framing, stream: impl AsRef<[u8]>) -> Vec<Frame> {
    let found = framing.read(stream.as_ref());
    found.map(|found| found.frame).collect()
}

fn written(framing: Framing, frames: &[Frame]) -> Vec<u8> {
    let mut stream = Vec::new();
    let mut writer = Writer::default();
    for frame in frames {
        writer.write(frame, &mut stream);
    }
    writer.finish(framing, &mut stream);
    stream
}

fn data(text: &str) -> Frame {
    Frame::Event(Event {
        data: Some(text.into()),
        ..Event::default()
    })
}

fn stray(text: &str) -> Frame {
    Frame::Stray(text.into())
}

fn element(text: &str) -> Frame {
    Frame::Element(text.into())
}

#[test]
fn a_content_type_names_a_framing() {
    assert_eq!(
        Framing::declared("Text/Event-Stream; charset=utf-8"),
        Some(Framing::ServerSentEvents)
    );
    assert_eq!(
        Framing::declared("application/x-ndjson"),
        Some(Framing::JsonLines)
    );
    assert_eq!(Framing::declared("application/json; of=ndjson"), None);
}

#[test]
fn events_follow_the_standard_at_its_edges() {
    let read = |stream| frames(Framing::ServerSentEvents, stream);

    assert_eq!(read("data\n\ndata\ndata\n\n"), [data(""), data("\n")]);
    assert_eq!(read(": note\n\ndata:  a: b\n\n"), [data(" a: b")]);
    assert_eq!(
        read("\u{feff}data:1\n\n\u{feff}data:2\n\nData:3\n\n"),
        [data("1"), stray("\u{feff}data:2\n\n"), stray("Data:3\n\n")]
    );
    assert_eq!(
        read("data:1\revent:a\r\nevent:b\n\r"),
        [Frame::Event(Event::named("b", "1"))]
    );
}

#[test]
fn the_frame_that_a_stream_ends_in_is_not_complete() {
    let streams = [
        (Framing::ServerSentEvents, "data: 1\n\ndata: 2\n", 9),
        (Framing::JsonLines, "{}\r\n\n{", 3),
        (Framing::JsonArray, "[{}, {", 3),
    ];
    for (framing, stream, first_end) in streams {
        let found: Vec<Found> = framing.read(stream.as_bytes()).collect();
        let [first, last] = &found[..] else {
            panic!("{found:?}");
        };
        assert!(first.complete && !last.complete, "{found:?}");
        assert_eq!([first.end, last.end], [first_end, stream.len()]);
    }
}

#[test]
fn a_line_keeps_a_byte_order_mark_that_did_not_start_the_stream() {
    let stream = "\n\u{feff}1\n\u{feff}2\n";
    let lines = frames(Framing::JsonLines, stream);
    assert_eq!(written(Framing::JsonLines, &lines), stream.as_bytes());
}

#[test]
fn elements_end_where_their_brackets_and_quotes_do() {
    let read = |stream| frames(Framing::JsonArray, stream);

    assert_eq!(
        read(" [{\"a\":[\"]\\\"\"]}\n,\r\n-1.5 ,\"\\\\\",null]\n"),
        [r#"{"a":["]\""]}"#, "-1.5", r#""\\""#, "null"].map(element)
    );
    assert_eq!(read("[ ]"), []);
    assert_eq!(read("[1] more"), [element("1"), stray(" more")]);
    assert_eq!(read("[1,]"), [element("1"), stray("]")]);
    assert_eq!(read("[{}{}]"), [element("{}"), stray("{}]")]);
    assert_eq!(read("{\"error\":1}"), [stray("{\"error\":1}")]);
}

/// Up to twelve of the words, joined.
fn text_of(words: &'static [&'static str]) -> impl Strategy<Value = String> {
    vec(select(words), 0..12).prop_map(|words| words.concat())
}

/// Bytes that are dense in what the readers look for.
fn any_stream() -> impl Strategy<Value = Vec<u8>> {
    const WORDS: &[&str] = &[
        "\r", "\n", "\n", "\r\n", "data", "event", "id", ":", " ", "[", "[", "]", "{", "}", "\"",
        "\\", ",", "1", "語", "\u{feff}",
    ];
    let word = prop_oneof![
        9 => select(WORDS).prop_map(Vec::from),
        1 => vec(any::<u8>(), 1),
    ];
    vec(word, 0..60).prop_map(|words| words.concat())
}

fn any_event() -> impl Strategy<Value = Frame> {
    let field = || option::of(text_of(&["a", " ", ":", "é"]));
    let lines = text_of(&["a", " ", ":", "\n", "🦀", "\u{2028}", "\u{feff}", "data:"]);

    (field(), field(), field(), lines).prop_map(|(name, id, retry, data)| {
        Frame::Event(Event {
            name,
            id,
            retry,
            data: Some(data.into()),
            unended: false,
        })
    })
}

/// The text of a JSON value, on one line.
fn any_json() -> impl Strategy<Value = String> {
    let inside = text_of(&["a", " ", "[", "]", "{", "}", ",", "\\\"", "\\\\", "語"]);
    let scalar = prop_oneof![
        select(&["0", "-1.5e3", "true", "null"][..]).prop_map(String::from),
        inside.prop_map(|inside| format!("\"{inside}\"")),
    ];
    scalar.prop_recursive(3, 12, 3, |value| {
        prop_oneof![
            vec(value.clone(), 0..3).prop_map(|items| format!("[{}]", items.join(", "))),
            value.prop_map(|member| format!("{{\"k\": {member}}}")),
        ]
    })
}

proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn any_split_of_the_bytes_reads_the_same(
        bytes in any_stream(),
        lengths in vec(0..6_usize, 0..80),
    ) {
        for framing in Framing::ALL {
            let opening: &[u8] = if framing == Framing::JsonArray { b"[" } else { b"" };
            let stream = [opening, &bytes].concat();

            let mut reader = framing.reader();
            let mut found = Vec::new();
            let mut rest = &stream[..];
            for &length in &lengths {
                let (piece, after) = rest.split_at(length.min(rest.len()));
                found.extend(reader.feed(piece));
                rest = after;
            }
            found.extend(reader.feed(rest));
            found.extend(reader.finish());

            prop_assert_eq!(found, Vec::from_iter(framing.read(&stream)));
        }
    }

    #[test]
    fn aws_events_read_back_in_any_pieces_up_to_a_changed_byte(
        payloads in vec(vec(any::<u8>(), 0..20), 1..5),
        name in "[a-zé:]{0,9}",
        piece_length in 1..40_usize,
        changed in any::<prop::sample::Index>(),
    ) {
        let event = |payload| aws_events::Event::new(vec![(":event-type".into(), name.clone())], payload);
        let events = Vec::from_iter(payloads.into_iter().filter_map(event).map(Frame::AwsEvent));
        let mut stream = written(Framing::AwsEvents, &events);

        let mut reader = Framing::AwsEvents.reader();
        let found = Vec::from_iter(stream.chunks(piece_length).flat_map(|piece| reader.feed(piece)));
        prop_assert!(found.iter().map(|found| &found.frame).eq(&events));

        let changed = changed.index(stream.len());
        stream[changed] ^= 1;
        let sound = found.iter().filter(|found| found.end <= changed).count();
        let damaged = frames(Framing::AwsEvents, &stream);
        prop_assert_eq!(&damaged[..sound], &events[..sound]);
        prop_assert!(matches!(damaged[sound..], [Frame::Stray(_)]));
        prop_assert_eq!(written(Framing::AwsEvents, &damaged), stream);
    }

    #[test]
    fn written_events_read_back_with_any_line_ending(
        events in vec(any_event(), 0..5),
        ending in select(&["\n", "\r", "\r\n"][..]),
    ) {
        let stream = String::from_utf8(written(Framing::ServerSentEvents, &events)).unwrap();
        let stream = stream.replace('\n', ending);
        prop_assert_eq!(frames(Framing::ServerSentEvents, stream), events);
    }

    #[test]
    fn written_values_read_back(values in vec(any_json(), 0..5)) {
        let lines = Vec::from_iter(values.iter().map(|value| Frame::Line(value.clone().into())));
        let stream = written(Framing::JsonLines, &lines);
        prop_assert_eq!(frames(Framing::JsonLines, stream), lines);

        let elements = Vec::from_iter(values.iter().map(|value| element(value)));
        let stream = written(Framing::JsonArray, &elements);
        prop_assert_eq!(frames(Framing::JsonArray, stream), elements);
    }
}
