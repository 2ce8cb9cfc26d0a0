//! Passes a WebSocket's messages both ways, and logs them in the one order in which they passed.

use std::pin::pin;
use std::sync::Mutex;
use std::time::Duration;

use futures_util::{Sink, SinkExt, Stream, StreamExt};
use hyper::StatusCode;
use tokio::sync::oneshot;
use tokio::time::timeout;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::protocol::Role;
use tokio_tungstenite::tungstenite::{Error, Message};

use super::log::{Log, Side};
use super::upstream::end_to_end;
use crate::delivery::Answer;
use crate::http::socket::{self, Offer};
use crate::storage::pack::Direction;

/// How long one side has to end after the other did.
const CLOSE_TIME: Duration = Duration::from_secs(10);

/// What the two directions of a socket share.
struct Relay<'a> {
    log: &'a mut Log,
    /// Whether either side has sent a close. The other side's is then only its echo.
    is_closed: bool,
}

/// Answers the client's handshake as the upstream answered it, and relays until both sides have ended.
pub async fn run(
    log: &mut Log,
    offer: Offer,
    response: reqwest::Response,
    answer: oneshot::Sender<Answer>,
) {
    let headers = end_to_end(response.headers());
    let Ok(upgraded) = response.upgrade().await else {
        return log.cut(Side::Upstream);
    };
    log.head(StatusCode::SWITCHING_PROTOCOLS.as_u16(), &headers);
    let (accepted, opening) = offer.accept_as(headers);
    let _ = answer.send(Answer::Socket(accepted));
    let Some(client) = opening.socket().await else {
        return log.cut(Side::Client);
    };
    let upstream =
        WebSocketStream::from_raw_socket(upgraded, Role::Client, Some(socket::config())).await;

    let (to_client, from_client) = client.split();
    let (to_upstream, from_upstream) = upstream.split();
    let relay = Mutex::new(Relay {
        log,
        is_closed: false,
    });
    let mut outbound = pin!(pass(&relay, Side::Client, from_client, to_upstream));
    let mut inbound = pin!(pass(&relay, Side::Upstream, from_upstream, to_client));
    let time_left = || relay.lock().unwrap().time_for_the_other_side();
    let _ = tokio::select! {
        () = &mut outbound => timeout(time_left(), inbound).await,
        () = &mut inbound => timeout(time_left(), outbound).await,
    };
}

/// Passes on the messages of one side, until it ends.
async fn pass(
    relay: &Mutex<Relay<'_>>,
    side: Side,
    mut from: impl Stream<Item = Result<Message, Error>> + Unpin,
    mut to: impl Sink<Message> + Unpin,
) {
    while let Some(Ok(message)) = from.next().await {
        // Each side's pings are answered by its own socket here.
        if message.is_ping() || message.is_pong() {
            continue;
        }
        let is_passed_on = relay.lock().unwrap().note(side, &message);
        if is_passed_on {
            // A side that has gone is noticed where it is read, after its last messages.
            let _ = to.send(message).await;
        }
    }
    let mut relay = relay.lock().unwrap();
    if !relay.is_closed {
        relay.log.cut(side);
    }
}

impl Relay<'_> {
    /// Logs a message, and says whether to pass it on.
    fn note(&mut self, side: Side, message: &Message) -> bool {
        let direction = match side {
            Side::Client => Direction::Outbound,
            Side::Upstream => Direction::Inbound,
        };
        if self.is_closed {
            // What the client had under way is kept, so that replay will not take it for a change.
            if side == Side::Client && !message.is_close() {
                self.log.message(direction, message);
            }
            return false;
        }
        self.log.message(direction, message);
        self.is_closed = message.is_close();
        true
    }

    /// After a close, the other side may answer it. After a cut it is cut too, at once.
    fn time_for_the_other_side(&self) -> Duration {
        if self.is_closed {
            CLOSE_TIME
        } else {
            Duration::ZERO
        }
    }
}
