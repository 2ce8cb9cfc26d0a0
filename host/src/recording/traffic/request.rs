//! A request as one JSON document, which is what a cassette's fingerprint is the hash of.

use std::collections::BTreeMap;
use std::convert::Infallible;

use bytes::Bytes;
use hyper::header::{CONTENT_TYPE, UPGRADE};
use hyper::http::request::Parts;

use super::content::{self, BODY, Content, TEXT};
use super::is_credential;
use crate::canonical::Json;
use crate::digest::sha256;
use crate::server::http::body;

/// Why the body could not be decompressed.
pub const UNDECODABLE: &str = "undecodable";
const OCTETS: &str = "application/octet-stream";

pub struct Request {
    /// Not redacted yet.
    pub document: Json,
    /// What was uploaded as audio. The document holds only a hash of each binary body or part.
    pub audio: Vec<Vec<u8>>,
}

type Members = Vec<(&'static str, Json)>;

impl Request {
    /// Takes the body as it was sent, and the names of the headers that count.
    pub async fn read(parts: &Parts, sent: Bytes, headers: &[String]) -> Self {
        let mut request = Self {
            document: Json::Null,
            audio: Vec::new(),
        };
        let mut members = match body::decompress(&parts.headers, sent.clone()).await {
            _ if sent.is_empty() => Vec::new(),
            Ok(plain) => request.body(parts, plain).await,
            Err(error) => vec![
                (UNDECODABLE, error.message.into()),
                ("binary", digest(&sent)),
            ],
        };
        let query =
            pairs(parts.uri.query().unwrap_or_default()).filter(|(name, _)| !is_credential(name));
        members.extend([
            ("method", parts.method.as_str().into()),
            ("path", parts.uri.path().into()),
        ]);
        members.push(("query", by_name(query)));
        let counted = parts
            .headers
            .iter()
            .filter(|(name, _)| headers.iter().any(|wanted| *name == wanted.as_str()));
        let counted = counted.map(|(name, value)| {
            (
                name.to_string(),
                String::from_utf8_lossy(value.as_bytes()).into(),
            )
        });
        members.extend((!headers.is_empty()).then(|| ("headers", by_name(counted))));
        let upgrades = parts
            .headers
            .get(UPGRADE)
            .is_some_and(|to| to.as_bytes().eq_ignore_ascii_case(b"websocket"));
        members.extend(upgrades.then(|| ("websocket", true.into())));
        Self {
            document: Json::object(members),
            ..request
        }
    }

    async fn body(&mut self, parts: &Parts, plain: Bytes) -> Members {
        let declared = parts
            .headers
            .get(CONTENT_TYPE)
            .and_then(|value| value.to_str().ok())
            .unwrap_or_default();
        if let Ok(boundary) = multer::parse_boundary(declared)
            && let Ok(parts) = self.parts(plain.clone(), boundary).await
        {
            return vec![("parts", parts)];
        }
        let media_type = content::media_type(&parts.headers);
        let members = self.content(&plain, &media_type);
        match str::from_utf8(&plain) {
            // curl calls any body a form.
            Ok(form)
                if members[0].0 == TEXT
                    && media_type.ends_with("x-www-form-urlencoded")
                    && form.contains('=') =>
            {
                vec![("form", by_name(pairs(form)))]
            }
            _ => members,
        }
    }

    async fn parts(&mut self, plain: Bytes, boundary: String) -> multer::Result<Json> {
        let whole = futures_util::stream::iter([Ok::<_, Infallible>(plain)]);
        let (mut multipart, mut parts) = (multer::Multipart::new(whole, boundary), Vec::new());
        while let Some(field) = multipart.next_field().await? {
            let media_type = field
                .content_type()
                .map(|declared| declared.essence_str().to_owned());
            let about = [
                ("filename", field.file_name()),
                ("media_type", media_type.as_deref()),
            ];
            let about: Members = about
                .into_iter()
                .filter_map(|(key, said)| Some((key, said?.into())))
                .collect();
            let name = field.name().unwrap_or_default().to_owned();
            let mut content = self.content(
                &field.bytes().await?,
                media_type.as_deref().unwrap_or_default(),
            );
            // Straight under its name, so that a redactor can tell what a value is.
            let plain = about.is_empty() && content.len() == 1 && content[0].0 == TEXT;
            let part = if plain {
                content.remove(0).1
            } else {
                Json::object(about.into_iter().chain(content))
            };
            parts.push(Json::object([(name.as_str(), part)]));
        }
        Ok(parts.into())
    }

    fn content(&mut self, bytes: &[u8], media_type: &str) -> Members {
        match Content::of(bytes, media_type) {
            Content::Json(json, _) => vec![(BODY, json)],
            Content::Text(text) if content::is_wide(&text) => vec![("binary", digest(bytes))],
            Content::Text(text) if text.as_bytes() == bytes => vec![(TEXT, text.into())],
            // Bytes that are not UTF-8 would all read the same.
            Content::Text(text) => vec![(TEXT, text.into()), ("binary", digest(bytes))],
            content => {
                if matches!(content, Content::Audio(_)) || media_type == OCTETS {
                    self.audio.push(bytes.into());
                }
                vec![("binary", digest(bytes))]
            }
        }
    }
}

/// Of a query or a form. A pair that is not UTF-8 stays encoded, since all such bytes would decode alike.
fn pairs(encoded: &str) -> impl Iterator<Item = (String, String)> {
    encoded.split('&').filter_map(|pair| {
        let (name, value) = form_urlencoded::parse(pair.as_bytes()).next()?;
        let lossy = [&name, &value]
            .iter()
            .any(|text| text.contains(char::REPLACEMENT_CHARACTER));
        let (name, value) = if lossy {
            pair.split_once('=').unwrap_or((pair, ""))
        } else {
            (&*name, &*value)
        };
        Some((name.to_owned(), value.to_owned()))
    })
}

pub fn digest(bytes: &[u8]) -> Json {
    Json::object([
        ("length", bytes.len().into()),
        ("sha256", sha256(bytes).into()),
    ])
}

/// A name that is repeated has a list of its values, in order.
pub fn by_name(pairs: impl Iterator<Item = (String, String)>) -> Json {
    let mut all = BTreeMap::<String, Vec<Json>>::new();
    pairs.for_each(|(name, value)| all.entry(name).or_default().push(value.into()));
    let single = |mut values: Vec<Json>| {
        if values.len() == 1 {
            values.remove(0)
        } else {
            values.into()
        }
    };
    Json::Object(
        all.into_iter()
            .map(|(name, values)| (name.into(), single(values)))
            .collect(),
    )
}

/// `POST /v1/messages`
pub fn line(document: &Json) -> String {
    let part = |name| {
        document
            .get(name)
            .and_then(Json::as_str)
            .unwrap_or_default()
    };
    format!(
        "{} {}",
        part("method"),
        crate::text::excerpt(part("path"), 200)
    )
}
