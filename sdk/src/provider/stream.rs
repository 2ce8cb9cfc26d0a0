//! What a provider adds to a stream so that the host can pace it, break it and vary it.
//!
//! The host cannot read an API's events. An [`Outline`] tells it which frames carry content, where
//! the reply ends, and which variants of the stream a sound client must accept.

use crate::model::{ApiError, Order, Outline, Response, Variant};

/// A type of event that no client knows, for [`Variant::UnknownEvents`].
pub const UNKNOWN_EVENT: &str = "parity_future_event";

impl Outline {
    /// Outlines a stream.
    ///
    /// `sizes` has an item for each frame: the bytes of content in its delta, if it has one.
    /// `ending` is the index of the first frame that tells a client that the reply is whole.
    /// Every variant in any of the lists of `variants` is legal.
    pub fn new(
        sizes: impl IntoIterator<Item = Option<usize>>,
        ending: usize,
        variants: &[&[Variant]],
    ) -> Self {
        let mut deltas = Vec::new();
        for (frame, size) in sizes.into_iter().enumerate() {
            if let Some(size) = size {
                deltas.push((frame, size));
            }
        }

        Self {
            deltas,
            ending,
            variants: variants.concat(),
            ..Self::default()
        }
    }
}

impl Response {
    /// Adds an outline if the order asks for one. Otherwise neither closure runs.
    ///
    /// `error` words an error that breaks off the stream. It is told how many frames come before.
    pub fn outlined(
        mut self,
        order: &Order,
        outline: impl FnOnce() -> Outline,
        error: impl FnOnce(&ApiError, usize) -> Vec<u8>,
    ) -> Self {
        let Some(shaping) = &order.shaping else {
            return self;
        };

        let mut outline = outline();
        if let Some(fault) = &shaping.error {
            let frames_before = outline.frames_before_fault(shaping.after_deltas);
            match String::from_utf8(error(fault, frames_before)) {
                Ok(text) => outline.error = Some(text),
                Err(binary) => outline.error_bytes = Some(binary.into_bytes()),
            }
        }
        self.outline = Some(outline);
        self
    }
}

/// Puts `extra` between each event and the next.
pub fn sprinkle<T: Clone>(events: Vec<T>, extra: &T) -> Vec<T> {
    let mut sprinkled = Vec::with_capacity(2 * events.len());
    for event in events {
        if !sprinkled.is_empty() {
            sprinkled.push(extra.clone());
        }
        sprinkled.push(event);
    }
    sprinkled
}

/// The first item of each list, then the second of each, and so on.
pub fn alternate<T>(lists: impl IntoIterator<Item = Vec<T>>) -> Vec<T> {
    let mut ranked = Vec::new();
    for list in lists {
        ranked.extend(list.into_iter().enumerate());
    }

    // The sort is stable, so items of one rank keep the order of their lists.
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked.into_iter().map(|(_, item)| item).collect()
}
