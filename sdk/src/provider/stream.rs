//! What a provider adds to a stream so that the host can pace it, break it and vary it.

use crate::model::{ApiError, Order, Outline, Response, Variant};

/// A type of event for [`Variant::UnknownEvents`].
pub const UNKNOWN_EVENT: &str = "parity_future_event";

impl Order {
    pub fn wants(&self, variant: Variant) -> bool {
        self.shaping
            .as_ref()
            .is_some_and(|shaping| shaping.variants.contains(&variant))
    }
}

impl Outline {
    /// `sizes` has an item for each frame: the bytes of content in its delta, if it has one.
    pub fn new(
        sizes: impl IntoIterator<Item = Option<usize>>,
        ending: usize,
        variants: &[&[Variant]],
    ) -> Self {
        let deltas = sizes
            .into_iter()
            .enumerate()
            .filter_map(|(frame, size)| Some((frame, size?)))
            .collect();
        Self {
            deltas,
            ending,
            variants: variants.concat(),
            error: None,
        }
    }
}

impl Response {
    /// Adds an outline if the order asks for one. `error` words an error that follows so many frames.
    pub fn outlined(
        self,
        order: &Order,
        outline: impl FnOnce() -> Outline,
        error: impl FnOnce(&ApiError, usize) -> Vec<u8>,
    ) -> Self {
        let Some(shaping) = &order.shaping else {
            return self;
        };
        let outline = outline();
        let worded = shaping
            .error
            .as_ref()
            .map(|it| error(it, outline.frames_before_fault(shaping.after_deltas)));
        let error = worded.map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Self {
            outline: Some(Outline { error, ..outline }),
            ..self
        }
    }
}

/// Puts `extra` between each event and the next.
pub fn sprinkle<T: Clone>(events: Vec<T>, extra: &T) -> Vec<T> {
    events
        .into_iter()
        .flat_map(|event| [extra.clone(), event])
        .skip(1)
        .collect()
}

/// The first item of each list, then the second of each, and so on.
pub fn alternate<T>(lists: impl IntoIterator<Item = Vec<T>>) -> Vec<T> {
    let mut ranked: Vec<_> = lists
        .into_iter()
        .flat_map(|list| list.into_iter().enumerate())
        .collect();
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked.into_iter().map(|(_, item)| item).collect()
}
