//! Measures audio as it passes, and keeps none of it beyond a container's header.

use std::num::NonZeroU32;

use sha2::{Digest, Sha256};

use crate::model::{ApiError, Audio, AudioFormat, NOT_AUDIO};

const MAX_HEADER_BYTES: usize = 1 << 20;
/// Enough to tell the containers apart.
const MAGIC_BYTES: usize = 12;
/// FLAC, Ogg, tagged MP3, WebM, AMR, AIFF, CAF, AU and WMA.
const MAGIC: [&[u8]; 9] = [
    b"fLaC",
    b"OggS",
    b"ID3",
    b"\x1a\x45\xdf\xa3",
    b"#!AMR",
    b"FORM",
    b"caff",
    b".snd",
    b"\x30\x26\xb2\x75",
];

#[derive(Default)]
pub struct Meter {
    hash: Sha256,
    bytes: u64,
    /// All the bytes so far, until `layout` is known.
    header: Vec<u8>,
    /// The format, and the offset of the first sample.
    layout: Option<(AudioFormat, u64)>,
}

impl Meter {
    pub fn new(raw: Option<AudioFormat>) -> Self {
        Self {
            layout: raw.map(|format| (format, 0)),
            ..Self::default()
        }
    }

    pub fn feed(&mut self, bytes: &[u8]) -> Result<(), ApiError> {
        self.hash.update(bytes);
        self.bytes += bytes.len() as u64;
        if self.layout.is_none() {
            self.header
                .extend(&bytes[..bytes.len().min(MAX_HEADER_BYTES - self.header.len())]);
            self.layout = layout(&self.header)?;
            if self.layout.is_some() {
                self.header = Vec::new();
            } else if self.header.len() == MAX_HEADER_BYTES {
                return Err(not_audio("the WAV header is over 1 MiB"));
            }
        }
        Ok(())
    }

    /// Refuses audio that ended inside its header.
    pub fn finish(&self) -> Result<(), ApiError> {
        if self.header.is_empty() {
            Ok(())
        } else {
            Err(not_audio("it ends before its header does"))
        }
    }

    pub fn duration_ms(&self) -> u64 {
        self.layout.map_or(0, |(format, start)| {
            (self.bytes - start) * 1000 / u64::from(format.bytes_per_second.get())
        })
    }

    pub fn audio(&self) -> Audio {
        Audio {
            bytes: self.bytes,
            sha256: hex::encode(self.hash.clone().finalize()),
            duration_ms: self.duration_ms(),
            channels: self
                .layout
                .filter(|_| self.bytes > 0)
                .map_or(0, |(format, _)| format.channels),
        }
    }
}

/// `None` until there are enough bytes to tell.
fn layout(header: &[u8]) -> Result<Option<(AudioFormat, u64)>, ApiError> {
    if header.len() < MAGIC_BYTES {
        return Ok(None);
    }
    if header.starts_with(b"RIFF") && &header[8..12] == b"WAVE" {
        return wav_layout(header);
    }
    // The start of an MP3 or AAC frame. FF FF is more likely a bare sample of -1.
    let is_frame = matches!(header, [0xff, 0xe0..=0xfe, ..]);
    if is_frame || &header[4..8] == b"ftyp" || MAGIC.iter().any(|magic| header.starts_with(magic)) {
        return Ok(Some((AudioFormat::COMPRESSED, 0)));
    }
    Err(not_audio(
        "it is in no known container, such as WAV, MP3, Ogg or WebM, and the request names no encoding",
    ))
}

/// The length that the `data` chunk declares is not used: a stream's writer cannot know it.
fn wav_layout(header: &[u8]) -> Result<Option<(AudioFormat, u64)>, ApiError> {
    let number = |at: usize| {
        header
            .get(at..)
            .and_then(<[u8]>::first_chunk)
            .map(|bytes| u32::from_le_bytes(*bytes))
    };
    let (mut at, mut format) = (MAGIC_BYTES, None);
    while let Some(length) = number(at + 4) {
        let body = at + 8;
        match &header[at..at + 4] {
            b"fmt " => {
                let channels =
                    number(body).map_or(0, |tag_and_channels| (tag_and_channels >> 16) as u16);
                let rate = number(body + 8).and_then(NonZeroU32::new);
                format = rate.map(|bytes_per_second| AudioFormat {
                    bytes_per_second,
                    channels,
                });
            }
            b"data" => {
                let format =
                    format.ok_or_else(|| not_audio("the WAV header gives no byte rate"))?;
                return Ok(Some((format, body as u64)));
            }
            _ => {}
        }
        at = body + (length as usize).next_multiple_of(2);
    }
    Ok(None)
}

pub fn not_audio(why: &str) -> ApiError {
    let error = ApiError::invalid(format!(
        "failed to process audio: corrupt or unsupported data: {why}"
    ));
    ApiError {
        code: Some(NOT_AUDIO.into()),
        ..error
    }
}
