//! The latest requests, within a bound.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use serde::{Serialize, Serializer};

use crate::model::{Audio, Message, Received, Reply};
use crate::server::delivery::Trace;

/// One request, and what became of it. Credentials in its headers and query are masked.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Entry {
    #[serde(flatten)]
    pub received: Received,
    #[serde(serialize_with = "as_object")]
    pub query: Vec<(String, String)>,
    #[serde(serialize_with = "as_object")]
    pub headers: Vec<(String, String)>,
    pub provider: Option<String>,
    pub scenario: Option<String>,
    /// What the client was told, if it was refused or missed.
    pub error: Option<String>,
    /// Decompressed.
    #[serde(serialize_with = "as_text")]
    pub body: Bytes,
    /// `body` is only the start, because the whole would crowd out the rest of the journal.
    pub body_truncated: bool,
    /// For speech, in place of the audio itself.
    #[serde(skip_serializing_if = "Progress::is_empty")]
    pub audio: Progress,
    /// What the scenario was shown and what it said. Only a case of `parity run` keeps this.
    #[serde(skip)]
    pub exchange: Option<(Vec<Message>, Reply)>,
    /// How the reply went out. Only a case keeps this too.
    #[serde(skip)]
    pub trace: Option<Arc<Trace>>,
}

/// What has become of a request's audio. A live session goes on writing it after its entry is made.
#[derive(Clone, Debug, Default)]
pub struct Progress(Arc<Mutex<Option<Heard>>>);

#[derive(Clone, Debug, Default, Serialize)]
pub struct Heard {
    #[serde(flatten)]
    pub audio: Audio,
    /// Absent unless the mock has closed a live session.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub close_code: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub close_reason: Option<String>,
}

impl Progress {
    /// Absent unless the request was for a transcript.
    pub fn get(&self) -> Option<Heard> {
        self.0.lock().unwrap().clone()
    }

    fn is_empty(&self) -> bool {
        self.get().is_none()
    }

    pub(super) fn set(&self, audio: Audio) {
        self.0.lock().unwrap().get_or_insert_default().audio = audio;
    }

    pub(super) fn close(&self, code: u16, reason: &str) {
        let mut heard = self.0.lock().unwrap();
        let heard = heard.get_or_insert_default();
        (heard.close_code, heard.close_reason) =
            (Some(code), Some(crate::text::excerpt(reason, 1000)));
    }
}

impl Serialize for Progress {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.get().serialize(serializer)
    }
}

pub struct Journal {
    max_entries: usize,
    max_bytes: usize,
    kept: Mutex<Kept>,
}

#[derive(Default)]
struct Kept {
    entries: VecDeque<Arc<Entry>>,
    bytes: usize,
    dropped: u64,
}

impl Journal {
    pub fn new(max_entries: usize, max_bytes: usize) -> Self {
        Self {
            max_entries,
            max_bytes,
            kept: Mutex::default(),
        }
    }

    pub(super) fn push(&self, mut entry: Entry) {
        let max_body = self.max_bytes / 4;
        if entry.body.len() > max_body {
            // A copy: a slice would keep the whole body alive.
            (entry.body, entry.body_truncated) =
                (Bytes::copy_from_slice(&entry.body[..max_body]), true);
        }
        let mut kept = self.kept.lock().unwrap();
        kept.bytes += entry.size();
        kept.entries.push_back(Arc::new(entry));
        while kept.entries.len() > self.max_entries || kept.bytes > self.max_bytes {
            kept.bytes -= kept.entries.pop_front().map_or(0, |oldest| oldest.size());
            kept.dropped += 1;
        }
    }

    /// The entries, oldest first, and how many older ones were dropped.
    pub fn read(&self) -> (Vec<Arc<Entry>>, u64) {
        let kept = self.kept.lock().unwrap();
        (kept.entries.iter().cloned().collect(), kept.dropped)
    }

    pub(super) fn clear(&self) {
        *self.kept.lock().unwrap() = Kept::default();
    }
}

impl Entry {
    fn size(&self) -> usize {
        let pairs = self
            .headers
            .iter()
            .chain(&self.query)
            .map(|(name, value)| name.len() + value.len() + 48);
        let texts = self.received.path.len()
            + self.received.model.len()
            + self.error.as_ref().map_or(0, String::len);
        let reply = self
            .exchange
            .iter()
            .flat_map(|(_, reply)| &reply.parts)
            .flat_map(|part| part.chunks());
        self.body.len()
            + texts
            + pairs.sum::<usize>()
            + reply.map(|chunk| chunk.len() + 24).sum::<usize>()
    }
}

/// Repeated names are joined with commas, as HTTP joins headers.
fn as_object<S: Serializer>(pairs: &[(String, String)], serializer: S) -> Result<S::Ok, S::Error> {
    let mut joined = std::collections::BTreeMap::<&str, String>::new();
    for (name, value) in pairs {
        joined
            .entry(name)
            .and_modify(|all| *all = format!("{all}, {value}"))
            .or_insert_with(|| value.clone());
    }
    joined.serialize(serializer)
}

fn as_text<S: Serializer>(body: &Bytes, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&String::from_utf8_lossy(body))
}
