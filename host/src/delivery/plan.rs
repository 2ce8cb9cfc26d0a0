//! Decides which fault, pace and variants a response gets, and applies them to its draft.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use hyper::header::CONTENT_TYPE;
use rand::SeedableRng;

use super::answer::Answer;
use super::pacing::MAX_WAIT;
use super::schedule::Schedule;
use super::trace::Trace;
use super::variants::Variants;
use super::wording::Wording;
use super::{Seeded, fault};
use crate::framing::{Framing, sse};
use crate::model::{Fault, FaultKind, Outline, Pacing, Reply, Shaping, Step, Variant};

const CLOSE_NORMAL: u16 = 1000;

/// A fault is placed by the deltas and the ending of a stream, which these variants change.
const MOVE_FAULTS: [Variant; 4] = [
    Variant::TinyDeltas,
    Variant::EmptyDeltas,
    Variant::UsageOnly,
    Variant::Interleave,
];

/// What the user's flags ask of every response.
#[derive(Clone, Debug, Default)]
pub struct Conditions {
    pub faults: Vec<Fault>,
    pub pacing: Option<Pacing>,
    pub variants: Variants,
    pub seed: u64,
}

impl Conditions {
    /// Whether they ask for anything at all.
    pub fn is_empty(&self) -> bool {
        self.faults.is_empty() && self.pacing.is_none() && self.variants.is_empty()
    }

    /// The plan for one attempt at the turn, or the recorded call, that has this position.
    pub fn plan(&self, position: usize, attempt: u32) -> Plan<'_> {
        Plan {
            fault: fault::first_to_hit(&self.faults, attempt),
            pacing: self.pacing,
            variants: Cow::Borrowed(&self.variants),
            // The reply's id would not do as a seed: it changes with the name of a case's folder.
            seed: self.seed.rotate_left(32) ^ position as u64,
            attempt,
            is_traced: false,
            keeps_frames_whole: false,
        }
    }
}

/// What is to happen to one response.
pub struct Plan<'a> {
    fault: Option<Fault>,
    pacing: Option<Pacing>,
    variants: Cow<'a, Variants>,
    seed: u64,
    attempt: u32,
    is_traced: bool,
    keeps_frames_whole: bool,
}

/// A response as its responder made it, before any fault, pacing or variant of its bytes.
pub struct Draft {
    pub head: hyper::Response<()>,
    pub schedule: Schedule,
    /// Which pieces of the schedule are deltas, and which variants are legal.
    pub outline: Outline,
    /// The variants that the responder has applied itself, because they change the events.
    pub varied: Vec<Variant>,
}

/// What a plan did, for the journal.
#[derive(Default)]
pub struct Effects {
    pub fault: Option<Fault>,
    /// The variants that changed the response.
    pub variants: Variants,
    pub trace: Option<Arc<Trace>>,
}

impl Plan<'_> {
    /// A reply's own faults, pacing and variants come before those of the flags.
    pub fn for_reply(self, reply: &Reply) -> Result<Self> {
        let variants = match &reply.variant {
            Some(names) => Cow::Owned(names.parse().context("the reply's `variant`")?),
            None => self.variants,
        };
        Ok(Self {
            fault: fault::first_to_hit(&reply.faults, self.attempt).or(self.fault),
            pacing: reply.pacing.or(self.pacing),
            variants,
            ..self
        })
    }

    /// Whether to keep a [`Trace`] of how the response goes out.
    pub fn traced(self, is_traced: bool) -> Self {
        Self { is_traced, ..self }
    }

    /// Whether each frame is a message on a socket, which cannot be split into separate writes.
    pub fn in_whole_frames(self, keeps_frames_whole: bool) -> Self {
        Self {
            keeps_frames_whole,
            ..self
        }
    }

    /// Whether the response can go out just as its responder made it.
    pub fn is_plain(&self) -> bool {
        self.fault.is_none() && self.pacing.is_none() && self.variants.is_empty() && !self.is_traced
    }

    pub fn fault(&self) -> Option<&Fault> {
        self.fault.as_ref()
    }

    /// What a provider must be told, so that it outlines a stream and words the error that will end it.
    pub fn shaping(&self) -> Shaping {
        match &self.fault {
            Some(fault) if fault.kind == FaultKind::ErrorEvent => Shaping {
                variants: Vec::new(),
                error: Some(fault::api_error(fault)),
                after_deltas: fault::after_deltas(fault),
            },
            _ => Shaping::default(),
        }
    }

    /// The wanted variants that only a provider can write, out of those that are `legal`.
    pub fn event_variants(&self, legal: &[Variant]) -> Vec<Variant> {
        let wanted = self.variants.kinds.iter().copied();
        wanted
            .filter(|kind| legal.contains(kind) && !Variant::SSE.contains(kind))
            .filter(|kind| self.fault.is_none() || !MOVE_FAULTS.contains(kind))
            .collect()
    }

    /// Turns a draft into what its client gets.
    pub async fn apply(self, draft: Draft, wording: &Wording<'_>) -> Result<(Answer, Effects)> {
        let mut draft = match &self.fault {
            Some(fault) if fault::is_http_error(fault, draft.schedule.is_stream()) => {
                error_draft(fault, wording).await?
            }
            _ => self.pace_and_strike(draft, wording).await?,
        };

        let mut variants = Variants::of(self.respell(&mut draft));
        variants.kinds.extend(draft.varied);
        let mut splits = Vec::new();
        if let Some(split) = self
            .variants
            .split
            .as_ref()
            .filter(|_| !self.keeps_frames_whole)
        {
            splits = draft.schedule.split(split, self.seed);
            variants.split = (!splits.is_empty()).then(|| split.clone());
        }

        let trace = self.is_traced.then(|| {
            Arc::new(Trace {
                legal: draft.outline.variants,
                splits,
                ..Trace::default()
            })
        });
        let playback = draft.schedule.into_playback(draft.head, trace.clone());
        let effects = Effects {
            fault: self.fault,
            variants,
            trace,
        };
        Ok((Answer::Timed(Box::new(playback)), effects))
    }

    async fn pace_and_strike(&self, mut draft: Draft, wording: &Wording<'_>) -> Result<Draft> {
        let is_error = draft.head.status().as_u16() >= 400;
        if let Some(pacing) = &self.pacing
            && !is_error
        {
            let mut random = Seeded::seed_from_u64(self.seed);
            let deltas = &draft.outline.deltas;
            draft.schedule.pace(pacing, deltas, &mut random)?;
        }
        if let Some(fault) = &self.fault {
            strike(&mut draft, fault, wording).await?;
        }
        Ok(draft)
    }

    /// Applies the legal variants that only spell events differently. Returns them if they changed any.
    fn respell(&self, draft: &mut Draft) -> BTreeSet<Variant> {
        let legal = &draft.outline.variants;
        let wanted: BTreeSet<Variant> = Variant::SSE
            .into_iter()
            .filter(|kind| self.variants.kinds.contains(kind) && legal.contains(kind))
            .collect();
        if !wanted.is_empty() && is_sse(&draft.head) && draft.schedule.respell(&wanted) {
            wanted
        } else {
            BTreeSet::new()
        }
    }
}

async fn error_draft(fault: &Fault, wording: &Wording<'_>) -> Result<Draft> {
    let (parts, body) = wording.fault(fault).await?.into_parts();
    let mut schedule = Schedule::whole(body);
    schedule.label(fault.kind.name());
    Ok(Draft {
        head: hyper::Response::from_parts(parts, ()),
        schedule,
        outline: Outline::default(),
        varied: Vec::new(),
    })
}

/// Makes the body go wrong: a stream after some of its deltas, and any other body half way.
async fn strike(draft: &mut Draft, fault: &Fault, wording: &Wording<'_>) -> Result<()> {
    let label = fault.kind.name();
    let after_deltas = fault::after_deltas(fault);
    let is_stream = draft.schedule.is_stream();
    let index = if is_stream {
        draft.outline.frames_before_fault(after_deltas)
    } else {
        draft.schedule.halve()
    };

    match fault.kind {
        FaultKind::Status | FaultKind::ErrorEvent => {
            let error = error_frame(draft, fault, wording).await?;
            draft.schedule.end_with(index, error, label);
        }
        FaultKind::EarlyEnd => {
            draft.schedule.end_with(index, Vec::new(), label);
            // On a socket, only a close can show that no more is coming.
            draft.head.extensions_mut().insert(Step::Close {
                code: CLOSE_NORMAL,
                reason: String::new(),
            });
        }
        FaultKind::Cut => draft.schedule.cut(index, Duration::ZERO, label),
        FaultKind::Stall => match fault.stall_ms.map(Duration::from_millis) {
            Some(silence) => draft.schedule.stall(index, silence, label),
            // A client that has gone cannot always be told from one that waits, so even this must end.
            None => draft.schedule.cut(index, MAX_WAIT, label),
        },
        // The very next frame would not do, as it may be one that a client has no need to parse.
        FaultKind::Malformed if is_stream => {
            let garbled = match draft.outline.deltas.get(after_deltas) {
                Some(&(next_delta, _)) => next_delta,
                None => draft.outline.ending,
            };
            draft
                .schedule
                .garble(garbled, framing_of(&draft.head), label);
        }
        FaultKind::Malformed => draft.schedule.garble(index, None, label),
    }
    Ok(())
}

/// The frame that ends a stream with an error: the provider's own, or else its error body as an event.
async fn error_frame(draft: &Draft, fault: &Fault, wording: &Wording<'_>) -> Result<Vec<u8>> {
    if let Some(frame) = &draft.outline.error {
        return Ok(frame.clone().into_bytes());
    }
    if let Some(frame) = &draft.outline.error_bytes {
        return Ok(frame.clone());
    }
    let body = wording.fault(fault).await?.into_body();
    if !is_sse(&draft.head) {
        return Ok(body.into());
    }
    Ok(sse::Event::named("error", body.trim_ascii_end()).to_bytes())
}

fn is_sse(head: &hyper::Response<()>) -> bool {
    framing_of(head) == Some(Framing::ServerSentEvents)
}

fn framing_of(head: &hyper::Response<()>) -> Option<Framing> {
    Framing::declared(head.headers().get(CONTENT_TYPE)?.to_str().ok()?)
}
