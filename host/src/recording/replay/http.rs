//! Sends a recorded answer to the client: over HTTP, or as a WebSocket.

use anyhow::{Context, Result};
use tokio::sync::oneshot;

use super::answer::{self, Head, RecordedAnswer, RecordedBody};
use super::socket::SocketPlayer;
use super::{Call, ledger};
use crate::recording::traffic::{Events, Outlet, accept, broken_off};
use crate::server::http::listener::{self, Response};
use crate::server::http::socket::{Offer, Socket};

pub async fn respond(call: Call, events: Events, offer: Option<Offer>) -> Result<Response> {
    match answer::read(&events, &call.view.paths)? {
        RecordedAnswer::Unanswered { at_ms } => {
            call.pace.until(at_ms).await;
            Ok(broken_off())
        }
        RecordedAnswer::Socket { head } => {
            call.pace.until(head.at_ms).await;
            let offer = offer.context(
                "the recorded call is a WebSocket, and this request is not a valid handshake",
            )?;
            let (response, socket) = accept(offer, head.headers);
            let open = call.replay.busy.enter();
            tokio::spawn(async move {
                play_socket(call, events, socket).await;
                drop(open);
            });
            Ok(response)
        }
        RecordedAnswer::Http { head, body } => Ok(send(call, head, body).await),
    }
}

async fn play_socket(call: Call, events: Events, socket: oneshot::Receiver<Socket>) {
    let replay = &call.replay;
    let name = ledger::name(&replay.recording.cassettes, call.entry);
    let Ok(mut socket) = socket.await else {
        replay.miss(format!("{name}: the client left during the handshake"));
        return;
    };

    let player = SocketPlayer {
        view: &call.view,
        redactor: replay.redactor(),
        late: &replay.settings.late,
        pace: call.pace,
        closing: &replay.busy.closing,
    };
    if let Err(cause) = player.play(&mut socket, &events).await
        && !replay.overlaid.ends_early()
    {
        let cause = format!("{cause:#}");
        replay.miss(format!("{name}: {cause}"));
        player.refuse(socket, &cause).await;
    }
}

async fn send(call: Call, head: Head, body: RecordedBody) -> Response {
    call.pace.until(head.at_ms).await;
    let mut response = hyper::Response::new(());
    *response.status_mut() = head.status;
    *response.headers_mut() = head.headers;

    if body.whole {
        if let Some(last) = body.frames.iter().last() {
            call.pace.until(last.at_ms).await;
        }
        return response.map(|()| listener::full(body.frames.bytes()));
    }

    let (outlet, response) = Outlet::open(response);
    tokio::spawn(async move {
        for frame in body.frames.iter() {
            call.pace.until(frame.at_ms).await;
            if !outlet.send(frame.bytes).await {
                return;
            }
        }
        match body.cut_at_ms {
            Some(at_ms) => call.pace.until(at_ms).await,
            None => outlet.end().await,
        }
    });
    response
}
