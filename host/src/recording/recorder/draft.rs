//! A case while it is being recorded. Each transcript becomes a cassette in a spool, and the pack sees none of them
//! until the writer commits.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::transcript::Transcript;
use crate::capture::Root;
use crate::recording::traffic::{SOURCE, request};
use crate::storage::pack::commit::Spool;
use crate::storage::pack::{
    Case, Cassette, Fingerprint, Identity, Pack, RecordedCase, RequestShortener, anon,
};

/// The id of a new pack whose folder has no name to give it.
const DEFAULT_PACK_ID: &str = "recordings";

pub struct Draft {
    root: PathBuf,
    case_id: String,
    replace: bool,
    numbering: Numbering,
    requests: RequestShortener,
    spool: Spool,
    /// The case's entry for the manifest, which the first cassette decides.
    case: Option<Case>,
    /// The names of the folders that the cassettes mention.
    folders: BTreeSet<String>,
}

impl Draft {
    /// Fails if the pack could not take the case.
    pub fn new(root: &Root, principal: &str, case_id: &str, replace: bool) -> Result<Self> {
        let root = root.path();
        if root.is_dir() {
            Pack::open_or_empty(root, &pack_id(root))?.check_room_for(case_id, replace)?;
        }
        Ok(Self {
            root: root.into(),
            case_id: case_id.into(),
            replace,
            numbering: Numbering::new(principal, case_id),
            requests: RequestShortener::default(),
            spool: Spool::new(root)?,
            case: None,
            folders: BTreeSet::new(),
        })
    }

    pub fn call_count(&self) -> usize {
        self.spool.file_count()
    }

    pub fn folders(&self) -> Vec<String> {
        self.folders.iter().cloned().collect()
    }

    /// Gives up the descriptors that are held in reserve for the end of the recording.
    pub fn free_descriptors(&mut self) {
        self.spool.free_reserve();
    }

    /// Adds the next call. `policy` is the hash of the redactor's policy.
    pub fn add(&mut self, transcript: Transcript, policy: Option<&str>) -> Result<()> {
        let identity = self.numbering.next_identity(&transcript)?;
        self.folders.extend(transcript.folders);

        let mut extra = transcript.members;
        extra.insert("source".into(), SOURCE.into());
        extra.insert(Cassette::REQUEST.into(), transcript.request);
        if let Some(policy) = policy {
            extra.insert(Cassette::POLICY.into(), policy.into());
        }
        // The events stay in their compact form, and are put into the text as it is written.
        let mut cassette = Cassette {
            identity,
            fingerprint: transcript.fingerprint,
            events: Vec::new(),
            extra,
        };
        self.requests.shorten(&mut cassette);

        let text = cassette.to_text();
        self.spool.add(cassette.reference(), |mut file| {
            transcript.events.write_cassette(&text, &mut file)
        })?;
        if self.case.is_none() {
            self.case = Some(Case::new(&self.case_id, &[cassette])?);
        }
        Ok(())
    }

    /// Puts the case into the pack in one step. `inputs` is the text of its inputs file.
    pub fn commit(mut self, inputs: &str) -> Result<()> {
        self.spool.free_reserve();
        let recorded = RecordedCase {
            case: self.case.context("no call was recorded")?,
            inputs: inputs.as_bytes(),
            cassettes: self.spool.files(),
            replace: self.replace,
        };
        Pack::open_or_create(&self.root, &pack_id(&self.root))?.add_recording(recorded)
    }
}

fn pack_id(root: &Path) -> String {
    match root.file_name() {
        Some(name) => name.to_string_lossy().into(),
        None => DEFAULT_PACK_ID.into(),
    }
}

/// Gives each call of a recording its identity.
struct Numbering {
    anon_session: String,
    /// A random id that is part of every identity, so that no two recordings can share a file.
    recording_id: String,
    previous: Option<PreviousCall>,
}

struct PreviousCall {
    ordinal: u64,
    retry: u64,
    /// Its request, if its answer is one that a client would retry.
    failed_request: Option<Fingerprint>,
}

impl Numbering {
    fn new(principal: &str, case_id: &str) -> Self {
        Self {
            anon_session: anon(&[principal, case_id]),
            recording_id: anon(&[case_id, &rand::random::<u128>().to_string()]),
            previous: None,
        }
    }

    /// A request that repeats one which has just failed is a retry of it. Any other is the next call.
    fn next_identity(&mut self, transcript: &Transcript) -> Result<Identity> {
        let mut ordinal = 0;
        let mut retry = 0;
        if let Some(previous) = &self.previous {
            if previous.failed_request.as_ref() == Some(&transcript.fingerprint) {
                ordinal = previous.ordinal;
                retry = previous.retry + 1;
            } else {
                ordinal = previous.ordinal + 1;
            }
        }
        self.previous = Some(PreviousCall {
            ordinal,
            retry,
            failed_request: transcript.failed.then(|| transcript.fingerprint.clone()),
        });

        let lane = if transcript.speaks { "stt" } else { "llm" };
        let route = request::line(&transcript.request);
        Identity::new(
            &self.anon_session,
            lane,
            &route,
            ordinal,
            retry,
            &self.recording_id,
        )
    }
}
