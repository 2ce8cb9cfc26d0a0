//! The last stage of the recorder. It takes each call's log from the proxy, has it transcribed, and adds it to a
//! [`Draft`], which becomes one case of the pack when the recording ends.

use std::collections::VecDeque;

use anyhow::{Context, Result, ensure};
use tokio::task::spawn_blocking;

use super::draft::Draft;
use super::log::Log;
use super::proxy::Calls;
use super::transcript::{Transcript, transcribe};
use crate::canonical::Json;
use crate::capture::Root;
use crate::process::Shortage;
use crate::recording::traffic::{Inputs, Normaliser, SOURCE};
use crate::redact::Redactor;
use crate::text::warn;

/// What to record, once the gate has allowed it.
pub struct Plan {
    pub root: Root,
    pub principal: String,
    /// The name of the case.
    pub case: String,
    /// Whether a case of the same name gives way, once this one is whole.
    pub replace: bool,
    pub redactor: Redactor,
    pub lens: Normaliser,
    /// The settings to store with the case. The writer adds what it learns from the calls.
    pub inputs: Inputs,
}

/// Writes one recording as one case, or else leaves the pack as it was.
pub struct Writer {
    plan: Plan,
    draft: Draft,
}

impl Writer {
    /// Fails now, before any call is paid for, if the pack cannot take the case.
    pub fn new(plan: Plan) -> Result<Self> {
        let draft = Draft::new(&plan.root, &plan.principal, &plan.case, plan.replace)?;
        Ok(Self { plan, draft })
    }

    /// Takes calls until the proxy ends, commits them, and returns how many calls the case has.
    pub async fn run(mut self, mut calls: Calls) -> Result<usize> {
        let mut backlog = VecDeque::new();
        let mut unanswered = 0;

        loop {
            if backlog.is_empty() {
                backlog.extend(calls.recv().await);
            }
            let Some(call) = backlog.pop_front() else {
                break;
            };
            let log = call.await.ok();
            let log = log.context("the program did not run to its end")?;

            let mut transcript = self.transcribe(&log).await;
            if transcript.as_ref().is_err_and(lacks_descriptors) {
                // The clients' connections hold the descriptors, and are closed by the time that the proxy ends.
                let cause = Shortage::Descriptors;
                warn(&format!("calls are kept in memory from now on: {cause}"));
                while let Some(later_call) = calls.recv().await {
                    backlog.push_back(later_call);
                }
                self.draft.free_descriptors();
                transcript = self.transcribe(&log).await;
            }

            let number = self.draft.call_count() + 1;
            let Some(transcript) = transcript.map_err(|error| give_up(error, number))? else {
                continue;
            };
            unanswered += usize::from(log.unreachable);
            drop(log);
            let added = self.add(transcript).await;
            self = added.map_err(|error| give_up(error, number))?;
        }

        let call_count = self.draft.call_count();
        if call_count > 0 {
            ensure!(unanswered < call_count, "no call reached the upstream");
            spawn_blocking(move || self.commit()).await??;
        }
        Ok(call_count)
    }

    async fn transcribe(&self, log: &Log) -> Result<Option<Transcript>> {
        let plan = &self.plan;
        transcribe(log, &plan.lens, &plan.redactor, &plan.inputs.headers).await
    }

    /// The writer goes to a thread that may wait for the disk, and comes back.
    async fn add(mut self, transcript: Transcript) -> Result<Self> {
        let add = move || {
            self.draft.add(transcript, self.plan.redactor.policy())?;
            Ok(self)
        };
        spawn_blocking(add).await?
    }

    fn commit(self) -> Result<()> {
        let inputs = Inputs {
            source: SOURCE.into(),
            format: Inputs::FORMAT,
            call_count: self.draft.call_count(),
            folders: self.draft.folders(),
            ..self.plan.inputs
        };
        let text = serde_json::to_string_pretty(&inputs)?;
        let safe_inputs: Json = self.plan.lens.without_credentials(text).parse()?;
        self.draft.commit(&(safe_inputs.indented() + "\n"))
    }
}

fn lacks_descriptors(error: &anyhow::Error) -> bool {
    Shortage::named_in(&format!("{error:#}")) == Some(Shortage::Descriptors)
}

/// Names the call that could not be recorded, and tells the user at once, since the program may run on for long.
fn give_up(error: anyhow::Error, call_number: usize) -> anyhow::Error {
    let error = error.context(format!("call {call_number}"));
    warn(&format!(
        "capture failed, and traffic is still forwarded: {error:#}"
    ));
    error
}
