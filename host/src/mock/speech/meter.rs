//! Measures audio as it passes, and keeps none of it beyond a container's header.

use std::num::NonZeroU32;

use sha2::{Digest, Sha256};

use crate::model::{ApiError, Audio, AudioFormat, NOT_AUDIO};

const MAX_HEADER_BYTES: usize = 1 << 20;
/// How many bytes it takes to tell the containers apart.
const MAGIC_BYTES: usize = 12;
/// How files of these kinds start: FLAC, Ogg, tagged MP3, WebM, AMR, AIFF, CAF, AU and WMA.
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
    layout: Option<Layout>,
}

/// How the audio lies in its bytes.
#[derive(Clone, Copy)]
struct Layout {
    format: AudioFormat,
    /// The offset of the first sample.
    start: u64,
}

impl Meter {
    /// `raw` is the format of audio that has no container, as its request names it.
    pub fn new(raw: Option<AudioFormat>) -> Self {
        Self {
            layout: raw.map(|format| Layout { format, start: 0 }),
            ..Self::default()
        }
    }

    /// Takes the next bytes, and refuses them once it is plain that they are not audio.
    pub fn feed(&mut self, bytes: &[u8]) -> Result<(), ApiError> {
        self.hash.update(bytes);
        self.bytes += bytes.len() as u64;
        if self.layout.is_some() {
            return Ok(());
        }
        let room = MAX_HEADER_BYTES - self.header.len();
        self.header.extend(&bytes[..bytes.len().min(room)]);
        self.layout = layout(&self.header)?;
        if self.layout.is_some() {
            self.header = Vec::new();
        } else if self.header.len() == MAX_HEADER_BYTES {
            return Err(not_audio("the WAV header is over 1 MiB"));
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
        let Some(Layout { format, start }) = self.layout else {
            return 0;
        };
        (self.bytes - start) * 1000 / u64::from(format.bytes_per_second.get())
    }

    /// The measures of all that it has been fed.
    pub fn audio(&self) -> Audio {
        let channels = match self.layout {
            Some(layout) if self.bytes > 0 => layout.format.channels,
            _ => 0,
        };
        Audio {
            bytes: self.bytes,
            sha256: hex::encode(self.hash.clone().finalize()),
            duration_ms: self.duration_ms(),
            channels,
        }
    }
}

/// `None` until there are enough bytes to tell.
fn layout(header: &[u8]) -> Result<Option<Layout>, ApiError> {
    if header.len() < MAGIC_BYTES {
        return Ok(None);
    }
    if header.starts_with(b"RIFF") && &header[8..12] == b"WAVE" {
        return wav_layout(header);
    }
    // This is how an MP3 or AAC frame starts. FF FF is more likely a bare sample of -1.
    let is_frame = matches!(header, [0xff, 0xe0..=0xfe, ..]);
    let is_mp4 = &header[4..8] == b"ftyp";
    let has_magic = MAGIC.iter().any(|magic| header.starts_with(magic));
    if is_frame || is_mp4 || has_magic {
        return Ok(Some(Layout {
            format: AudioFormat::COMPRESSED,
            start: 0,
        }));
    }
    Err(not_audio(
        "it is in no known container, such as WAV, MP3, Ogg or WebM, and the request names no encoding",
    ))
}

/// Walks a WAV file's chunks, each of which has four letters, a length and a body.
///
/// The length that the `data` chunk declares is not used: a stream's writer cannot know it.
fn wav_layout(header: &[u8]) -> Result<Option<Layout>, ApiError> {
    let mut chunk = MAGIC_BYTES;
    let mut format = None;
    while let Some(length) = number_at(header, chunk + 4) {
        let body = chunk + 8;
        match &header[chunk..chunk + 4] {
            b"fmt " => format = wav_format(&header[body..]),
            b"data" => {
                let format =
                    format.ok_or_else(|| not_audio("the WAV header gives no byte rate"))?;
                let start = body as u64;
                return Ok(Some(Layout { format, start }));
            }
            _ => {}
        }
        chunk = body + (length as usize).next_multiple_of(2);
    }
    Ok(None)
}

/// Reads the body of a `fmt ` chunk: 16 bits each of tag and channels, then the sample and byte rates.
fn wav_format(body: &[u8]) -> Option<AudioFormat> {
    let tag_and_channels = number_at(body, 0)?;
    Some(AudioFormat {
        bytes_per_second: NonZeroU32::new(number_at(body, 8)?)?,
        channels: (tag_and_channels >> 16) as u16,
    })
}

/// The little-endian 32-bit number at an offset, if all of it has arrived.
fn number_at(bytes: &[u8], offset: usize) -> Option<u32> {
    let number = bytes.get(offset..)?.first_chunk()?;
    Some(u32::from_le_bytes(*number))
}

/// The refusal of bytes that are not audio.
pub fn not_audio(why: &str) -> ApiError {
    let error = ApiError::invalid(format!(
        "failed to process audio: corrupt or unsupported data: {why}"
    ));
    ApiError {
        code: Some(NOT_AUDIO.into()),
        ..error
    }
}
