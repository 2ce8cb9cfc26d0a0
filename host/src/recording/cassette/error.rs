//! The error for a cassette that only a new recording can mend. Each front door adds its own command for that.

/// The cassette is damaged, or was made with another redactor or policy.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct NeedsRecording(String);

impl NeedsRecording {
    pub(super) fn because(cause: anyhow::Error) -> anyhow::Error {
        Self(format!("{cause:#}")).into()
    }

    /// Adds a line of advice to an error of this kind, and leaves any other as it is.
    pub fn advise(error: anyhow::Error, advice: &str) -> anyhow::Error {
        if error.is::<Self>() {
            anyhow::anyhow!("{error:#}\n{advice}")
        } else {
            error
        }
    }
}
