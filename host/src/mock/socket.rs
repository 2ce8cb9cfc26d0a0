//! A WebSocket on which each message is a request, and each frame of its answer is a message.
//!
//! The messages are answered one at a time, in order. The socket is read all the while, so that pings
//! are answered and a client that leaves is noticed.

use std::future::{pending, ready};
use std::sync::Arc;

use bytes::Bytes;
use futures_util::stream::SplitStream;
use futures_util::{Sink, SinkExt, StreamExt};
use serde_json::Value;
use tokio::sync::mpsc;
use tokio_tungstenite::tungstenite::{Error, Message, Utf8Bytes};
use tokio_util::sync::CancellationToken;

use super::call::Call;
use super::responder::Mock;
use crate::components::catalog::Provider;
use crate::delivery::{Answer, Sent, head_of};
use crate::http::client::LeftEarly;
use crate::http::socket::{self, MAX_MESSAGE_BYTES, Offer, Socket};
use crate::model::{Head, Response, Step};
use crate::session::Session;

/// How many messages may wait for their turn. The client is not read any further until there is room.
const WAITING_MESSAGES: usize = 16;
/// How many times a provider may ask to go on with one message.
const MAX_CONTINUATIONS: usize = 1000;
const CLOSE_TOO_BIG: u16 = 1009;
const CLOSE_INTERNAL_ERROR: u16 = 1011;

/// What all the messages of one socket share.
pub struct Dialogue {
    pub session: Arc<Session>,
    /// The provider that accepted the socket.
    pub provider: Arc<Provider>,
    /// The head of each message.
    pub head: Head,
    /// What the provider kept from decoding the handshake.
    pub context: Value,
    pub base_url: String,
    mock: Arc<Mock>,
    /// Cancelled once the client has left.
    gone: CancellationToken,
}

/// How a socket is to end, if its client is still there.
enum End {
    Close { code: u16, reason: String },
    Cut,
}

/// Answers the handshake. The dialogue then runs as work of its session.
pub fn open(
    mock: Arc<Mock>,
    call: Call<'_>,
    offer: Offer,
    mut greeting: Response,
    context: Value,
) -> Answer {
    call.remember(&mut greeting);
    let (mut response, opening) = offer.accept();
    let (provider_head, ()) = head_of(&greeting).into_parts();
    response.headers_mut().extend(provider_head.headers);

    let dialogue = Dialogue {
        session: call.session.clone(),
        provider: call.provider.clone(),
        head: Head {
            method: Head::MESSAGE.into(),
            recalled: None,
            ..call.head.clone()
        },
        context,
        base_url: call.base_url.into(),
        mock,
        gone: CancellationToken::new(),
    };
    let closing = call.session.closing.clone();
    let running = async move {
        if let Some(socket) = opening.socket().await {
            dialogue.run(socket, greeting).await;
        }
    };
    call.session.spawn(async move {
        closing.run_until_cancelled(running).await;
    });
    Answer::Socket(response)
}

impl Dialogue {
    async fn run(&self, socket: Socket, greeting: Response) {
        let (mut sink, mut stream) = socket.split();
        let (sender, messages) = mpsc::channel(WAITING_MESSAGES);
        let mut frames = (&mut sink).with(|frame| ready(Ok::<_, Error>(as_message(frame))));

        let end = tokio::select! {
            end = self.read(&mut stream, sender) => end,
            end = self.answer_all(&mut frames, greeting, messages) => end,
        };
        if let End::Close { code, reason } = end
            && let Ok(socket) = sink.reunite(stream)
        {
            socket::close(socket, code, &reason).await;
        }
    }

    /// Passes the client's messages on. It ends only if one is too large: those of a client that has
    /// left must still be answered, since they may miss.
    async fn read(&self, stream: &mut SplitStream<Socket>, sender: mpsc::Sender<Bytes>) -> End {
        loop {
            match stream.next().await {
                Some(Ok(message)) if message.is_text() || message.is_binary() => {
                    let _ = sender.send(message.into_data()).await;
                }
                Some(Ok(_)) => {}
                Some(Err(Error::Capacity(_))) => {
                    let reason = format!(
                        "parity: a message is over {} MB",
                        MAX_MESSAGE_BYTES / 1_000_000
                    );
                    self.session.refusals.add(&reason);
                    return End::Close {
                        code: CLOSE_TOO_BIG,
                        reason,
                    };
                }
                Some(Err(_)) | None => break,
            }
        }
        drop(sender);
        self.gone.cancel();
        pending().await
    }

    async fn answer_all(
        &self,
        frames: &mut (impl Sink<Bytes> + Unpin),
        greeting: Response,
        mut messages: mpsc::Receiver<Bytes>,
    ) -> End {
        Answer::in_frames(greeting).send_as_messages(frames).await;
        while let Some(message) = messages.recv().await {
            if let Some(end) = self.answer(frames, message).await {
                return end;
            }
        }
        End::Cut
    }

    /// Answers one message, and says if that ends the socket.
    async fn answer(
        &self,
        frames: &mut (impl Sink<Bytes> + Unpin),
        mut body: Bytes,
    ) -> Option<End> {
        for _ in 0..=MAX_CONTINUATIONS {
            let left_early = LeftEarly::default();
            let answering = self.mock.answer_message(self, body, left_early.clone());
            let answer = Box::pin(answering).await;

            let sent = self
                .gone
                .run_until_cancelled(answer.send_as_messages(frames));
            match sent.await {
                Some(Sent::Whole(Some(Step::Continue))) => body = Bytes::new(),
                Some(Sent::Whole(Some(Step::Close { code, reason }))) => {
                    return Some(End::Close { code, reason });
                }
                Some(Sent::Whole(_)) => return None,
                Some(Sent::Cut) => return Some(End::Cut),
                None => {
                    left_early.set(true);
                    return None;
                }
            }
        }

        let name = &self.provider.name;
        let reason = format!(
            "parity: provider {name}: it went on with one message over {MAX_CONTINUATIONS} times"
        );
        self.session.misses.add(&reason);
        Some(End::Close {
            code: CLOSE_INTERNAL_ERROR,
            reason,
        })
    }
}

fn as_message(frame: Bytes) -> Message {
    match Utf8Bytes::try_from(frame.clone()) {
        Ok(text) => Message::Text(text),
        Err(_) => Message::Binary(frame),
    }
}
