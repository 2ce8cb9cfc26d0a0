//! A logged response, as events that are not redacted yet.

use std::cell::Cell;
use std::io::Read;

use anyhow::{Result, bail, ensure};
use bytes::{Buf, Bytes};
use hyper::HeaderMap;

use super::log::{Log, MAX_BYTES, MAX_EVENTS, Side, Timed};
use crate::canonical::Json;
use crate::recording::traffic::content::{self, Content};
use crate::recording::traffic::{is_credential, kind, request};
use crate::server::http::body;
use crate::storage::pack::{Direction, Event};
use crate::text::warn;

/// These describe the bytes or the handshake of that one connection.
const NOT_REPLAYED: [&str; 7] = [
    "content-length",
    "content-encoding",
    "content-md5",
    "content-digest",
    "digest",
    "sec-websocket-accept",
    "alt-svc",
];

pub fn events(log: &Log) -> Result<Vec<Event>> {
    ensure!(!log.overflowed(), too_much());
    let mut payloads = Vec::new();
    if let Some((at, (status, headers))) = &log.head {
        payloads.push((*at, head(*status, headers)));
        payloads.extend(body_of(log, headers)?);
    }
    let inbound = payloads.into_iter().map(|(dt_ms, payload)| Event {
        direction: Direction::Inbound,
        dt_ms,
        payload,
    });
    let messages = log
        .messages
        .iter()
        .filter_map(|&(dt_ms, (direction, ref message))| {
            Some(Event {
                direction,
                dt_ms,
                payload: content::of_message(message)?,
            })
        });
    let cut = log.cut.map(|(dt_ms, side)| {
        let direction = if side == Side::Client {
            Direction::Outbound
        } else {
            Direction::Inbound
        };
        Event {
            direction,
            dt_ms,
            payload: Json::object([("type", kind::CUT.into())]),
        }
    });
    let events: Vec<_> = inbound.chain(messages).chain(cut).collect();
    ensure!(events.len() <= MAX_EVENTS, too_much());
    Ok(events)
}

fn too_much() -> String {
    format!(
        "it has over {} MiB or over {MAX_EVENTS} events",
        MAX_BYTES >> 20
    )
}

fn head(status: u16, headers: &HeaderMap) -> Json {
    let kept = headers.iter().filter(|(name, _)| {
        !NOT_REPLAYED.contains(&name.as_str()) && !is_credential(name.as_str())
    });
    let kept = kept.map(|(name, value)| {
        (
            name.to_string(),
            String::from_utf8_lossy(value.as_bytes()).into(),
        )
    });
    let status = u64::from(status).into();
    Json::object([
        ("type", kind::RESPONSE.into()),
        ("status", status),
        ("headers", request::by_name(kept)),
    ])
}

fn body_of(log: &Log, headers: &HeaderMap) -> Result<Vec<Timed<Json>>> {
    let (plain, media_type, whole) = (
        Plain::read(log, headers)?,
        content::media_type(headers),
        log.cut.is_none(),
    );
    let invalid = str::from_utf8(&plain.bytes).err();
    if (invalid.is_some() || plain.bytes.contains(&0))
        && let Content::Text(text) = Content::of(&plain.bytes, &media_type)
    {
        ensure!(
            !content::is_wide(&text),
            "its response is text in UTF-16 or the like, and so cannot be redacted"
        );
        // A cut may fall inside a character.
        if invalid.is_some_and(|error| whole || error.error_len().is_some()) {
            warn(
                "a response is text but not UTF-8, and will replay with U+FFFD in place of some bytes",
            );
        }
    }
    let names_lines = ["ndjson", "jsonl", "json-lines", "stream+json"]
        .iter()
        .any(|name| media_type.contains(name));
    Ok(match &*media_type {
        _ if plain.bytes.is_empty() => Vec::new(),
        "text/event-stream" => plain.events(whole),
        // Clients read a stream as one whatever it is labelled.
        _ if ["data: ", "event: "]
            .iter()
            .any(|start| plain.bytes.starts_with(start.as_bytes())) =>
        {
            plain.events(whole)
        }
        _ if names_lines || plain.is_json_lines(whole) => {
            let lines = plain
                .lines()
                .filter(|line| !line.text.is_empty() && (line.ended || whole));
            lines
                .map(|line| (line.at, Content::text(&line.text).payload(kind::LINE)))
                .collect()
        }
        _ => vec![(
            plain.time_of(plain.bytes.len()),
            Content::of(&plain.bytes, &media_type).payload(kind::BODY),
        )],
    })
}

/// A decompressed body, and how much of it had arrived by when.
struct Plain {
    bytes: Vec<u8>,
    arrivals: Vec<Timed<usize>>,
}

struct Line {
    at: u64,
    text: String,
    ended: bool,
}

/// Gives a decoder one chunk at a time, and notes when the latest came.
struct Chunks<'a> {
    left: std::slice::Iter<'a, Timed<Bytes>>,
    current: Bytes,
    at: &'a Cell<u64>,
}

impl Read for Chunks<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        while self.current.is_empty() {
            let Some((at, chunk)) = self.left.next() else {
                break;
            };
            self.at.set(*at);
            self.current = chunk.clone();
        }
        (&mut self.current).reader().read(buffer)
    }
}

impl Plain {
    fn read(log: &Log, headers: &HeaderMap) -> Result<Self> {
        let (mut plain, at) = (
            Self {
                bytes: Vec::new(),
                arrivals: Vec::new(),
            },
            Cell::new(0),
        );
        if log.chunks.is_empty() {
            return Ok(plain);
        }
        let chunks = Chunks {
            left: log.chunks.iter(),
            current: Bytes::new(),
            at: &at,
        };
        let mut decoder = body::decoder(headers, chunks)
            .map_err(|error| anyhow::anyhow!("its {}", error.message))?;
        let mut buffer = vec![0; 64 << 10];
        loop {
            match decoder.read(&mut buffer) {
                Ok(0) => return Ok(plain),
                Ok(length) => plain.bytes.extend_from_slice(&buffer[..length]),
                Err(_) if log.cut.is_some() => return Ok(plain),
                Err(error) => {
                    bail!("its response cannot be decompressed, and so cannot be redacted: {error}")
                }
            }
            ensure!(plain.bytes.len() <= MAX_BYTES, too_much());
            plain.arrivals.push((at.get(), plain.bytes.len()));
        }
    }

    fn time_of(&self, length: usize) -> u64 {
        self.arrivals
            .get(
                self.arrivals
                    .partition_point(|(_, arrived)| *arrived < length),
            )
            .map_or(0, |(at, _)| *at)
    }

    /// A line ends at CR, LF or CRLF.
    fn lines(&self) -> impl Iterator<Item = Line> {
        let mut rest = self
            .bytes
            .strip_prefix("\u{feff}".as_bytes())
            .unwrap_or(&self.bytes);
        std::iter::from_fn(move || {
            let end = memchr::memchr2(b'\r', b'\n', rest);
            let (line, ending) =
                (!rest.is_empty()).then(|| rest.split_at(end.unwrap_or(rest.len())))?;
            rest = ending
                .strip_prefix(b"\r\n")
                .unwrap_or(ending.get(1..).unwrap_or_default());
            let (at, text) = (
                self.time_of(self.bytes.len() - rest.len()),
                String::from_utf8_lossy(line).into(),
            );
            Some(Line {
                at,
                text,
                ended: end.is_some(),
            })
        })
    }

    /// Whether it is two or more objects, one to a line, and would replay as lines to the byte.
    fn is_json_lines(&self, whole: bool) -> bool {
        let Some(end) = memchr::memrchr(b'\n', &self.bytes) else {
            return false;
        };
        let is_object =
            |line: &str| line.ends_with('}') && matches!(Content::text(line), Content::Json(..));
        let are_objects = |text: &str| {
            text.contains('\n') && !text.contains('\r') && text.split('\n').all(is_object)
        };
        (!whole || end + 1 == self.bytes.len())
            && str::from_utf8(&self.bytes[..end]).is_ok_and(are_objects)
    }

    /// Server-sent events. The half event at a cut is left out: no client sees it, and no redactor could read it.
    fn events(&self, whole: bool) -> Vec<Timed<Json>> {
        let (mut events, mut block) = (Vec::new(), Block::default());
        for Line { at, text, .. } in self.lines() {
            match text.is_empty() {
                true => events.extend(
                    std::mem::take(&mut block)
                        .payloads(true)
                        .map(|payload| (at, payload)),
                ),
                false => block.add(&text),
            }
        }
        let at = self.time_of(self.bytes.len());
        events.extend(
            block
                .payloads(false)
                .filter(|_| whole)
                .map(|payload| (at, payload)),
        );
        events
    }
}

#[derive(Default)]
struct Block {
    fields: Vec<(&'static str, Json)>,
    data: Vec<String>,
    /// Lines that are no field. Some APIs write an error into a stream as bare JSON.
    stray: String,
}

impl Block {
    fn add(&mut self, line: &str) {
        let (name, value) = line.split_once(':').unwrap_or((line, ""));
        let value = value.strip_prefix(' ').unwrap_or(value);
        match ["event", "id", "retry"]
            .into_iter()
            .find(|field| *field == name)
        {
            Some(field) => self.fields.push((field, value.into())),
            None if name == "data" => self.data.push(value.into()),
            None if name.is_empty() => {}
            None => self.stray.extend([line, "\n"]),
        }
    }

    fn payloads(mut self, ended: bool) -> impl Iterator<Item = Json> {
        if !self.data.is_empty() {
            self.fields
                .extend(Content::text(&self.data.join("\n")).members());
        }
        let marks = [("type", kind::EVENT.into())]
            .into_iter()
            .chain((!ended).then(|| ("unended", true.into())));
        let event =
            (!self.fields.is_empty()).then(|| Json::object(self.fields.into_iter().chain(marks)));
        self.stray += if ended && !self.stray.is_empty() {
            "\n"
        } else {
            ""
        };
        event
            .into_iter()
            .chain((!self.stray.is_empty()).then(|| Content::text(&self.stray).payload(kind::BODY)))
    }
}
