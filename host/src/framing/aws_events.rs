//! AWS's event stream: binary frames, each with its length, its headers, a payload and two checksums.
//!
//! The APIs send only headers that are strings. From a frame that has another, or a wrong checksum,
//! all the rest of the stream is stray.

use aws_smithy_eventstream::frame::{read_message_from, write_message_to};
use aws_smithy_types::event_stream::{Header, HeaderValue, Message};

use super::frame::{Found, Frame};

/// One frame.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    headers: Vec<(String, String)>,
    pub payload: Vec<u8>,
}

impl Event {
    /// `None` if a header is too long for a frame.
    pub fn new(headers: Vec<(String, String)>, payload: Vec<u8>) -> Option<Self> {
        let fits = |(name, value): &(String, String)| {
            name.len() <= u8::MAX.into() && value.len() <= u16::MAX.into()
        };
        headers
            .iter()
            .all(fits)
            .then_some(Self { headers, payload })
    }

    /// The name and the value of each header.
    pub fn headers(&self) -> &[(String, String)] {
        &self.headers
    }

    /// Reads bytes that are exactly one frame.
    pub fn read(mut frame: &[u8]) -> Option<Self> {
        let message = read_message_from(&mut frame).ok()?;
        let mut headers = Vec::new();
        for header in message.headers() {
            let value = header.value().as_string().ok()?;
            headers.push((header.name().as_str().into(), value.as_str().into()));
        }
        let payload = message.payload().to_vec();
        frame.is_empty().then_some(Self { headers, payload })
    }

    /// Appends the frame to `out`.
    pub fn write(&self, out: &mut Vec<u8>) {
        let mut message = Message::new(self.payload.clone());
        for (name, value) in self.headers.iter().cloned() {
            message = message.add_header(Header::new(name, HeaderValue::String(value.into())));
        }
        write_message_to(&message, out).expect("the headers fit, and no body is near 4 GiB");
    }
}

#[derive(Default)]
pub struct Reader {
    /// The bytes since the last frame.
    pending: Vec<u8>,
    /// How many bytes came before those.
    position: usize,
    is_broken: bool,
}

impl Reader {
    pub fn feed(&mut self, bytes: &[u8]) -> Vec<Found> {
        self.pending.extend_from_slice(bytes);

        let mut found = Vec::new();
        let mut taken = 0;
        while !self.is_broken
            && let Some(frame) = first_frame(&self.pending[taken..])
        {
            let Some(event) = Event::read(frame) else {
                self.is_broken = true;
                break;
            };
            taken += frame.len();
            found.push(Found {
                frame: Frame::AwsEvent(event),
                end: self.position + taken,
                complete: true,
            });
        }
        self.pending.drain(..taken);
        self.position += taken;
        found
    }

    pub fn finish(self) -> Vec<Found> {
        if self.pending.is_empty() {
            return Vec::new();
        }
        vec![Found {
            end: self.position + self.pending.len(),
            frame: Frame::Stray(self.pending),
            complete: false,
        }]
    }
}

/// The bytes of the first frame, going by the length that it starts with, once they are all there.
fn first_frame(bytes: &[u8]) -> Option<&[u8]> {
    let length = u32::from_be_bytes(*bytes.first_chunk()?);
    bytes.get(..length as usize)
}
