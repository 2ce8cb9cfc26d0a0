//! A logged answer, as events that are not redacted yet.
//!
//! [`Answer::read`] decompresses the body and works out how it is framed. The events are then made one
//! at a time, and as often as they are asked for, so that they never all have to be in memory.

use anyhow::{Result, ensure};
use hyper::Method;
use hyper::header::{CONTENT_ENCODING, CONTENT_LENGTH};

use super::decompress::decompress;
use super::log::{Cut, Head, Log, Side, TimedBytes, too_much};
use super::long_array;
use crate::framing::{Found, Frame, Framing, Writer};
use crate::recording::traffic::content::{self, Media};
use crate::recording::traffic::event::{Data, Event, Payload, aws_chunk};
use crate::recording::traffic::{checksums, is_credential};
use crate::storage::pack::Direction;
use crate::text::warn;

/// These headers describe that one connection.
const NOT_REPLAYED: [&str; 2] = ["sec-websocket-accept", "alt-svc"];
/// Clients read a body that starts so as server-sent events, whatever it is labelled.
const EVENT_STARTS: [&[u8]; 2] = [b"data: ", b"event: "];
/// How UTF-16 begins, if it has a byte order mark.
const WIDE_STARTS: [&[u8]; 2] = [b"\xff\xfe", b"\xfe\xff"];

/// All that followed a logged request: the response, a WebSocket's messages, and a cut.
pub struct Answer<'a> {
    log: &'a Log,
    /// The plain body, if the logged one is compressed.
    decompressed: Option<TimedBytes>,
    media_type: String,
    shape: Shape,
}

/// How a body becomes events.
enum Shape {
    /// There is no body, and so no event.
    Empty,
    /// It is one event.
    Whole,
    /// It is one event too, but is cleaned in the slices that end at these offsets.
    LongArray(Vec<usize>),
    /// Each frame is an event.
    Stream(Framing),
}

impl<'a> Answer<'a> {
    /// Fails if the answer is over a limit, or is in a form that no redactor can read.
    pub fn read(log: &'a Log) -> Result<Self> {
        ensure!(!log.overflowed(), too_much());
        let mut answer = Self {
            log,
            decompressed: None,
            media_type: String::new(),
            shape: Shape::Empty,
        };

        if let Some(head) = &log.head {
            answer.decompressed = decompress(log, &head.headers)?;
            answer.media_type = content::media_type(&head.headers);
            answer.shape = answer.find_shape(head);
            answer.check_encoding()?;
        }
        Ok(answer)
    }

    /// Whether the `Body` events are slices of one array, to be joined once they are clean.
    pub fn is_sliced(&self) -> bool {
        matches!(self.shape, Shape::LongArray(_))
    }

    /// The events, in order.
    pub fn events(&self) -> impl Iterator<Item = Event> + Send {
        let head = self.log.head.iter().map(|head| self.head_event(head));
        let cut = self.log.cut.map(cut_event);
        head.chain(self.body_events())
            .chain(self.log.messages())
            .chain(cut)
    }

    fn body(&self) -> &TimedBytes {
        self.decompressed.as_ref().unwrap_or(&self.log.body)
    }

    fn was_cut(&self) -> bool {
        self.log.cut.is_some()
    }

    fn is_text(&self) -> bool {
        Media::of(&self.body().bytes, &self.media_type) == Media::Text
    }

    fn check_encoding(&self) -> Result<()> {
        let bytes = &self.body().bytes;
        let is_text = match self.shape {
            Shape::Stream(framing) => framing != Framing::AwsEvents,
            _ => self.is_text(),
        };
        if !is_text {
            return Ok(());
        }

        let starts_wide = WIDE_STARTS.iter().any(|start| bytes.starts_with(start));
        ensure!(
            !starts_wide && !content::is_wide(bytes),
            "its response is text in UTF-16 or the like, and so cannot be redacted"
        );

        if let Err(error) = str::from_utf8(bytes) {
            let cut_in_a_character = self.was_cut() && error.error_len().is_none();
            if !cut_in_a_character {
                warn("a response is text but not UTF-8, so the redactor reads it as Latin-1");
            }
        }
        Ok(())
    }

    fn find_shape(&self, head: &Head) -> Shape {
        let bytes = &self.body().bytes;
        if bytes.is_empty() {
            return Shape::Empty;
        }

        if let Some(framing) = self.framing() {
            let is_error_page = head.status >= 400 && !is_stream_of(framing, bytes);
            if !is_error_page {
                return Shape::Stream(framing);
            }
        }
        match long_array::slice_ends(bytes) {
            Some(ends) if self.is_text() => Shape::LongArray(ends),
            _ => Shape::Whole,
        }
    }

    /// The framing that the body is labelled with, or that its bytes show.
    fn framing(&self) -> Option<Framing> {
        let bytes = &self.body().bytes;
        if EVENT_STARTS.iter().any(|start| bytes.starts_with(start)) {
            return Some(Framing::ServerSentEvents);
        }
        let declared = Framing::declared(&self.media_type);
        declared.or_else(|| is_json_lines(bytes, self.was_cut()).then_some(Framing::JsonLines))
    }

    fn body_events(&self) -> Box<dyn Iterator<Item = Event> + Send + '_> {
        let bytes = &self.body().bytes;
        match &self.shape {
            Shape::Empty => Box::new(std::iter::empty()),
            Shape::Whole => {
                let payload = Payload::Body(Data::of(bytes, &self.media_type));
                Box::new(std::iter::once(self.event_at(bytes.len(), payload)))
            }
            Shape::LongArray(ends) => {
                let slices = long_array::slices(bytes, ends);
                let payloads = slices.map(|slice| Payload::Body(Data::Json(slice)));
                Box::new(payloads.map(|payload| self.event_at(bytes.len(), payload)))
            }
            Shape::Stream(framing) => {
                // The half frame at a cut is left out: no client sees it, and no redactor could read it.
                let is_kept = |found: &Found| found.complete || !self.was_cut();
                let frames = framing.read(bytes).filter(is_kept);
                Box::new(frames.map(|found| self.event_at(found.end, payload_of(found.frame))))
            }
        }
    }

    /// An event of the body, with the time by which `length` bytes of the body had come.
    fn event_at(&self, length: usize, payload: Payload) -> Event {
        let arrival = self.body().arrival_of(length);
        Event {
            direction: Direction::Inbound,
            at_ms: arrival.map_or(0, |arrival| arrival.at_ms),
            payload,
        }
    }

    fn head_event(&self, head: &Head) -> Event {
        let mut sent = head.headers.clone();
        checksums::mark(&mut sent, &self.log.body.bytes);
        if let Some(plain) = &self.decompressed {
            checksums::mark(&mut sent, &plain.bytes);
        }
        // Replay frames a body itself. Where none may follow, these tell of the one that a GET would bring.
        let is_bodiless = self.log.request.method == Method::HEAD || head.status == 304;
        if !is_bodiless {
            sent.remove(CONTENT_LENGTH);
            sent.remove(CONTENT_ENCODING);
        }

        let mut headers = Vec::new();
        for (name, value) in &sent {
            if !NOT_REPLAYED.contains(&name.as_str()) && !is_credential(name.as_str()) {
                let value = String::from_utf8_lossy(value.as_bytes());
                headers.push((name.to_string(), value.into_owned()));
            }
        }
        Event {
            direction: Direction::Inbound,
            at_ms: head.at_ms,
            payload: Payload::Response {
                status: head.status,
                headers,
            },
        }
    }
}

fn cut_event(cut: Cut) -> Event {
    Event {
        direction: match cut.by {
            Side::Client => Direction::Outbound,
            Side::Upstream => Direction::Inbound,
        },
        at_ms: cut.at_ms,
        payload: Payload::Cut,
    }
}

fn payload_of(frame: Frame) -> Payload {
    match frame {
        Frame::Event(event) => Payload::ServerSent {
            name: event.name,
            id: event.id,
            retry: event.retry,
            data: event.data.map(Data::text),
            unended: event.unended,
        },
        Frame::Line(line) => Payload::Line(Data::text(line)),
        Frame::AwsEvent(event) => aws_chunk::payload_of(event),
        Frame::Element(bytes) | Frame::Stray(bytes) => Payload::Body(Data::text(bytes)),
    }
}

/// Whether a body that has no such label is two or more objects, one to a line, and nothing else.
fn is_json_lines(body: &[u8], was_cut: bool) -> bool {
    if !body.trim_ascii_start().starts_with(b"{") {
        return false;
    }
    let mut lines = 0;
    let mut exact_length = 0;

    for found in Framing::JsonLines.read(body) {
        let Frame::Line(line) = found.frame else {
            return false;
        };
        if !found.complete {
            return was_cut && lines >= 2;
        }

        // A blank line or a CR would be lost in replay.
        exact_length += line.len() + 1;
        let is_exact = found.end == exact_length && body[found.end - 1] == b'\n';
        if !is_exact || !line.ends_with(b"}") || !matches!(Data::text(line), Data::Json(_)) {
            return false;
        }
        lines += 1;
    }
    lines >= 2 && exact_length == body.len()
}

/// Whether the body of an error is the stream that its label promises. A gateway's page often is not,
/// and would lose bytes if it were read as one.
fn is_stream_of(framing: Framing, body: &[u8]) -> bool {
    let mut writer = Writer::default();
    let mut rewritten = Vec::new();

    for found in framing.read(body) {
        if matches!(&found.frame, Frame::Event(event) if event.data.is_some()) {
            return true;
        }
        writer.write(&found.frame, &mut rewritten);
    }
    writer.finish(framing, &mut rewritten);
    rewritten == body
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unlabelled_lines_are_a_stream_only_if_they_would_replay_to_the_byte() {
        assert!(is_json_lines(b"{}\n{}\n", false));
        assert!(is_json_lines(b"{}\n{}\n{\"half", true));
        for body in [
            "{}\n",
            "{}\n{}",
            "{}\r\n{}\r\n",
            "{}\n\n{}\n",
            "{}\n{}\n\n",
            "{}\n[]\n",
        ] {
            assert!(!is_json_lines(body.as_bytes(), false), "{body:?}");
        }
    }
}
