//! Keeps credentials that an agent printed or read out of what is shown and saved.
//!
//! A case is masked after its checks, which see the real text, and before it is shortened.

use anyhow::{Context, Result};
use tokio::sync::OnceCell;

use super::case::CaseReport;
use crate::canonical::Json;
use crate::model::Failure;
use crate::redact::{Choice, Redactor};

/// How each of the markers of `strict` starts.
const MARKER_START: &str = "[REDACTED";

/// The `strict` redactor, compiled when there is first something to mask.
#[derive(Default)]
pub struct Masker(OnceCell<Redactor>);

impl Masker {
    pub async fn json(&self, value: &Json) -> Result<Json> {
        let strict = Choice::named("strict");
        let redactor = self.0.get_or_try_init(|| Redactor::load(&strict)).await?;
        Ok(redactor.mask(value).await?)
    }

    pub async fn text(&self, text: &str) -> Result<String> {
        if text.is_empty() {
            return Ok(String::new());
        }
        let masked = self.json(&text.into()).await?;
        let masked = masked.as_str().context("the redactor returned no text")?;
        Ok(masked.to_owned())
    }

    /// Masks all that came from the agent. Names stay, since they say which case this is.
    pub async fn case(&self, case: &mut CaseReport) -> Result<()> {
        for failure in &mut case.failures {
            *failure = self.failure(failure).await?;
        }

        let mut texts = vec![&mut case.final_message, &mut case.stderr];
        texts.extend(&mut case.tool_uses);
        for line in &mut case.conversation {
            texts.push(&mut line.text);
        }
        for request in &mut case.requests {
            texts.push(&mut request.path);
            texts.push(&mut request.model);
        }
        for text in texts {
            *text = self.text(text).await?;
        }
        Ok(())
    }

    async fn failure(&self, failure: &Failure) -> Result<Failure> {
        let check = self.text(&failure.check).await?;
        let expected = self.text(&failure.expected).await?;
        let mut actual = self.text(&failure.actual).await?;

        // Without this note, a failure could show the same text on both sides.
        let hidden_expected = hidden_part(&failure.expected, &expected);
        let hidden_actual = hidden_part(&failure.actual, &actual);
        let both_are_masked = !hidden_expected.is_empty() && !hidden_actual.is_empty();
        if both_are_masked && hidden_expected != hidden_actual {
            actual += "\n(what is masked here differs from what is masked in the expected text)";
        }
        Ok(Failure::new(check, expected, actual))
    }
}

/// Whether part of a text in a report has been masked.
pub fn was_masked(text: &str) -> bool {
    text.contains(MARKER_START)
}

/// The part of the original from the first byte that was masked to the last.
fn hidden_part<'a>(original: &'a str, masked: &str) -> &'a [u8] {
    let same_at_start = shared_length(original.as_bytes().iter(), masked.as_bytes().iter());
    let original = &original.as_bytes()[same_at_start..];
    let masked = &masked.as_bytes()[same_at_start..];

    let same_at_end = shared_length(original.iter().rev(), masked.iter().rev());
    &original[..original.len() - same_at_end]
}

/// How many bytes two sequences start with in common.
fn shared_length<'a>(
    left: impl Iterator<Item = &'a u8>,
    right: impl Iterator<Item = &'a u8>,
) -> usize {
    left.zip(right).take_while(|(a, b)| a == b).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hidden_part_runs_from_the_first_marker_to_the_last() {
        assert_eq!(hidden_part("plain", "plain"), b"");
        assert_eq!(hidden_part("a=one.", "a=[REDACTED]."), b"one");
        assert_eq!(
            hidden_part("a=1, b=2.", "a=[REDACTED], b=[REDACTED]."),
            b"1, b=2"
        );
    }
}
