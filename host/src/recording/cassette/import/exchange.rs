//! One request with its response, as another tool recorded them, and the log that the recorder would have kept.

use std::io::Read;

use anyhow::{Context, Result, ensure};
use hyper::header::{CONTENT_ENCODING, HOST, HeaderName, HeaderValue};
use hyper::http::request::Parts;
use hyper::{HeaderMap, Method, StatusCode};
use reqwest::Url;

use crate::http::address::LINK_PREFIX;
use crate::http::body;
use crate::recording::recorder::{Links, Log, Upload, end_to_end};

/// Stands for the server while links are turned towards it. The cassette has a marker in its place.
const STAND_IN_HOST: &str = "parity.invalid";

pub struct Exchange {
    pub method: Method,
    pub url: Url,
    pub request: Message,
    pub status: StatusCode,
    pub response: Message,
    /// The response had a body, which the tool did not save.
    pub lacks_body: bool,
}

pub struct Message {
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

/// An exchange, and how its client would have addressed parity.
pub struct Placed {
    pub exchange: Exchange,
    /// Its place in the file, from 1.
    pub number: usize,
    pub path: String,
    /// The name of its API, if that is known.
    pub api: Option<String>,
    /// Whether an earlier response had a link to its upstream, which its request may send back.
    pub follows_link: bool,
}

/// Passes over what HTTP/1 cannot carry, such as the `:path` of HTTP/2.
pub fn add_header(headers: &mut HeaderMap, name: &str, value: &[u8]) {
    if let Ok(name) = HeaderName::from_bytes(name.as_bytes())
        && let Ok(value) = HeaderValue::from_bytes(value)
    {
        // A map that is full takes no more.
        let _ = headers.try_append(name, value);
    }
}

impl Exchange {
    /// No error quotes the URL, which may hold a key.
    pub fn new(
        method: &str,
        url: &str,
        request: Message,
        status: &str,
        response: Message,
    ) -> Result<Self> {
        Ok(Self {
            method: method
                .to_ascii_uppercase()
                .parse()
                .context("its method is not valid")?,
            url: url.parse().context("its URL is not valid")?,
            request,
            status: status.parse().context("its status is not valid")?,
            response,
            lacks_body: false,
        })
    }

    /// The head of its request, as parity would get it at this path.
    pub fn head_at(&self, path: &str) -> Result<Parts> {
        let target = match self.url.query() {
            Some(query) => format!("{path}?{query}"),
            None => path.to_owned(),
        };
        let request = hyper::Request::builder()
            .method(&self.method)
            .uri(target)
            .body(());
        let (mut parts, ()) = request.context("its URL is not valid")?.into_parts();
        parts.headers = self.request.headers.clone();
        parts
            .headers
            .insert(HOST, HeaderValue::from_static(STAND_IN_HOST));
        Ok(parts)
    }

    /// Whether its response has a link to its own upstream. Its body must have been decompressed.
    pub fn hands_out_link(&self) -> bool {
        let origin = self.url.origin().ascii_serialization();
        let mut texts = self
            .response
            .headers
            .values()
            .map(HeaderValue::as_bytes)
            .chain([&self.response.body[..]]);
        texts.any(|text| memchr::memmem::find(text, origin.as_bytes()).is_some())
    }
}

impl Message {
    /// Some tools store a body decompressed, and keep the header that says otherwise.
    pub fn decompress(&mut self) -> Result<()> {
        let mut plain = Vec::new();
        let is_decoded = body::decoder(&self.headers, &self.body[..]).is_ok_and(|decoder| {
            decoder
                .take(body::MAX_BYTES as u64 + 1)
                .read_to_end(&mut plain)
                .is_ok()
        });
        ensure!(
            plain.len() <= body::MAX_BYTES,
            "a body is over {} MB",
            body::MAX_BYTES / 1_000_000
        );

        if is_decoded && !plain.is_empty() {
            self.body = plain;
        } else {
            ensure!(
                is_decoded || str::from_utf8(&self.body).is_ok(),
                "a body cannot be decompressed, and so cannot be redacted"
            );
        }
        self.headers.remove(CONTENT_ENCODING);
        Ok(())
    }

    fn turn_links(&mut self, links: &Links) {
        if str::from_utf8(&self.body).is_ok()
            && let Some(turned) = links.towards_parity().whole(&self.body)
        {
            self.body = turned;
        }
    }
}

impl Placed {
    pub fn into_log(self) -> Result<Log> {
        let number = self.number;
        self.log().with_context(|| format!("call {number}"))
    }

    fn log(self) -> Result<Log> {
        let mut exchange = self.exchange;
        ensure!(
            !exchange.lacks_body,
            "the file lacks its response's body; save the HAR with content"
        );

        let prefix = self.api.map(|name| format!("{LINK_PREFIX}{name}"));
        let links = Links {
            origin: exchange.url.origin().ascii_serialization(),
            through_parity: format!("http://{STAND_IN_HOST}{}", prefix.unwrap_or_default()),
            turns_paths: true,
        };
        links.turn_headers(&mut exchange.response.headers);
        exchange.response.turn_links(&links);
        if self.follows_link {
            exchange.request.turn_links(&links);
        }

        let mut log = Log::new(exchange.head_at(&self.path)?);
        log.upload = Upload::Whole(exchange.request.body.into());
        log.head(
            exchange.status.as_u16(),
            &end_to_end(&exchange.response.headers),
        );
        log.chunk(&exchange.response.body);
        Ok(log)
    }
}
