//! A cassette's events as the answer to send: a status, headers, and frames with their recorded times.
//!
//! [`read`] neither waits nor writes. What it returns is then delivered like any other answer.

use anyhow::{Context, Result, bail};
use bytes::Bytes;
use hyper::header::{CONTENT_ENCODING, CONTENT_LENGTH, HeaderName, HeaderValue};
use hyper::{HeaderMap, StatusCode};

use crate::framing::{Frame, Framing, Writer, aws_events, sse};
use crate::recording::traffic::event::{Payload, StoredEvent, aws_chunk};
use crate::recording::traffic::{Events, Paths, Syntax, checksums};
use crate::storage::pack::Direction;

/// The server writes these headers itself, whatever a cassette says.
const SERVERS_HEADERS: [&str; 2] = ["transfer-encoding", "connection"];

/// How a recorded call was answered. Each time is in milliseconds since the call began.
pub enum RecordedAnswer {
    /// The connection ended before any answer.
    Unanswered(Cut),
    /// A WebSocket was accepted. The socket player plays its messages.
    Socket {
        head: Head,
    },
    Http {
        head: Head,
        body: RecordedBody,
    },
}

/// The early end of a connection.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cut {
    ByUpstream {
        at_ms: u64,
    },
    /// The upstream would have gone on, so a replay waits for its client to leave too.
    ByClient,
}

impl Cut {
    fn of(event: &StoredEvent) -> Self {
        if event.direction == Direction::Outbound && event.payload() == Payload::Cut {
            Self::ByClient
        } else {
            Self::ByUpstream { at_ms: event.at_ms }
        }
    }
}

/// The start of a response.
pub struct Head {
    pub at_ms: u64,
    pub status: StatusCode,
    pub headers: HeaderMap,
}

/// The body of a response.
#[derive(Default)]
pub struct RecordedBody {
    /// Absent if the body is no stream, and so has one frame at most.
    pub framing: Option<Framing>,
    /// It was recorded in one piece and to its end, so its length is announced.
    pub whole: bool,
    /// Present if the connection ended before the body did.
    pub cut: Option<Cut>,
    pub frames: Frames,
}

/// The frames of a body, which lie end to end in one buffer.
#[derive(Default)]
pub struct Frames {
    bytes: Bytes,
    ends: Vec<FrameEnd>,
}

struct FrameEnd {
    at_ms: u64,
    offset: usize,
}

/// A frame as it is sent, and when.
pub struct TimedFrame {
    pub at_ms: u64,
    pub bytes: Bytes,
}

impl Frames {
    /// The whole body.
    pub fn bytes(&self) -> Bytes {
        self.bytes.clone()
    }

    /// The offset in the body at which each frame ends.
    pub fn ends(&self) -> impl Iterator<Item = usize> {
        self.ends.iter().map(|end| end.offset)
    }

    pub fn iter(&self) -> impl Iterator<Item = TimedFrame> + Send {
        (0..self.ends.len()).map(|index| self.frame(index))
    }

    pub fn into_timed(self) -> impl Iterator<Item = TimedFrame> + Send {
        (0..self.ends.len()).map(move |index| self.frame(index))
    }

    fn frame(&self, index: usize) -> TimedFrame {
        let start = self.ends[..index].last().map_or(0, |end| end.offset);
        let end = &self.ends[index];
        TimedFrame {
            at_ms: end.at_ms,
            bytes: self.bytes.slice(start..end.offset),
        }
    }
}

impl Head {
    pub fn into_response(self) -> hyper::Response<()> {
        let mut response = hyper::Response::new(());
        *response.status_mut() = self.status;
        *response.headers_mut() = self.headers;
        response
    }
}

impl RecordedBody {
    /// Whether it has frames that a fault or pacing can fall between.
    pub fn is_stream(&self) -> bool {
        !self.whole || self.framing.is_some()
    }
}

/// Reads the answer out of a call's events, with the folders of `paths` in place of their markers.
pub fn read(events: &Events, paths: &Paths) -> Result<RecordedAnswer> {
    let mut events = events.iter();
    let mut last_event = None;

    while let Some(event) = events.next() {
        last_event = Some(event.clone());
        if event.direction != Direction::Inbound {
            continue;
        }
        let mut head = match event.payload() {
            Payload::Response { status, headers } => Head {
                at_ms: event.at_ms,
                status: status
                    .try_into()
                    .context("the cassette has no valid status")?,
                headers: header_map(headers, paths),
            },
            Payload::Cut => continue,
            _ => bail!("the cassette has no valid status"),
        };

        if head.status == StatusCode::SWITCHING_PROTOCOLS {
            return Ok(RecordedAnswer::Socket { head });
        }
        let mut body = read_body(events, paths)?;
        fit_to_each_other(&mut head.headers, &mut body);
        return Ok(RecordedAnswer::Http { head, body });
    }

    let last_event = last_event.context("the cassette has no events")?;
    Ok(RecordedAnswer::Unanswered(Cut::of(&last_event)))
}

fn fit_to_each_other(headers: &mut HeaderMap, body: &mut RecordedBody) {
    if body.frames.ends.is_empty() {
        // Only the answer to a HEAD and a 304 keep a length. Announcing their own would overwrite it.
        body.whole &= !headers.contains_key(CONTENT_LENGTH);
    } else {
        headers.remove(CONTENT_LENGTH);
        headers.remove(CONTENT_ENCODING);
    }
    checksums::fill(headers, &body.frames.bytes);
}

fn header_map(recorded: Vec<(String, String)>, paths: &Paths) -> HeaderMap {
    let mut headers = HeaderMap::new();
    for (name, value) in recorded {
        let value = paths.restore(value, Syntax::Plain);
        // A redactor may have made a name or a value invalid.
        if let Ok(name) = HeaderName::from_bytes(name.as_bytes())
            && let Ok(value) = HeaderValue::from_bytes(value.as_bytes())
            && !SERVERS_HEADERS.contains(&name.as_str())
        {
            headers.append(name, value);
        }
    }
    headers
}

/// Reads the events that follow the head.
fn read_body(events: impl Iterator<Item = StoredEvent>, paths: &Paths) -> Result<RecordedBody> {
    let mut body = RecordedBody::default();
    let mut bytes = Vec::new();
    let mut writer = Writer::default();

    for event in events {
        let payload = event.payload();
        if payload == Payload::Cut {
            body.cut = Some(Cut::of(&event));
            break;
        }
        if event.direction != Direction::Inbound {
            continue;
        }

        let frame = frame_of(payload, paths).context("an event of the cassette is damaged")?;
        match &frame {
            Frame::Event(_) => body.framing = Some(Framing::ServerSentEvents),
            Frame::Line(_) => body.framing = Some(Framing::JsonLines),
            Frame::AwsEvent(_) => body.framing = Some(Framing::AwsEvents),
            Frame::Element(_) | Frame::Stray(_) => {}
        }
        writer.write(&frame, &mut bytes);
        body.frames.ends.push(FrameEnd {
            at_ms: event.at_ms,
            offset: bytes.len(),
        });
    }

    body.frames.bytes = bytes.into();
    body.whole = body.framing.is_none() && body.cut.is_none() && body.frames.ends.len() <= 1;
    if body.whole {
        cut_into_elements(&mut body);
    }
    Ok(body)
}

fn frame_of(payload: Payload, paths: &Paths) -> Option<Frame> {
    match payload {
        Payload::ServerSent {
            name,
            id,
            retry,
            data,
            unended,
        } => Some(Frame::Event(sse::Event {
            name,
            id,
            retry,
            data: data.map(|data| data.into_bytes(paths)),
            unended,
        })),
        Payload::Line(data) => Some(Frame::Line(data.into_bytes(paths))),
        Payload::AwsEvent {
            headers,
            data,
            envelope,
        } => {
            let mut bytes = data.into_bytes(paths);
            if let Some(envelope) = envelope {
                bytes = aws_chunk::wrapped(&bytes, envelope);
            }
            aws_events::Event::new(headers, bytes).map(Frame::AwsEvent)
        }
        Payload::Body(data) => Some(Frame::Stray(data.into_bytes(paths))),
        _ => None,
    }
}

/// A JSON array is recorded as one body, though it may have been a stream. Each of its elements
/// becomes a frame, with the separator before it, and what ends the array is the last frame.
fn cut_into_elements(body: &mut RecordedBody) {
    let bytes = &body.frames.bytes;
    let Some(whole) = body.frames.ends.first() else {
        return;
    };
    if !bytes.trim_ascii_start().starts_with(b"[") || !bytes.trim_ascii_end().ends_with(b"]") {
        return;
    }

    let at_ms = whole.at_ms;
    let mut ends = Vec::new();
    for found in Framing::JsonArray.read(bytes) {
        let Frame::Element(_) = found.frame else {
            return;
        };
        let offset = found.end;
        ends.push(FrameEnd { at_ms, offset });
    }
    let offset = bytes.len();
    ends.push(FrameEnd { at_ms, offset });

    body.frames.ends = ends;
    body.framing = Some(Framing::JsonArray);
}

#[cfg(test)]
mod tests {
    use super::*;

    const HEAD: &str =
        r#"{"type":"response","status":200,"headers":{"a":["1","2"],"content-length":"9"}}"#;

    /// Reads inbound events with these payloads, the first at 0 ms and each 10 ms after the last.
    fn answer(payloads: &[&'static str]) -> Result<RecordedAnswer> {
        let mut events = Events::default();
        for (index, payload) in payloads.iter().enumerate() {
            events.push(&StoredEvent {
                direction: Direction::Inbound,
                at_ms: 10 * index as u64,
                json: Bytes::from_static(payload.as_bytes()),
            });
        }
        read(&events, &Paths::default())
    }

    fn body(payloads: &[&'static str]) -> RecordedBody {
        let Ok(RecordedAnswer::Http { head, body }) = answer(payloads) else {
            panic!("it is no HTTP answer");
        };
        assert_eq!(Vec::from_iter(head.headers.values()), ["1", "2"]);
        body
    }

    fn frames(body: &RecordedBody) -> Vec<String> {
        let shown = |frame: TimedFrame| {
            format!("{} {}", frame.at_ms, String::from_utf8_lossy(&frame.bytes))
        };
        body.frames.iter().map(shown).collect()
    }

    #[test]
    fn a_stream_has_its_framing_its_times_and_its_cut() {
        let body = body(&[
            HEAD,
            r#"{"type":"event","event":"e","text":"a\nb"}"#,
            r#"{"type":"body","text":"stray\n"}"#,
            r#"{"type":"cut"}"#,
        ]);
        assert_eq!(body.framing, Some(Framing::ServerSentEvents));
        assert_eq!(
            frames(&body),
            ["10 event: e\ndata: a\ndata: b\n\n", "20 stray\n"]
        );
        assert_eq!(body.cut, Some(Cut::ByUpstream { at_ms: 30 }));
        assert!(!body.whole);
    }

    #[test]
    fn a_whole_body_is_one_frame_unless_it_is_an_array() {
        let object = body(&[HEAD, r#"{"type":"body","body":{"a":[1]}}"#]);
        assert!(object.whole && object.framing.is_none());
        assert_eq!(frames(&object), [r#"10 {"a":[1]}"#]);

        let array = body(&[HEAD, r#"{"type":"body","body":[1,2],"spelling":"[1, 2 ]"}"#]);
        assert!(array.whole && array.framing == Some(Framing::JsonArray));
        assert_eq!(frames(&array), ["10 [1", "10 , 2", "10  ]"]);
    }

    #[test]
    fn a_cut_before_the_head_is_no_answer_and_damage_is_an_error() {
        let cut = answer(&[r#"{"type":"cut"}"#]);
        assert!(matches!(
            cut,
            Ok(RecordedAnswer::Unanswered(Cut::ByUpstream { at_ms: 0 }))
        ));
        assert!(answer(&[]).is_err());
        assert!(answer(&[r#"{"type":"response","status":7}"#]).is_err());
        assert!(answer(&[HEAD, r#"{"type":"line"}"#]).is_err());
    }
}
