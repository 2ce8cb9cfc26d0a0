//! The events of one call, cleaned, in a form that takes little memory.
//!
//! A stream can have a million events of a few bytes each. As trees of JSON they would take a hundred
//! times the stream's bytes, and even as the text of a cassette up to ten times. So [`Events`] keeps
//! that text compressed in blocks, and moves it to and from a cassette's file an event at a time.

use std::io::{self, Read, Write};

use anyhow::Result;
use bytes::{Buf, BufMut, Bytes};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::payload::Payload;
use crate::canonical::Json;
use crate::framing::{Found, Frame, Framing};
use crate::storage::pack::{self, Direction};

/// A block is compressed once it has this many bytes, so the events of most calls never are.
const BLOCK_BYTES: usize = 64 << 10;
const COMPRESSION_LEVEL: i32 = 1;
/// How much of a cassette's file is read at a time.
const READ_BYTES: usize = 32 << 10;
/// How a cassette's file begins. Its members are in the order of their names, so the events are first.
const BEFORE_EVENTS: &str = r#"{"events":"#;
const NO_EVENTS: &str = "[]";

/// The events of a call, in order. Clones share most of their memory.
#[derive(Clone, Default)]
pub struct Events {
    compressed: Vec<Bytes>,
    /// The block that is still being filled.
    open: Vec<u8>,
}

/// An event whose payload has not been read yet.
#[derive(Clone, Debug, PartialEq)]
pub struct StoredEvent {
    pub direction: Direction,
    /// How many milliseconds into the call it happened.
    pub at_ms: u64,
    /// The payload, as the text that the cassette has.
    pub json: Bytes,
}

/// A cassette's file, taken apart.
pub struct SplitCassette {
    pub events: Events,
    /// The text of the cassette with an empty list of events.
    pub rest: Vec<u8>,
}

impl StoredEvent {
    /// An event whose payload is this document.
    pub fn new(direction: Direction, at_ms: u64, document: &Json) -> Self {
        Self {
            direction,
            at_ms,
            json: document.canonical().into(),
        }
    }

    /// Reads the payload.
    pub fn payload(&self) -> Payload {
        Payload::parse(&self.json)
    }

    /// The payload with every member that it has, for comparing it or searching it.
    pub fn document(&self) -> Result<Json> {
        Ok(str::from_utf8(&self.json)?.parse()?)
    }

    /// Reads one element of a cassette's `events`.
    fn parse(element: Vec<u8>) -> Option<Self> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Element<'a> {
            direction: &'a str,
            dt_ms: u64,
            #[serde(borrow)]
            payload: &'a RawValue,
        }

        let text = Bytes::from(element);
        let element: Element = serde_json::from_slice(&text).ok()?;
        let payload = element.payload.get();
        if !payload.starts_with('{') {
            return None;
        }
        Some(Self {
            direction: element.direction.parse().ok()?,
            at_ms: element.dt_ms,
            json: text.slice_ref(payload.as_bytes()),
        })
    }

    /// Writes the event as one element of a cassette's `events`.
    fn write(&self, out: &mut impl Write) -> io::Result<()> {
        let direction = self.direction.as_str();
        let at_ms = self.at_ms;
        write!(
            out,
            r#"{{"direction":"{direction}","dt_ms":{at_ms},"payload":"#
        )?;
        out.write_all(&self.json)?;
        out.write_all(b"}")
    }
}

impl Events {
    /// The events of a cassette that was parsed whole.
    pub fn of(events: &[pack::Event]) -> Self {
        let stored =
            |event: &pack::Event| StoredEvent::new(event.direction, event.dt_ms, &event.payload);
        events.iter().map(stored).collect()
    }

    /// Adds an event at the end.
    pub fn push(&mut self, event: &StoredEvent) {
        self.open.put_u8(match event.direction {
            Direction::Client => b'c',
            Direction::Outbound => b'o',
            Direction::Inbound => b'i',
        });
        self.open.put_u64(event.at_ms);
        self.open.put_u64(event.json.len() as u64);

        if self.open.len() + event.json.len() < BLOCK_BYTES {
            self.open.put_slice(&event.json);
            return;
        }
        let block = Read::chain(&self.open[..], &event.json[..]);
        let compressed = zstd::encode_all(block, COMPRESSION_LEVEL).expect("memory can be read");
        self.compressed.push(compressed.into_boxed_slice().into());
        self.open.clear();
    }

    /// Unpacks the events a block at a time.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = StoredEvent> + Send {
        let decompress = |block: &Bytes| zstd::decode_all(&block[..]).expect("`push` wrote it");
        let blocks = self.compressed.iter().map(decompress);
        let open = std::iter::once_with(|| self.open.clone());
        blocks.chain(open).flat_map(unpack)
    }

    /// Writes a cassette's file. `rest` is the text of that cassette with an empty list of events.
    pub fn write_cassette(&self, rest: &str, out: &mut impl Write) -> io::Result<()> {
        let after_events = rest
            .strip_prefix(BEFORE_EVENTS)
            .and_then(|rest| rest.strip_prefix(NO_EVENTS))
            .ok_or_else(|| io::Error::other("the cassette does not begin with its events"))?;

        write!(out, "{BEFORE_EVENTS}[")?;
        for (index, event) in self.iter().enumerate() {
            if index > 0 {
                out.write_all(b",")?;
            }
            event.write(out)?;
        }
        write!(out, "]{after_events}")
    }

    /// Reads a cassette's file to its end. Gives up early, with `None`, if the file is not laid out
    /// as parity writes it. Such a file must be parsed whole, which also says what is wrong with it.
    pub fn read_cassette(mut file: impl Read) -> io::Result<Option<SplitCassette>> {
        if read_up_to(&mut file, BEFORE_EVENTS.len())? != BEFORE_EVENTS.as_bytes() {
            return Ok(None);
        }

        let mut reader = Framing::JsonArray.reader();
        let mut events = Self::default();
        loop {
            let piece = read_up_to(&mut file, READ_BYTES)?;
            if piece.is_empty() {
                break;
            }
            for found in reader.feed(&piece) {
                let Frame::Element(element) = found.frame else {
                    return Ok(None);
                };
                let Some(event) = StoredEvent::parse(element) else {
                    return Ok(None);
                };
                events.push(&event);
            }
        }
        events.open.shrink_to_fit();

        let Some(Found {
            frame: Frame::Stray(after_events),
            complete: true,
            ..
        }) = reader.finish().pop()
        else {
            return Ok(None);
        };
        let rest = [
            BEFORE_EVENTS.as_bytes(),
            NO_EVENTS.as_bytes(),
            &after_events,
        ]
        .concat();
        Ok(Some(SplitCassette { events, rest }))
    }
}

impl FromIterator<StoredEvent> for Events {
    fn from_iter<I: IntoIterator<Item = StoredEvent>>(stored: I) -> Self {
        let mut events = Self::default();
        for event in stored {
            events.push(&event);
        }
        events
    }
}

/// Reads the events that [`Events::push`] put into a block.
fn unpack(block: Vec<u8>) -> Vec<StoredEvent> {
    let mut block = Bytes::from(block);
    let mut events = Vec::new();

    while block.has_remaining() {
        let direction = match block.get_u8() {
            b'c' => Direction::Client,
            b'o' => Direction::Outbound,
            _ => Direction::Inbound,
        };
        let at_ms = block.get_u64();
        let length = block.get_u64() as usize;
        events.push(StoredEvent {
            direction,
            at_ms,
            json: block.split_to(length),
        });
    }
    events
}

/// Reads `limit` bytes, or fewer if the file ends first.
fn read_up_to(file: &mut impl Read, limit: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(limit);
    file.take(limit as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    const REST: &str = "{\"events\":[],\"schema_version\":1}\n";

    fn numbered(count: u64) -> Vec<pack::Event> {
        let event = |number: u64| pack::Event {
            direction: [Direction::Inbound, Direction::Outbound][number as usize % 2],
            dt_ms: number,
            payload: Json::object([("text", format!("]\"{number}").into())]),
        };
        (0..count).map(event).collect()
    }

    #[test]
    fn a_cassette_is_written_in_canonical_form_and_reads_back() {
        for count in [0, 1, 5000] {
            let original = numbered(count);
            let events = Events::of(&original);
            let mut file = Vec::new();
            events.write_cassette(REST, &mut file).unwrap();

            let whole = Json::object([
                (
                    "events",
                    original.iter().map(pack::Event::to_json).collect(),
                ),
                ("schema_version", Json::Int(1)),
            ]);
            assert!(file == format!("{whole}\n").as_bytes());

            let split = Events::read_cassette(&file[..]).unwrap().unwrap();
            assert!(split.events.iter().eq(events.iter()));
            assert_eq!(split.rest, REST.as_bytes());
        }
    }

    #[test]
    fn many_events_take_few_bytes_and_can_be_read_backwards() {
        let events = Events::of(&numbered(20_000));
        let compressed: usize = events.compressed.iter().map(Bytes::len).sum();
        assert!(compressed + events.open.len() < 20_000 * 10);

        let times = events.iter().rev().map(|event| event.at_ms);
        assert!(times.eq((0..20_000).rev()));
    }

    #[test]
    fn a_file_that_parity_did_not_lay_out_is_left_to_the_whole_parser() {
        let files = [
            "",
            "{\n  \"events\": []\n}",
            r#"{"events":[{"direction":"inbound","dt_ms":0,"payload":{}}"#,
            r#"{"events":[{"direction":"inbound","dt_ms":0,"payload":{}},]}"#,
            r#"{"events":[{"direction":"inbound","dt_ms":0,"payload":1}]}"#,
            r#"{"events":[{"direction":"up","dt_ms":0,"payload":{}}]}"#,
        ];
        for file in files {
            let split = Events::read_cassette(file.as_bytes()).unwrap();
            assert!(split.is_none(), "{file}");
        }
    }
}
