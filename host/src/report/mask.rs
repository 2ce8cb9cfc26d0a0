//! Keeps credentials that an agent printed or read out of what is shown and saved.

use anyhow::{Context, Result};
use tokio::sync::OnceCell;

use super::CaseReport;
use crate::canonical::Json;
use crate::model::Failure;
use crate::redact::{Choice, Redactor};

/// The `strict` redactor, compiled when there is first something to mask.
#[derive(Default)]
pub struct Masker(OnceCell<Redactor>);

impl Masker {
    pub async fn json(&self, value: &Json) -> Result<Json> {
        let strict = Choice::named("strict");
        Ok(self
            .0
            .get_or_try_init(|| Redactor::load(&strict))
            .await?
            .mask(value)
            .await?)
    }

    pub async fn text(&self, text: &str) -> Result<String> {
        if text.is_empty() {
            return Ok(String::new());
        }
        Ok(self
            .json(&text.into())
            .await?
            .as_str()
            .context("the redactor returned no text")?
            .to_owned())
    }

    /// Masks all that came from the agent. Names stay, since they say which case this is.
    pub async fn case(&self, case: &mut CaseReport) -> Result<()> {
        for failure in &mut case.failures {
            *failure = self.failure(failure).await?;
        }
        let said = case.conversation.iter_mut().map(|line| &mut line.text);
        let asked = case
            .requests
            .iter_mut()
            .flat_map(|request| [&mut request.path, &mut request.model]);
        let printed = [&mut case.final_message, &mut case.stderr];
        for text in said.chain(asked).chain(printed).chain(&mut case.tool_uses) {
            *text = self.text(text).await?;
        }
        Ok(())
    }

    async fn failure(&self, failure: &Failure) -> Result<Failure> {
        let (expected, mut actual) = (
            self.text(&failure.expected).await?,
            self.text(&failure.actual).await?,
        );
        let (wanted, found) = (
            hidden(&failure.expected, &expected),
            hidden(&failure.actual, &actual),
        );
        if !wanted.is_empty() && !found.is_empty() && wanted != found {
            actual += "\n(what is masked here differs from what is masked in the expected text)";
        }
        Ok(Failure::new(
            self.text(&failure.check).await?,
            expected,
            actual,
        ))
    }
}

/// The original, from the first byte that was masked to the last.
fn hidden<'a>(original: &'a str, masked: &str) -> &'a [u8] {
    let start = original
        .bytes()
        .zip(masked.bytes())
        .take_while(|(a, b)| a == b)
        .count();
    let rest = &original.as_bytes()[start..];
    let kept = rest
        .iter()
        .rev()
        .zip(masked.as_bytes()[start..].iter().rev())
        .take_while(|(a, b)| a == b)
        .count();
    &rest[..rest.len() - kept]
}
