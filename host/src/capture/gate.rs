//! Who may be captured, and where to.

use std::collections::BTreeSet;

use super::{Root, RootError};
use crate::storage::pack::trim;

/// Each setting has our name and Omi's.
pub type Names = [&'static str; 2];

const CAPTURE: Names = ["PARITY_CAPTURE", "OMI_PARITY_PACK_CAPTURE"];
const STAGE: Names = ["PARITY_STAGE", "OMI_ENV_STAGE"];
const PRINCIPALS: Names = [
    "PARITY_ALLOWED_PRINCIPALS",
    "OMI_PARITY_PACK_ALLOWED_PRINCIPALS",
];
const ROOT: Names = ["PARITY_PACK_ROOT", "OMI_PARITY_PACK_ROOT"];

/// Why the gate is shut. Its message says how to open it, and never names the principal.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{reason}: {advice}")]
pub struct Denial {
    /// `capture_disabled`, `stage_not_dev`, `principal_missing` or `allowlist_miss`.
    pub reason: &'static str,
    advice: String,
}

/// A setting's meaning, or a message saying that its two variables disagree.
type Setting<T> = Result<T, String>;

#[derive(Clone)]
pub struct Gate {
    enabled: Setting<bool>,
    dev: Setting<bool>,
    principals: Setting<BTreeSet<String>>,
    root: Setting<String>,
    home: Option<String>,
}

impl Gate {
    /// Takes the settings from `variable`, such as `|name| std::env::var(name).ok()`.
    pub fn new(variable: impl Fn(&str) -> Option<String>) -> Self {
        let list = |text: &str| {
            text.split(',')
                .map(trim)
                .filter(|item| !item.is_empty())
                .map(Into::into)
                .collect()
        };
        Self {
            enabled: setting(&variable, CAPTURE, |text| {
                matches!(text.to_lowercase().as_str(), "1" | "true" | "yes")
            }),
            dev: setting(&variable, STAGE, |text| text.to_lowercase() == "dev"),
            principals: setting(&variable, PRINCIPALS, list),
            root: setting(&variable, ROOT, str::to_owned),
            home: variable("HOME"),
        }
    }

    pub fn check(&self, principal: Option<&str>) -> Result<(), Denial> {
        let require = |setting: Setting<bool>, reason, advice: &str| match setting {
            Ok(true) => Ok(()),
            Ok(false) => Err(Denial {
                reason,
                advice: advice.into(),
            }),
            Err(advice) => Err(Denial { reason, advice }),
        };
        let principal = principal.unwrap_or_default();
        let listed = self
            .principals
            .as_ref()
            .map(|list| list.contains(principal))
            .map_err(Clone::clone);
        require(
            self.enabled.clone(),
            "capture_disabled",
            "set PARITY_CAPTURE=1",
        )?;
        require(
            self.dev.clone(),
            "stage_not_dev",
            "capture needs PARITY_STAGE=dev",
        )?;
        require(
            Ok(!principal.is_empty()),
            "principal_missing",
            "say whose traffic this is",
        )?;
        require(
            listed,
            "allowlist_miss",
            "the principal is not in PARITY_ALLOWED_PRINCIPALS",
        )
    }

    /// Looks at the file system afresh each time.
    pub fn root(&self) -> Result<Root, RootError> {
        Root::resolve(
            self.root
                .as_ref()
                .map_err(|conflict| RootError(conflict.clone()))?,
            self.home.as_deref(),
        )
    }

    pub(super) fn is_dev(&self) -> bool {
        self.dev == Ok(true)
    }
}

pub fn setting<T: PartialEq>(
    variable: impl Fn(&str) -> Option<String>,
    names: Names,
    read: impl Fn(&str) -> T,
) -> Setting<T> {
    match names.map(|name| variable(name).map(|text| read(trim(&text)))) {
        [Some(ours), Some(theirs)] if ours != theirs => {
            Err(format!("{} and {} disagree; unset one", names[0], names[1]))
        }
        [ours, theirs] => Ok(ours.or(theirs).unwrap_or_else(|| read(""))),
    }
}
