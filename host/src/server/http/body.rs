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

/// Before and after decompression.
pub const MAX_BYTES: usize = 32_000_000;
const READ_TIME: Duration = Duration::from_secs(120);
const DRAIN_TIME: Duration = Duration::from_secs(10);

/// The body, decompressed.
pub async fn read(headers: &HeaderMap, body: Incoming) -> Result<Bytes, ApiError> {
    decompress(headers, read_raw(headers, body).await?).await
}

/// The body as it was sent.
pub async fn read_raw(headers: &HeaderMap, mut body: Incoming) -> Result<Bytes, ApiError> {
    let declared = body.size_hint().lower();
    if declared > MAX_BYTES as u64 && headers.contains_key(EXPECT) {
        return Err(too_large());
    }
    let collect = async {
        if declared > MAX_BYTES as u64 {
            return Err(too_large());
        }
        let mut bytes = Vec::with_capacity(declared as usize);
        while let Some(frame) = body.frame().await {
            let frame = frame.map_err(|error| {
                ApiError::invalid(format!("the request body broke off: {error}"))
            })?;
            bytes.extend_from_slice(frame.data_ref().map_or(&[], |data| data));
            if bytes.len() > MAX_BYTES {
                return Err(too_large());
            }
        }
        Ok(Bytes::from(bytes))
    };
    let late = |_| {
        ApiError::invalid(format!(
            "the request body took over {READ_TIME:?} to arrive"
        ))
    };
    let bytes = timeout(READ_TIME, collect).await.map_err(late)?;
    if bytes.is_err() {
        // Most clients finish sending before they read, and would see a reset in place of the error.
        tokio::spawn(timeout(DRAIN_TIME, async move {
            while let Some(Ok(_)) = body.frame().await {}
        }));
    }
    bytes
}

/// Undoes the `Content-Encoding` in `headers`.
pub async fn decompress(headers: &HeaderMap, bytes: Bytes) -> Result<Bytes, ApiError> {
    let Some(encoding) = encoding(headers) else {
        return Ok(bytes);
    };
    let headers = headers.clone();
    let inflate = move || {
        let corrupt =
            |error| ApiError::invalid(format!("the body is not valid {encoding} data: {error}"));
        let mut plain = Vec::new();
        decoder(&headers, &*bytes)?
            .take(MAX_BYTES as u64 + 1)
            .read_to_end(&mut plain)
            .map_err(corrupt)?;
        if plain.len() > MAX_BYTES {
            Err(too_large())
        } else {
            Ok(plain.into())
        }
    };
    tokio::task::spawn_blocking(inflate)
        .await
        .unwrap_or_else(|_| Err(ApiError::invalid("the body cannot be decompressed")))
}

fn encoding(headers: &HeaderMap) -> Option<String> {
    let encoding = headers
        .get(CONTENT_ENCODING)
        .map(|value| String::from_utf8_lossy(value.as_bytes()).to_lowercase());
    encoding.filter(|encoding| encoding != "identity")
}

/// Reads a request's or a response's body as it was before its `Content-Encoding`, with no limit.
pub fn decoder<'a>(
    headers: &HeaderMap,
    body: impl Read + 'a,
) -> Result<Box<dyn Read + 'a>, ApiError> {
    Ok(match encoding(headers).as_deref() {
        None => Box::new(body),
        Some("gzip" | "x-gzip") => Box::new(flate2::read::MultiGzDecoder::new(body)),
        Some("deflate") => Box::new(flate2::read::ZlibDecoder::new(body)),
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

fn too_large() -> ApiError {
    ApiError::new(
        413,
        format!(
            "the request body is over {} MB, as sent or once decompressed",
            MAX_BYTES / 1_000_000
        ),
    )
}
