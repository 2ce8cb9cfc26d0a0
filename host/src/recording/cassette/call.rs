//! What a cassette holds, in memory, and the storage that gathers it from the recorder.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};

use super::reply;
use crate::canonical::Json;
use crate::digest::sha256;
use crate::model::Volatile;
use crate::recording::recorder::{Storage, Transcript};
use crate::recording::replay::{RecordedCall, Recording};
use crate::recording::traffic::{Events, FormerFolders, Inputs, Normaliser, request};
use crate::redact::Redactor;

#[derive(Clone, Default)]
pub struct Contents {
    /// The algorithm of the redactor that the calls went through.
    pub algorithm: String,
    /// The hash of that redactor's policy.
    pub policy: Option<String>,
    pub volatile: Volatile,
    /// The test that recorded it, if that test chose the file's name.
    pub test: Option<String>,
    pub calls: Vec<Call>,
}

#[derive(Clone)]
pub struct Call {
    /// The request as it is compared.
    pub request: Json,
    pub events: Events,
    /// The lines of what the answer says, for a reader.
    pub reply: Vec<String>,
    /// The names of the folders whose markers it has.
    pub folders: Vec<String>,
    /// See [`FormerFolders`].
    pub folder_hashes: Option<Json>,
    /// Absent unless it was read from a file.
    pub written: Option<Written>,
}

/// How a file has a call.
#[derive(Clone)]
pub struct Written {
    pub line: usize,
    /// The request with its references to earlier ones.
    pub request: Json,
}

impl Call {
    /// The line that it starts on, or 0 if it is in no file yet.
    pub fn line(&self) -> usize {
        self.written.as_ref().map_or(0, |written| written.line)
    }
}

impl Contents {
    /// A cassette with no call yet.
    pub fn new(redactor: &Redactor, volatile: Volatile) -> Self {
        Self {
            algorithm: redactor.algorithm().into(),
            policy: redactor.policy().map(String::from),
            volatile,
            test: None,
            calls: Vec::new(),
        }
    }

    /// Whether both have the same requests, in whatever order.
    pub fn has_requests_of(&self, other: &Self) -> bool {
        let sorted_requests = |contents: &Self| {
            let requests = contents.calls.iter().map(|call| call.request.canonical());
            let mut requests = Vec::from_iter(requests);
            requests.sort();
            requests
        };
        sorted_requests(self) == sorted_requests(other)
    }

    /// The calls as replay takes them. `shown` is how messages name the file.
    pub fn recording(&self, redactor: Redactor, shown: &str) -> Recording {
        let folders = BTreeSet::from_iter(self.calls.iter().flat_map(|call| call.folders.clone()));
        let hashes = self
            .calls
            .iter()
            .filter_map(|call| call.folder_hashes.as_ref());
        let recorded = |call: &Call| RecordedCall {
            place: format!("{shown}, line {}", call.line()),
            request: call.request.clone(),
            digest: sha256(call.request.canonical()),
            events: call.events.clone(),
            outlasted_calls: 0,
        };
        Recording {
            inputs: Inputs {
                folders: folders.into_iter().collect(),
                ..Inputs::default()
            },
            calls: self.calls.iter().map(recorded).collect(),
            former_folders: FormerFolders::of(hashes).into(),
            redactor,
        }
    }
}

impl Storage for Contents {
    type Finished = Self;

    fn add(&mut self, mut transcript: Transcript) -> Result<()> {
        ensure!(
            !transcript.unreachable,
            "{} did not reach its API; check the API's base URL",
            request::line(&transcript.request)
        );
        self.calls.push(Call {
            reply: reply::lines(&transcript.events, &transcript.declared)?,
            request: transcript.request,
            events: transcript.events,
            folders: transcript.folders.into_iter().collect(),
            folder_hashes: transcript.members.remove(FormerFolders::MEMBER.as_bytes()),
            written: None,
        });
        Ok(())
    }

    fn finish(mut self, normaliser: &Normaliser) -> Result<Self> {
        let volatile = normaliser.without_credentials(serde_json::to_string(&self.volatile)?);
        self.volatile = serde_json::from_str(&volatile)?;
        Ok(self)
    }
}
