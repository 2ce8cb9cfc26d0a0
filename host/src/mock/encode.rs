//! Has the provider write a reply, and has delivery apply its faults, pacing and variants.

use anyhow::{Result, ensure};
use bytes::Bytes;

use super::assignment::Assignment;
use super::call::Call;
use crate::components::catalog::Provider;
use crate::delivery::fault::is_http_error;
use crate::delivery::{Answer, Draft, Plan, Schedule, Wording, head_of, respell};
use crate::model::{Content, Order, Outline, Response, Variant};
use crate::session::Entry;

/// What the client gets. The entry is told what the plan did.
pub async fn answer(
    call: &Call<'_>,
    assignment: &Assignment,
    plan: Plan<'_>,
    mut order: Order,
    entry: &mut Entry,
) -> Result<Answer> {
    if let Content::Reply(reply) = &mut order.content {
        reply.faults = Vec::from_iter(plan.fault().cloned());
    }
    if plan.is_plain() {
        return Ok(call.answer_at_once(write(&call.provider, &order).await?));
    }

    let plan = plan.in_whole_frames(call.is_message());
    let context = order.context.clone();
    let wording = Wording {
        provider: Some(&call.provider),
        id: &assignment.id,
        context: &context,
    };
    // The boxes keep the future of a plain request small.
    let draft = Box::pin(draft(call, &plan, order)).await?;
    let (answer, effects) = Box::pin(plan.apply(draft, &wording)).await?;
    if let Some(fault) = &effects.fault {
        assignment.note_fault(call, fault, entry);
    }
    entry.received.fault = effects.fault.map(|fault| fault.kind);
    entry.received.variant = (!effects.variants.is_empty()).then(|| effects.variants.to_string());
    entry.trace = effects.trace;
    Ok(answer)
}

/// What the provider writes, with the headers that the reply asks for.
async fn write(provider: &Provider, order: &Order) -> Result<Response> {
    let mut response = provider.encode(order).await?;
    if let Content::Reply(reply) = &order.content {
        for (name, value) in &reply.headers {
            response
                .headers
                .retain(|(present, _)| !present.eq_ignore_ascii_case(name));
            response.headers.push((name.clone(), value.clone()));
        }
    }
    Ok(response)
}

async fn draft(call: &Call<'_>, plan: &Plan<'_>, mut order: Order) -> Result<Draft> {
    order.shaping = order.stream.then(|| plan.shaping());
    let mut response = write(&call.provider, &order).await?;
    let mut varied = Vec::new();
    if let Some((variants, other)) = vary(&call.provider, plan, &mut order, &response).await? {
        varied = variants;
        response = other;
    }

    let is_replaced = plan
        .fault()
        .is_some_and(|fault| is_http_error(fault, order.stream));
    if !is_replaced {
        call.remember(&mut response);
    }

    let head = head_of(&response);
    let mut outline = outline(&call.provider, &mut response)?;
    let schedule = if order.stream {
        Schedule::stream(response.frames.into_iter().map(Bytes::from))
    } else {
        outline.deltas = vec![(0, content_bytes(&order))];
        Schedule::whole(response.frames.concat())
    };
    Ok(Draft {
        head,
        schedule,
        outline,
        varied,
    })
}

/// Encodes the reply again with the variants that change its events, if there are any and they do.
///
/// It takes two encodings, since only the outline of the `plain` one says which variants are legal.
async fn vary(
    provider: &Provider,
    plan: &Plan<'_>,
    order: &mut Order,
    plain: &Response,
) -> Result<Option<(Vec<Variant>, Response)>> {
    let Some(outline) = &plain.outline else {
        return Ok(None);
    };
    let variants = plan.event_variants(&outline.variants);
    if variants.is_empty() {
        return Ok(None);
    }
    let (Some(shaping), Content::Reply(reply)) = (&mut order.shaping, &mut order.content) else {
        return Ok(None);
    };
    respell::recut(reply, &variants);
    shaping.variants.clone_from(&variants);
    let varied = write(provider, order).await?;
    Ok((varied.frames != plain.frames).then_some((variants, varied)))
}

/// The provider's outline. If it gave none, each frame counts as a delta and the last as the ending.
fn outline(provider: &Provider, response: &mut Response) -> Result<Outline> {
    let frame_count = response.frames.len();
    let Some(outline) = response.outline.take() else {
        return Ok(Outline {
            deltas: response.frames.iter().map(Vec::len).enumerate().collect(),
            ending: frame_count.saturating_sub(1),
            ..Outline::default()
        });
    };
    let delta_frames = || outline.deltas.iter().map(|&(frame, _)| frame);
    let is_in_order = delta_frames().is_sorted_by(|frame, next| frame < next);
    let is_inside = delta_frames()
        .chain([outline.ending])
        .all(|frame| frame < frame_count);
    ensure!(
        is_in_order && is_inside,
        "provider {}: its outline does not fit its {frame_count} frames",
        provider.name
    );
    Ok(outline)
}

fn content_bytes(order: &Order) -> usize {
    match &order.content {
        Content::Reply(reply) => {
            let chunks = reply.parts.iter().flat_map(|part| part.chunks());
            chunks.map(String::len).sum()
        }
        Content::Transcript(transcript) => transcript.text().len(),
        _ => 0,
    }
}
