//! Passes an upstream's response on to the client, with its links turned, and logs what the client gets.

use std::io::Read;

use bytes::Bytes;
use hyper::HeaderMap;
use hyper::header::{CONTENT_ENCODING, CONTENT_LENGTH};
use tokio::sync::oneshot;

use super::links::{Links, Rewriter};
use super::log::{Log, Side};
use super::outlet::Outlet;
use super::upstream::end_to_end;
use super::upstreams::Target;
use crate::delivery::Answer;
use crate::framing::Framing;
use crate::http::body::{self, MAX_BYTES};
use crate::recording::traffic::{checksums, content};

/// How a body is searched for links.
enum Search {
    /// It is no text, is too long to hold, or is a compressed stream.
    None,
    /// Its headers describe its bytes, so it is held back until it is whole.
    Whole,
    AsItArrives,
}

/// The body that is coming from the upstream.
struct Incoming {
    response: reqwest::Response,
    /// How much of its declared length has yet to come.
    bytes_left: Option<u64>,
}

pub async fn download(
    log: &mut Log,
    target: &Target,
    response: reqwest::Response,
    mut client: oneshot::Sender<Answer>,
) {
    let mut head = hyper::Response::new(());
    *head.status_mut() = response.status();
    *head.headers_mut() = end_to_end(response.headers());
    let mut incoming = Incoming {
        bytes_left: response.content_length(),
        response,
    };

    let mut search = Search::None;
    if let Some(links) = &target.links {
        if links.turn_headers(head.headers_mut()) {
            target.upstream.note_link();
        }
        search = Search::for_body(head.headers(), incoming.bytes_left);
    }
    log.head(head.status().as_u16(), head.headers());

    let mut rewriter = None;
    let mut held = Bytes::new();
    match (search, &target.links) {
        (Search::Whole, Some(links)) => {
            let is_whole = tokio::select! {
                biased;
                is_whole = hold_back(log, &mut incoming) => is_whole,
                () = client.closed() => return log.cut(Side::Client),
            };
            if is_whole && let Some(turned) = turn_whole(links, head.headers_mut(), &log.body.bytes)
            {
                target.upstream.note_link();
                log.replace_response(head.headers(), &turned);
            }
            held = Bytes::copy_from_slice(&log.body.bytes);
        }
        (Search::AsItArrives, Some(links)) => {
            head.headers_mut().remove(CONTENT_LENGTH);
            rewriter = Some(links.towards_parity());
        }
        _ => {}
    }

    let (outlet, forwarded) = Outlet::open(head);
    let _ = client.send(Answer::Forwarded(forwarded));
    outlet.send(held).await;
    if log.cut.is_none() {
        pass_on(log, target, incoming, rewriter, outlet).await;
    }
}

impl Search {
    fn for_body(headers: &HeaderMap, length: Option<u64>) -> Self {
        let media_type = content::media_type(headers);
        let is_text = media_type.starts_with("text/")
            || media_type.contains("json")
            || media_type.contains("xml");
        let is_stream = Framing::declared(&media_type).is_some();
        let is_compressed = headers.contains_key(CONTENT_ENCODING);

        if !is_text || length == Some(0) || (is_stream && is_compressed) {
            Self::None
        } else if is_stream || (length.is_none() && !is_compressed) {
            Self::AsItArrives
        } else if length.is_some_and(|length| length > MAX_BYTES as u64) {
            Self::None
        } else {
            Self::Whole
        }
    }
}

impl Incoming {
    /// `None` at the end of the body.
    async fn next_chunk(&mut self) -> reqwest::Result<Option<Bytes>> {
        if self.is_whole() {
            return Ok(None);
        }
        let chunk = self.response.chunk().await?;
        self.bytes_left = match &chunk {
            Some(chunk) => self
                .bytes_left
                .map(|left| left.saturating_sub(chunk.len() as u64)),
            None => Some(0),
        };
        Ok(chunk)
    }

    fn is_whole(&self) -> bool {
        self.bytes_left == Some(0)
    }
}

/// Reads the body into the log, up to a limit, and says whether that was all of it.
async fn hold_back(log: &mut Log, incoming: &mut Incoming) -> bool {
    while log.body.bytes.len() <= MAX_BYTES {
        match incoming.next_chunk().await {
            Ok(Some(chunk)) => log.chunk(&chunk),
            Ok(None) => return true,
            Err(_) => {
                log.cut(Side::Upstream);
                break;
            }
        }
    }
    false
}

/// The plain body with its links turned, if it has any. The headers are then made to fit it.
fn turn_whole(links: &Links, headers: &mut HeaderMap, sent: &[u8]) -> Option<Vec<u8>> {
    let mut plain = Vec::new();
    let mut decoder = body::decoder(headers, sent)
        .ok()?
        .take(MAX_BYTES as u64 + 1);
    decoder.read_to_end(&mut plain).ok()?;
    if plain.len() > MAX_BYTES {
        return None;
    }
    let turned = links.towards_parity().whole(&plain)?;

    headers.remove(CONTENT_ENCODING);
    headers.insert(CONTENT_LENGTH, turned.len().into());
    checksums::mark(headers, sent);
    checksums::fill(headers, &turned);
    Some(turned)
}

/// Passes the rest of the body on as it arrives.
async fn pass_on(
    log: &mut Log,
    target: &Target,
    mut incoming: Incoming,
    mut rewriter: Option<Rewriter>,
    outlet: Outlet,
) {
    let is_cut = loop {
        let chunk = tokio::select! {
            biased;
            chunk = incoming.next_chunk() => chunk,
            () = outlet.abandoned() => return log.cut(Side::Client),
        };
        let mut chunk = match chunk {
            Ok(Some(chunk)) => chunk,
            Ok(None) => break false,
            Err(_) => break true,
        };
        if let Some(rewriter) = &mut rewriter {
            chunk = rewriter.feed(&chunk).into();
            if rewriter.has_replaced {
                target.upstream.note_link();
            }
        }
        log.chunk(&chunk);

        // hyper lets go of a body as soon as it has its declared length, which is not the client leaving.
        let is_client_there = outlet.send(chunk).await;
        if !is_client_there && !incoming.is_whole() {
            return log.cut(Side::Client);
        }
    };

    let rest = rewriter.map(|mut rewriter| rewriter.finish());
    if let Some(rest) = rest.filter(|rest| !rest.is_empty()) {
        log.chunk(&rest);
        outlet.send(rest.into()).await;
    }
    if is_cut {
        log.cut(Side::Upstream);
    } else {
        outlet.end().await;
    }
}
