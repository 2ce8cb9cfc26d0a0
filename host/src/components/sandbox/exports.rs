//! The functions of the three worlds in `wit/`, with their signatures. The rest of the host invokes only these.

use wasmtime::component::{ComponentType, Lift, Lower};

use super::component::Component;
use super::fault::Fault;
use super::grants::Grants;

/// What a provider returns: a JSON document, and the bytes that the document refers to.
#[derive(ComponentType, Lift)]
#[component(record)]
pub struct Parcel {
    pub json: String,
    pub frames: Vec<Vec<u8>>,
}

/// What a redactor is to do with the secrets in a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ComponentType, Lower)]
#[component(enum)]
#[repr(u8)]
pub enum Mode {
    /// Replace them with markers, so that the value can be stored.
    #[component(name = "mask")]
    Mask,
    /// Leave them out, so that the value can be fingerprinted.
    #[component(name = "drop")]
    Drop,
}

/// The functions of a scenario pack.
impl Component {
    pub async fn describe_pack(&self, source: &str) -> Result<String, Fault> {
        self.invoke("describe", (source,), None).await
    }

    pub async fn respond(&self, request: &str, audio: &[u8]) -> Result<String, Fault> {
        self.invoke("respond", (request, audio), None).await
    }

    pub async fn check(&self, outcome: &str, grants: &Grants) -> Result<String, Fault> {
        self.invoke("check", (outcome,), Some(grants)).await
    }
}

/// The functions of a provider or a redactor.
impl Component {
    pub async fn describe(&self) -> Result<String, Fault> {
        self.invoke("describe", (), None).await
    }

    pub async fn decode(&self, head: &str, body: &[u8]) -> Result<Parcel, Fault> {
        self.invoke("decode", (head, body), None).await
    }

    pub async fn encode(&self, order: &str) -> Result<Parcel, Fault> {
        self.invoke("encode", (order,), None).await
    }

    pub async fn redact(&self, mode: Mode, json: &str) -> Result<String, Fault> {
        self.invoke("redact", (mode, json), None).await
    }
}
