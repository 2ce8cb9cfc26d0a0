//! Packs in an OCI registry. `layout` says what is stored, and a `connection` carries it, with the user's `login`.

mod connection;
mod layout;
mod login;

use anyhow::{Context, Result, ensure};
use oci_client::{Reference, RegistryOperation};

use super::archive::Unpacker;
use super::contents::{Contents, check_size};
use super::transfer::{Download, Transfer};
use connection::Connection;
pub use layout::Artifact;
use layout::digest_of;

/// The size of manifest that the distribution specification has every client accept.
const MAX_MANIFEST_BYTES: u64 = 4 << 20;

/// Uploads the artifact, and then points the reference's tag at it.
pub async fn push(artifact: &Artifact, reference: &Reference, transfer: &Transfer) -> Result<()> {
    let upload = async {
        let connection = Connection::open(reference, RegistryOperation::Push, transfer).await?;
        let total = artifact.layer.len() + artifact.config.len();
        transfer.progress.start(total as u64);
        connection.put_blob(&artifact.layer).await?;
        connection.put_blob(&artifact.config).await?;
        connection.put_manifest(&artifact.manifest).await
    };
    transfer.in_time(upload).await
}

pub(super) async fn pull(reference: &Reference, transfer: &Transfer) -> Result<Download> {
    transfer.progress.start(0);
    let connection = Connection::open(reference, RegistryOperation::Pull, transfer).await?;

    let wanted = reference.digest().or(reference.tag()).unwrap_or_default();
    let manifest = connection
        .get(&format!("manifests/{wanted}"), MAX_MANIFEST_BYTES)
        .await
        .context("its manifest")?;
    let revision = digest_of(&manifest);
    if let Some(expected) = reference.digest() {
        check_digest(&revision, expected).context("its manifest")?;
    }

    let name = reference.repository().rsplit('/').next();
    let contents = pull_layers(&connection, &manifest, name.unwrap_or_default(), transfer).await?;
    Ok(Download { contents, revision })
}

async fn pull_layers(
    connection: &Connection<'_>,
    manifest: &[u8],
    pack_name: &str,
    transfer: &Transfer,
) -> Result<Contents> {
    let layers = layout::layers(manifest)?;
    let total = layers
        .iter()
        .map(|layer| layer.size)
        .fold(0, u64::saturating_add);
    check_size(total)?;
    transfer.progress.start(total);

    let mut unpacker = Unpacker::new();
    for layer in &layers {
        let path = format!("blobs/{}", layer.digest);
        let bytes = connection.get(&path, layer.size).await?;
        ensure!(
            bytes.len() as u64 == layer.size,
            "the download was cut short, after {} of {} bytes; try again",
            bytes.len(),
            layer.size
        );
        check_digest(&digest_of(&bytes), &layer.digest)?;
        layer.unpack(&bytes, layers.len() == 1, pack_name, &mut unpacker)?;
    }
    unpacker.finish()
}

fn check_digest(actual: &str, expected: &str) -> Result<()> {
    ensure!(
        actual == expected,
        "wrong digest: the registry sent {actual} when asked for {expected}"
    );
    Ok(())
}
