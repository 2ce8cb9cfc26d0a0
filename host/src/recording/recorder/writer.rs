//! Turns calls into cassettes, and all of them into one case of a pack, or else leaves nothing.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail, ensure};

use super::clean::clean;
use super::log::{Log, Upload};
use super::proxy::Calls;
use super::response;
use crate::canonical::{Json, Object};
use crate::capture::Root;
use crate::recording::traffic::content::Content;
use crate::recording::traffic::request::{self, Request};
use crate::recording::traffic::{Inputs, Lens, SOURCE, kind};
use crate::redact::Redactor;
use crate::server::http::body::MAX_BYTES;
use crate::storage::pack::{
    Case, Cassette, Direction, Event, Fingerprint, Folder, Identity, MANIFEST, Pack, anon,
};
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
        let Some(cassette) = self.cassette(log).await? else {
            return Ok(());
        };
        let (text, reference) = (cassette.to_text(), cassette.reference());
        self.folders.extend(self.plan.lens.paths.mentioned(&text));
        let (root, name) = (self.plan.root.clone(), reference.clone());
        tokio::task::spawn_blocking(move || {
            Folder::create(root.path())?.write_new(&name, text.as_bytes())
        })
        .await??;
        self.written.push(reference);
        if self.case.is_none() {
            self.case = Some(Case::new(&self.plan.case, &[cassette])?);
        }
        Ok(())
    }

    async fn cassette(&mut self, log: Log) -> Result<Option<Cassette>> {
        let Plan {
            redactor,
            lens,
            inputs,
            ..
        } = &self.plan;
        let view = lens.view(&log.request).await?;
        let sent = match &log.upload {
            Upload::Whole(sent) => sent.clone(),
            Upload::TooLarge => bail!("its request is over {} MB", MAX_BYTES / 1_000_000),
            Upload::BrokenOff => {
                warn("a request broke off before its end, and is not recorded");
                return Ok(None);
            }
        };
        let Request { document, audio } = Request::read(&log.request, sent, &inputs.headers).await;
        let reduced = view.reduce(document, redactor).await?;
        let document: Json = reduced.json.parse()?;

        let line =
            ["method", "path"].map(|name| (name, document.get(name).cloned().unwrap_or_default()));
        let opening = Json::object(line.into_iter().chain([("type", kind::REQUEST.into())]));
        let outbound = |payload| Event {
            direction: Direction::Outbound,
            dt_ms: 0,
            payload,
        };
        let mut events: Vec<_> = audio
            .iter()
            .map(|audio| outbound(Content::Audio(audio).payload(kind::AUDIO)))
            .collect();
        events.extend(response::events(&log)?);
        let view = if let Some((_, (_, headers))) = &log.head {
            lens.answered(view, headers)
        } else {
            view
        };
        clean(&mut events, &view, redactor).await?;
        events.insert(0, outbound(opening));

        let policy = redactor
            .policy()
            .map(|policy| (Cassette::POLICY.into(), policy.into()));
        let mut extra: Object = policy
            .into_iter()
            .chain([("source".into(), SOURCE.into())])
            .collect();
        self.unanswered += usize::from(log.unreachable);
        let identity = self.identity(&request::line(&document), &reduced.fingerprint, &events)?;
        extra.insert(Cassette::REQUEST.into(), document);
        Ok(Some(Cassette {
            identity,
            fingerprint: reduced.fingerprint,
            events,
            extra,
        }))
    }

    fn identity(
        &mut self,
        route: &str,
        request: &Fingerprint,
        events: &[Event],
    ) -> Result<Identity> {
        let (ordinal, retry) = match &self.previous {
            Some(Previous {
                ordinal,
                retry,
                failed,
            }) if failed.as_ref() == Some(request) => (*ordinal, retry + 1),
            Some(previous) => (previous.ordinal + 1, 0),
            None => (0, 0),
        };
        let fails = |Event { payload, .. }: &Event| {
            let is_error = payload.get("event").and_then(Json::as_str) == Some("error");
            is_error
                || kind::of(payload) == kind::CUT
                || payload.get("status").and_then(Json::as_i64) >= Some(400)
        };
        self.previous = Some(Previous {
            ordinal,
            retry,
            failed: events.iter().any(fails).then(|| request.clone()),
        });
        let speaks = |event: &Event| {
            event.direction == Direction::Outbound && kind::of(&event.payload) == kind::AUDIO
        };
        let lane = if events.iter().any(speaks) {
            "stt"
        } else {
            "llm"
        };
        Identity::new(
            &anon(&[&self.plan.principal, &self.plan.case]),
            lane,
            route,
            ordinal,
            retry,
            &self.take,
        )
    }
}
