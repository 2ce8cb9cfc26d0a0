//! A target, opened. Objects are named as a pack names its files.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use object_store::aws::AmazonS3Builder;
use object_store::gcp::GoogleCloudStorageBuilder;
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::prefix::PrefixStore;
use object_store::{
    Attribute, ClientOptions, ObjectStore, ObjectStoreExt, PutOptions, RetryConfig,
};

use super::{Settings, Target};
use crate::storage::pack::{Folder, MAX_FILE_BYTES};

const REQUEST_TIME: Duration = Duration::from_secs(300);

pub struct Store {
    objects: Box<dyn ObjectStore>,
    /// A folder keeps no content types, and refuses them.
    typed: bool,
}

impl Store {
    pub fn open(target: &Target, settings: &Settings) -> Result<Self> {
        crate::tls::install_provider();
        let retry = RetryConfig {
            max_retries: 3,
            ..RetryConfig::default()
        };
        let client = ClientOptions::new().with_timeout(REQUEST_TIME);
        let objects: Box<dyn ObjectStore> = match target {
            Target::Folder(path) => {
                ensure!(
                    path.is_dir(),
                    "{} is not a folder, so no pack is stored there",
                    path.display()
                );
                Box::new(LocalFileSystem::new_with_prefix(path)?)
            }
            Target::S3 { bucket, prefix } => {
                let builder = AmazonS3Builder::new()
                    .with_retry(retry)
                    .with_client_options(client);
                let builder = settings
                    .options("AWS_")
                    .fold(builder, |it, (key, value)| it.with_config(key, value));
                Box::new(PrefixStore::new(
                    builder.with_bucket_name(bucket).build()?,
                    Path::parse(prefix)?,
                ))
            }
            Target::Google { bucket, prefix } => {
                let builder = GoogleCloudStorageBuilder::new()
                    .with_retry(retry)
                    .with_client_options(client);
                let builder = settings
                    .options("GOOGLE_")
                    .fold(builder, |it, (key, value)| it.with_config(key, value));
                Box::new(PrefixStore::new(
                    builder.with_bucket_name(bucket).build()?,
                    Path::parse(prefix)?,
                ))
            }
        };
        Ok(Self {
            objects,
            typed: !matches!(target, Target::Folder(_)),
        })
    }

    /// Makes a folder, private, if it is missing. A bucket must exist.
    pub fn create(target: &Target, settings: &Settings) -> Result<Self> {
        if let Target::Folder(path) = target {
            Folder::create(path)?;
        }
        Self::open(target, settings)
    }

    pub(super) async fn put(&self, name: &str, bytes: Vec<u8>) -> Result<()> {
        let mut options = PutOptions::default();
        if self.typed && name.ends_with(".json") {
            options
                .attributes
                .insert(Attribute::ContentType, "application/json".into());
        }
        let sent = self
            .objects
            .put_opts(&Path::parse(name)?, bytes.into(), options)
            .await;
        sent.map(drop)
            .map_err(flat)
            .with_context(|| format!("cannot send {name}"))
    }

    pub(super) async fn get(&self, name: &str) -> Result<Option<Bytes>> {
        let failed = || format!("cannot fetch {name}");
        let object = match self.objects.get(&Path::parse(name)?).await {
            Err(object_store::Error::NotFound { .. }) => return Ok(None),
            other => other.map_err(flat).with_context(failed)?,
        };
        ensure!(
            object.meta.size <= MAX_FILE_BYTES,
            "{name} is over {} MiB",
            MAX_FILE_BYTES >> 20
        );
        object
            .bytes()
            .await
            .map(Some)
            .map_err(flat)
            .with_context(failed)
    }

    /// The names of the objects directly in a folder.
    pub(super) async fn list(&self, folder: &str) -> Result<Vec<String>> {
        let listed = self
            .objects
            .list_with_delimiter(Some(&folder.into()))
            .await
            .map_err(flat)?;
        Ok(listed
            .objects
            .iter()
            .filter_map(|object| object.location.filename().map(Into::into))
            .collect())
    }
}

/// Its message already holds those of its sources.
fn flat(error: object_store::Error) -> anyhow::Error {
    anyhow::Error::msg(error.to_string())
}
