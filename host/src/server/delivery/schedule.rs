//! A response body as pieces, each with the time at which it goes out.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use bytes::Bytes;

use super::{Place, Seeded, Split, Trace, Variants, pacing, respell};
use crate::model::{Pacing, Variant};
use crate::text::excerpt;

/// Shared among the splits of a body, within the bounds below, so that a lone split gets a long pause.
const SPLIT_TIME: Duration = Duration::from_millis(400);
const SHORTEST_PAUSE: Duration = Duration::from_millis(3);
const LONGEST_PAUSE: Duration = Duration::from_millis(100);
/// Some clients drop what they have not yet read when the connection breaks.
const PAUSE_BEFORE_BREAK: Duration = Duration::from_millis(50);

#[derive(Default)]
pub(super) struct Piece {
    pub bytes: Bytes,
    /// Since the piece before was due, so that late timers do not add up.
    pub wait: Duration,
    /// Since the piece before was written, so that the client has time to read it.
    pub pause: Duration,
    pub label: String,
}

#[derive(Default)]
pub struct Schedule {
    pub(super) pieces: Vec<Piece>,
    /// The connection breaks this long after the last piece.
    pub(super) cut: Option<Duration>,
    /// How many bytes the cut keeps back.
    pub(super) withheld: usize,
    /// It is no stream, so its length is announced.
    pub(super) whole: bool,
    sse: bool,
    pub trace: Option<Arc<Trace>>,
}

impl Piece {
    fn new(bytes: impl Into<Bytes>, label: &str) -> Self {
        Self {
            bytes: bytes.into(),
            label: label.into(),
            ..Self::default()
        }
    }

    pub fn is_delayed(&self) -> bool {
        !(self.wait.is_zero() && self.pause.is_zero())
    }

    /// Keeps the bytes from `at` on, and returns those before, which take over the delays.
    fn take_front(&mut self, at: usize) -> Self {
        let (wait, pause) = (
            std::mem::take(&mut self.wait),
            std::mem::take(&mut self.pause),
        );
        Self {
            wait,
            pause,
            ..Self::new(self.bytes.split_to(at), &self.label)
        }
    }
}

impl Schedule {
    /// There is always at least one piece.
    pub(super) fn new(frames: Vec<Vec<u8>>, sse: bool, whole: bool) -> Self {
        let frames = if whole || frames.is_empty() {
            vec![frames.concat()]
        } else {
            frames
        };
        let piece = |frame: Vec<u8>| {
            let name = frame
                .strip_prefix(b"event:")
                .and_then(|rest| rest.split(|byte| *byte == b'\n').next());
            let label = excerpt(
                String::from_utf8_lossy(name.unwrap_or_default()).trim(),
                100,
            );
            Piece::new(frame, &label)
        };
        Self {
            pieces: frames.into_iter().map(piece).collect(),
            whole,
            sse,
            ..Self::default()
        }
    }

    /// `deltas` are the index of a frame and the size of its content.
    pub(super) fn pace(
        &mut self,
        pace: &Pacing,
        deltas: &[(usize, usize)],
        rng: &mut Seeded,
    ) -> Result<()> {
        let deltas = if deltas.is_empty() { &[(0, 0)] } else { deltas };
        let waits = pacing::waits(pace, deltas.iter().map(|(_, bytes)| *bytes), rng)?;
        deltas
            .iter()
            .zip(waits)
            .for_each(|((frame, _), wait)| self.pieces[*frame].wait = wait);
        Ok(())
    }

    /// The body is an HTTP error, which is no stream whatever was asked for.
    pub(super) fn replace_reply(&mut self, label: &str) {
        (self.whole, self.pieces[0].label) = (true, label.into());
    }

    /// Makes two pieces of a whole body, and returns the index of the second.
    pub(super) fn halve(&mut self) -> usize {
        let middle = self.pieces[0].bytes.len() / 2;
        let front = self.pieces[0].take_front(middle);
        self.pieces.insert(0, front);
        1
    }

    /// An error body as the last frame, for a provider that does not word one itself.
    pub(super) fn wrap_error(&self, body: &[u8]) -> Vec<u8> {
        let data: String = String::from_utf8_lossy(body)
            .lines()
            .map(|line| format!("data: {line}\n"))
            .collect();
        if self.sse {
            format!("event: error\n{data}\n").into()
        } else {
            body.into()
        }
    }

    pub(super) fn end_with(&mut self, at: usize, last: Vec<u8>, label: &str) {
        self.pieces.truncate(at);
        // An error comes when something has gone wrong, and so never in one read with a delta.
        let pause = if last.is_empty() {
            Duration::ZERO
        } else {
            PAUSE_BEFORE_BREAK
        };
        self.pieces.push(Piece {
            pause,
            ..Piece::new(last, label)
        });
    }

    pub(super) fn cut(&mut self, at: usize, silence: Duration, label: &str) {
        self.withheld = self.pieces[at..]
            .iter()
            .map(|piece| piece.bytes.len())
            .sum();
        self.end_with(at, Vec::new(), label);
        self.cut = Some(silence.max(PAUSE_BEFORE_BREAK));
    }

    pub(super) fn stall(&mut self, at: usize, silence: Duration, label: &str) {
        self.pieces[at].pause = silence;
        self.pieces.insert(at, Piece::new(Bytes::new(), label));
    }

    /// Turns the piece's last closing brace round, or adds an opening one, and leaves its framing alone.
    pub(super) fn garble(&mut self, at: usize, label: &str) {
        let piece = &mut self.pieces[at];
        let mut bytes = piece.bytes.to_vec();
        match memchr::memrchr(b'}', &bytes) {
            Some(brace) => bytes[brace] = b'{',
            None => bytes.insert(bytes.trim_ascii_end().len(), b'{'),
        }
        (piece.bytes, piece.label) = (bytes.into(), label.into());
    }

    /// Applies the variants that respell events, or takes them out of `variants` if they change nothing.
    pub(super) fn respell(&mut self, variants: &mut Variants) {
        let mut changed = false;
        if self.sse
            && Variant::SSE
                .iter()
                .any(|kind| variants.kinds.contains(kind))
        {
            for (index, piece) in self
                .pieces
                .iter_mut()
                .filter(|piece| !piece.bytes.is_empty())
                .enumerate()
            {
                let respelled = respell::event(&piece.bytes, index, &variants.kinds);
                changed |= piece.bytes != respelled;
                piece.bytes = respelled.into();
            }
        }
        variants
            .kinds
            .retain(|kind| changed || !Variant::SSE.contains(kind));
    }

    /// Returns where it split.
    pub(super) fn split(&mut self, split: &Split, seed: u64) -> Vec<(usize, Place)> {
        let splits = split.offsets(&joined(&self.pieces), seed);
        let pause = (SPLIT_TIME / splits.len().max(1) as u32).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
        let (mut offsets, mut start) = (splits.iter().map(|(offset, _)| *offset).peekable(), 0);
        for mut piece in std::mem::take(&mut self.pieces) {
            let end = start + piece.bytes.len();
            while let Some(offset) = offsets.next_if(|offset| *offset < end) {
                if offset > start {
                    self.pieces.push(piece.take_front(offset - start));
                }
                (start, piece.pause) = (offset, piece.pause.max(pause));
            }
            self.pieces.push(piece);
            start = end;
        }
        if !splits.is_empty() {
            // A client takes a while to get from the head to its first read of the body.
            self.pieces[0].pause = self.pieces[0].pause.max(LONGEST_PAUSE);
        }
        splits
    }
}

pub(super) fn joined(pieces: &[Piece]) -> Vec<u8> {
    pieces
        .iter()
        .map(|piece| &piece.bytes[..])
        .collect::<Vec<_>>()
        .concat()
}
