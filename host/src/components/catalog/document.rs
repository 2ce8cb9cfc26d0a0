//! JSON on its way to and from a component.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::components::sandbox::{Component, Fault};
use crate::text::excerpt;

#[derive(Clone, Debug, thiserror::Error)]
#[error("{world} {label}: {fault}")]
pub struct ComponentError {
    world: crate::components::sandbox::World,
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
    let mut unknown = None;
    let mut reader = serde_json::Deserializer::from_str(json);
    let read = serde_ignored::deserialize(&mut reader, |path| {
        _ = unknown.get_or_insert_with(|| path.to_string())
    });
    match (
        read.and_then(|document| reader.end().map(|()| document)),
        unknown,
    ) {
        (Ok(document), None) => Ok(document),
        (Ok(_), Some(member)) => Err(Fault::Unusable(format!(
            "its {what} has the member `{}`, which this parity does not know; correct it, or upgrade parity",
            excerpt(&member, 100)
        ))),
        (Err(error), _) => Err(Fault::Unusable(format!(
            "its {what} is not valid: {}",
            excerpt(&error.to_string(), 300)
        ))),
    }
}
