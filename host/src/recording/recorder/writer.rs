//! The last stage of the recorder. It takes each call's log from the proxy, has it transcribed, and adds it to a
//! [`Storage`]: a pack's case, or a test's cassette.

use std::collections::VecDeque;

use anyhow::{Context, Result};
use tokio::task::spawn_blocking;

use super::hindsight::Hindsight;
use super::log::Log;
use super::proxy::Calls;
use super::transcript::{Transcript, transcribe};
use crate::process::Shortage;
use crate::recording::traffic::Normaliser;
use crate::redact::Redactor;
use crate::text::warn;

/// Where a recording's calls are gathered. Its methods may wait for the disk.
pub trait Storage: Send + Sync + 'static {
    /// What there is once the recording has ended.
    type Finished: Send + 'static;

    fn add(&mut self, transcript: Transcript) -> Result<()>;

    /// Gives up the descriptors that are held in reserve for the end of the recording.
    fn free_descriptors(&mut self) {}

    /// `normaliser` knows the recording's credentials.
    fn finish(self, normaliser: &Normaliser) -> Result<Self::Finished>;
}

/// Redacts one recording, and gives it to its storage.
pub struct Writer<S> {
    storage: S,
    normaliser: Normaliser,
    redactor: Redactor,
    /// The request headers that count in a match.
    counted_headers: Vec<String>,
    hindsight: Hindsight,
}

impl<S: Storage> Writer<S> {
    /// The `redactor` is this recording's own, from [`Redactor::for_recording`].
    pub fn new(
        storage: S,
        normaliser: Normaliser,
        redactor: Redactor,
        counted_headers: Vec<String>,
    ) -> Self {
        Self {
            storage,
            normaliser,
            hindsight: Hindsight::new(redactor.clone()),
            redactor,
            counted_headers,
        }
    }

    /// Takes calls until the proxy ends, and then finishes the storage.
    pub async fn run(mut self, mut calls: Calls) -> Result<S::Finished> {
        let mut backlog = VecDeque::new();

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
                self.storage.free_descriptors();
                transcript = self.transcribe(&log).await;
            }

            let number = self.hindsight.call_count() + 1;
            let Some(transcript) = transcript.map_err(|error| give_up(error, number))? else {
                continue;
            };
            drop(log);
            let added = self.add(transcript).await;
            self = added.map_err(|error| give_up(error, number))?;
        }
        self.finish().await
    }

    /// Takes calls that no proxy saw, and then finishes the storage.
    pub async fn run_on(mut self, logs: Vec<Log>) -> Result<S::Finished> {
        for log in logs {
            let number = self.hindsight.call_count() + 1;
            let transcript = self.transcribe(&log).await;
            if let Some(transcript) = transcript.with_context(|| format!("call {number}"))? {
                self = self.add(transcript).await?;
            }
        }
        self.finish().await
    }

    async fn transcribe(&self, log: &Log) -> Result<Option<Transcript>> {
        transcribe(log, &self.normaliser, &self.redactor, &self.counted_headers).await
    }

    /// The writer goes to a thread that may wait for the disk, and comes back.
    async fn add(mut self, transcript: Transcript) -> Result<Self> {
        let add = move || {
            if let Some(transcript) = self.hindsight.hold(transcript)? {
                self.storage.add(transcript)?;
            }
            Ok(self)
        };
        spawn_blocking(add).await?
    }

    async fn finish(mut self) -> Result<S::Finished> {
        let finish = move || {
            self.normaliser.teach_credentials(&self.redactor);
            self.hindsight
                .release(|transcript| self.storage.add(transcript))?;
            self.storage.finish(&self.normaliser)
        };
        spawn_blocking(finish).await?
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
