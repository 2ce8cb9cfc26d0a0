//! The error of redacting a value. It reaches logs and terminals, so it never shows what may be a secret.

use std::fmt;

/// Why a value could not be redacted. Its message is safe to log.
#[derive(Clone, thiserror::Error)]
#[error("{message}")]
pub struct RedactError {
    message: String,
    /// What a dropped-in redactor said, which may quote its input.
    pub(crate) withheld: Option<String>,
}

impl RedactError {
    pub(super) fn new(message: String) -> Self {
        Self {
            message,
            withheld: None,
        }
    }
}

/// A derived `Debug` would show what is withheld.
impl fmt::Debug for RedactError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}
