//! Tells whether a call that is recorded again got the same answer, so that its stored text can stay.

use super::event::{Events, Payload};
use crate::storage::pack::Direction;

/// These headers differ between two deliveries of one answer.
const INCIDENTAL: [&str; 9] = [
    "age",
    "date",
    "expires",
    "nel",
    "report-to",
    "via",
    "x-amz-id-2",
    "x-cache",
    "x-served-by",
];
/// So do those with one of these in their names, which hold ids of the request, timings and quotas.
const INCIDENTAL_PARTS: [&str; 15] = [
    "request-id",
    "requestid",
    "req-id",
    "correlation",
    "trace",
    "cf-ray",
    "cf-id",
    "ratelimit",
    "rate-limit",
    "processing",
    "latency",
    "duration",
    "timing",
    "-time",
    "elapsed",
];

/// Whether the events differ in no more than their times and their incidental headers.
pub fn is_same_answer(earlier: &Events, later: &Events) -> bool {
    essentials(earlier).eq(essentials(later))
}

#[derive(PartialEq)]
struct Essential {
    direction: Direction,
    payload: Payload,
}

fn essentials(events: &Events) -> impl Iterator<Item = Essential> {
    // What precedes the answer is part of the request.
    let answer = events
        .iter()
        .skip_while(|event| event.direction != Direction::Inbound);
    answer.filter_map(|event| {
        let mut payload = event.payload();
        match &mut payload {
            // Whether a client that has read the last event leaves before the stream's end is a race.
            Payload::Cut if event.direction == Direction::Outbound => return None,
            Payload::Response { headers, .. } => headers.retain(|(name, _)| !is_incidental(name)),
            _ => {}
        }
        let direction = event.direction;
        Some(Essential { direction, payload })
    })
}

fn is_incidental(header: &str) -> bool {
    INCIDENTAL.contains(&header) || INCIDENTAL_PARTS.iter().any(|part| header.contains(part))
}
