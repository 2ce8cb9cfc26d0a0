//! A cassette's events as an HTTP response.

use anyhow::{Context, Result};
use bytes::Bytes;
use hyper::StatusCode;
use hyper::header::{HeaderName, HeaderValue};

use super::{Call, session};
use crate::canonical::Json;
use crate::recording::traffic::{Outlet, Paths, accept, broken_off, content, kind};
use crate::server::http::listener::{self, Response};
use crate::server::http::socket::Offer;
use crate::storage::pack::{Direction, Event};

/// The server frames the body, whatever a cassette says.
const FRAMING: [&str; 4] = [
    "content-length",
    "content-encoding",
    "transfer-encoding",
    "connection",
];

pub async fn respond(call: Call, mut events: Vec<Event>, offer: Option<Offer>) -> Result<Response> {
    let Some(start) = events
        .iter()
        .position(|event| kind::of(&event.payload) == kind::RESPONSE)
    else {
        // The connection ended before any answer.
        call.pace(events.last().context("the cassette has no events")?)
            .await;
        return Ok(broken_off());
    };
    let rest = events.split_off(start + 1);
    let head = head(&events[start].payload, &call.replay.lens.paths)?;
    call.pace(&events[start]).await;
    if head.status() == StatusCode::SWITCHING_PROTOCOLS {
        let offer = offer.context(
            "the recorded call is a WebSocket, and this request is not a valid handshake",
        )?;
        let (response, socket) = accept(offer, head.into_parts().0.headers);
        let open = call.replay.busy.enter();
        tokio::spawn(async move { (session::play(call, rest, socket).await, open).0 });
        return Ok(response);
    }
    stream(call, head, rest).await
}

fn head(payload: &Json, paths: &Paths) -> Result<hyper::Response<()>> {
    let mut head = hyper::Response::new(());
    let status = payload
        .get("status")
        .and_then(Json::as_i64)
        .and_then(|status| u16::try_from(status).ok());
    *head.status_mut() = status
        .and_then(|status| status.try_into().ok())
        .context("the cassette has no valid status")?;
    for (name, values) in payload
        .get("headers")
        .and_then(Json::as_object)
        .into_iter()
        .flatten()
    {
        for value in values
            .as_array()
            .unwrap_or(std::slice::from_ref(values))
            .iter()
            .filter_map(Json::as_str)
        {
            // A redactor may have made a name invalid.
            if let Ok(name) = HeaderName::from_bytes(name.as_bytes())
                && let Ok(value) =
                    HeaderValue::from_bytes(paths.restore(value.into(), false).as_bytes())
                && !FRAMING.contains(&name.as_str())
            {
                head.headers_mut().append(name, value);
            }
        }
    }
    Ok(head)
}

async fn stream(call: Call, head: hyper::Response<()>, mut events: Vec<Event>) -> Result<Response> {
    let cut = events
        .iter()
        .position(|event| kind::of(&event.payload) == kind::CUT);
    let cut = cut.and_then(|at| events.drain(at..).next());
    events.retain(|event| event.direction == Direction::Inbound);
    let pieces = events
        .iter()
        .map(|event| bytes(&event.payload, &call.replay.lens.paths));
    let pieces = pieces
        .collect::<Result<Vec<_>>>()
        .context("an event of the cassette is damaged")?;
    if cut.is_none()
        && events.len() <= 1
        && events
            .iter()
            .all(|event| kind::of(&event.payload) == kind::BODY)
    {
        for event in &events {
            call.pace(event).await;
        }
        return Ok(head.map(|()| listener::full(pieces.concat())));
    }
    let (outlet, response) = Outlet::open(head);
    tokio::spawn(async move {
        for (event, piece) in events.iter().zip(pieces) {
            call.pace(event).await;
            if !outlet.send(Bytes::from(piece)).await {
                return;
            }
        }
        match cut {
            Some(cut) => call.pace(&cut).await,
            None => outlet.end().await,
        }
    });
    Ok(response)
}

fn bytes(payload: &Json, paths: &Paths) -> Result<Vec<u8>> {
    match kind::of(payload) {
        kind::EVENT => Ok(server_sent(payload, paths).into()),
        kind::LINE => Ok([content::bytes(payload, paths)?, b"\n".into()].concat()),
        _ => content::bytes(payload, paths),
    }
}

fn server_sent(payload: &Json, paths: &Paths) -> String {
    let data = content::text(payload, paths);
    let fields = ["event", "id", "retry"]
        .into_iter()
        .filter_map(|name| Some((name, payload.get(name)?.as_str()?)));
    let lines = fields.chain(
        data.iter()
            .flat_map(|data| data.split('\n'))
            .map(|line| ("data", line)),
    );
    let text: String = lines
        .map(|(name, value)| format!("{name}: {value}\n"))
        .collect();
    text + if payload.get("unended").is_some() {
        ""
    } else {
        "\n"
    }
}
