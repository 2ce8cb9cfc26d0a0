//! JSON on its way to and from a component.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::components::sandbox::{Component, Fault, World};
use crate::text::excerpt;

/// A component's fault, with the name of the component.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{world} {label}: {fault}")]
pub struct ComponentError {
    world: World,
    label: String,
    pub fault: Fault,
}

pub trait Blame<T> {
    /// Says which component failed.
    fn blame(self, component: &Component) -> Result<T, ComponentError>;
}

impl<T> Blame<T> for Result<T, Fault> {
    fn blame(self, component: &Component) -> Result<T, ComponentError> {
        self.map_err(|fault| ComponentError {
            world: component.world,
            label: component.label.clone(),
            fault,
        })
    }
}

pub fn write(document: &impl Serialize) -> String {
    serde_json::to_string(document).expect("documents have only string keys")
}

/// Refuses unknown members: to ignore one would be to run a different test than was asked for.
pub fn read<T: DeserializeOwned>(json: &str, what: &str) -> Result<T, Fault> {
    let mut first_unknown = None;
    let note_unknown = |path: serde_ignored::Path| {
        if first_unknown.is_none() {
            first_unknown = Some(path.to_string());
        }
    };
    let invalid = |error: serde_json::Error| {
        let cause = excerpt(&error.to_string(), 300);
        Fault::Unusable(format!("its {what} is not valid: {cause}"))
    };
    let mut reader = serde_json::Deserializer::from_str(json);
    let document = serde_ignored::deserialize(&mut reader, note_unknown).map_err(invalid)?;
    reader.end().map_err(invalid)?;

    match first_unknown {
        None => Ok(document),
        Some(member) => Err(Fault::Unusable(format!(
            "its {what} has the member `{}`, which this parity does not know; correct it, or upgrade parity",
            excerpt(&member, 100)
        ))),
    }
}
