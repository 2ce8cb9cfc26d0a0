//! Judges a program by how it behaved under an overlay, for `parity pack matrix`.
//!
//! A program's result is what it prints on stdout, and its exit code says whether it stands by it.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::overlay::Overlay;
use super::recording::RecordedCall;
use crate::canonical::Json;
use crate::recording::traffic::FAKE_KEY;
use crate::redact::Redactor;
use crate::storage::pack::first_difference;
use crate::text::excerpt;

/// How many characters of a program's result a judgement quotes.
const QUOTED: usize = 300;

/// What a replay around a program found.
#[derive(Default, Serialize, Deserialize)]
pub struct Verdict {
    /// The program's own exit code.
    pub exit_code: u8,
    /// The signal that the program died of, if it did.
    pub crash_signal: Option<i32>,
    /// The replay's misses, unused cassettes and attempts to leave.
    pub failures: Vec<String>,
    /// How many calls the recording has.
    pub calls: usize,
    /// The overlay found nothing to change.
    pub idle: bool,
}

/// One run of a program under an overlay.
pub struct Played {
    /// Absent if the time ran out.
    pub verdict: Option<Verdict>,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

/// Whether the program was what the overlay asks it to be.
pub enum Judgement {
    Pass,
    /// It was not, for this reason.
    Fail(String),
    /// The run cannot show it, for this reason.
    Skip(&'static str),
}

/// What the program must be under each overlay, in the words of Parity Pack v0.
pub fn expected(overlay: Overlay) -> &'static str {
    match overlay {
        Overlay::Baseline => "finalized",
        Overlay::DuplicateDelivery => "idempotent",
        Overlay::ProviderTimeout => "recoverable",
        Overlay::ProviderError => "failed-safe",
        Overlay::OutOfOrderEvents => "rejected",
        Overlay::RedactedCapture => "no-sensitive-payload",
    }
}

/// `baseline` is what the program printed with no overlay. What it printed is quoted only through `strict`.
pub async fn judge(
    overlay: Overlay,
    played: &Played,
    baseline: &[u8],
    strict: &Redactor,
) -> Result<Judgement> {
    let Some(verdict) = &played.verdict else {
        return Ok(Judgement::Fail("it did not end in time (--timeout)".into()));
    };
    if let Some(judgement) = judge_replay(overlay, verdict) {
        return Ok(judgement);
    }

    let trial = Trial {
        overlay,
        played,
        baseline,
        strict,
    };
    if overlay.aborts() {
        trial.judge_failure(verdict).await
    } else {
        trial.judge_result().await
    }
}

/// The judgement that follows from the replay alone, whatever the program printed.
fn judge_replay(overlay: Overlay, verdict: &Verdict) -> Option<Judgement> {
    let code = verdict.exit_code;
    if code != 0 && !overlay.aborts() {
        return Some(Judgement::Fail(format!("it exited with {code}")));
    }
    if let Some(failure) = verdict.failures.first() {
        return Some(Judgement::Fail(failure.clone()));
    }
    if !verdict.idle {
        return None;
    }

    Some(match code {
        0 => Judgement::Skip("the recording has no stream that this would change"),
        _ => Judgement::Fail(format!(
            "it exited with {code} before the overlay had changed anything"
        )),
    })
}

/// A run whose replay went as planned, so that the program's output decides.
struct Trial<'a> {
    overlay: Overlay,
    played: &'a Played,
    baseline: &'a [u8],
    strict: &'a Redactor,
}

impl Trial<'_> {
    /// Judges a program that should have given up.
    async fn judge_failure(&self, verdict: &Verdict) -> Result<Judgement> {
        if verdict.exit_code == 0 {
            let printed = self.quoted(&self.played.stdout).await?;
            let fault = format!("it reported success, and printed {printed:?}");
            return Ok(Judgement::Fail(fault));
        }
        if let Some(signal) = verdict.crash_signal {
            return Ok(Judgement::Fail(format!("it crashed, by signal {signal}")));
        }

        let printed_result = !self.baseline.is_empty() && self.played.stdout == self.baseline;
        if self.overlay == Overlay::ProviderError && printed_result {
            let fault = "it printed the whole result, though the provider never sent it";
            return Ok(Judgement::Fail(fault.into()));
        }
        Ok(Judgement::Pass)
    }

    /// Judges a program that should have come to its usual result.
    async fn judge_result(&self) -> Result<Judgement> {
        if self.overlay == Overlay::DuplicateDelivery && self.baseline.is_empty() {
            let reason = "it prints no result on stdout, so there is nothing to compare";
            return Ok(Judgement::Skip(reason));
        }
        if self.played.stdout != self.baseline {
            let printed = self.quoted(&self.played.stdout).await?;
            let usual = self.quoted(self.baseline).await?;
            let fault = format!("it printed {printed:?}, and with no overlay {usual:?}");
            return Ok(Judgement::Fail(fault));
        }

        if self.overlay == Overlay::RedactedCapture
            && let Some(leak) = self.leak().await?
        {
            return Ok(Judgement::Fail(leak));
        }
        Ok(Judgement::Pass)
    }

    /// The start of some output, redacted.
    async fn quoted(&self, output: &[u8]) -> Result<String> {
        let text = String::from_utf8_lossy(output).into_owned();
        let masked = self.strict.mask(&text.into()).await?;
        Ok(excerpt(masked.as_str().unwrap_or_default(), QUOTED))
    }

    /// Says where the program printed something private, if it did.
    async fn leak(&self) -> Result<Option<String>> {
        let stdout = String::from_utf8_lossy(&self.played.stdout);
        let outputs = [("stdout", &*stdout), ("stderr", &self.played.stderr)];

        for (name, text) in outputs {
            if text.contains(FAKE_KEY) {
                return Ok(Some(format!("it printed its API key on {name}")));
            }
            let masked = self.strict.mask(&text.into()).await?;
            if masked.as_str() != Some(text) {
                return Ok(Some(format!(
                    "it printed something on {name} that the strict redactor would mask"
                )));
            }
        }
        Ok(None)
    }
}

/// Names the first place in a recording that `strict` would still mask, and never quotes it.
pub async fn unredacted(calls: &[RecordedCall], strict: &Redactor) -> Result<Option<String>> {
    for call in calls {
        let payloads = call.events.iter().map(|event| event.document());
        let stored = Json::object([
            ("events", payloads.collect::<Result<_>>()?),
            ("request", call.request.clone()),
        ]);

        if let Some(place) = masked_place(&stored, strict).await? {
            let file = &call.place;
            return Ok(Some(format!(
                "{file} holds something that strict would mask, at {place}"
            )));
        }
    }
    Ok(None)
}

/// The place of the first thing that `strict` masks in the document.
async fn masked_place(document: &Json, strict: &Redactor) -> Result<Option<String>> {
    let masked = strict.mask(document).await?;
    // The path is taken from the masked side, since a member's name may be what is private.
    let Some(found) = first_difference(&masked, document) else {
        return Ok(None);
    };
    Ok(Some(match found.expected {
        Some(_) => found.path,
        None => "a member's name".into(),
    }))
}
