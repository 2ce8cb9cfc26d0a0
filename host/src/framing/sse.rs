//! Server-sent events, as the HTML standard parses them.
//!
//! The reader keeps more than a client would, because a recording must hold it: events that have no
//! data, the event that the stream ended in, and lines that are no field. It drops comments.

pub use super::frame::Event;
use super::frame::{Found, Frame};
use super::lines;

/// What one line of the stream says.
#[derive(Debug, PartialEq, Eq)]
pub enum Line<'a> {
    /// It ends an event.
    Blank,
    Comment,
    Field {
        name: &'a [u8],
        value: &'a [u8],
    },
}

impl<'a> Line<'a> {
    /// Reads a line that has no ending.
    pub fn parse(line: &'a [u8]) -> Self {
        match memchr::memchr(b':', line) {
            None if line.is_empty() => Self::Blank,
            None => Self::Field {
                name: line,
                value: &[],
            },
            Some(0) => Self::Comment,
            Some(colon) => {
                let value = &line[colon + 1..];
                Self::Field {
                    name: &line[..colon],
                    value: value.strip_prefix(b" ").unwrap_or(value),
                }
            }
        }
    }
}

#[derive(Default)]
pub struct Reader {
    lines: lines::Reader,
    block: Block,
}

impl Reader {
    pub fn feed(&mut self, bytes: &[u8]) -> Vec<Found> {
        let mut found = Vec::new();
        for line in self.lines.feed(bytes) {
            if line.text.is_empty() {
                let block = std::mem::take(&mut self.block);
                found.extend(block.into_frames(line.end, true));
            } else {
                self.block.add(&line.text);
            }
        }
        found
    }

    pub fn finish(mut self) -> Vec<Found> {
        let last = self.lines.finish();
        self.block.add(&last.text);
        self.block.into_frames(last.end, false)
    }
}

/// The lines since the last blank one.
#[derive(Default)]
struct Block {
    event: Event,
    /// The lines that are no field of an event, each with a line feed.
    stray: Vec<u8>,
}

impl Block {
    fn add(&mut self, line: &[u8]) {
        let Line::Field { name, value } = Line::parse(line) else {
            return;
        };
        let text = || Some(String::from_utf8_lossy(value).into_owned());

        match name {
            b"event" => self.event.name = text(),
            b"id" => self.event.id = text(),
            b"retry" => self.event.retry = text(),
            b"data" => self.add_data(value),
            _ => {
                self.stray.extend_from_slice(line);
                self.stray.push(b'\n');
            }
        }
    }

    fn add_data(&mut self, value: &[u8]) {
        match &mut self.event.data {
            Some(data) => {
                data.push(b'\n');
                data.extend_from_slice(value);
            }
            None => self.event.data = Some(value.to_vec()),
        }
    }

    /// The block's event if it has one, and then its stray lines if it has any.
    fn into_frames(mut self, end: usize, complete: bool) -> Vec<Found> {
        let mut frames = Vec::new();

        if self.event != Event::default() {
            self.event.unended = !complete;
            frames.push(Frame::Event(self.event));
        }
        if !self.stray.is_empty() {
            if complete {
                self.stray.push(b'\n');
            }
            frames.push(Frame::Stray(self.stray));
        }

        let found = |frame| Found {
            frame,
            end,
            complete,
        };
        frames.into_iter().map(found).collect()
    }
}

/// Writes the lines of a stream, each with the same ending.
pub struct LineWriter<'a> {
    pub out: &'a mut Vec<u8>,
    pub ending: &'static str,
}

impl LineWriter<'_> {
    /// Writes a line as it is.
    pub fn line(&mut self, line: &[u8]) {
        self.out.extend_from_slice(line);
        self.out.extend_from_slice(self.ending.as_bytes());
    }

    /// Writes the blank line that ends an event.
    pub fn blank(&mut self) {
        self.line(b"");
    }

    pub fn comment(&mut self, text: &str) {
        self.out.push(b':');
        if !text.is_empty() {
            self.out.push(b' ');
        }
        self.line(text.as_bytes());
    }

    pub fn field(&mut self, name: &str, value: &[u8]) {
        self.out.extend_from_slice(name.as_bytes());
        self.out.extend_from_slice(b": ");
        self.line(value);
    }
}

/// Appends the event to `out`, with a `data` field for each line of its data.
pub fn write(event: &Event, out: &mut Vec<u8>) {
    let mut writer = LineWriter { out, ending: "\n" };

    let fields = [
        ("event", &event.name),
        ("id", &event.id),
        ("retry", &event.retry),
    ];
    for (name, value) in fields {
        if let Some(value) = value {
            writer.field(name, value.as_bytes());
        }
    }

    if let Some(data) = &event.data {
        for line in data.split(|&byte| byte == b'\n') {
            writer.field("data", line);
        }
    }
    if !event.unended {
        writer.blank();
    }
}

impl Event {
    /// An event with a name and data, and no other field.
    pub fn named(name: &str, data: impl Into<Vec<u8>>) -> Self {
        Self {
            name: Some(name.into()),
            data: Some(data.into()),
            ..Self::default()
        }
    }

    /// The event as it is sent.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        write(self, &mut bytes);
        bytes
    }
}
