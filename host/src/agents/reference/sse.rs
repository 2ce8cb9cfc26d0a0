//! The events of a reply's stream that a client acts on.
//!
//! The framing's reader finds them. As the HTML standard asks, an event that has no data, or that no
//! blank line ends, is never handed on.

use crate::framing::{Frame, sse};

/// An event that has data.
#[derive(Debug, Default, PartialEq)]
pub struct Event {
    /// Empty if the event has no name.
    pub name: String,
    pub data: String,
}

/// Takes a stream in pieces that may end at any byte.
#[derive(Default)]
pub struct Parser {
    reader: sse::Reader,
}

impl Parser {
    /// Returns the events that these bytes complete.
    pub fn feed(&mut self, bytes: &[u8]) -> Vec<Event> {
        let found = self.reader.feed(bytes).into_iter();
        found.filter_map(|found| handed_on(found.frame)).collect()
    }
}

fn handed_on(frame: Frame) -> Option<Event> {
    let Frame::Event(event) = frame else {
        return None;
    };
    Some(Event {
        name: event.name.unwrap_or_default(),
        data: String::from_utf8_lossy(&event.data?).into_owned(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_ended_event_with_data_is_handed_on() {
        let stream = b"event: lost\n\nstray\n\nevent: kept\ndata\n\ndata: unended\n";
        let kept = Event {
            name: "kept".into(),
            data: String::new(),
        };
        assert_eq!(Parser::default().feed(stream), [kept]);
    }
}
