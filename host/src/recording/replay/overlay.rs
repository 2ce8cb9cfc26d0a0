//! The six overlays of Parity Pack v0: what each does to a recording as it is played.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use crate::canonical::Json;
use crate::recording::traffic::{content, kind};
use crate::storage::pack::{Direction, Event};

/// How long a call that times out hears nothing, before its 504.
const SILENCE: Duration = Duration::from_secs(3);
const INTERNAL_ERROR: u64 = 1011;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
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
    pub fn name(self) -> String {
        clap::ValueEnum::to_possible_value(&self)
            .map(|value| value.get_name().to_owned())
            .unwrap_or_default()
    }

    /// Whether a sound program gives up part way, and so leaves the rest of the recording unplayed.
    pub fn aborts(self) -> bool {
        matches!(self, Self::ProviderError | Self::OutOfOrderEvents)
    }
}

/// An overlay in use.
pub struct Overlaid {
    overlay: Overlay,
    /// How many calls it has changed.
    struck: AtomicUsize,
}

impl Overlaid {
    pub fn new(overlay: Overlay) -> Self {
        Self {
            overlay,
            struck: AtomicUsize::new(0),
        }
    }

    /// Whether it should have changed something and has not, so that the run shows nothing.
    pub fn was_idle(&self) -> bool {
        !matches!(self.overlay, Overlay::Baseline | Overlay::RedactedCapture)
            && self.struck.load(Ordering::Relaxed) == 0
    }

    /// Whether it has given the program good reason to stop.
    pub fn ends_early(&self) -> bool {
        self.overlay.aborts() && !self.was_idle()
    }

    /// How long a call that fails must wait for its failure.
    pub fn silence(&self) -> Option<Duration> {
        (self.overlay == Overlay::ProviderTimeout).then_some(SILENCE)
    }

    /// Whether the call that has just matched is to fail, and leave its cassette for a retry.
    pub fn fails_call(&self) -> bool {
        match self.overlay {
            Overlay::ProviderTimeout => self.struck.swap(1, Ordering::Relaxed) == 0,
            Overlay::ProviderError => (self.struck.fetch_add(1, Ordering::Relaxed), true).1,
            _ => false,
        }
    }

    /// The events of a call for which [`Self::fails_call`] was true.
    pub fn failure(&self, mut events: Vec<Event>) -> Vec<Event> {
        let results = results(&events);
        match results.get(results.len() / 2) {
            _ if self.overlay == Overlay::ProviderTimeout => refusal(504),
            None => refusal(500),
            Some(&half) => {
                let close = [
                    ("type", kind::CLOSE.into()),
                    ("code", INTERNAL_ERROR.into()),
                ];
                let is_socket =
                    matches!(kind::of(&events[half].payload), kind::MESSAGE | kind::AUDIO);
                events[half].payload = if is_socket {
                    Json::object(close)
                } else {
                    Json::object([("type", kind::CUT.into())])
                };
                events.truncate(half + 1);
                events
            }
        }
    }

    /// The events of any other call.
    pub fn delivery(&self, mut events: Vec<Event>) -> Vec<Event> {
        let changed = match self.overlay {
            Overlay::DuplicateDelivery => {
                let (results, count) = (results(&events), events.len());
                let copies = |(at, event)| {
                    std::iter::repeat_n(event, 1 + usize::from(results.binary_search(&at).is_ok()))
                };
                events = events.into_iter().enumerate().flat_map(copies).collect();
                events.len() > count
            }
            Overlay::OutOfOrderEvents => {
                let results = results(&events);
                let reversed: Vec<_> = results
                    .iter()
                    .rev()
                    .map(|&at| events[at].payload.clone())
                    .collect();
                let changed = results
                    .iter()
                    .zip(&reversed)
                    .any(|(&at, payload)| events[at].payload != *payload);
                results
                    .into_iter()
                    .zip(reversed)
                    .for_each(|(at, payload)| events[at].payload = payload);
                changed
            }
            _ => false,
        };
        self.struck.fetch_add(changed.into(), Ordering::Relaxed);
        events
    }
}

/// Where a stream's results or deltas are. The host knows no API's JSON, so they are taken to be
/// the provider's most common kind of message, by its event name and its members. The others open
/// and close the stream, and stay as they are.
fn results(events: &[Event]) -> Vec<usize> {
    let mut kinds = std::collections::BTreeMap::<_, Vec<usize>>::new();
    for (
        at,
        Event {
            direction, payload, ..
        },
    ) in events.iter().enumerate()
    {
        let streamed = matches!(
            kind::of(payload),
            kind::EVENT | kind::LINE | kind::MESSAGE | kind::AUDIO
        );
        if streamed && *direction == Direction::Inbound {
            let members = payload
                .get(content::BODY)
                .and_then(Json::as_object)
                .map(|body| Vec::from_iter(body.keys()));
            kinds
                .entry((payload.get("event").and_then(Json::as_str), members))
                .or_default()
                .push(at);
        }
    }
    kinds
        .into_values()
        .max_by_key(|places| (places.len(), std::cmp::Reverse(places[0])))
        .unwrap_or_default()
}

fn refusal(status: u64) -> Vec<Event> {
    let error = Json::object([
        ("type", "api_error".into()),
        ("message", "parity: an overlay failed this call".into()),
    ]);
    let headers = Json::object([("content-type", "application/json".into())]);
    let payloads = [
        Json::object([
            ("type", kind::RESPONSE.into()),
            ("status", status.into()),
            ("headers", headers),
        ]),
        Json::object([
            ("type", kind::BODY.into()),
            (
                content::BODY,
                Json::object([("type", "error".into()), ("error", error)]),
            ),
        ]),
    ];
    payloads
        .map(|payload| Event {
            direction: Direction::Inbound,
            dt_ms: 0,
            payload,
        })
        .into()
}
