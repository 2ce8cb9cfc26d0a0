//! JSON lines: one value on each line. Blank lines are skipped, and no line is checked to be JSON.

use super::frame::{Found, Frame};
use super::lines::{self, Line};

#[derive(Default)]
pub struct Reader {
    lines: lines::Reader,
}

impl Reader {
    pub fn feed(&mut self, bytes: &[u8]) -> Vec<Found> {
        let lines = self.lines.feed(bytes).into_iter();
        lines.filter_map(|line| frame_of(line, true)).collect()
    }

    pub fn finish(self) -> Vec<Found> {
        Vec::from_iter(frame_of(self.lines.finish(), false))
    }
}

fn frame_of(line: Line, complete: bool) -> Option<Found> {
    if line.text.is_empty() {
        return None;
    }
    Some(Found {
        frame: Frame::Line(line.text),
        end: line.end,
        complete,
    })
}

#[derive(Default)]
pub struct Writer {
    has_begun: bool,
}

impl Writer {
    pub fn write(&mut self, line: &[u8], out: &mut Vec<u8>) {
        // A reader drops a byte order mark at the start of a stream, so a line that has one cannot come first.
        if !self.has_begun && line.starts_with(lines::BYTE_ORDER_MARK) {
            out.push(b'\n');
        }
        self.has_begun = true;

        out.extend_from_slice(line);
        out.push(b'\n');
    }
}
