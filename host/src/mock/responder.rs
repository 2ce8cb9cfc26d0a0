//! Routes a request to its provider, has it answered, and writes down what became of it.

use std::sync::Arc;
use std::time::Instant;

use anyhow::{Result, anyhow};
use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use super::bookmark::Bookmark;
use super::call::Call;
use super::rejection::Rejection;
use super::select::TOKEN;
use super::settings::{Caller, Settings, TurnLimit};
use super::socket::{self, Dialogue};
use super::{embeddings, mcp, speech, turn};
use crate::components::catalog::{Catalog, LiveCatalog, Provider, Routed};
use crate::delivery::Answer;
use crate::http::client::LeftEarly;
use crate::http::listener::Request;
use crate::http::socket::{NotAnOffer, Offer};
use crate::http::{address, body, head};
use crate::model::{ApiError, Conversation, Decoded, Head, Received, Thread};
use crate::session::{Entry, Responder, Session, Verdict};
use crate::text::excerpt;

/// The kinds that only the host may give a request, since they say what it has seen for itself.
const HOST_KINDS: [&str; 8] = [
    Thread::Subagent.name(),
    Thread::Summary.name(),
    Received::MCP,
    Received::TURN,
    Received::SIDE,
    Received::REFUSED,
    Received::MISS,
    Received::UNROUTED,
];
/// The journal's kind for the handshake of a socket whose messages are requests.
const SOCKET_KIND: &str = "socket";
/// The latest prompt is most likely within this many bytes of a body's end.
const LIKELY_PROMPT_BYTES: usize = 4096;

pub struct Mock {
    pub catalog: Arc<LiveCatalog>,
    pub turns: TurnLimit,
    /// Only a case of `parity run` moves it.
    pub bookmark: Bookmark,
    settings: Settings,
}

/// What has come from the client, besides the request's head.
struct Arrived<'a> {
    body: Result<Bytes, Rejection>,
    /// The request as a WebSocket's handshake, or why it is none.
    offer: Result<Offer, NotAnOffer>,
    /// The URL by which the client knows the session.
    base_url: &'a str,
}

/// Who a request is for.
enum Recipient {
    Provider(Arc<Provider>),
    Mcp(mcp::Server),
}

impl Mock {
    pub fn new(catalog: Arc<LiveCatalog>, settings: Settings) -> Arc<Self> {
        Arc::new(Self {
            catalog,
            turns: TurnLimit::new(settings.max_turns),
            bookmark: Bookmark::default(),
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

        head.socket = offer.is_ok().then(|| session.memory.next_serial());

        let mut entry = Entry {
            body: body.as_ref().cloned().unwrap_or_default(),
            left_early,
            ..Entry::default()
        };
        if self.settings.case.is_some() {
            entry.made_up_credentials = head::made_up_credentials(&parts);
        }
        let arrived = Arrived {
            body,
            offer,
            base_url: &address::own_url(&parts).unwrap_or_default(),
        };
        let answered = match self.route(&session, &catalog, &head, &mut entry).await {
            Ok(Recipient::Provider(provider)) => {
                self.try_answer(&session, &catalog, provider, &mut head, arrived, &mut entry)
                    .await
            }
            Ok(Recipient::Mcp(server)) => {
                Ok(Box::pin(server.answer(&head.method, &session, &mut entry)).await)
            }
            Err(rejection) => Err(rejection),
        };
        let answer = match answered {
            Ok(answer) => answer,
            Err(rejection) => rejection.answer(&session, &head.method, &mut entry).await,
        };
        journal(&session, head, entry, &answer);
        answer
    }

    async fn route(
        &self,
        session: &Session,
        catalog: &Catalog,
        head: &Head,
        entry: &mut Entry,
    ) -> Result<Recipient, Rejection> {
        if head.path.starts_with(crate::mcp::PREFIX)
            && let Some(server) =
                Box::pin(mcp::find(head, session, &self.settings, catalog)).await?
        {
            return Ok(Recipient::Mcp(server));
        }
        let provider = find_provider(catalog, head, entry).await?;
        Ok(Recipient::Provider(provider))
    }

    /// Answers a message on a socket. The journal has only those that are refused or go to a scenario.
    pub(super) async fn answer_message(
        self: &Arc<Self>,
        dialogue: &Dialogue,
        body: Bytes,
        left_early: LeftEarly,
    ) -> Answer {
        let Dialogue {
            session, provider, ..
        } = dialogue;
        let catalog = self.catalog.current().await;
        let mut head = dialogue.head.clone();
        let mut entry = Entry {
            body: body.clone(),
            provider: Some(provider.clone()),
            left_early,
            ..Entry::default()
        };
        let arrived = Arrived {
            body: Ok(body),
            offer: Err(Offer::none()),
            base_url: &dialogue.base_url,
        };

        let answering = self.try_answer(
            session,
            &catalog,
            provider.clone(),
            &mut head,
            arrived,
            &mut entry,
        );
        let answer = match answering.await {
            Ok(answer) => answer,
            Err(rejection) => {
                let rejection = rejection.in_context(dialogue.context.clone());
                rejection.answer(session, &head.method, &mut entry).await
            }
        };
        if HOST_KINDS.contains(&entry.received.kind.as_str()) {
            journal(session, head, entry, &answer);
        }
        answer
    }

    async fn try_answer(
        self: &Arc<Self>,
        session: &Arc<Session>,
        catalog: &Catalog,
        provider: Arc<Provider>,
        head: &mut Head,
        arrived: Arrived<'_>,
        entry: &mut Entry,
    ) -> Result<Answer, Rejection> {
        let body = arrived.body?;
        entry.arrived = self.settings.case.is_some().then(Instant::now);
        // For an inline reply, or with a token in it, the end of the conversation is most likely all that is needed.
        head.whole = !session.replies.are_in_use() && !has_token(&body);
        let mut call = Call {
            session,
            settings: &self.settings,
            turns: &self.turns,
            bookmark: &self.bookmark,
            catalog,
            provider,
            head,
            body,
            base_url: arrived.base_url,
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
            Decoded::Socket { response, context } => {
                let offer = arrived.offer.map_err(|error| {
                    let message = format!("this route needs a WebSocket handshake: {error}");
                    Rejection::refused(ApiError::invalid(message))
                })?;
                entry.received.kind = SOCKET_KIND.into();
                entry.scenario = self.settings.case.as_ref().map(|case| case.name.clone());
                Ok(socket::open(self.clone(), call, offer, response, context))
            }
            Decoded::Refusal(error) => Err(Rejection::refused(error)),
            Decoded::Unserved(reason) => {
                let Head { method, path, .. } = &*call.head;
                let message = format!(
                    "no provider serves {method} {}: {reason}",
                    excerpt(path, 200)
                );
                Err(Rejection::unrouted(ApiError::new(404, message)))
            }
            Decoded::Recall(_) | Decoded::RecallAll(_) => {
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

fn journal(session: &Session, head: Head, mut entry: Entry, answer: &Answer) {
    entry.received.method = head.method;
    entry.received.path = head.path;
    entry.received.status = answer.status();
    entry.answered = entry.arrived.map(|_| Instant::now());
    entry.query = head.query;
    entry.headers = head.headers;
    entry.recalled = head.recalled;
    entry.socket = head.socket;
    session.journal.push(entry);
}

/// Finds the provider that serves the request. The entry also gets one that can only word an error.
async fn find_provider(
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
