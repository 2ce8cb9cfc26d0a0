//! Turns calls into cassettes, and all of them into one case of a pack, or else leaves nothing.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};

use super::log::Log;
use super::proxy::Calls;
use super::transcript::{Transcript, transcribe};
use crate::canonical::Object;
use crate::capture::Root;
use crate::recording::traffic::request;
use crate::recording::traffic::{Events, Inputs, Lens, SOURCE};
use crate::redact::Redactor;
use crate::storage::pack::{Case, Cassette, Fingerprint, Folder, Identity, MANIFEST, Pack, anon};
use crate::text::warn;

/// What to record, once the gate has allowed it.
pub struct Plan {
    pub root: Root,
    pub principal: String,
    pub case: String,
    /// Whether a case of the same name gives way, once this one is whole.
    pub replace: bool,
    pub redactor: Redactor,
    pub lens: Lens,
    pub inputs: Inputs,
}

pub struct Writer {
    plan: Plan,
    /// Part of every identity, so that no two recordings can share a file.
    take: String,
    case: Option<Case>,
    written: Vec<String>,
    folders: BTreeSet<String>,
    previous: Option<Previous>,
    /// Calls that never reached the upstream.
    unanswered: usize,
}

struct Previous {
    ordinal: u64,
    retry: u64,
    /// Its request, if its answer is one that a client would retry.
    failed: Option<Fingerprint>,
}

impl Writer {
    /// Fails now, before any call is paid for, if the pack cannot take the case.
    pub fn new(plan: Plan) -> Result<Self> {
        if plan.root.path().join(MANIFEST).symlink_metadata().is_ok() {
            let taken = Pack::open(plan.root.path())?
                .case_ids()
                .any(|id| id == plan.case);
            ensure!(
                plan.replace || !taken,
                "the pack already has a case {:?}; pass --replace, or name another",
                plan.case
            );
        }
        let take = anon(&[&plan.case, &rand::random::<u128>().to_string()]);
        Ok(Self {
            plan,
            take,
            case: None,
            written: Vec::new(),
            folders: BTreeSet::new(),
            previous: None,
            unanswered: 0,
        })
    }

    /// Writes until the proxy ends, and returns how many calls the case has.
    pub async fn run(mut self, calls: Calls) -> Result<usize> {
        let outcome = self.write_case(calls).await;
        if !matches!(outcome, Ok(1..)) {
            Folder::open(self.plan.root.path())
                .iter()
                .for_each(|folder| folder.remove(&self.written));
        }
        outcome
    }

    async fn write_case(&mut self, mut calls: Calls) -> Result<usize> {
        while let Some(call) = calls.recv().await {
            let log = call
                .await
                .ok()
                .context("the program did not run to its end")?;
            let number = self.written.len() + 1;
            let added = self
                .add(log)
                .await
                .with_context(|| format!("call {number}"));
            added.inspect_err(|error| {
                warn(&format!(
                    "capture failed, and traffic is still forwarded: {error:#}"
                ))
            })?;
        }
        let Some(case) = self.case.take() else {
            return Ok(0);
        };
        ensure!(
            self.unanswered < self.written.len(),
            "no call reached the upstream"
        );
        let case = Case {
            cassette_refs: self.written.clone(),
            ..case
        };
        let (call_count, folders) = (self.written.len(), self.folders.iter().cloned().collect());
        let inputs = Inputs {
            source: SOURCE.into(),
            format: Inputs::FORMAT,
            call_count,
            folders,
            ..std::mem::take(&mut self.plan.inputs)
        };
        let inputs = self
            .plan
            .lens
            .without_credentials(serde_json::to_string_pretty(&inputs)? + "\n");
        let root = self.plan.root.path();
        let mut pack = Pack::open_or_create(
            root,
            &root
                .file_name()
                .unwrap_or("recordings".as_ref())
                .to_string_lossy(),
        )?;
        let add = if self.plan.replace {
            Pack::replace_case
        } else {
            Pack::add_case
        };
        add(&mut pack, &case, inputs.as_bytes()).map(|()| call_count)
    }

    async fn add(&mut self, log: Log) -> Result<()> {
        let Some((cassette, events)) = self.cassette(&log).await? else {
            return Ok(());
        };
        let reference = cassette.reference();
        let mut text = Vec::new();
        events.write_cassette(&cassette.to_text(), &mut text)?;
        let (root, name) = (self.plan.root.clone(), reference.clone());
        tokio::task::spawn_blocking(move || Folder::create(root.path())?.write_new(&name, &text))
            .await??;
        self.written.push(reference);
        if self.case.is_none() {
            self.case = Some(Case::new(&self.plan.case, &[cassette])?);
        }
        Ok(())
    }

    /// The call's cassette without its events, and those events.
    async fn cassette(&mut self, log: &Log) -> Result<Option<(Cassette, Events)>> {
        let Plan {
            redactor,
            lens,
            inputs,
            ..
        } = &self.plan;
        let Some(transcript) = transcribe(log, lens, redactor, &inputs.headers).await? else {
            return Ok(None);
        };

        let mut extra = Object::from([("source".into(), SOURCE.into())]);
        if let Some(policy) = redactor.policy() {
            extra.insert(Cassette::POLICY.into(), policy.into());
        }
        let identity = self.identity(&transcript)?;
        self.unanswered += usize::from(log.unreachable);
        self.folders.extend(transcript.folders);
        extra.extend(transcript.members);
        extra.insert(Cassette::REQUEST.into(), transcript.request);

        let cassette = Cassette {
            identity,
            fingerprint: transcript.fingerprint,
            events: Vec::new(),
            extra,
        };
        Ok(Some((cassette, transcript.events)))
    }

    fn identity(&mut self, transcript: &Transcript) -> Result<Identity> {
        let request = &transcript.fingerprint;
        let (ordinal, retry) = match &self.previous {
            Some(Previous {
                ordinal,
                retry,
                failed,
            }) if failed.as_ref() == Some(request) => (*ordinal, retry + 1),
            Some(previous) => (previous.ordinal + 1, 0),
            None => (0, 0),
        };
        self.previous = Some(Previous {
            ordinal,
            retry,
            failed: transcript.failed.then(|| request.clone()),
        });
        let lane = if transcript.speaks { "stt" } else { "llm" };
        Identity::new(
            &anon(&[&self.plan.principal, &self.plan.case]),
            lane,
            &request::line(&transcript.request),
            ordinal,
            retry,
            &self.take,
        )
    }
}
