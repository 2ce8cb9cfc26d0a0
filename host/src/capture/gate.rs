//! Who may be captured, and where to. The tap and `parity record` ask this before they keep anything.

use std::collections::BTreeSet;

use super::root::{Root, RootError};
use crate::storage::pack::trim;
use crate::storage::variable::{Setting, Variable};

const CAPTURE: Variable = Variable {
    name: "PARITY_CAPTURE",
    omi_name: "OMI_PARITY_PACK_CAPTURE",
};
const STAGE: Variable = Variable {
    name: "PARITY_STAGE",
    omi_name: "OMI_ENV_STAGE",
};
const PRINCIPALS: Variable = Variable {
    name: "PARITY_ALLOWED_PRINCIPALS",
    omi_name: "OMI_PARITY_PACK_ALLOWED_PRINCIPALS",
};
const ROOT: Variable = Variable {
    name: "PARITY_PACK_ROOT",
    omi_name: "OMI_PARITY_PACK_ROOT",
};

/// Why the gate is shut. Its message says how to open it, and never names the principal.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{reason}: {advice}")]
pub struct Denial {
    /// One of `capture_disabled`, `stage_not_dev`, `principal_missing` and `allowlist_miss`.
    pub reason: &'static str,
    advice: String,
}

/// Decides whose traffic may be captured. It is shut unless every one of its settings opens it.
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
        Self {
            enabled: CAPTURE.read(&variable, is_yes),
            dev: STAGE.read(&variable, |text| text.to_lowercase() == "dev"),
            principals: PRINCIPALS.read(&variable, split_list),
            root: ROOT.read(&variable, str::to_owned),
            home: variable("HOME"),
        }
    }

    /// Says whether this principal may be captured. A denial gives the first requirement that is not met.
    pub fn check(&self, principal: Option<&str>) -> Result<(), Denial> {
        let principal = principal.unwrap_or_default();
        let is_listed = match &self.principals {
            Ok(list) => Ok(list.contains(principal)),
            Err(conflict) => Err(conflict.clone()),
        };

        require(&self.enabled, "capture_disabled", "set PARITY_CAPTURE=1")?;
        require(&self.dev, "stage_not_dev", "capture needs PARITY_STAGE=dev")?;
        require(
            &Ok(!principal.is_empty()),
            "principal_missing",
            "say whose traffic this is",
        )?;
        require(
            &is_listed,
            "allowlist_miss",
            "the principal is not in PARITY_ALLOWED_PRINCIPALS",
        )
    }

    /// The folder that captures go to. It looks at the file system afresh each time.
    pub fn root(&self) -> Result<Root, RootError> {
        let text = self.root.clone().map_err(RootError)?;
        Root::resolve(&text, self.home.as_deref())
    }

    pub(super) fn is_dev(&self) -> bool {
        self.dev == Ok(true)
    }
}

fn is_yes(text: &str) -> bool {
    matches!(text.to_lowercase().as_str(), "1" | "true" | "yes")
}

fn split_list(text: &str) -> BTreeSet<String> {
    let items = text.split(',').map(trim);
    items
        .filter(|item| !item.is_empty())
        .map(Into::into)
        .collect()
}

/// Denies unless the setting holds. If its two names disagree, that takes the place of the advice.
fn require(setting: &Setting<bool>, reason: &'static str, advice: &str) -> Result<(), Denial> {
    let advice = match setting {
        Ok(true) => return Ok(()),
        Ok(false) => advice.to_owned(),
        Err(conflict) => conflict.clone(),
    };
    Err(Denial { reason, advice })
}
