//! The six overlays of Parity Pack v0, and what each does to a recording as it is played.
//!
//! Once a request has found its cassette, [`Overlaid`] says whether the call is to fail, and rewrites
//! the events that the client then gets. `matrix` judges what the program made of that.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use clap::ValueEnum;

use crate::canonical::{Json, Text};
use crate::recording::traffic::Events;
use crate::recording::traffic::content::parse_json;
use crate::recording::traffic::event::{Data, Payload, StoredEvent};
use crate::storage::pack::Direction;

/// How long a call that times out hears nothing, before its 504.
const SILENCE: Duration = Duration::from_secs(3);
const INTERNAL_SERVER_ERROR: u16 = 500;
const GATEWAY_TIMEOUT: u16 = 504;
/// The code with which a server closes a WebSocket when something has gone wrong in it.
const INTERNAL_ERROR: u16 = 1011;
const ERROR_BODY: &str = r#"{"error":{"message":"parity: an overlay failed this call","type":"api_error"},"type":"error"}"#;

/// Something that is made to go wrong while a recording is played.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
#[value(rename_all = "snake_case")]
pub enum Overlay {
    /// As recorded
    Baseline,
    /// Each result or delta of a stream comes twice
    DuplicateDelivery,
    /// The first call hears nothing for three seconds and then gets a 504; its retry is answered
    ProviderTimeout,
    /// Every call fails: a stream half way through, anything else with a 500
    ProviderError,
    /// The results or deltas of a stream come in reverse order
    OutOfOrderEvents,
    /// As recorded, but the run fails if the recording holds anything that `strict` would mask
    RedactedCapture,
}

impl Overlay {
    /// Its name on the command line, such as `provider_error`.
    pub fn name(self) -> String {
        let value = self.to_possible_value().expect("no overlay is hidden");
        value.get_name().to_owned()
    }

    /// Whether a sound program gives up part way, and so leaves the rest of the recording unplayed.
    pub fn aborts(self) -> bool {
        matches!(self, Self::ProviderError | Self::OutOfOrderEvents)
    }
}

/// An overlay in use.
pub struct Overlaid {
    overlay: Overlay,
    /// Whether it has changed a call yet.
    has_struck: AtomicBool,
}

impl Overlaid {
    pub fn new(overlay: Overlay) -> Self {
        Self {
            overlay,
            has_struck: AtomicBool::new(false),
        }
    }

    /// Whether it should have changed something and has not, so that the run shows nothing.
    pub fn was_idle(&self) -> bool {
        let changes_calls = !matches!(self.overlay, Overlay::Baseline | Overlay::RedactedCapture);
        changes_calls && !self.has_struck.load(Ordering::Relaxed)
    }

    /// Whether it has given the program good reason to stop.
    pub fn ends_early(&self) -> bool {
        self.overlay.aborts() && !self.was_idle()
    }

    /// How long a call that fails must wait for its failure.
    pub fn silence(&self) -> Option<Duration> {
        (self.overlay == Overlay::ProviderTimeout).then_some(SILENCE)
    }

    /// Decides whether the call that has just matched is to fail, and leave its cassette for a retry.
    pub fn fails_call(&self) -> bool {
        if !matches!(
            self.overlay,
            Overlay::ProviderTimeout | Overlay::ProviderError
        ) {
            return false;
        }
        let is_first_call = !self.has_struck.swap(true, Ordering::Relaxed);
        is_first_call || self.overlay == Overlay::ProviderError
    }

    /// The events of a call that [`Self::fails_call`] has failed.
    pub fn failure(&self, events: &Events) -> Events {
        if self.overlay == Overlay::ProviderTimeout {
            return refusal(GATEWAY_TIMEOUT);
        }
        broken_half_way(events).unwrap_or_else(|| refusal(INTERNAL_SERVER_ERROR))
    }

    /// The events of a call that does not fail.
    pub fn delivery(&self, events: &Events) -> Events {
        let delivered = match self.overlay {
            Overlay::DuplicateDelivery => doubled(events),
            Overlay::OutOfOrderEvents => reversed(events),
            _ => return events.clone(),
        };
        if !delivered.iter().eq(events.iter()) {
            self.has_struck.store(true, Ordering::Relaxed);
        }
        delivered
    }
}

/// The events with each delta twice.
fn doubled(events: &Events) -> Events {
    let deltas = Deltas::of(events);
    let mut doubled = Events::default();
    for event in events.iter() {
        doubled.push(&event);
        if deltas.include(&event) {
            doubled.push(&event);
        }
    }
    doubled
}

/// The events with the deltas in reverse order, at the times of those whose places they take.
fn reversed(events: &Events) -> Events {
    let deltas = Deltas::of(events);
    let mut backwards = events.iter().rev().filter(|event| deltas.include(event));

    let mut reversed = Events::default();
    for mut event in events.iter() {
        if deltas.include(&event)
            && let Some(opposite) = backwards.next()
        {
            event.json = opposite.json;
        }
        reversed.push(&event);
    }
    reversed
}

/// The events up to the middle delta, and a break in its place. It is `None` if there is no stream.
fn broken_half_way(events: &Events) -> Option<Events> {
    let deltas = Deltas::of(events);
    let mut deltas_to_pass = deltas.count / 2;

    let mut broken = Events::default();
    for event in events.iter() {
        if deltas.include(&event) {
            if deltas_to_pass == 0 {
                broken.push(&break_in_place_of(&event));
                return Some(broken);
            }
            deltas_to_pass -= 1;
        }
        broken.push(&event);
    }
    None
}

fn break_in_place_of(delta: &StoredEvent) -> StoredEvent {
    let ending = match delta.payload() {
        Payload::Message { .. } | Payload::Audio(_) => Payload::Close {
            code: Some(INTERNAL_ERROR),
            reason: String::new(),
        },
        _ => Payload::Cut,
    };
    StoredEvent::new(Direction::Inbound, delta.at_ms, &ending.document())
}

/// An HTTP error that comes at once.
fn refusal(status: u16) -> Events {
    let head = Payload::Response {
        status,
        headers: vec![("content-type".into(), "application/json".into())],
    };
    let body = Payload::Body(Data::Json(ERROR_BODY.into()));

    let stored = |payload: Payload| StoredEvent::new(Direction::Inbound, 0, &payload.document());
    Events::from_iter([stored(head), stored(body)])
}

/// The deltas of a stream, which a speech API calls its results.
///
/// The host knows no API's JSON, so it takes them to be the API's most common kind of message. The
/// other kinds open and close the stream, and stay as they are.
#[derive(Default)]
struct Deltas {
    /// Absent if the call has no stream.
    kind: Option<MessageKind>,
    count: usize,
}

/// What messages of one kind have in common.
#[derive(PartialEq, Eq, Hash)]
struct MessageKind {
    event_name: Option<String>,
    member_names: Option<Vec<Text>>,
}

/// How often a kind of message comes, and where it first does.
struct Tally {
    count: usize,
    first_index: usize,
}

impl Deltas {
    /// Of two kinds that are equally common, the one that comes first is taken.
    fn of(events: &Events) -> Self {
        let mut tallies = HashMap::new();
        for (index, event) in events.iter().enumerate() {
            if let Some(kind) = MessageKind::of(&event) {
                let tally = tallies.entry(kind).or_insert(Tally {
                    count: 0,
                    first_index: index,
                });
                tally.count += 1;
            }
        }

        let most_common = tallies
            .into_iter()
            .max_by_key(|(_, tally)| (tally.count, Reverse(tally.first_index)));
        match most_common {
            Some((kind, tally)) => Self {
                kind: Some(kind),
                count: tally.count,
            },
            None => Self::default(),
        }
    }

    fn include(&self, event: &StoredEvent) -> bool {
        self.kind.is_some() && MessageKind::of(event) == self.kind
    }
}

impl MessageKind {
    /// The event's kind, if it is a message that the API streamed.
    fn of(event: &StoredEvent) -> Option<Self> {
        if event.direction != Direction::Inbound {
            return None;
        }
        let payload = event.payload();
        let event_name = match &payload {
            Payload::ServerSent { name, .. } => name.clone(),
            Payload::Line(_)
            | Payload::AwsEvent { .. }
            | Payload::Message { .. }
            | Payload::Audio(_) => None,
            _ => return None,
        };

        let mut member_names = None;
        if let Some(Data::Json(text)) = payload.data()
            && let Some(Json::Object(members)) = parse_json(text)
        {
            member_names = Some(members.into_keys().collect());
        }
        Some(Self {
            event_name,
            member_names,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// JSON lines, each a millisecond after the last.
    fn lines(texts: &[&str]) -> Events {
        let mut events = Events::default();
        for (index, &text) in texts.iter().enumerate() {
            let document = Payload::Line(Data::text(text.into())).document();
            events.push(&StoredEvent::new(
                Direction::Inbound,
                index as u64,
                &document,
            ));
        }
        events
    }

    #[test]
    fn reversed_deltas_take_each_others_times() {
        let overlaid = Overlaid::new(Overlay::OutOfOrderEvents);
        let delivered = overlaid.delivery(&lines(&["{}", r#"{"n":1}"#, r#"{"n":2}"#, "end"]));
        let expected = lines(&["{}", r#"{"n":2}"#, r#"{"n":1}"#, "end"]);
        assert!(delivered.iter().eq(expected.iter()));
        assert!(overlaid.ends_early());
    }

    #[test]
    fn reversing_equal_deltas_changes_nothing() {
        let overlaid = Overlaid::new(Overlay::OutOfOrderEvents);
        overlaid.delivery(&lines(&["same", "same"]));
        assert!(overlaid.was_idle());
    }

    #[test]
    fn a_timeout_fails_one_call_and_an_error_fails_all() {
        let first_two = |overlay| {
            let overlaid = Overlaid::new(overlay);
            [overlaid.fails_call(), overlaid.fails_call()]
        };
        assert_eq!(first_two(Overlay::ProviderTimeout), [true, false]);
        assert_eq!(first_two(Overlay::ProviderError), [true, true]);
        assert_eq!(first_two(Overlay::DuplicateDelivery), [false, false]);
    }
}
