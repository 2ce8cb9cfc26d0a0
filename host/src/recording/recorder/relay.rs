//! Passes a WebSocket's messages both ways, and logs them in the one order in which they passed.

use std::sync::Mutex;
use std::time::Duration;

use futures_util::{Sink, SinkExt, Stream, StreamExt};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::protocol::Role;
use tokio_tungstenite::tungstenite::{Error, Message};

use super::log::{Log, Side};
use super::proxy::Reply;
use super::upstream::end_to_end;
use crate::recording::traffic::{accept, broken_off};
use crate::server::http::socket::{self, Offer};
use crate::storage::pack::Direction;

/// How long one side has to end after the other did.
const CLOSE_TIME: Duration = Duration::from_secs(10);

struct Session<'a> {
    log: &'a mut Log,
    /// Who sent the first close. The other side's is only its echo.
    closed_by: Option<Side>,
}

pub async fn run(log: &mut Log, offer: Offer, response: reqwest::Response, reply: Reply) {
    let headers = end_to_end(response.headers());
    let Ok(upgraded) = response.upgrade().await else {
        let _ = reply.send(broken_off());
        return log.cut(Side::Upstream);
    };
    log.head(101, &headers);
    let (answer, client) = accept(offer, headers);
    let _ = reply.send(answer);
    let Ok(client) = client.await else {
        return log.cut(Side::Client);
    };
    let upstream =
        WebSocketStream::from_raw_socket(upgraded, Role::Client, Some(socket::config())).await;

    let ((to_client, from_client), (to_upstream, from_upstream)) =
        (client.split(), upstream.split());
    let session = Mutex::new(Session {
        log,
        closed_by: None,
    });
    let mut outbound = std::pin::pin!(pass(&session, Side::Client, from_client, to_upstream));
    let mut inbound = std::pin::pin!(pass(&session, Side::Upstream, from_upstream, to_client));
    // After a cut the other side is cut too, by being dropped.
    let linger = || {
        if session.lock().unwrap().closed_by.is_some() {
            CLOSE_TIME
        } else {
            Duration::ZERO
        }
    };
    let _ = tokio::select! {
        () = &mut outbound => tokio::time::timeout(linger(), inbound).await,
        () = &mut inbound => tokio::time::timeout(linger(), outbound).await,
    };
}

async fn pass(
    session: &Mutex<Session<'_>>,
    side: Side,
    mut from: impl Stream<Item = Result<Message, Error>> + Unpin,
    mut to: impl Sink<Message> + Unpin,
) {
    while let Some(Ok(message)) = from.next().await {
        // Each side's pings are answered here.
        if !message.is_ping() && !message.is_pong() && session.lock().unwrap().note(side, &message)
        {
            // A side that has gone is noticed where it is read, after its last messages.
            let _ = to.send(message).await;
        }
    }
    let mut session = session.lock().unwrap();
    if session.closed_by.is_none() {
        session.log.cut(side);
    }
}

impl Session<'_> {
    /// Says whether to pass the message on.
    fn note(&mut self, side: Side, message: &Message) -> bool {
        let (open, direction) = (
            self.closed_by.is_none(),
            if side == Side::Client {
                Direction::Outbound
            } else {
                Direction::Inbound
            },
        );
        // What the client had under way when it was closed is kept, so that replay will not take it for a change.
        if open || side == Side::Client && !message.is_close() {
            self.log.message(direction, message);
        }
        if open && message.is_close() {
            self.closed_by = Some(side);
        }
        open
    }
}
