//! The functions of the three worlds in `wit/`, with their signatures.

use wasmtime::component::{ComponentType, Lift, Lower};

use super::{Component, Fault, Grants};

#[derive(ComponentType, Lift)]
#[component(record)]
pub struct Parcel {
    pub json: String,
    pub frames: Vec<Vec<u8>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ComponentType, Lower)]
#[component(enum)]
#[repr(u8)]
pub enum Mode {
    #[component(name = "mask")]
    Mask,
    #[component(name = "drop")]
    Drop,
}

/// A scenario pack.
impl Component {
    pub async fn describe_pack(&self, source: &str) -> Result<String, Fault> {
        self.call("describe", (source,), None).await
    }

    pub async fn respond(&self, request: &str, audio: &[u8]) -> Result<String, Fault> {
        self.call("respond", (request, audio), None).await
    }

    pub async fn check(&self, outcome: &str, grants: &Grants) -> Result<String, Fault> {
        self.call("check", (outcome,), Some(grants)).await
    }
}

/// A provider or a redactor.
impl Component {
    pub async fn describe(&self) -> Result<String, Fault> {
        self.call("describe", (), None).await
    }

    pub async fn decode(&self, head: &str, body: &[u8]) -> Result<Parcel, Fault> {
        self.call("decode", (head, body), None).await
    }

    pub async fn encode(&self, order: &str) -> Result<Parcel, Fault> {
        self.call("encode", (order,), None).await
    }

    pub async fn redact(&self, mode: Mode, json: &str) -> Result<String, Fault> {
        self.call("redact", (mode, json), None).await
    }
}
