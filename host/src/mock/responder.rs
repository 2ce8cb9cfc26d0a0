//! Routes a request to its provider, has it answered, and writes down what became of it.

use std::sync::Arc;

use anyhow::{Result, anyhow};
use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use super::call::Call;
use super::rejection::Rejection;
use super::select::TOKEN;
use super::settings::{Caller, Settings, TurnLimit};
use super::{embeddings, speech, turn};
use crate::components::catalog::{Catalog, LiveCatalog, Provider, Routed};
use crate::delivery::Answer;
use crate::http::client::LeftEarly;
use crate::http::listener::Request;
use crate::http::socket::{NotAnOffer, Offer};
use crate::http::{body, head};
use crate::model::{ApiError, Conversation, Decoded, Head, Received};
use crate::session::{Entry, Responder, Session, Verdict};
use crate::text::excerpt;

/// The kinds that only the host may give a request, since they say what it has seen for itself.
const HOST_KINDS: [&str; 5] = [
    Received::TURN,
    Received::SIDE,
    Received::REFUSED,
    Received::MISS,
    Received::UNROUTED,
];
/// The latest prompt is most likely within this many bytes of a body's end.
const LIKELY_PROMPT_BYTES: usize = 4096;

pub struct Mock {
    pub catalog: Arc<LiveCatalog>,
    pub turns: TurnLimit,
    settings: Settings,
}

/// What has come from the client, besides the request's head.
struct Arrived {
    body: Result<Bytes, Rejection>,
    /// The request as a WebSocket's handshake, or why it is none.
    offer: Result<Offer, NotAnOffer>,
}

impl Mock {
    pub fn new(catalog: Arc<LiveCatalog>, settings: Settings) -> Arc<Self> {
        Arc::new(Self {
            catalog,
            turns: TurnLimit::new(settings.max_turns),
            settings,
        })
    }

    /// A mock like this one, for the sessions that tests open.
    pub fn for_tests(&self) -> Arc<Self> {
        let settings = Settings {
            caller: Caller::Test,
            ..self.settings.clone()
        };
        Self::new(self.catalog.clone(), settings)
    }

    async fn answer_and_journal(
        self: Arc<Self>,
        session: Arc<Session>,
        mut request: Request,
        left_early: LeftEarly,
    ) -> Answer {
        let catalog = self.catalog.current().await;
        let offer = Offer::take(&mut request);
        let (parts, incoming) = request.into_parts();
        let mut head = head::masked(&parts);
        let reading = body::read(&parts.headers, incoming);
        let body = match session.closing.run_until_cancelled(reading).await {
            Some(read) => read.map_err(Rejection::refused),
            None => Err(anyhow!("the request's body was still arriving at the end").into()),
        };

        let mut entry = Entry {
            body: body.as_ref().cloned().unwrap_or_default(),
            left_early,
            ..Entry::default()
        };
        let arrived = Arrived { body, offer };
        let answered = self
            .try_answer(&session, &catalog, &mut head, arrived, &mut entry)
            .await;
        let answer = match answered {
            Ok(answer) => answer,
            Err(rejection) => rejection.answer(&session, &head.method, &mut entry).await,
        };

        entry.received.method = head.method;
        entry.received.path = head.path;
        entry.received.status = answer.status();
        entry.query = head.query;
        entry.headers = head.headers;
        entry.recalled = head.recalled;
        session.journal.push(entry);
        answer
    }

    async fn try_answer(
        &self,
        session: &Arc<Session>,
        catalog: &Catalog,
        head: &mut Head,
        arrived: Arrived,
        entry: &mut Entry,
    ) -> Result<Answer, Rejection> {
        let provider = route(catalog, head, entry).await?;
        let body = arrived.body?;
        // With a token in it, the end of the conversation is most likely all that is needed.
        head.whole = !has_token(&body);
        let mut call = Call {
            session,
            settings: &self.settings,
            turns: &self.turns,
            catalog,
            provider,
            head,
            body,
        };

        match call.decode().await? {
            Decoded::Turn {
                conversation,
                context,
            } => turn::answer(call, conversation, &context, entry)
                .await
                .map_err(|rejection| rejection.in_context(context)),
            // The box keeps the future of every other request small.
            Decoded::Speech { speech, context } => {
                Box::pin(speech::answer(call, speech, &context, arrived.offer, entry))
                    .await
                    .map_err(|rejection| rejection.in_context(context))
            }
            Decoded::Embeddings {
                model,
                inputs,
                context,
            } => {
                let inputs = Conversation::of_inputs(model, inputs);
                Box::pin(embeddings::answer(call, inputs, &context, entry))
                    .await
                    .map_err(|error| Rejection::from(error).in_context(context))
            }
            Decoded::Answer { kind, response } => {
                entry.received.kind = provider_kind(&kind);
                entry.scenario = self.settings.case.as_ref().map(|case| case.name.clone());
                Ok(call.answer_at_once(response))
            }
            Decoded::Refusal(error) => Err(Rejection::refused(error)),
            Decoded::Recall(_) => {
                let name = &call.provider.name;
                Err(anyhow!("provider {name}: it asked to recall twice").into())
            }
        }
    }
}

impl Responder for Mock {
    fn answer(
        self: Arc<Self>,
        session: Arc<Session>,
        request: Request,
        left_early: LeftEarly,
    ) -> BoxFuture<'static, Answer> {
        self.answer_and_journal(session, request, left_early)
            .boxed()
    }

    fn describe_misses(&self, count: usize, first: &str) -> String {
        let caller = self.settings.caller.name();
        format!("{count} of the {caller}'s requests found no answer; the first was told: {first}")
    }

    fn judge<'a>(&'a self, session: &'a Session) -> BoxFuture<'a, Result<Verdict>> {
        let mut verdict = Verdict::default();
        if let Some(refusals) = session.refusals.read() {
            verdict.warnings.push(format!(
                "the real API would refuse {} of the {}'s requests; the first: {}",
                refusals.count,
                self.settings.caller.name(),
                refusals.first
            ));
        }
        std::future::ready(Ok(verdict)).boxed()
    }
}

/// Finds the provider that serves the request. The entry also gets one that can only word an error.
async fn route(
    catalog: &Catalog,
    head: &Head,
    entry: &mut Entry,
) -> Result<Arc<Provider>, Rejection> {
    let method = &head.method;
    let path = || excerpt(&head.path, 200);
    match catalog.route(head).await? {
        Routed::To(provider) => {
            entry.provider = Some(provider.clone());
            Ok(provider)
        }
        Routed::WrongMethod(provider, right_method) => {
            entry.provider = Some(provider);
            let message = format!("{} takes {right_method}, not {method}", path());
            Err(Rejection::unrouted(ApiError::new(405, message)))
        }
        Routed::Nowhere => {
            let message = format!(
                "no provider serves {method} {}; `parity list` shows the routes{}",
                path(),
                catalog.broken_note()
            );
            Err(Rejection::unrouted(ApiError::new(404, message)))
        }
    }
}

/// The journal's kind for a request that a provider answered by itself.
fn provider_kind(kind: &str) -> String {
    if HOST_KINDS.contains(&kind) {
        "other".into()
    } else {
        excerpt(kind, 100)
    }
}

fn has_token(body: &[u8]) -> bool {
    let holds_token = |bytes: &[u8]| memchr::memmem::find(bytes, TOKEN.as_bytes()).is_some();
    let end = &body[body.len().saturating_sub(LIKELY_PROMPT_BYTES)..];
    holds_token(end) || holds_token(body)
}
