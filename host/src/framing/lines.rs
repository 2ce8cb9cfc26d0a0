//! Cuts a stream into lines, for the framings that are made of them.
//!
//! A line ends at CR, LF or CRLF. A byte order mark at the start of the stream is dropped.

pub const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// One line of a stream.
pub struct Line {
    /// The line without its ending.
    pub text: Vec<u8>,
    /// How many bytes of the stream it took to have the line.
    pub end: usize,
}

/// Takes a stream in pieces that may end at any byte.
#[derive(Default)]
pub struct Reader {
    /// The line that has begun and not yet ended.
    open: Vec<u8>,
    position: usize,
    /// The last byte was a CR, so an LF now would belong to the same ending.
    after_cr: bool,
    past_first_line: bool,
}

impl Reader {
    /// Returns the lines that these bytes end.
    pub fn feed(&mut self, mut bytes: &[u8]) -> Vec<Line> {
        let mut lines = Vec::new();

        while let Some(at) = memchr::memchr2(b'\r', b'\n', bytes) {
            let ends_a_crlf = self.after_cr && at == 0 && bytes[at] == b'\n';
            self.open.extend_from_slice(&bytes[..at]);
            self.position += at + 1;
            self.after_cr = bytes[at] == b'\r';
            bytes = &bytes[at + 1..];

            if !ends_a_crlf {
                lines.push(self.take_line());
            }
        }

        if !bytes.is_empty() {
            self.open.extend_from_slice(bytes);
            self.position += bytes.len();
            self.after_cr = false;
        }
        lines
    }

    /// Returns what followed the last line ending, which may be nothing.
    pub fn finish(mut self) -> Line {
        self.take_line()
    }

    fn take_line(&mut self) -> Line {
        let mut text = std::mem::take(&mut self.open);
        if !self.past_first_line && text.starts_with(BYTE_ORDER_MARK) {
            text.drain(..BYTE_ORDER_MARK.len());
        }
        self.past_first_line = true;

        Line {
            text,
            end: self.position,
        }
    }
}

/// The lines of a text that is all there. The last one need not have an ending.
pub fn split(text: &[u8]) -> Vec<Line> {
    let mut reader = Reader::default();
    let mut lines = reader.feed(text);

    let last = reader.finish();
    if !last.text.is_empty() {
        lines.push(last);
    }
    lines
}
