//! Sends a recorded response as it was recorded: an HTTP chunk for each frame, each at its own time.

use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::answer::{Cut, Frames, Head, RecordedBody};
use super::pace::{LONGEST_WAIT, Pace};
use crate::delivery::{Body, Piece, Playback};

/// How long a connection stays open after its head, if it is then cut, so that the head gets out.
const TIME_FOR_HEAD: Duration = Duration::from_millis(1);

/// A connection that ends with no answer.
pub fn unanswered(cut: Cut, pace: Pace) -> Playback {
    Playback {
        silence: match cut {
            Cut::ByUpstream { at_ms } => pace.time_until(at_ms),
            Cut::ByClient => LONGEST_WAIT,
        },
        head: hyper::Response::default(),
        body: Body::Never,
        trace: None,
    }
}

pub fn as_recorded(head: Head, body: RecordedBody, pace: Pace) -> Playback {
    let head_at_ms = head.at_ms;
    let last_at_ms = body
        .frames
        .iter()
        .last()
        .map_or(head_at_ms, |last| last.at_ms);
    if body.whole {
        let piece = Piece {
            bytes: body.frames.bytes(),
            ..Piece::default()
        };
        return Playback {
            silence: pace.time_until(last_at_ms.max(head_at_ms)),
            head: head.into_response(),
            body: Body::AtOnce(vec![piece]),
            trace: None,
        };
    }

    let cut = body.cut.map(|cut| match cut {
        Cut::ByUpstream { at_ms } => pace.time_between(last_at_ms, at_ms).max(TIME_FOR_HEAD),
        Cut::ByClient => LONGEST_WAIT,
    });
    let writes = pieces(body.frames, head_at_ms, pace).map(|piece| vec![piece]);
    Playback {
        silence: pace.time_until(head_at_ms),
        head: head.into_response(),
        body: Body::Writes {
            writes: Box::new(writes),
            cut,
        },
        trace: None,
    }
}

/// A stream that ends only once `until` is cancelled.
pub fn held_open(head: Head, body: RecordedBody, pace: Pace, until: CancellationToken) -> Playback {
    let writes = pieces(body.frames, head.at_ms, pace).map(|piece| vec![piece]);
    Playback {
        silence: pace.time_until(head.at_ms),
        head: head.into_response(),
        body: Body::HeldOpen {
            writes: Box::new(writes),
            until,
        },
        trace: None,
    }
}

/// The frames with their waits. They are made as they are needed, since a stream may have a million.
pub fn pieces(frames: Frames, head_at_ms: u64, pace: Pace) -> impl Iterator<Item = Piece> + Send {
    let mut previous_ms = head_at_ms;
    frames.into_timed().map(move |frame| {
        let wait = pace.time_between(previous_ms, frame.at_ms);
        previous_ms = previous_ms.max(frame.at_ms);
        Piece {
            bytes: frame.bytes,
            wait,
            ..Piece::default()
        }
    })
}
