//! What a case of `parity run` learns of how a response went out.

use std::sync::Mutex;
use std::time::Duration;

use super::split::Place;
use crate::model::{Moment, Variant};

#[derive(Debug, Default)]
pub struct Trace {
    /// The variants that the response's provider would allow.
    pub legal: Vec<Variant>,
    /// The offsets at which the body was split, each with its kind of place.
    pub splits: Vec<(usize, Place)>,
    /// Grows as the body goes out.
    pub timeline: Mutex<Vec<Moment>>,
}

impl Trace {
    /// Adds a piece of the body to the timeline. In a full one, the last moment stands for the rest.
    pub(super) fn note(&self, elapsed: Duration, bytes: usize, label: &str) {
        let mut moment = Moment {
            at_ms: elapsed.as_millis() as u64,
            bytes,
            label: label.to_owned(),
        };
        let mut timeline = self.timeline.lock().unwrap();
        if timeline.len() == Moment::MAX
            && let Some(last) = timeline.pop()
        {
            moment.bytes += last.bytes;
        }
        timeline.push(moment);
    }
}
