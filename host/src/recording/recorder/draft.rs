//! A case while it is being recorded. Each transcript becomes a cassette in a spool, and the pack sees none of them
//! until the writer commits.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, ensure};

use super::hindsight::Held;
use super::replaced::Replaced;
use super::transcript::Transcript;
use super::writer::Storage;
use crate::canonical::Json;
use crate::capture::Root;
use crate::recording::traffic::{Inputs, Normaliser, SOURCE, request};
use crate::storage::pack::commit::Spool;
use crate::storage::pack::{
    Case, Cassette, Fingerprint, Identity, Pack, RecordedCase, RequestShortener, anon,
};

/// The id of a new pack whose folder has no name to give it.
const DEFAULT_PACK_ID: &str = "recordings";

/// What to record in a pack, once the gate has allowed it.
pub struct PackPlan {
    pub root: Root,
    pub principal: String,
    /// The name of the case.
    pub case: String,
    /// Whether a case of the same name gives way, once this one is whole.
    pub replace: bool,
    /// The hash of the redactor's policy.
    pub policy: Option<String>,
    /// The settings to store with the case. The draft adds what it learns from the calls.
    pub inputs: Inputs,
}

pub struct Draft {
    plan: PackPlan,
    replaced: Option<Replaced>,
    /// The calls that replace a case. They wait for the end, since a later one may have a claim on a file's name.
    waiting: Vec<Waiting>,
    numbering: Numbering,
    requests: RequestShortener,
    spool: Spool,
    /// The case's entry for the manifest, which the first cassette decides.
    case: Option<Case>,
    /// The names of the folders that the cassettes mention.
    folders: BTreeSet<String>,
    has_reached_upstream: bool,
}

struct Waiting {
    number: Number,
    call: Held,
}

impl Draft {
    /// Fails now, before any call is paid for, if the pack cannot take the case.
    pub fn new(plan: PackPlan) -> Result<Self> {
        let root = plan.root.path();
        let mut replaced = None;
        if root.is_dir() {
            let pack = Pack::open_or_empty(root, &pack_id(root))?;
            pack.check_room_for(&plan.case, plan.replace)?;
            replaced = Replaced::find(pack, &plan.case);
        }
        let mut numbering = Numbering::new(&plan.principal, &plan.case);
        if let Some(replaced) = &replaced {
            numbering.recording_id = replaced.recording_id.clone();
        }
        Ok(Self {
            replaced,
            waiting: Vec::new(),
            numbering,
            requests: RequestShortener::default(),
            spool: Spool::new(root)?,
            case: None,
            folders: BTreeSet::new(),
            has_reached_upstream: false,
            plan,
        })
    }

    /// Spools the calls that have waited, under the ordinals that keep the most names. Returns those ordinals.
    fn spool_waiting(&mut self) -> Result<Vec<u64>> {
        let Some(replaced) = &self.replaced else {
            return Ok(Vec::new());
        };
        let waiting = std::mem::take(&mut self.waiting);
        let first_attempts = waiting.iter().filter(|waiting| waiting.number.retry == 0);
        let digests = first_attempts.map(|waiting| &*waiting.call.transcript.fingerprint.digest);
        let ordinals = replaced.ordinals_for(&Vec::from_iter(digests));

        for Waiting { mut number, call } in waiting {
            number.ordinal = ordinals[number.ordinal as usize];
            self.spool_call(number, call.into_transcript()?)?;
        }
        Ok(ordinals)
    }

    fn spool_call(&mut self, number: Number, transcript: Transcript) -> Result<()> {
        let identity = self.numbering.identity(number, &transcript)?;
        self.folders.extend(transcript.folders);
        self.has_reached_upstream |= !transcript.unreachable;

        let mut extra = transcript.members;
        extra.insert("source".into(), SOURCE.into());
        extra.insert(Cassette::REQUEST.into(), transcript.request);
        if let Some(policy) = &self.plan.policy {
            extra.insert(Cassette::POLICY.into(), policy.as_str().into());
        }
        // The events stay in their compact form, and are put into the text as it is written.
        let mut cassette = Cassette {
            identity,
            fingerprint: transcript.fingerprint,
            events: Vec::new(),
            extra,
        };

        let mut events = transcript.events;
        let replaced = self.replaced.as_ref();
        match replaced.and_then(|case| case.unchanged(&cassette, &events)) {
            Some(earlier) => {
                self.requests.shorten_as(&earlier.cassette, &mut cassette);
                events = earlier.events;
            }
            None => self.requests.shorten(&mut cassette),
        }
        let text = cassette.to_text();
        self.spool.add(cassette.reference(), |mut file| {
            events.write_cassette(&text, &mut file)
        })?;
        if self.case.is_none() {
            self.case = Some(Case::new(&self.plan.case, &[cassette])?);
        }
        Ok(())
    }
}

impl Storage for Draft {
    /// How many calls the case has. With none, the pack is left as it was.
    type Finished = usize;

    fn add(&mut self, transcript: Transcript) -> Result<()> {
        let number = self.numbering.next_number(&transcript);
        if self.replaced.is_none() {
            return self.spool_call(number, transcript);
        }
        let call = Held::new(transcript)?;
        self.waiting.push(Waiting { number, call });
        Ok(())
    }

    fn free_descriptors(&mut self) {
        self.spool.free_reserve();
    }

    /// Puts the case into the pack in one step.
    fn finish(mut self, normaliser: &Normaliser) -> Result<usize> {
        let ordinals = self.spool_waiting()?;
        let Some(case) = self.case else {
            return Ok(0);
        };
        ensure!(self.has_reached_upstream, "no call reached the upstream");

        let call_count = self.spool.file_count();
        let inputs = Inputs {
            source: SOURCE.into(),
            format: Inputs::FORMAT,
            call_count,
            order: (!ordinals.is_sorted()).then_some(ordinals),
            folders: self.folders.into_iter().collect(),
            ..self.plan.inputs
        };
        let text = serde_json::to_string_pretty(&inputs)?;
        let safe_inputs: Json = normaliser.without_credentials(text).parse()?;
        let inputs = safe_inputs.indented() + "\n";

        self.spool.free_reserve();
        let recorded = RecordedCase {
            case,
            inputs: inputs.as_bytes(),
            cassettes: self.spool.files(),
            replace: self.plan.replace,
        };
        let root = self.plan.root.path();
        Pack::open_or_create(root, &pack_id(root))?.add_recording(recorded)?;
        Ok(call_count)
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
    /// A random id that is part of every identity, so that no two cases can share a file.
    recording_id: String,
    previous: Option<PreviousCall>,
}

#[derive(Clone, Copy, Default)]
struct Number {
    ordinal: u64,
    retry: u64,
}

struct PreviousCall {
    number: Number,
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
    fn next_number(&mut self, transcript: &Transcript) -> Number {
        let mut number = Number::default();
        if let Some(previous) = &self.previous {
            number.ordinal = previous.number.ordinal;
            if previous.failed_request.as_ref() == Some(&transcript.fingerprint) {
                number.retry = previous.number.retry + 1;
            } else {
                number.ordinal += 1;
            }
        }
        self.previous = Some(PreviousCall {
            number,
            failed_request: transcript.failed.then(|| transcript.fingerprint.clone()),
        });
        number
    }

    fn identity(&self, number: Number, transcript: &Transcript) -> Result<Identity> {
        let lane = if transcript.speaks { "stt" } else { "llm" };
        let route = request::line(&transcript.request);
        Identity::new(
            &self.anon_session,
            lane,
            &route,
            number.ordinal,
            number.retry,
            &self.recording_id,
        )
    }
}
