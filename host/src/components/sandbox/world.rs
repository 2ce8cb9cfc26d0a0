//! The three kinds of component. A file's exports decide which it is, and that decides its limits.

use std::fmt;

/// One of the worlds in `wit/`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum World {
    Scenario,
    Provider,
    Redactor,
}

impl World {
    pub(super) const ALL: [Self; 3] = [Self::Scenario, Self::Provider, Self::Redactor];

    /// The interface that a component of this world exports, without its version.
    pub(super) fn interface(self) -> &'static str {
        match self {
            Self::Scenario => "parity:scenario/pack",
            Self::Provider => "parity:provider/wire",
            Self::Redactor => "parity:redactor/rules",
        }
    }
}

impl fmt::Display for World {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Scenario => "scenario",
            Self::Provider => "provider",
            Self::Redactor => "redactor",
        })
    }
}
