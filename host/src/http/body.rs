//! Reads and decompresses a request's body, within limits.

use std::io::Read;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::HeaderMap;
use hyper::body::{Body, Incoming};
use hyper::header::{CONTENT_ENCODING, EXPECT};
use tokio::time::timeout;

use crate::model::ApiError;

/// The limit on a request's body, both as it is sent and once it is decompressed.
pub const MAX_BYTES: usize = 32_000_000;
const READ_TIME: Duration = Duration::from_secs(120);
/// How long the rest of a refused body is read and thrown away.
const DRAIN_TIME: Duration = Duration::from_secs(10);

/// The body, decompressed.
pub async fn read(headers: &HeaderMap, body: Incoming) -> Result<Bytes, ApiError> {
    let sent = read_raw(headers, body).await?;
    decompress(headers, sent).await
}

/// The body as it was sent.
pub async fn read_raw(headers: &HeaderMap, mut body: Incoming) -> Result<Bytes, ApiError> {
    let waits_for_permission = headers.contains_key(EXPECT);
    if waits_for_permission && announces_too_much(&body) {
        return Err(too_large());
    }
    let Ok(collected) = timeout(READ_TIME, collect(&mut body)).await else {
        let message = format!("the request body took over {READ_TIME:?} to arrive");
        return Err(ApiError::invalid(message));
    };
    if collected.is_err() {
        // Most clients finish sending before they read, and would see a reset in place of the error.
        tokio::spawn(timeout(DRAIN_TIME, discard(body)));
    }
    collected
}

fn announces_too_much(body: &Incoming) -> bool {
    body.size_hint().lower() > MAX_BYTES as u64
}

async fn collect(body: &mut Incoming) -> Result<Bytes, ApiError> {
    if announces_too_much(body) {
        return Err(too_large());
    }
    let mut bytes = Vec::with_capacity(body.size_hint().lower() as usize);
    while let Some(frame) = body.frame().await {
        let frame = frame
            .map_err(|error| ApiError::invalid(format!("the request body broke off: {error}")))?;
        if let Some(data) = frame.data_ref() {
            bytes.extend_from_slice(data);
        }
        if bytes.len() > MAX_BYTES {
            return Err(too_large());
        }
    }
    Ok(bytes.into())
}

async fn discard(mut body: Incoming) {
    while let Some(Ok(_)) = body.frame().await {}
}

/// Undoes the `Content-Encoding` in `headers`.
pub async fn decompress(headers: &HeaderMap, bytes: Bytes) -> Result<Bytes, ApiError> {
    let Some(encoding) = encoding(headers) else {
        return Ok(bytes);
    };
    let headers = headers.clone();
    tokio::task::spawn_blocking(move || inflate(&headers, &encoding, &bytes))
        .await
        .unwrap_or_else(|_| Err(ApiError::invalid("the body cannot be decompressed")))
}

fn inflate(headers: &HeaderMap, encoding: &str, bytes: &[u8]) -> Result<Bytes, ApiError> {
    let mut plain = Vec::new();
    let mut reader = decoder(headers, bytes)?.take(MAX_BYTES as u64 + 1);
    if let Err(error) = reader.read_to_end(&mut plain) {
        let message = format!("the body is not valid {encoding} data: {error}");
        return Err(ApiError::invalid(message));
    }
    if plain.len() > MAX_BYTES {
        return Err(too_large());
    }
    Ok(plain.into())
}

/// `None` if the body is not compressed.
fn encoding(headers: &HeaderMap) -> Option<String> {
    let value = headers.get(CONTENT_ENCODING)?;
    let encoding = String::from_utf8_lossy(value.as_bytes()).to_lowercase();
    (encoding != "identity").then_some(encoding)
}

/// Reads a request's or a response's body as it was before its `Content-Encoding`, with no limit.
pub fn decoder<'a>(
    headers: &HeaderMap,
    body: impl Read + 'a,
) -> Result<Box<dyn Read + 'a>, ApiError> {
    Ok(match encoding(headers).as_deref() {
        None => Box::new(body),
        Some("gzip" | "x-gzip") => Box::new(flate2::read::MultiGzDecoder::new(body)),
        Some("deflate") => deflate_decoder(body),
        Some("br") => Box::new(brotli_decompressor::Decompressor::new(body, 8192)),
        Some("zstd") => Box::new(
            zstd::Decoder::new(body).map_err(|error| ApiError::invalid(error.to_string()))?,
        ),
        Some(other) => {
            return Err(ApiError::new(
                415,
                format!("content-encoding {other:?} is not gzip, deflate, br or zstd"),
            ));
        }
    })
}

/// `deflate` should have a zlib header, but some servers leave it out, and clients accept that.
fn deflate_decoder<'a>(mut body: impl Read + 'a) -> Box<dyn Read + 'a> {
    let mut start = Vec::new();
    // A body that cannot be read fails again in its decoder.
    let _ = body.by_ref().take(2).read_to_end(&mut start);
    // The header names the method 8, and is a multiple of 31.
    let has_header = matches!(start[..], [method, flags]
        if method & 0x0f == 8 && u16::from_be_bytes([method, flags]).is_multiple_of(31));

    let whole = std::io::Cursor::new(start).chain(body);
    if has_header {
        Box::new(flate2::read::ZlibDecoder::new(whole))
    } else {
        Box::new(flate2::read::DeflateDecoder::new(whole))
    }
}

fn too_large() -> ApiError {
    ApiError::new(
        413,
        format!(
            "the request body is over {} MB, as sent or once decompressed",
            MAX_BYTES / 1_000_000
        ),
    )
}
