//! A response's body as pieces with their delays, and the edits that faults, pacing and variants make.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use bytes::Bytes;
use hyper::header::CONTENT_LENGTH;

use super::playback::{Body, Piece, Playback, joined};
use super::split::{Place, Split};
use super::trace::Trace;
use super::{Seeded, pacing, respell};
use crate::framing::{Framing, aws_events};
use crate::model::{Pacing, Variant};
use crate::text::excerpt;

/// The splits of a body share this time, so that a lone split gets a long pause.
const SPLIT_TIME: Duration = Duration::from_millis(400);
const SHORTEST_SPLIT_PAUSE: Duration = Duration::from_millis(3);
const LONGEST_SPLIT_PAUSE: Duration = Duration::from_millis(100);
/// Some clients drop what they have not yet read when the connection breaks.
const PAUSE_BEFORE_BREAK: Duration = Duration::from_millis(50);
const MAX_LABEL_CHARS: usize = 100;

/// It always has at least one piece.
pub struct Schedule {
    /// How long the client hears nothing at all.
    silence: Duration,
    pieces: Vec<Piece>,
    /// The length that the head announces. A stream announces none.
    length: Option<usize>,
    /// If present, the connection breaks this long after the last piece.
    cut: Option<Duration>,
}

impl Schedule {
    /// A body that is not a stream.
    pub fn whole(bytes: impl Into<Bytes>) -> Self {
        let piece = piece(bytes, "");
        Self {
            silence: Duration::ZERO,
            length: Some(piece.bytes.len()),
            pieces: vec![piece],
            cut: None,
        }
    }

    /// A stream, with a piece for each frame.
    pub fn stream(frames: impl IntoIterator<Item = Bytes>) -> Self {
        let mut pieces: Vec<Piece> = frames.into_iter().map(labelled).collect();
        if pieces.is_empty() {
            pieces.push(Piece::default());
        }
        Self {
            silence: Duration::ZERO,
            pieces,
            length: None,
            cut: None,
        }
    }

    /// Has the head wait for `silence`, and each frame in turn for one of the `waits`.
    pub fn keep_time(&mut self, silence: Duration, waits: impl IntoIterator<Item = Duration>) {
        self.silence = silence;
        for (piece, wait) in self.pieces.iter_mut().zip(waits) {
            piece.wait = wait;
        }
    }

    pub(super) fn is_stream(&self) -> bool {
        self.length.is_none()
    }

    /// Each of the `deltas` is the index of a frame and the size of its content, as in an outline.
    pub(super) fn pace(
        &mut self,
        pace: &Pacing,
        deltas: &[(usize, usize)],
        random: &mut Seeded,
    ) -> Result<()> {
        // A reply with no content still takes the time to its first token.
        let deltas = if deltas.is_empty() { &[(0, 0)] } else { deltas };
        let sizes = deltas.iter().map(|&(_, size)| size);
        let waits = pacing::waits(pace, sizes, random)?;
        for (&(frame, _), wait) in deltas.iter().zip(waits) {
            self.pieces[frame].wait = wait;
        }
        Ok(())
    }

    /// Names the first piece in a trace.
    pub(super) fn label(&mut self, label: &str) {
        self.pieces[0].label = label.into();
    }

    /// Makes two pieces of a whole body, and returns the index of the second.
    pub(super) fn halve(&mut self) -> usize {
        let middle = self.pieces[0].bytes.len() / 2;
        let front = take_front(&mut self.pieces[0], middle);
        self.pieces.insert(0, front);
        1
    }

    /// Puts `last` in place of the pieces from `index` on, and ends the body cleanly.
    pub(super) fn end_with(&mut self, index: usize, last: Vec<u8>, label: &str) {
        let mut last = piece(last, label);
        // An error comes when something has gone wrong, and so never in one read with a delta.
        if !last.bytes.is_empty() {
            last.pause = PAUSE_BEFORE_BREAK;
        }
        self.pieces.truncate(index);
        self.pieces.push(last);
        self.cut = None;
        self.announce_what_is_left();
    }

    /// Drops the pieces from `index` on, and breaks the connection after a silence.
    pub fn cut(&mut self, index: usize, silence: Duration, label: &str) {
        self.pieces.truncate(index);
        self.pieces.push(piece(Bytes::new(), label));
        self.cut = Some(silence.max(PAUSE_BEFORE_BREAK));
    }

    /// Goes silent before the piece at `index`, and then carries on.
    pub(super) fn stall(&mut self, index: usize, silence: Duration, label: &str) {
        self.pieces[index].pause = silence;
        self.pieces.insert(index, piece(Bytes::new(), label));
    }

    /// Spoils the JSON in a piece, and leaves its framing sound.
    pub(super) fn garble(&mut self, index: usize, framing: Option<Framing>, label: &str) {
        let piece = &mut self.pieces[index];
        let mut bytes = piece.bytes.to_vec();
        // This framing has checksums, so the frame must be written anew.
        if framing == Some(Framing::AwsEvents)
            && let Some(mut event) = aws_events::Event::read(&bytes)
        {
            spoil_json(&mut event.payload);
            bytes.clear();
            event.write(&mut bytes);
        } else {
            spoil_json(&mut bytes);
        }
        piece.bytes = bytes.into();
        piece.label = label.into();
        self.announce_what_is_left();
    }

    fn announce_what_is_left(&mut self) {
        if let Some(length) = &mut self.length {
            *length = self.pieces.iter().map(|piece| piece.bytes.len()).sum();
        }
    }

    /// Spells each server-sent event as the variants have it, and says whether that changed any.
    pub(super) fn respell(&mut self, variants: &BTreeSet<Variant>) -> bool {
        let events = self
            .pieces
            .iter_mut()
            .filter(|piece| !piece.bytes.is_empty());
        let mut has_changed = false;
        for (index, event) in events.enumerate() {
            let respelled = respell::event(&event.bytes, index, variants);
            has_changed |= event.bytes != respelled;
            event.bytes = respelled.into();
        }
        has_changed
    }

    /// Cuts the body into separate writes, and returns the offsets at which it did.
    pub(super) fn split(&mut self, split: &Split, seed: u64) -> Vec<(usize, Place)> {
        let splits = split.offsets(&joined(&self.pieces), seed);
        if splits.is_empty() {
            return splits;
        }
        let share = SPLIT_TIME / splits.len() as u32;
        let pause = share.clamp(SHORTEST_SPLIT_PAUSE, LONGEST_SPLIT_PAUSE);

        let mut offsets = splits.iter().map(|&(offset, _)| offset).peekable();
        let mut start = 0;
        for mut piece in std::mem::take(&mut self.pieces) {
            let end = start + piece.bytes.len();
            while let Some(offset) = offsets.next_if(|&offset| offset < end) {
                if offset > start {
                    self.pieces.push(take_front(&mut piece, offset - start));
                }
                start = offset;
                piece.pause = piece.pause.max(pause);
            }
            self.pieces.push(piece);
            start = end;
        }

        // A client takes a while to get from the head to its first read of the body.
        let first = &mut self.pieces[0];
        first.pause = first.pause.max(LONGEST_SPLIT_PAUSE);
        splits
    }

    /// Gathers the pieces that have no delay between them into one write.
    pub(super) fn into_playback(
        mut self,
        mut head: hyper::Response<()>,
        trace: Option<Arc<Trace>>,
    ) -> Playback {
        if !self.is_stream() {
            // Without a stream, an API sends nothing until it has generated everything.
            self.silence += std::mem::take(&mut self.pieces[0].wait);
        }
        let takes_time = self.cut.is_some() || self.pieces.iter().any(Piece::is_delayed);
        let body = if takes_time {
            if let Some(length) = self.length {
                head.headers_mut().insert(CONTENT_LENGTH, length.into());
            }
            Body::Writes {
                writes: Box::new(gather(self.pieces).into_iter()),
                cut: self.cut,
            }
        } else {
            Body::AtOnce(self.pieces)
        };
        Playback {
            silence: self.silence,
            head,
            body,
            trace,
        }
    }
}

/// Turns the last closing brace round, or adds an opening one.
fn spoil_json(bytes: &mut Vec<u8>) {
    match memchr::memrchr(b'}', bytes) {
        Some(brace) => bytes[brace] = b'{',
        None => bytes.insert(bytes.trim_ascii_end().len(), b'{'),
    }
}

fn gather(pieces: Vec<Piece>) -> Vec<Vec<Piece>> {
    let mut writes: Vec<Vec<Piece>> = Vec::new();
    for piece in pieces {
        match writes.last_mut() {
            Some(write) if !piece.is_delayed() => write.push(piece),
            _ => writes.push(vec![piece]),
        }
    }
    writes
}

fn piece(bytes: impl Into<Bytes>, label: &str) -> Piece {
    Piece {
        bytes: bytes.into(),
        label: label.into(),
        ..Piece::default()
    }
}

/// A frame that starts with an event's name is labelled with it.
fn labelled(frame: Bytes) -> Piece {
    let rest = frame.strip_prefix(b"event:").unwrap_or_default();
    let name = rest.split(|&byte| byte == b'\n').next().unwrap_or_default();
    let label = excerpt(String::from_utf8_lossy(name).trim(), MAX_LABEL_CHARS);
    piece(frame, &label)
}

/// Leaves the bytes from `offset` on in the piece, and returns those before, which take over its delays.
fn take_front(piece: &mut Piece, offset: usize) -> Piece {
    Piece {
        bytes: piece.bytes.split_to(offset),
        wait: std::mem::take(&mut piece.wait),
        pause: std::mem::take(&mut piece.pause),
        label: piece.label.clone(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn stream(frames: &[&'static str]) -> Schedule {
        Schedule::stream(frames.iter().map(|frame| Bytes::from(*frame)))
    }

    fn writes(schedule: Schedule) -> Vec<Bytes> {
        let writes = gather(schedule.pieces);
        writes.iter().map(|write| joined(write)).collect()
    }

    #[test]
    fn a_stall_makes_two_writes_of_a_stream() {
        let mut schedule = stream(&["a", "b", "c"]);
        schedule.stall(2, Duration::from_secs(1), "stall");
        assert_eq!(writes(schedule), ["ab", "c"]);
    }

    #[test]
    fn a_cut_body_announces_all_and_an_early_end_only_what_it_sends() {
        let mut cut = Schedule::whole("abcd");
        let middle = cut.halve();
        cut.cut(middle, Duration::ZERO, "cut");
        assert_eq!(cut.length, Some(4));
        assert_eq!(writes(cut), ["ab"]);

        let mut ended = Schedule::whole("abcd");
        let middle = ended.halve();
        ended.end_with(middle, Vec::new(), "early_end");
        assert_eq!(ended.length, Some(2));
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn a_split_keeps_the_bytes_and_starts_a_write_at_each_offset(
            frames in prop::collection::vec("[a-zé:\r\n]{0,20}", 1..6),
            seed: u64,
        ) {
            let mut schedule = Schedule::stream(frames.iter().cloned().map(Bytes::from));
            let splits = schedule.split(&Split::Anywhere, seed);
            let writes = writes(schedule);
            prop_assert_eq!(writes.concat(), frames.concat().into_bytes());

            let mut ends = Vec::new();
            let mut end = 0;
            for write in &writes {
                end += write.len();
                ends.push(end);
            }
            ends.pop();
            let offsets: Vec<usize> = splits.iter().map(|&(offset, _)| offset).collect();
            prop_assert_eq!(ends, offsets);
        }
    }
}
