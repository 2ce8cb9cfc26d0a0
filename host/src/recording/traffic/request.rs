//! A request as one JSON document, which is what a cassette's fingerprint is the hash of.
//!
//! The recorder and replay both read a request here, and then have the normaliser reduce it.

use std::convert::Infallible;

use bytes::Bytes;
use hyper::HeaderMap;
use hyper::header::UPGRADE;
use hyper::http::request::Parts;

use super::content::{self, BODY, Media, TEXT};
use super::credentials::is_credential;
use super::json::{by_name, digest};
use crate::canonical::Json;
use crate::http::body;
use crate::text::excerpt;

/// The member that says why the body could not be decompressed.
pub const UNDECODABLE: &str = "undecodable";
/// The member that holds the length and the hash of bytes which are not stored.
const BINARY: &str = "binary";
/// Speech APIs take raw audio under this media type.
const OCTET_STREAM: &str = "application/octet-stream";
/// How many characters of a path a message shows.
const SHOWN_PATH: usize = 200;

/// A request that has been read, and not yet redacted.
pub struct Request {
    pub document: Json,
    /// What was uploaded as audio. The document holds only a hash of each binary body or part.
    pub audio: Vec<Vec<u8>>,
}

type Members = Vec<(&'static str, Json)>;

impl Request {
    /// Takes the body as it was sent, and the names of the headers that count in a match.
    pub async fn read(parts: &Parts, sent: Bytes, counted_headers: &[String]) -> Self {
        let mut reader = BodyReader::default();
        let mut members = reader.body(&parts.headers, sent).await;

        let query = decoded_pairs(parts.uri.query().unwrap_or_default());
        let query = query.filter(|(name, _)| !is_credential(name));
        members.push(("method", parts.method.as_str().into()));
        members.push(("path", parts.uri.path().into()));
        members.push(("query", by_name(query)));

        if !counted_headers.is_empty() {
            members.push(("headers", chosen_headers(&parts.headers, counted_headers)));
        }
        let upgrade = parts.headers.get(UPGRADE);
        if upgrade.is_some_and(|to| to.as_bytes().eq_ignore_ascii_case(b"websocket")) {
            members.push(("websocket", true.into()));
        }

        Self {
            document: Json::object(members),
            audio: reader.audio,
        }
    }
}

fn chosen_headers(headers: &HeaderMap, names: &[String]) -> Json {
    let mut pairs = Vec::new();
    for (name, value) in headers {
        if names.iter().any(|wanted| name == wanted.as_str()) {
            let value = String::from_utf8_lossy(value.as_bytes());
            pairs.push((name.to_string(), value.into_owned()));
        }
    }
    by_name(pairs.into_iter())
}

/// Turns a body into members of the document, and sets its audio aside.
#[derive(Default)]
struct BodyReader {
    audio: Vec<Vec<u8>>,
}

impl BodyReader {
    async fn body(&mut self, headers: &HeaderMap, sent: Bytes) -> Members {
        if sent.is_empty() {
            return Vec::new();
        }
        let plain = match body::decompress(headers, sent.clone()).await {
            Ok(plain) => plain,
            Err(error) => {
                return vec![(UNDECODABLE, error.message.into()), (BINARY, digest(&sent))];
            }
        };

        if let Ok(boundary) = multer::parse_boundary(content::content_type(headers))
            && let Ok(parts) = self.multipart(plain.clone(), boundary).await
        {
            return vec![("parts", parts)];
        }

        let media_type = content::media_type(headers);
        let members = self.content(&plain, &media_type);
        // curl labels any body as a form, so the label alone does not make it one.
        if media_type.ends_with("x-www-form-urlencoded")
            && let Some(form) = plain_text(&members)
            && form.contains('=')
        {
            return vec![("form", by_name(decoded_pairs(form)))];
        }
        members
    }

    async fn multipart(&mut self, plain: Bytes, boundary: String) -> multer::Result<Json> {
        let whole = futures_util::stream::iter([Ok::<_, Infallible>(plain)]);
        let mut multipart = multer::Multipart::new(whole, boundary);

        let mut parts = Vec::new();
        while let Some(part) = multipart.next_field().await? {
            let name = part.name().unwrap_or_default().to_owned();
            let value = self.part(part).await?;
            parts.push(Json::object([(name.as_str(), value)]));
        }
        Ok(parts.into())
    }

    async fn part(&mut self, part: multer::Field<'_>) -> multer::Result<Json> {
        let mut members = Members::new();
        if let Some(filename) = part.file_name() {
            members.push(("filename", filename.into()));
        }
        let mut media_type = String::new();
        if let Some(declared) = part.content_type() {
            media_type = declared.essence_str().to_owned();
            members.push(("media_type", media_type.as_str().into()));
        }
        members.extend(self.content(&part.bytes().await?, &media_type));

        // A plain value goes straight under its name, so that a redactor can tell what it is.
        Ok(match plain_text(&members) {
            Some(text) => text.into(),
            None => Json::object(members),
        })
    }

    /// The members that stand for the bytes of a body or of a part.
    fn content(&mut self, bytes: &[u8], media_type: &str) -> Members {
        let media = Media::of(bytes, media_type);
        if media == Media::Text {
            return text_members(bytes);
        }
        if media == Media::Audio || media_type == OCTET_STREAM {
            self.audio.push(bytes.into());
        }
        vec![(BINARY, digest(bytes))]
    }
}

fn text_members(bytes: &[u8]) -> Members {
    let utf8 = str::from_utf8(bytes).ok();
    if let Some(json) = utf8.and_then(content::parse_json) {
        return vec![(BODY, json)];
    }

    let text = String::from_utf8_lossy(bytes).into_owned();
    if content::is_wide(text.as_bytes()) {
        vec![(BINARY, digest(bytes))]
    } else if utf8.is_some() {
        vec![(TEXT, text.into())]
    } else {
        // Bytes that are not UTF-8 all read the same, so only the hash tells them apart.
        vec![(TEXT, text.into()), (BINARY, digest(bytes))]
    }
}

/// The text that the members hold, if they hold nothing else.
fn plain_text(members: &Members) -> Option<&str> {
    match &members[..] {
        [(TEXT, text)] => text.as_str(),
        _ => None,
    }
}

/// The names and values of a query or a form.
fn decoded_pairs(encoded: &str) -> impl Iterator<Item = (String, String)> {
    encoded.split('&').filter_map(decoded_pair)
}

/// A pair that is not UTF-8 stays encoded, since all such bytes would decode alike.
fn decoded_pair(pair: &str) -> Option<(String, String)> {
    let (name, value) = form_urlencoded::parse(pair.as_bytes()).next()?;
    let is_lossy = |text: &str| text.contains(char::REPLACEMENT_CHARACTER);
    if is_lossy(&name) || is_lossy(&value) {
        let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
        return Some((name.to_owned(), value.to_owned()));
    }
    Some((name.into_owned(), value.into_owned()))
}

/// The method and the path of a request's document, such as `POST /v1/messages`.
pub fn line(document: &Json) -> String {
    let member = |name| document.get(name).and_then(Json::as_str).unwrap_or("");
    let method = member("method");
    let path = excerpt(member("path"), SHOWN_PATH);
    format!("{method} {path}")
}
