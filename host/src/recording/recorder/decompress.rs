//! Undoes a logged response's `Content-Encoding`, since only plain text can be redacted.
//!
//! Each plain byte gets the time of the last compressed byte that it took to decode it.

use std::cell::Cell;
use std::io::{self, Read};

use anyhow::{Result, anyhow, bail, ensure};
use hyper::HeaderMap;
use hyper::header::CONTENT_ENCODING;

use super::log::{Log, MAX_BYTES, TimedBytes, too_much};
use crate::http::body;

const BUFFER_BYTES: usize = 64 << 10;

/// The body as it was before its encoding, or `None` if it has none.
pub fn decompress(log: &Log, headers: &HeaderMap) -> Result<Option<TimedBytes>> {
    if log.body.bytes.is_empty() || !headers.contains_key(CONTENT_ENCODING) {
        return Ok(None);
    }

    let clock_ms = Cell::new(0);
    let compressed = AsItArrived {
        body: &log.body,
        position: 0,
        clock_ms: &clock_ms,
    };
    let mut decoder =
        body::decoder(headers, compressed).map_err(|error| anyhow!("its {}", error.message))?;

    let mut plain = TimedBytes::default();
    let mut buffer = vec![0; BUFFER_BYTES];
    loop {
        match decoder.read(&mut buffer) {
            Ok(0) => return Ok(Some(plain)),
            Ok(length) => plain.push(clock_ms.get(), &buffer[..length]),
            // A body that was cut decodes as far as it goes.
            Err(_) if log.cut.is_some() => return Ok(Some(plain)),
            Err(error) => {
                bail!("its response cannot be decompressed, and so cannot be redacted: {error}")
            }
        }
        ensure!(plain.bytes.len() <= MAX_BYTES, too_much());
    }
}

/// Gives a decoder no more than one arrival at a time, and sets the clock to that arrival's time.
struct AsItArrived<'a> {
    body: &'a TimedBytes,
    position: usize,
    clock_ms: &'a Cell<u64>,
}

impl Read for AsItArrived<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Some(arrival) = self.body.arrival_of(self.position + 1) else {
            return Ok(0);
        };
        self.clock_ms.set(arrival.at_ms);

        let mut arrived = &self.body.bytes[self.position..arrival.end];
        let length = arrived.read(buffer)?;
        self.position += length;
        Ok(length)
    }
}
