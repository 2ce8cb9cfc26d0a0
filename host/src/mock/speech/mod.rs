//! Answers a request for a transcript: of a file at once, or of `live` audio over a WebSocket.
//!
//! The `meter` measures the audio, and a `transcriber` asks the scenario what was said. For live audio,
//! the `timeline` says when each word is due.

mod live;
mod meter;
mod timeline;
mod transcriber;

use std::collections::VecDeque;

use anyhow::{Result, anyhow};
use bytes::Bytes;
use serde_json::Value;

use super::assignment::Assignment;
use super::attempt::derive_id_from;
use super::call::Call;
use super::encode;
use super::rejection::Rejection;
use super::select::{self, TOKEN};
use super::turn::{self, MAX_MODEL_CHARS};
use crate::components::catalog::Wanted;
use crate::delivery::{Answer, Wording};
use crate::http::listener;
use crate::http::socket::{NotAnOffer, Offer};
use crate::model::{
    ApiError, Arrival, Audio, Content, Conversation, Fault, FaultKind, Head, LiveEvent, Message,
    Order, Received, Request, Role, Span, Speech, Transcript,
};
use crate::session::{Entry, Progress};
use crate::text::excerpt;
use live::LiveStream;
use meter::{Meter, not_audio};
use timeline::Timeline;
use transcriber::{FileAnswer, Transcriber};

/// `context` is what the provider kept from decoding the request.
pub async fn answer(
    call: Call<'_>,
    mut speech: Speech,
    context: &Value,
    offer: Result<Offer, NotAnOffer>,
    entry: &mut Entry,
) -> Result<Answer, Rejection> {
    let is_live = matches!(speech.arrival, Arrival::Live { .. });
    entry.received.model = excerpt(&speech.model, MAX_MODEL_CHARS);
    entry.received.stream = speech.stream || is_live;
    let progress = Progress::default();
    entry.audio = Some(progress.clone());
    if speech.arrival == Arrival::File {
        // The journal has the audio's measures in place of its bytes.
        entry.body = Bytes::new();
    }
    let audio = measure(&speech, &progress).map_err(Rejection::refused)?;
    if is_live && let Err(error) = &offer {
        let message = format!("live audio needs a WebSocket handshake: {error}");
        return Err(Rejection::refused(ApiError::invalid(message)));
    }

    let conversation = conversation_of(call.head, &speech);
    let assignment = assign(&call, &conversation, &audio, speech.turn).await?;
    entry.scenario = Some(assignment.scenario.name.clone());
    entry.received.kind = Received::TURN.into();
    entry.received.attempt = assignment.attempt;
    let mut transcriber = Transcriber {
        request: Request {
            scenario: assignment.scenario.name.clone(),
            data: assignment.scenario.data.clone(),
            attempt: assignment.attempt,
            provider: call.provider.name.clone(),
            model: conversation.model,
            stream: entry.received.stream,
            messages: conversation.messages,
            speech: true,
            audio: std::mem::take(&mut speech.audio),
            ..Request::default()
        },
        scenario: assignment.scenario.clone(),
        flag_faults: call.settings.conditions.faults.clone(),
        flag_pacing: call.settings.conditions.pacing,
    };
    let order_for = |content: Content| Order {
        id: assignment.id.clone(),
        context: context.clone(),
        stream: speech.stream,
        content,
        shaping: None,
    };

    let Arrival::Live { idle_ms, pause_ms } = speech.arrival else {
        let FileAnswer { spans, delivery } = transcriber.whole_file(speech.turn).await?;
        let order = order_for(Content::Transcript(fit(spans, audio, speech.arrival)));
        let plan = call.settings.conditions.plan(0, assignment.attempt);
        let plan = plan.for_reply(&delivery)?;
        return Ok(encode::answer(&call, &assignment, plan, order, entry).await?);
    };

    // Asking now makes a miss an HTTP error, which clients report better than they do a close.
    if let Some(fault) = transcriber.utterance(0).await?.fault {
        assignment.note_fault(&call, &fault, entry);
        if fault.kind == FaultKind::Status {
            return refuse(&call, &assignment, context, &fault, entry).await;
        }
    }
    let stream = LiveStream {
        session: call.session.clone(),
        provider: call.provider.clone(),
        transcriber,
        taken: assignment.taken.clone().filter(|taken| taken.attempt == 1),
        order: order_for(Content::Live(LiveEvent::Opened)),
        meter: Meter::new(speech.raw),
        timeline: Timeline::new(pause_ms),
        turn: 0,
        waits: VecDeque::new(),
        seed: call.settings.conditions.seed,
        limits: live::Limits::new(call.settings.live_limits, idle_ms),
        progress,
    };
    Ok(stream.open(offer?).await?)
}

/// Checks the audio that has come with the request, and notes its measures.
fn measure(speech: &Speech, progress: &Progress) -> Result<Audio, ApiError> {
    let mut meter = Meter::new(speech.raw);
    let checked = meter.feed(&speech.audio).and_then(|()| meter.finish());
    progress.set(meter.audio());
    if speech.arrival == Arrival::File {
        if speech.audio.is_empty() {
            return Err(not_audio("it is empty"));
        }
        checked?;
    }
    Ok(meter.audio())
}

/// What a scenario is chosen by: the request's prompt, and any query parameter that holds a token.
fn conversation_of(head: &Head, speech: &Speech) -> Conversation {
    let mut messages = Vec::new();
    for (_, value) in &head.query {
        if value.contains(TOKEN) {
            messages.push(Message::new(Role::User, value));
        }
    }
    if !speech.prompt.is_empty() {
        messages.push(Message::new(Role::User, &speech.prompt));
    }
    Conversation {
        model: speech.model.clone(),
        messages,
        ..Conversation::default()
    }
}

/// An inline reply comes first, and then the scenarios.
async fn assign(
    call: &Call<'_>,
    conversation: &Conversation,
    audio: &Audio,
    turn: Option<usize>,
) -> Result<Assignment> {
    // Audio that is not kept is told from other audio by its turn.
    let heard = turn.map_or_else(|| audio.sha256.clone(), |turn| turn.to_string());
    let key = derive_id_from(&(&conversation.messages, &heard));
    if let Some(assignment) = Assignment::inline(call, &key, Wanted::Words, conversation) {
        return Ok(assignment);
    }

    let is_named =
        select::token(conversation).is_some() || call.head.header(select::HEADER).is_some();
    let scenario = match turn::choose(call, conversation).await {
        Ok(choice) => choice.scenario,
        Err(error) if is_named => return Err(error),
        Err(error) => {
            return Err(anyhow!(
                "{error:#}; with audio, {TOKEN}NAME may be in any query parameter, such as `tag`"
            ));
        }
    };
    let id = derive_id_from(&(&scenario.name, &conversation.messages, &heard));
    Ok(Assignment {
        attempt: call.session.attempts.count(&id),
        scenario,
        id,
        taken: None,
    })
}

/// Answers with the HTTP error that a fault stands for.
async fn refuse(
    call: &Call<'_>,
    assignment: &Assignment,
    context: &Value,
    fault: &Fault,
    entry: &mut Entry,
) -> Result<Answer, Rejection> {
    entry.received.fault = Some(fault.kind);
    let wording = Wording {
        provider: Some(&call.provider),
        id: &assignment.id,
        context,
    };
    let response = wording.fault(fault).await?;
    Ok(Answer::Whole(response.map(listener::full)))
}

/// A file has every utterance, so they are hurried if it is too short for them.
fn fit(mut utterances: Vec<Span>, mut audio: Audio, arrival: Arrival) -> Transcript {
    let scripted_ms = utterances.last().map_or(1, |span| span.end_ms);
    if arrival == Arrival::Link {
        // A linked file is never fetched, so it is taken to be as long as its script.
        audio.duration_ms = scripted_ms;
        audio.channels = 1;
    }
    utterances.retain(|span| !span.text.is_empty() && audio.duration_ms > 0);

    let available_ms = audio.duration_ms.min(scripted_ms);
    let hurried =
        |ms: u64| (u128::from(ms) * u128::from(available_ms) / u128::from(scripted_ms)) as u64;
    for span in &mut utterances {
        span.start_ms = hurried(span.start_ms);
        span.end_ms = hurried(span.end_ms);
    }
    Transcript { utterances, audio }
}
