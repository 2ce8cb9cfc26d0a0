//! Has a scenario transcribe a file, or opens a live session.

mod live;
mod meter;
mod timeline;

use anyhow::{Context, Result, anyhow, ensure};

use super::mock::{Exchange, Mock, Rejection, derive_id};
use super::select::{self, TOKEN};
use crate::components::catalog::{Provider, Scenario};
use crate::model::{
    ApiError, Arrival, Audio, Content, Conversation, Fault, FaultKind, LiveEvent, Message, Order,
    Received, Request, Response, Role, Span, Speech, Transcript, Utterance,
};
use crate::server::delivery::fault::{check, error_response};
use crate::text::excerpt;
pub use live::{Session, SessionLimits};
use meter::{Meter, not_audio};

/// Each costs a call that is handed the whole file.
const MAX_FILE_UTTERANCES: usize = 1000;

/// A scenario, and all of the question for it but the turn.
struct Script {
    scenario: Scenario,
    request: Request,
    /// The user's own, which belong to the first turn.
    faults: Vec<Fault>,
}

impl Script {
    /// Also returns the fault that hits this attempt.
    async fn utterance(&mut self, turn: usize) -> Result<(Utterance, Option<Fault>)> {
        self.request.turn = turn;
        let reply = self
            .scenario
            .respond(&self.request)
            .await
            .context("no transcript for the audio")?;
        let id = self.scenario.id();
        let utterance = reply.utterance.filter(|_| reply.parts.is_empty()).with_context(|| {
            format!("scenario {id} was sent audio, but answers with a chat reply where a transcript is needed")
        })?;
        ensure!(
            utterance.audio_ms != Some(0),
            "scenario {id}: `audio_ms` is 0; it must be at least 1"
        );
        ensure!(
            reply.pacing.is_none(),
            "scenario {id}: a transcript is paced by its audio, and takes no `pacing`"
        );
        reply
            .faults
            .iter()
            .try_for_each(check)
            .with_context(|| format!("scenario {id}"))?;
        let mut faults = reply
            .faults
            .iter()
            .chain(self.faults.iter().filter(|_| turn == 0));
        let fault = faults
            .find(|fault| fault.hits(self.request.attempt))
            .cloned();
        Ok((utterance, fault))
    }

    /// All utterances, end to end; or the first fault.
    async fn spans(&mut self) -> Result<Result<Vec<Span>, Fault>> {
        let mut spans = Vec::<Span>::new();
        for turn in 0..MAX_FILE_UTTERANCES {
            let (utterance, fault) = self.utterance(turn).await?;
            if let Some(fault) = fault {
                let only = "in the transcript of a file, the only kind of fault is `status`";
                ensure!(
                    fault.kind == FaultKind::Status,
                    "scenario {}: {only}",
                    self.scenario.id()
                );
                return Ok(Err(fault));
            }
            let start_ms = spans.last().map_or(0, |span| span.end_ms);
            let end_ms = start_ms + utterance.duration_ms();
            spans.push(Span {
                text: utterance.text,
                start_ms,
                end_ms,
                speaker: utterance.speaker,
            });
            if !utterance.more {
                return Ok(Ok(spans));
            }
        }
        Err(anyhow!(
            "scenario {}: a file has at most {MAX_FILE_UTTERANCES} utterances",
            self.scenario.id()
        ))
    }
}

impl Mock {
    pub(super) async fn speech(
        &self,
        provider: &Provider,
        exchange: &mut Exchange,
        speech: Speech,
    ) -> Result<Response, Rejection> {
        let is_live = matches!(speech.arrival, Arrival::Live { .. });
        let received = &mut exchange.entry.received;
        (received.model, received.stream) = (excerpt(&speech.model, 200), speech.stream || is_live);
        let (raw, arrival, stream) = (speech.raw, speech.arrival, speech.stream);
        let audio = receive(exchange, &speech).map_err(Rejection::refused)?;
        let (id, mut script) = self.script(provider, exchange, speech, &audio).await?;
        let order = Order {
            id,
            context: exchange.context.clone(),
            stream,
            content: Content::Live(LiveEvent::Opened),
            shaping: None,
        };
        let fault = if let Arrival::Live { idle_ms, pause_ms } = arrival {
            // Asking now makes a miss a refusal, which clients report better than they do a close.
            match script
                .utterance(0)
                .await?
                .1
                .filter(|fault| fault.kind == FaultKind::Status)
            {
                Some(fault) => fault,
                None => {
                    return Ok(
                        Session::open(exchange, script, order, raw, idle_ms, pause_ms).await?,
                    );
                }
            }
        } else {
            match script.spans().await? {
                Ok(spans) => {
                    let content = Content::Transcript(fit(spans, audio, arrival));
                    return Ok(provider.encode(&Order { content, ..order }).await?);
                }
                Err(fault) => fault,
            }
        };
        exchange.entry.received.fault = Some(fault.kind);
        Ok(error_response(provider, &order, &fault).await?)
    }

    /// Chooses the scenario. Also returns the seed for the answer's ids.
    async fn script(
        &self,
        provider: &Provider,
        exchange: &mut Exchange,
        Speech {
            model,
            prompt,
            audio: bytes,
            ..
        }: Speech,
        audio: &Audio,
    ) -> Result<(String, Script)> {
        let tokens = exchange
            .head
            .query
            .iter()
            .map(|(_, value)| value)
            .filter(|value| value.contains(TOKEN));
        let texts = tokens
            .cloned()
            .chain(Some(prompt).filter(|prompt| !prompt.is_empty()));
        let messages = texts.map(|text| Message::new(Role::User, text)).collect();
        let conversation = Conversation {
            model,
            messages,
            ..Conversation::default()
        };
        let is_named = select::token(&conversation).is_some()
            || exchange.head.header(select::HEADER).is_some();
        let chosen = self.choose_in(exchange, &conversation).await.map_err(|error| match is_named {
            true => error,
            false => anyhow!("{error:#}; with audio, {TOKEN}NAME may be in any query parameter, such as `tag`"),
        });
        let (
            scenario,
            Conversation {
                model, messages, ..
            },
        ) = (chosen?.scenario, conversation);
        let id = derive_id(&serde_json::to_vec(&(
            &scenario.name,
            &messages,
            &audio.sha256,
        ))?);
        let attempt = self.count_attempt(&id);
        exchange.entry.scenario = Some(scenario.name.clone());
        (
            exchange.entry.received.kind,
            exchange.entry.received.attempt,
        ) = (Received::TURN.into(), attempt);
        let request = Request {
            scenario: scenario.name.clone(),
            data: scenario.data.clone(),
            attempt,
            provider: provider.name.clone(),
            model,
            stream: exchange.entry.received.stream,
            messages,
            speech: true,
            audio: bytes,
            ..Request::default()
        };
        Ok((
            id,
            Script {
                scenario,
                request,
                faults: self.settings.conditions.faults.clone(),
            },
        ))
    }
}

/// Checks what has come with the request, and journals the audio's measures in place of the body.
fn receive(exchange: &mut Exchange, speech: &Speech) -> Result<Audio, ApiError> {
    let mut meter = Meter::new(speech.raw);
    let fed = meter.feed(&speech.audio).and_then(|()| meter.finish());
    exchange.entry.audio.set(meter.audio());
    match (speech.arrival, &exchange.offer) {
        (Arrival::Live { .. }, Some(Err(error))) => Err(ApiError::invalid(format!(
            "live audio needs a WebSocket handshake: {error}"
        ))),
        (Arrival::File, _) => {
            exchange.entry.body = bytes::Bytes::new();
            if speech.audio.is_empty() {
                Err(not_audio("it is empty"))
            } else {
                fed.map(|()| meter.audio())
            }
        }
        _ => Ok(meter.audio()),
    }
}

/// A file has every utterance, so they are hurried if it is too short for them.
fn fit(mut utterances: Vec<Span>, mut audio: Audio, arrival: Arrival) -> Transcript {
    let scripted_ms = utterances.last().map_or(1, |span| span.end_ms);
    if arrival == Arrival::Link {
        (audio.duration_ms, audio.channels) = (scripted_ms, 1);
    }
    utterances.retain(|span| !span.text.is_empty() && audio.duration_ms > 0);
    let scale = |ms| {
        (u128::from(ms) * u128::from(audio.duration_ms.min(scripted_ms)) / u128::from(scripted_ms))
            as u64
    };
    for span in &mut utterances {
        (span.start_ms, span.end_ms) = (scale(span.start_ms), scale(span.end_ms));
    }
    Transcript { utterances, audio }
}
