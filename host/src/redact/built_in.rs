//! The built-in redactors. Three of them are one component, which is told its algorithm when it starts.

/// The algorithm of Omi's implementation, and of the built-in `v0`.
pub(crate) const V0_ALGORITHM: &str = "sha256-canonical-redacted-v1";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BuiltIn {
    Strict,
    V0,
    /// The first release's `strict`, for the recordings that name its algorithm.
    FirstStrict,
    /// `strict` without its rules for personal data.
    CredentialsAlone,
}

impl BuiltIn {
    pub(crate) const ALL: [Self; 4] = [
        Self::Strict,
        Self::V0,
        Self::FirstStrict,
        Self::CredentialsAlone,
    ];

    /// What the user calls it.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Strict => "strict",
            Self::V0 => "v0",
            Self::FirstStrict => "strict-v1",
            Self::CredentialsAlone => "none",
        }
    }

    pub(super) fn algorithm(self) -> &'static str {
        match self {
            Self::Strict => "sha256-canonical-strict-v2",
            Self::V0 => V0_ALGORITHM,
            Self::FirstStrict => "sha256-canonical-strict-v1",
            Self::CredentialsAlone => "sha256-canonical-credentials-v1",
        }
    }

    /// The name of its file in `host/builtin/redactors`.
    pub(super) fn component(self) -> &'static str {
        match self {
            Self::V0 => "v0",
            Self::Strict | Self::FirstStrict | Self::CredentialsAlone => "strict",
        }
    }

    pub(crate) fn with_algorithm(algorithm: &str) -> Option<Self> {
        let mut all = Self::ALL.into_iter();
        all.find(|built_in| built_in.algorithm() == algorithm)
    }
}
