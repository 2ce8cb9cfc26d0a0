//! A recorded response as a draft, to which delivery applies faults, pacing and variants as for the mock.
//!
//! The host knows no API's JSON, so the request's provider is asked how its errors are worded and which
//! variants are legal. What it declares for the recorder says which frames are deltas.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use bytes::Bytes;
use hyper::http::request::Parts;
use serde_json::Value;

use super::answer::{Cut, Head, RecordedBody};
use super::pace::{LONGEST_WAIT, Pace};
use super::timing;
use crate::canonical::Json;
use crate::components::catalog::{Catalog, Provider, Routed};
use crate::delivery::{Draft, Plan, Schedule, Wording};
use crate::framing::Frame;
use crate::http::{body, head};
use crate::model::{Content, Decoded, Order, Outline, Recording, Reply, Variant};
use crate::recording::traffic::event::aws_chunk;
use crate::recording::traffic::{Field, at_mut};

/// The seed of the ids in an error that a provider words during a replay.
const ID: &str = "000000000000000000000000";

/// What a request's provider makes of it.
#[derive(Default)]
pub struct Api {
    /// Absent if no provider has the request's route.
    provider: Option<Arc<Provider>>,
    /// What the provider kept from decoding the request, or null.
    context: Value,
    /// Whether it is a request that no model answers, such as a token count. Faults spare those.
    pub is_spared: bool,
}

impl Api {
    /// Takes the body as it was `sent`.
    pub async fn of(catalog: &Catalog, parts: &Parts, sent: Bytes) -> Result<Self> {
        let mut head = head::masked(parts);
        head.whole = true;
        let Routed::To(provider) = catalog.route(&head).await? else {
            return Ok(Self::default());
        };
        let mut api = Self::default();
        // A recording may hold a request that the provider refuses. It then words errors without context.
        if let Ok(body) = body::decompress(&parts.headers, sent).await {
            match provider.decode(&head, &body).await? {
                Decoded::Turn { context, .. } | Decoded::Speech { context, .. } => {
                    api.context = context;
                }
                Decoded::Answer { .. } | Decoded::Embeddings { .. } => api.is_spared = true,
                Decoded::Refusal(_)
                | Decoded::Unserved(_)
                | Decoded::Socket { .. }
                | Decoded::Recall(_)
                | Decoded::RecallAll(_) => {}
            }
        }
        api.provider = Some(provider);
        Ok(api)
    }

    pub fn wording(&self) -> Wording<'_> {
        Wording {
            provider: self.provider.as_deref(),
            id: ID,
            context: &self.context,
        }
    }

    /// The outline of a stream like the recorded one, for its legal variants and its wording of the error.
    async fn sample_outline(&self, plan: &Plan<'_>) -> Outline {
        let Some(provider) = &self.provider else {
            return Outline {
                variants: Variant::SSE.into(),
                ..Outline::default()
            };
        };
        let mut reply = Reply::text("sample").with_usage(0, 0);
        reply.model = Some(String::new());
        let order = Order {
            id: ID.into(),
            context: self.context.clone(),
            stream: true,
            content: Content::Reply(reply),
            shaping: Some(plan.shaping()),
        };
        // A provider that cannot write a reply to this request, such as one for speech, has no outline.
        let sample = provider.encode(&order).await.ok();
        sample.and_then(|sample| sample.outline).unwrap_or_default()
    }
}

/// `declared` is what the call's provider declares for the recorder.
pub async fn draft(
    head: Head,
    body: RecordedBody,
    api: &Api,
    declared: &Recording,
    plan: &Plan<'_>,
    pace: Pace,
) -> Result<Draft> {
    let content_fields = content_fields(declared)?;
    let frames: Vec<Bytes> = body.frames.iter().map(|frame| frame.bytes).collect();
    let frame_count = frames.len();
    let (mut schedule, outline) = if body.is_stream() {
        let deltas = find_deltas(&body, &content_fields);
        let after_deltas = deltas.last().map_or(0, |&(frame, _)| frame + 1);
        let outline = Outline {
            deltas,
            ending: after_deltas.min(frame_count.saturating_sub(1)),
            ..api.sample_outline(plan).await
        };
        (Schedule::stream(frames), outline)
    } else {
        let bytes = body.frames.bytes();
        let outline = Outline {
            deltas: vec![(0, bytes.len())],
            ..Outline::default()
        };
        (Schedule::whole(bytes), outline)
    };

    let waits = timing::pieces(body.frames, head.at_ms, pace).map(|piece| piece.wait);
    schedule.keep_time(pace.time_until(head.at_ms), waits);
    match body.cut {
        Some(Cut::ByUpstream { .. }) => schedule.cut(frame_count, Duration::ZERO, ""),
        Some(Cut::ByClient) => schedule.cut(frame_count, LONGEST_WAIT, ""),
        None => {}
    }
    Ok(Draft {
        head: head.into_response(),
        schedule,
        outline,
        varied: Vec::new(),
    })
}

/// The places in an event at which a provider's deltas have their content.
fn content_fields(declared: &Recording) -> Result<Vec<Field>> {
    let mut fields = Vec::new();
    for fragments in &declared.fragments {
        fields.extend(Field::parse_all(&fragments.at)?);
    }
    Ok(fields)
}

/// The index of each frame that has content, and how many bytes of it. If none has, all count whole.
fn find_deltas(body: &RecordedBody, content_fields: &[Field]) -> Vec<(usize, usize)> {
    let mut deltas = Vec::new();
    if let Some(framing) = body.framing {
        let mut frame_ends = body.frames.ends().enumerate().peekable();
        for found in framing.read(&body.frames.bytes()) {
            while frame_ends.next_if(|&(_, end)| end < found.end).is_some() {}
            let bytes = content_bytes(found.frame, content_fields);
            if let Some((index, _)) = frame_ends.next_if(|_| bytes > 0) {
                deltas.push((index, bytes));
            }
        }
    }
    if deltas.is_empty() {
        let sizes = body.frames.iter().map(|frame| frame.bytes.len());
        deltas = sizes.enumerate().collect();
    }
    deltas
}

fn content_bytes(frame: Frame, content_fields: &[Field]) -> usize {
    let data = match frame {
        Frame::Event(event) => event.data.unwrap_or_default(),
        Frame::AwsEvent(event) => match aws_chunk::unwrapped(&event.payload) {
            Some((piece, _)) => piece,
            None => event.payload,
        },
        Frame::Line(data) | Frame::Element(data) | Frame::Stray(data) => data,
    };
    let Ok(json) = String::from_utf8_lossy(&data).parse::<Json>() else {
        return 0;
    };
    let mut event = Json::object([("body", json)]);
    let mut bytes = 0;
    for field in content_fields {
        for place in field.places(&event) {
            if let Some(Json::Text(text)) = at_mut(&mut event, &place) {
                bytes += text.as_bytes().len();
            }
        }
    }
    bytes
}
