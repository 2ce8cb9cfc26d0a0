//! From a provider's frames to a response body: faults, pacing and variants.
//!
//! A [`Plan`] says what is to happen to one reply. It has the provider encode the reply, and lays
//! the frames out as a [`Schedule`] of writes, which `body` plays.

mod body;
pub mod fault;
pub mod pacing;
mod respell;
mod schedule;
mod split;
mod variants;

use std::sync::Mutex;

use anyhow::{Result, ensure};
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus as Seeded;

use crate::components::catalog::Provider;
use crate::model::{
    Content, Fault, FaultKind, Moment, Order, Outline, Pacing, Received, Reply, Response, Shaping,
    Variant,
};
pub use schedule::Schedule;
pub use split::{Place, Split};
pub use variants::Variants;

/// A fault is placed by the deltas and the ending of a stream, which these change.
const MOVE_FAULTS: [Variant; 4] = [
    Variant::TinyDeltas,
    Variant::EmptyDeltas,
    Variant::UsageOnly,
    Variant::Interleave,
];

/// What the user asks of every reply. A scenario's own faults and pacing come first.
#[derive(Clone, Debug, Default)]
pub struct Conditions {
    pub faults: Vec<Fault>,
    pub pacing: Option<Pacing>,
    pub variants: Variants,
    pub seed: u64,
}

/// What a case learns of one response.
#[derive(Debug, Default)]
pub struct Trace {
    /// The variants that its provider would allow.
    pub legal: Vec<Variant>,
    /// Where it was split.
    pub splits: Vec<(usize, Place)>,
    /// Grows as the body goes out.
    pub timeline: Mutex<Vec<Moment>>,
}

pub struct Plan<'a> {
    fault: Option<Fault>,
    pacing: Option<Pacing>,
    variants: &'a Variants,
    seed: u64,
    traced: bool,
}

impl<'a> Plan<'a> {
    /// `None` if the reply can go out as it is.
    pub fn new(
        conditions: &'a Conditions,
        reply: &Reply,
        received: &Received,
        traced: bool,
    ) -> Option<Self> {
        let fault = reply
            .faults
            .iter()
            .chain(&conditions.faults)
            .find(|fault| fault.hits(received.attempt))
            .cloned();
        let (pacing, variants) = (reply.pacing.or(conditions.pacing), &conditions.variants);
        // Not the reply's id, which changes with the name of a case's folder.
        let seed = conditions.seed.rotate_left(32) ^ received.turn as u64;
        let needed = traced || fault.is_some() || pacing.is_some() || !variants.is_empty();
        needed.then_some(Self {
            fault,
            pacing,
            variants,
            seed,
            traced,
        })
    }

    /// Returns the response without its frames, which are in the schedule. Notes what was done in `received`.
    pub async fn encode(
        self,
        provider: &Provider,
        mut order: Order,
        received: &mut Received,
    ) -> Result<(Response, Schedule)> {
        let (mut response, mut applied) = match &self.fault {
            Some(fault) if fault::replaces_reply(fault, order.stream) => (
                fault::error_response(provider, &order, fault).await?,
                Variants::default(),
            ),
            _ => self.encode_reply(provider, &mut order).await?,
        };
        let outline = outline(provider, &mut response)?;
        let mut schedule = Schedule::new(
            std::mem::take(&mut response.frames),
            is_sse(&response),
            !order.stream,
        );
        if let Some(pacing) = self.pacing.filter(|_| response.status < 400) {
            let deltas = if order.stream {
                outline.deltas.clone()
            } else {
                vec![(0, content_bytes(&order))]
            };
            schedule.pace(&pacing, &deltas, &mut Seeded::seed_from_u64(self.seed))?;
        }
        if let Some(fault) = &self.fault {
            fault::strike(&mut schedule, fault, &outline, provider, &order).await?;
        }
        schedule.respell(&mut applied);
        let splits = self
            .variants
            .split
            .as_ref()
            .map(|split| schedule.split(split, self.seed))
            .unwrap_or_default();
        applied.split = self.variants.split.clone().filter(|_| !splits.is_empty());

        received.fault = self.fault.map(|fault| fault.kind);
        received.variant = (!applied.is_empty()).then(|| applied.to_string());
        schedule.trace = self.traced.then(|| {
            Trace {
                legal: outline.variants,
                splits,
                ..Trace::default()
            }
            .into()
        });
        Ok((response, schedule))
    }

    /// Encodes twice if a variant changes the events: only the first outline says whether it may.
    async fn encode_reply(
        &self,
        provider: &Provider,
        order: &mut Order,
    ) -> Result<(Response, Variants)> {
        let erring = self
            .fault
            .as_ref()
            .filter(|fault| fault.kind == FaultKind::ErrorEvent);
        let (error, after_deltas) = (
            erring.map(fault::api_error),
            erring.map_or(0, fault::after_deltas),
        );
        order.shaping = order.stream.then_some(Shaping {
            variants: Vec::new(),
            error,
            after_deltas,
        });
        let plain = provider.encode(order).await?;

        let legal = plain
            .outline
            .as_ref()
            .map_or(&[][..], |outline| &outline.variants);
        let moves_fault = |kind: &Variant| self.fault.is_some() && MOVE_FAULTS.contains(kind);
        let wanted = self
            .variants
            .kinds
            .iter()
            .copied()
            .filter(|kind| legal.contains(kind) && !moves_fault(kind));
        let (of_bytes, of_events): (Vec<_>, Vec<_>) =
            wanted.partition(|kind| Variant::SSE.contains(kind));
        let (Some(shaping), Content::Reply(reply), false) =
            (&mut order.shaping, &mut order.content, of_events.is_empty())
        else {
            return Ok((plain, Variants::of(of_bytes)));
        };
        respell::recut(reply, &of_events);
        shaping.variants.clone_from(&of_events);
        let varied = provider.encode(order).await?;
        let changed = varied.frames != plain.frames;
        Ok((
            varied,
            Variants::of(
                of_bytes
                    .into_iter()
                    .chain(of_events.into_iter().filter(|_| changed)),
            ),
        ))
    }
}

/// The provider's outline, or a guess if it gave none.
fn outline(provider: &Provider, response: &mut Response) -> Result<Outline> {
    let frames = &response.frames;
    let Some(outline) = response.outline.take() else {
        let deltas = frames.iter().map(Vec::len).enumerate().collect();
        return Ok(Outline {
            deltas,
            ending: frames.len().saturating_sub(1),
            ..Outline::default()
        });
    };
    let in_order = outline.deltas.is_sorted_by(|a, b| a.0 < b.0);
    let inside = outline.ending < frames.len()
        && outline
            .deltas
            .last()
            .is_none_or(|(frame, _)| *frame < frames.len());
    ensure!(
        in_order && inside,
        "provider {}: its outline does not fit its {} frames",
        provider.name,
        frames.len()
    );
    Ok(outline)
}

fn is_sse(response: &Response) -> bool {
    let says_so = |(name, value): &(String, String)| {
        name.eq_ignore_ascii_case("content-type") && value.starts_with("text/event-stream")
    };
    response.headers.iter().any(says_so)
}

fn content_bytes(order: &Order) -> usize {
    let Content::Reply(reply) = &order.content else {
        return 0;
    };
    reply
        .parts
        .iter()
        .flat_map(|part| part.chunks())
        .map(String::len)
        .sum()
}
