//! A session's latest requests and what became of each, within a bound.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use bytes::Bytes;
use serde::{Serialize, Serializer};

use crate::components::catalog::Provider;
use crate::delivery::Trace;
use crate::http::client::LeftEarly;
use crate::model::{
    Audio, Conversation, Decoded, Head, McpCall, Message, Recalled, Received, Reply, Thread,
};
use crate::text::excerpt;

const MAX_ENTRIES: usize = 1000;
const MAX_BYTES: usize = 32 << 20;
/// A case is judged by its journal, so it has room for far more.
const MAX_CASE_BYTES: usize = 256 << 20;
const MAX_CLOSE_REASON_CHARS: usize = 1000;

/// One request, and what became of it. Credentials in its headers and query are masked.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Entry {
    #[serde(flatten)]
    pub received: Received,
    #[serde(serialize_with = "as_object")]
    pub query: Vec<(String, String)>,
    #[serde(serialize_with = "as_object")]
    pub headers: Vec<(String, String)>,
    #[serde(serialize_with = "as_name")]
    pub provider: Option<Arc<Provider>>,
    pub scenario: Option<String>,
    /// What the client was told, if the request was refused or missed.
    pub error: Option<String>,
    /// The request's body, decompressed.
    #[serde(serialize_with = "as_text")]
    pub body: Bytes,
    /// Whether `body` is only the start, because the whole would crowd out the rest of the journal.
    pub body_truncated: bool,
    /// It can change for as long as the response is going out.
    pub left_early: LeftEarly,
    /// What was heard, if the request was for a transcript. The audio itself is not kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub audio: Option<Progress>,
    /// What the provider recalled in order to decode the request.
    #[serde(skip)]
    pub recalled: Option<Recalled>,
    /// The number of the WebSocket that the request opened, or was a message on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub socket: Option<u64>,
    /// The call that the request made to an MCP server, if it made one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mcp_call: Option<McpCall>,
    /// The true values of the masked headers that hold no real key. Only a case of `parity run` keeps them.
    #[serde(skip)]
    pub made_up_credentials: Vec<(String, String)>,
    /// When the request had arrived whole. Only a case of `parity run` keeps this.
    #[serde(skip)]
    pub arrived: Option<Instant>,
    /// When its answer was ready to go out. Only a case of `parity run` keeps this.
    #[serde(skip)]
    pub answered: Option<Instant>,
    /// What the scenario was shown and what it said. Only a case of `parity run` keeps this.
    #[serde(skip)]
    pub exchange: Option<CaseTurn>,
    /// How the reply went out. Only a case of `parity run` keeps this.
    #[serde(skip)]
    pub trace: Option<Arc<Trace>>,
}

/// One turn of a case.
#[derive(Clone, Debug)]
pub struct CaseTurn {
    /// The messages that the scenario was shown.
    pub shown: Vec<Message>,
    pub reply: Reply,
    /// Whether the agent had rewritten its history, so that `shown` is not all that has been said.
    pub is_rewritten: bool,
}

/// All that it takes, besides the body, to have a request decoded again.
pub struct Decoding {
    pub provider: Arc<Provider>,
    pub head: Head,
}

impl Decoding {
    /// The whole conversation in the body. `None` if it holds none, or the provider refuses it.
    pub async fn conversation(&self, body: &[u8]) -> Option<Conversation> {
        let head = Head {
            whole: true,
            ..self.head.clone()
        };
        match self.provider.decode(&head, body).await {
            Ok(Decoded::Turn { conversation, .. }) => Some(Conversation {
                checksum: None,
                ..conversation
            }),
            Ok(Decoded::Embeddings { model, inputs, .. }) => {
                Some(Conversation::of_inputs(model, inputs))
            }
            _ => None,
        }
    }

    pub(super) fn size(&self) -> usize {
        recalled_size(self.head.recalled.as_ref())
    }
}

impl Entry {
    /// The request's conversation, in no provider's words.
    ///
    /// It is decoded only when asked for, so that a request pays neither time nor memory for it.
    pub async fn conversation(&self) -> Option<Conversation> {
        let kinds = [
            Received::TURN,
            Thread::Subagent.name(),
            Thread::Summary.name(),
            Received::SIDE,
            Received::EMBEDDINGS,
            Received::MISS,
        ];
        if self.body_truncated || !kinds.contains(&self.received.kind.as_str()) {
            return None;
        }
        let decoding = Decoding {
            provider: self.provider.clone()?,
            head: Head {
                method: self.received.method.clone(),
                path: self.received.path.clone(),
                query: self.query.clone(),
                headers: self.headers.clone(),
                whole: true,
                recalled: self.recalled.clone(),
                socket: self.socket,
            },
        };
        decoding.conversation(&self.body).await
    }

    /// Roughly how much memory it takes.
    fn size(&self) -> usize {
        let string_overhead = size_of::<String>();
        let mut size = self.body.len()
            + self.received.path.len()
            + self.received.model.len()
            + self.error.as_ref().map_or(0, String::len)
            + recalled_size(self.recalled.as_ref());
        for (name, value) in self.headers.iter().chain(&self.query) {
            size += name.len() + value.len() + 2 * string_overhead;
        }
        if let Some(turn) = &self.exchange {
            for chunk in turn.reply.parts.iter().flat_map(|part| part.chunks()) {
                size += chunk.len() + string_overhead;
            }
        }
        size
    }
}

fn recalled_size(recalled: Option<&Recalled>) -> usize {
    let Some(recalled) = recalled else {
        return 0;
    };
    recalled
        .value
        .iter()
        .chain(&recalled.values)
        .map(String::len)
        .sum()
}

/// Whether a request of this kind was a call that nothing answered.
///
/// Agents probe unknown paths harmlessly with GET and HEAD. A POST to one means a wrong base URL, or
/// an API that is not served.
pub fn is_miss(kind: &str, method: &str) -> bool {
    kind == Received::MISS
        || (kind == Received::UNROUTED && matches!(method, "POST" | Head::MESSAGE))
}

/// What has become of a request's audio. A live stream goes on writing it after its entry is made.
#[derive(Clone, Debug, Default)]
pub struct Progress(Arc<Mutex<Heard>>);

#[derive(Clone, Debug, Default, Serialize)]
pub struct Heard {
    #[serde(flatten)]
    pub audio: Audio,
    /// Absent unless the mock has closed a live stream.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub close_code: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub close_reason: Option<String>,
}

impl Progress {
    pub fn get(&self) -> Heard {
        self.0.lock().unwrap().clone()
    }

    pub fn set(&self, audio: Audio) {
        self.0.lock().unwrap().audio = audio;
    }

    pub fn close(&self, code: u16, reason: &str) {
        let mut heard = self.0.lock().unwrap();
        heard.close_code = Some(code);
        heard.close_reason = Some(excerpt(reason, MAX_CLOSE_REASON_CHARS));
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
    pub(super) fn for_latest_requests() -> Self {
        Self::new(MAX_ENTRIES, MAX_BYTES)
    }

    pub(super) fn for_case() -> Self {
        Self::new(usize::MAX, MAX_CASE_BYTES)
    }

    fn new(max_entries: usize, max_bytes: usize) -> Self {
        Self {
            max_entries,
            max_bytes,
            kept: Mutex::default(),
        }
    }

    pub fn push(&self, mut entry: Entry) {
        let max_body = self.max_bytes / 4;
        if entry.body.len() > max_body {
            // A slice would keep the whole body alive, so this is a copy.
            entry.body = Bytes::copy_from_slice(&entry.body[..max_body]);
            entry.body_truncated = true;
        }
        let mut kept = self.kept.lock().unwrap();
        kept.bytes += entry.size();
        kept.entries.push_back(Arc::new(entry));
        while (kept.entries.len() > self.max_entries || kept.bytes > self.max_bytes)
            && let Some(oldest) = kept.entries.pop_front()
        {
            kept.bytes -= oldest.size();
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

/// Repeated names are joined with commas, as HTTP joins headers.
fn as_object<S: Serializer>(pairs: &[(String, String)], serializer: S) -> Result<S::Ok, S::Error> {
    let mut values = BTreeMap::<&str, Vec<&str>>::new();
    for (name, value) in pairs {
        values.entry(name).or_default().push(value);
    }
    serializer.collect_map(values.iter().map(|(name, all)| (name, all.join(", "))))
}

fn as_name<S: Serializer>(
    provider: &Option<Arc<Provider>>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let name = provider.as_ref().map(|provider| &provider.name);
    name.serialize(serializer)
}

fn as_text<S: Serializer>(body: &Bytes, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&String::from_utf8_lossy(body))
}
