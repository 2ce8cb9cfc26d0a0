//! How a pack is laid out in a registry: what parity writes, and what it reads of other tools' artifacts.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use oci_client::annotations::ORG_OPENCONTAINERS_IMAGE_TITLE as TITLE;
use oci_client::manifest::OCI_IMAGE_MEDIA_TYPE;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::components::sandbox::Identity;
use crate::digest::sha256;
use crate::sharing::archive::{self, Unpacker};
use crate::sharing::contents::{Contents, MAX_ENTRIES, check_size};
use crate::sharing::examine::{Examined, Part};
use crate::sharing::paths;
use crate::sharing::pin::is_digest;

const WASM_CONFIG: &str = "application/vnd.wasm.config.v0+json";
const WASM_LAYER: &str = "application/wasm";
const FOLDER_CONFIG: &str = "application/vnd.parity.pack.config.v1+json";
const FOLDER_LAYER: &str = "application/vnd.oci.image.layer.v1.tar+gzip";
/// The annotation with which `oras` marks a layer as a folder, to be unpacked when it is pulled.
const UNPACK: &str = "io.deis.oras.content.unpack";
/// The Wasm layout asks for a time, and the real one would change the digest at each push.
const CREATED: &str = "1970-01-01T00:00:00Z";

/// A pack, as the bytes to upload.
pub struct Artifact {
    pub(super) layer: Bytes,
    pub(super) config: Bytes,
    pub(super) manifest: Bytes,
}

/// Bytes, and the media type that the manifest gives them.
struct Blob {
    media_type: &'static str,
    bytes: Bytes,
}

impl Artifact {
    /// A lone component gets the CNCF's layout for Wasm. Anything else is one archive.
    pub fn new(contents: &Contents, examined: &Examined) -> Result<Self> {
        if let [Part { file, compiled, .. }] = &examined.parts[..]
            && let Some((_, identity)) = compiled
            && contents.files().len() == 1
        {
            return Ok(Self::of_component(file, &contents.files()[file], identity));
        }

        let layer = Blob::new(FOLDER_LAYER, archive::write(contents)?);
        // What no one could download is not worth publishing.
        check_size(layer.bytes.len() as u64)?;
        let config = Blob::new(FOLDER_CONFIG, "{}");
        Ok(Self::of(config, layer, json!({UNPACK: "true", TITLE: "."})))
    }

    fn of_component(file: &str, bytes: &[u8], identity: &Identity) -> Self {
        let config = json!({
            "created": CREATED,
            "architecture": "wasm",
            "os": "wasip2",
            "layerDigests": [digest_of(bytes)],
            "component": {"exports": identity.exports, "imports": identity.imports},
        });
        let config = Blob::new(WASM_CONFIG, config.to_string());
        let layer = Blob::new(WASM_LAYER, bytes.to_vec());
        Self::of(config, layer, json!({TITLE: file}))
    }

    fn of(config: Blob, layer: Blob, annotations: Value) -> Self {
        let mut described_layer = layer.descriptor();
        described_layer["annotations"] = annotations;
        let manifest = json!({
            "schemaVersion": 2,
            "mediaType": OCI_IMAGE_MEDIA_TYPE,
            "config": config.descriptor(),
            "layers": [described_layer],
        });
        Self {
            layer: layer.bytes,
            config: config.bytes,
            manifest: manifest.to_string().into(),
        }
    }

    /// The digest of its manifest, by which a registry knows it.
    pub fn revision(&self) -> String {
        digest_of(&self.manifest)
    }
}

impl Blob {
    fn new(media_type: &'static str, bytes: impl Into<Bytes>) -> Self {
        Self {
            media_type,
            bytes: bytes.into(),
        }
    }

    fn descriptor(&self) -> Value {
        json!({
            "mediaType": self.media_type,
            "digest": digest_of(&self.bytes),
            "size": self.bytes.len(),
        })
    }
}

pub(super) fn digest_of(bytes: &[u8]) -> String {
    format!("sha256:{}", sha256(bytes))
}

#[derive(Deserialize)]
struct Manifest {
    /// An index, which lists other manifests, has none.
    #[serde(default)]
    layers: Vec<Layer>,
}

/// A layer of a manifest. Any `urls` that it has are not read, so a manifest cannot send parity to another host.
#[derive(Deserialize)]
pub(super) struct Layer {
    pub digest: String,
    pub size: u64,
    #[serde(default)]
    annotations: BTreeMap<String, String>,
}

/// The layers that a manifest lists.
pub(super) fn layers(manifest: &[u8]) -> Result<Vec<Layer>> {
    let Manifest { layers } = serde_json::from_slice(manifest)
        .ok()
        .context("what the registry sent is not a manifest")?;
    ensure!(
        !layers.is_empty(),
        "it has no layers, so it is not a pack; it may be a container image for several platforms"
    );
    ensure!(
        layers.len() <= MAX_ENTRIES,
        "entry limit: a pack has at most {MAX_ENTRIES} layers"
    );
    ensure!(
        layers.iter().all(|layer| is_digest(&layer.digest)),
        "the digest of one of its layers is not a SHA-256"
    );
    Ok(layers)
}

impl Layer {
    /// Adds the layer to a pack: as an archive, or as the file that its title names.
    pub fn unpack(
        &self,
        bytes: &[u8],
        is_alone: bool,
        pack_name: &str,
        unpacker: &mut Unpacker,
    ) -> Result<()> {
        let title = self.annotations.get(TITLE);
        if let Some(title) = title {
            paths::normalise(title.as_bytes())?;
        }
        let is_marked = self
            .annotations
            .get(UNPACK)
            .is_some_and(|value| value == "true");
        // Among other layers, an archive with a title is some script's data.
        if is_marked || (archive::is_archive(bytes) && (is_alone || title.is_none())) {
            return unpacker.add_archive(bytes);
        }
        match title {
            Some(title) => unpacker.add_file(title, bytes),
            // The Wasm layout does not ask for a title.
            None => unpacker.add_file(&format!("{pack_name}.wasm"), bytes),
        }
    }
}
