//! Judges a program by how it behaved under an overlay.
//!
//! A program's result is what it prints on stdout, and its exit code says whether it stands by it.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Overlay;
use crate::canonical::Json;
use crate::recording::traffic::FAKE_KEY;
use crate::redact::Redactor;
use crate::storage::pack::{Cassette, first_difference};
use crate::text::excerpt;

/// What a replay found, apart from its exit code.
#[derive(Default, Serialize, Deserialize)]
pub struct Verdict {
    /// The program's own.
    pub exit_code: u8,
    pub failures: Vec<String>,
    pub calls: usize,
    /// The overlay found nothing to change.
    pub idle: bool,
}

/// A replay around a program.
pub struct Played {
    /// Absent if the time ran out.
    pub verdict: Option<Verdict>,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

pub enum Judgement {
    Pass,
    Fail(String),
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
    let shown = async |bytes: &[u8]| {
        let masked = strict
            .mask(&String::from_utf8_lossy(bytes).as_ref().into())
            .await?;
        anyhow::Ok(excerpt(masked.as_str().unwrap_or_default(), 300))
    };
    let fault = match (verdict.exit_code, verdict.failures.first()) {
        (0, None) if verdict.idle => {
            return Ok(Judgement::Skip(
                "the recording has no stream that this would change",
            ));
        }
        (code @ 1.., _) if !overlay.aborts() => format!("it exited with {code}"),
        (_, Some(failure)) => failure.clone(),
        (code, _) if verdict.idle => {
            format!("it exited with {code} before the overlay had changed anything")
        }
        (0, _) if overlay.aborts() => format!(
            "it reported success, and printed {:?}",
            shown(&played.stdout).await?
        ),
        (code @ 129.., _) => format!("it crashed, by signal {}", code - 128),
        _ if overlay == Overlay::ProviderError
            && !baseline.is_empty()
            && played.stdout == baseline =>
        {
            "it printed the whole result, though the provider never sent it".into()
        }
        _ if overlay.aborts() => return Ok(Judgement::Pass),
        _ if baseline.is_empty() && overlay == Overlay::DuplicateDelivery => {
            return Ok(Judgement::Skip(
                "it prints no result on stdout, so there is nothing to compare",
            ));
        }
        _ if played.stdout != baseline => {
            format!(
                "it printed {:?}, and with no overlay {:?}",
                shown(&played.stdout).await?,
                shown(baseline).await?
            )
        }
        _ if overlay == Overlay::RedactedCapture => match leak(played, strict).await? {
            Some(leak) => leak,
            None => return Ok(Judgement::Pass),
        },
        _ => return Ok(Judgement::Pass),
    };
    Ok(Judgement::Fail(fault))
}

async fn leak(played: &Played, strict: &Redactor) -> Result<Option<String>> {
    for (name, text) in [
        ("stdout", &*String::from_utf8_lossy(&played.stdout)),
        ("stderr", &played.stderr),
    ] {
        if text.contains(FAKE_KEY) {
            return Ok(Some(format!("it printed its API key on {name}")));
        }
        if strict.mask(&text.into()).await?.as_str() != Some(text) {
            return Ok(Some(format!(
                "it printed something on {name} that the strict redactor would mask"
            )));
        }
    }
    Ok(None)
}

/// The first place in a recording that `strict` would still mask. It is named, never quoted.
pub async fn unredacted(cassettes: &[Cassette], strict: &Redactor) -> Result<Option<String>> {
    for cassette in cassettes {
        let payloads = cassette
            .events
            .iter()
            .map(|event| event.payload.clone())
            .collect();
        let stored = Json::object([
            ("events", payloads),
            ("request", cassette.request().cloned().unwrap_or(Json::Null)),
        ]);
        // The path is taken from the masked side, since a key may be what is private.
        if let Some(found) = first_difference(&strict.mask(&stored).await?, &stored) {
            let place = if found.expected.is_some() {
                found.path
            } else {
                "a member's name".into()
            };
            return Ok(Some(format!(
                "{} holds something that strict would mask, at {place}",
                cassette.reference()
            )));
        }
    }
    Ok(None)
}
