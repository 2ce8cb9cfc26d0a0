//! Asks a scenario what some audio says, one utterance at a time.

use anyhow::{Context, Result, bail, ensure};

use crate::components::catalog::Scenario;
use crate::delivery::fault::first_to_hit;
use crate::mock::complete::check_delivery;
use crate::model::{Fault, Pacing, Reply, Request, Span, Utterance};

/// Each utterance of a file costs a run of the scenario, which is handed the whole file.
const MAX_FILE_UTTERANCES: usize = 1000;

pub struct Transcriber {
    pub scenario: Scenario,
    /// The question for the scenario. Only its turn changes.
    pub request: Request,
    /// The faults of the user's flags, which belong to the first utterance.
    pub flag_faults: Vec<Fault>,
    /// The pacing of the user's flags, for an utterance that has none.
    pub flag_pacing: Option<Pacing>,
}

/// One utterance, and the fault that hits it on this attempt.
pub struct Spoken {
    pub utterance: Utterance,
    pub fault: Option<Fault>,
    pub pacing: Option<Pacing>,
}

/// What a request with a file gets.
pub struct FileAnswer {
    /// The utterances, end to end.
    pub spans: Vec<Span>,
    /// The first fault that hit one of them, and the first pacing.
    pub delivery: Reply,
}

impl Transcriber {
    /// The utterance that follows `turn` earlier ones.
    pub async fn utterance(&mut self, turn: usize) -> Result<Spoken> {
        self.request.turn = turn;
        let reply = self
            .scenario
            .respond(&self.request)
            .await
            .context("no transcript for the audio")?;

        let id = self.scenario.id();
        check_delivery(&reply).with_context(|| format!("scenario {id}"))?;
        let Some(utterance) = reply.utterance.filter(|_| reply.parts.is_empty()) else {
            bail!(
                "scenario {id} was sent audio, but answers with a chat reply where a transcript is needed"
            );
        };
        ensure!(
            utterance.audio_ms != Some(0),
            "scenario {id}: `audio_ms` is 0; it must be at least 1"
        );

        let attempt = self.request.attempt;
        let mut fault = first_to_hit(&reply.faults, attempt);
        if fault.is_none() && turn == 0 {
            fault = first_to_hit(&self.flag_faults, attempt);
        }
        Ok(Spoken {
            utterance,
            fault,
            pacing: reply.pacing.or(self.flag_pacing),
        })
    }

    /// All the utterances, or with `only`, the one that follows so many others.
    pub async fn whole_file(&mut self, only: Option<usize>) -> Result<FileAnswer> {
        let mut spans = Vec::new();
        let mut delivery = Reply::default();
        let mut start_ms = 0;
        for turn in 0..MAX_FILE_UTTERANCES {
            let Spoken {
                utterance,
                fault,
                pacing,
            } = self.utterance(only.unwrap_or(turn)).await?;
            if delivery.faults.is_empty() {
                delivery.faults.extend(fault);
            }
            delivery.pacing = delivery.pacing.or(pacing);

            let end_ms = start_ms + utterance.duration_ms();
            spans.push(Span {
                text: utterance.text,
                start_ms,
                end_ms,
                speaker: utterance.speaker,
            });
            if !utterance.more || only.is_some() {
                return Ok(FileAnswer { spans, delivery });
            }
            start_ms = end_ms;
        }
        bail!(
            "scenario {}: a file has at most {MAX_FILE_UTTERANCES} utterances",
            self.scenario.id()
        )
    }
}
