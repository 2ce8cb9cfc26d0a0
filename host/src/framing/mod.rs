//! How a stream is cut into frames on the wire, with one reader and one writer for each way.
//!
//! The recorder reads a response with these, replay writes it back, delivery respells it, and the
//! reference agent reads its replies. Start from [`Framing`].
//!
//! Every reader takes the stream in pieces that may end at any byte, and none of them fails: what
//! is no frame comes out as [`Frame::Stray`]. The module uses nothing else of this crate, so that
//! the fuzz targets can compile it alone.

pub mod aws_events;
mod frame;
mod json_array;
mod json_lines;
pub mod lines;
pub mod sse;
#[cfg(test)]
mod tests;

pub use frame::{Found, Frame};

/// How many bytes [`Framing::read`] gives its reader at a time, which bounds the frames in hand.
const STEP_BYTES: usize = 16 << 10;
/// A media type that has one of these in it names JSON lines.
const JSON_LINES_NAMES: [&str; 4] = ["ndjson", "jsonl", "json-lines", "stream+json"];

/// A way to cut a stream into frames.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Framing {
    /// Blocks of `name: value` lines, each ended by a blank line.
    ServerSentEvents,
    /// One value on each line.
    JsonLines,
    /// One JSON array, whose elements are sent as they are ready.
    JsonArray,
    /// AWS's binary frames.
    AwsEvents,
}

impl Framing {
    /// Every framing, for tests and fuzz targets.
    #[allow(dead_code)]
    pub const ALL: [Self; 4] = [
        Self::ServerSentEvents,
        Self::JsonLines,
        Self::JsonArray,
        Self::AwsEvents,
    ];

    /// The framing that a `Content-Type` names. A JSON array has no type of its own.
    pub fn declared(content_type: &str) -> Option<Self> {
        let without_parameters = content_type.split(';').next().unwrap_or_default();
        let media_type = without_parameters.trim().to_ascii_lowercase();

        if media_type == "text/event-stream" {
            return Some(Self::ServerSentEvents);
        }
        if media_type == "application/vnd.amazon.eventstream" {
            return Some(Self::AwsEvents);
        }
        let names_lines = JSON_LINES_NAMES
            .iter()
            .any(|name| media_type.contains(name));
        names_lines.then_some(Self::JsonLines)
    }

    /// A reader at the start of a stream.
    pub fn reader(self) -> Reader {
        match self {
            Self::ServerSentEvents => Reader::ServerSentEvents(sse::Reader::default()),
            Self::JsonLines => Reader::JsonLines(json_lines::Reader::default()),
            Self::JsonArray => Reader::JsonArray(json_array::Reader::default()),
            Self::AwsEvents => Reader::AwsEvents(aws_events::Reader::default()),
        }
    }

    /// Reads a stream that is all there, a few frames at a time.
    pub fn read(self, stream: &[u8]) -> impl Iterator<Item = Found> + Send {
        let mut pieces = stream.chunks(STEP_BYTES);
        let mut reader = Some(self.reader());

        let batches = std::iter::from_fn(move || match pieces.next() {
            Some(piece) => Some(reader.as_mut()?.feed(piece)),
            None => Some(reader.take()?.finish()),
        });
        batches.flatten()
    }
}

/// Cuts a stream into frames as its bytes come.
pub enum Reader {
    ServerSentEvents(sse::Reader),
    JsonLines(json_lines::Reader),
    JsonArray(json_array::Reader),
    AwsEvents(aws_events::Reader),
}

impl Reader {
    /// Takes the next bytes of the stream, and returns the frames that they complete.
    pub fn feed(&mut self, bytes: &[u8]) -> Vec<Found> {
        match self {
            Self::ServerSentEvents(reader) => reader.feed(bytes),
            Self::JsonLines(reader) => reader.feed(bytes),
            Self::JsonArray(reader) => reader.feed(bytes),
            Self::AwsEvents(reader) => reader.feed(bytes),
        }
    }

    /// Returns what was left when the stream ended.
    pub fn finish(self) -> Vec<Found> {
        match self {
            Self::ServerSentEvents(reader) => reader.finish(),
            Self::JsonLines(reader) => reader.finish(),
            Self::JsonArray(reader) => reader.finish(),
            Self::AwsEvents(reader) => reader.finish(),
        }
    }
}

/// Writes frames as a stream, each in the framing that it belongs to.
#[derive(Default)]
pub struct Writer {
    array: json_array::Writer,
    lines: json_lines::Writer,
}

impl Writer {
    /// Appends the next frame to `out`.
    pub fn write(&mut self, frame: &Frame, out: &mut Vec<u8>) {
        match frame {
            Frame::Event(event) => sse::write(event, out),
            Frame::Line(line) => self.lines.write(line, out),
            Frame::Element(element) => self.array.write(element, out),
            Frame::AwsEvent(event) => event.write(out),
            Frame::Stray(bytes) => out.extend_from_slice(bytes),
        }
    }

    /// Appends whatever ends a stream of this framing to `out`.
    pub fn finish(self, framing: Framing, out: &mut Vec<u8>) {
        match framing {
            Framing::ServerSentEvents | Framing::JsonLines | Framing::AwsEvents => {}
            Framing::JsonArray => self.array.finish(out),
        }
    }
}
