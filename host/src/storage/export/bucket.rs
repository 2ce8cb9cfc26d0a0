//! An S3 or Google bucket as the destination of a commit, and as the source of a pull.
//!
//! A bucket has no lock. Conditional writes take its place: a new object is written only if its name is free, and the
//! manifest only if it is still the one that was read.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use bytes::Bytes;
use object_store::aws::AmazonS3Builder;
use object_store::gcp::GoogleCloudStorageBuilder;
use object_store::path::Path;
use object_store::prefix::PrefixStore;
use object_store::{
    Attribute, ClientOptions, Error as StoreError, ObjectStore, ObjectStoreExt, PutMode,
    PutOptions, RetryConfig, UpdateVersion,
};
use tokio::runtime::Handle;

use super::settings::{BucketLocation, Settings};
use crate::digest::sha256;
use crate::storage::pack::commit::{Destination, Found, NewFile};
use crate::storage::pack::{Folder, MANIFEST, MAX_FILE_BYTES};
use crate::text::warn;

const REQUEST_TIME: Duration = Duration::from_secs(300);
const RETRIES: usize = 3;

/// A commit runs on ordinary threads, so each method hands its request to the runtime and waits for the answer.
pub struct Bucket {
    objects: Arc<dyn ObjectStore>,
    runtime: Handle,
    /// Set once the store has refused a condition, after which none is sent.
    lacks_conditions: AtomicBool,
}

/// An object as it was read.
struct Object {
    bytes: Vec<u8>,
    version: UpdateVersion,
}

impl Bucket {
    pub const REQUESTS_AT_ONCE: usize = 8;

    pub fn s3(location: &BucketLocation, settings: &Settings) -> Result<Self> {
        crate::tls::install_provider();
        let mut builder = AmazonS3Builder::new()
            .with_retry(retry_config())
            .with_client_options(client_options());
        for (key, value) in settings.options("AWS_") {
            builder = builder.with_config(key, value);
        }
        Self::new(
            builder.with_bucket_name(&location.bucket).build()?,
            location,
        )
    }

    pub fn google(location: &BucketLocation, settings: &Settings) -> Result<Self> {
        crate::tls::install_provider();
        let mut builder = GoogleCloudStorageBuilder::new()
            .with_retry(retry_config())
            .with_client_options(client_options());
        for (key, value) in settings.options("GOOGLE_") {
            builder = builder.with_config(key, value);
        }
        Self::new(
            builder.with_bucket_name(&location.bucket).build()?,
            location,
        )
    }

    fn new(objects: impl ObjectStore, location: &BucketLocation) -> Result<Self> {
        let prefix = Path::parse(&location.prefix)?;
        Ok(Self {
            objects: Arc::new(PrefixStore::new(objects, prefix)),
            runtime: Handle::current(),
            lacks_conditions: AtomicBool::new(false),
        })
    }

    /// The bytes of an object, or `None` if there is no such object.
    pub fn read(&self, name: &str) -> Result<Option<Vec<u8>>> {
        match self.get(name) {
            Ok(object) => Ok(Some(object.bytes)),
            Err(StoreError::NotFound { .. }) => Ok(None),
            Err(error) => Err(failure("fetch", name, &error)),
        }
    }

    /// The names of the objects directly in a subfolder.
    pub fn list(&self, subfolder: &str) -> Result<Vec<String>> {
        let objects = self.objects.clone();
        let prefix = Path::from(subfolder);
        let listing = self
            .wait_for(async move { objects.list_with_delimiter(Some(&prefix)).await })
            .map_err(|error| failure("list", subfolder, &error))?;

        let locations = listing.objects.iter().map(|object| &object.location);
        let names = locations.filter_map(Path::filename);
        Ok(names.map(Into::into).collect())
    }

    /// Like [`Self::read`], for a writer, whose account may not be allowed to read.
    fn look_for(&self, name: &str) -> Result<Found<Object>> {
        match self.get(name) {
            Ok(object) => Ok(Found::Present(object)),
            Err(StoreError::NotFound { .. }) => Ok(Found::Absent),
            Err(StoreError::PermissionDenied { .. }) => Ok(Found::Forbidden),
            Err(error) => Err(failure("fetch", name, &error)),
        }
    }

    fn get(&self, name: &str) -> Result<Object, StoreError> {
        let objects = self.objects.clone();
        let path = Path::parse(name)?;
        self.wait_for(async move {
            let answer = objects.get(&path).await?;
            if answer.meta.size > MAX_FILE_BYTES {
                return Err(own_error(format!(
                    "it is over {} MiB",
                    MAX_FILE_BYTES >> 20
                )));
            }
            let version = UpdateVersion {
                e_tag: answer.meta.e_tag.clone(),
                version: answer.meta.version.clone(),
            };
            let bytes = answer.bytes().await?.into();
            Ok(Object { bytes, version })
        })
    }

    /// Writes an object, and says whether the condition in `mode` held. A store that lacks conditions is sent none.
    fn put(&self, name: &str, bytes: Bytes, mut mode: PutMode) -> Result<bool> {
        if self.lacks_conditions.load(Ordering::Relaxed) {
            mode = PutMode::Overwrite;
        }
        let is_conditional = mode != PutMode::Overwrite;
        match self.put_once(name, bytes.clone(), mode) {
            Ok(()) => Ok(true),
            Err(error) if is_conditional && is_unmet_condition(&error) => Ok(false),
            Err(error) if is_conditional && is_unsupported(&error) => {
                self.give_up_conditions();
                self.put(name, bytes, PutMode::Overwrite)
            }
            Err(error) => Err(failure("send", name, &error)),
        }
    }

    fn put_once(&self, name: &str, bytes: Bytes, mode: PutMode) -> Result<(), StoreError> {
        let mut options = PutOptions::from(mode);
        if name.ends_with(".json") {
            let json = "application/json".into();
            options.attributes.insert(Attribute::ContentType, json);
        }
        let objects = self.objects.clone();
        let path = Path::parse(name)?;
        self.wait_for(async move { objects.put_opts(&path, bytes.into(), options).await })?;
        Ok(())
    }

    fn give_up_conditions(&self) {
        let was_known = self.lacks_conditions.swap(true, Ordering::Relaxed);
        if !was_known {
            warn("the store lacks conditional writes, so let only one export to it run at a time");
        }
    }

    /// Writes the manifest for an account that may not read the stored one.
    fn put_manifest_unseen(&self, manifest: Bytes) -> Result<bool> {
        if self.put(MANIFEST, manifest.clone(), PutMode::Create)? {
            return Ok(true);
        }
        warn("this account may not read the stored manifest, so it is overwritten unchecked");
        self.put(MANIFEST, manifest, PutMode::Overwrite)
    }

    /// Runs a request on the runtime. Unlike `block_on`, this fails quietly if the runtime ends meanwhile.
    fn wait_for<T: Send + 'static>(
        &self,
        request: impl Future<Output = Result<T, StoreError>> + Send + 'static,
    ) -> Result<T, StoreError> {
        let (sender, receiver) = mpsc::channel();
        self.runtime.spawn(async move {
            let _ = sender.send(request.await);
        });
        let answer = receiver.recv();
        answer.unwrap_or_else(|_| Err(own_error("the request was abandoned".into())))
    }
}

impl Destination for Bucket {
    fn writes_at_once(&self) -> usize {
        Self::REQUESTS_AT_ONCE
    }

    fn read_manifest(&self) -> Result<Found<Vec<u8>>> {
        Ok(self.look_for(MANIFEST)?.map(|object| object.bytes))
    }

    fn hash_of(&self, name: &str) -> Result<Found<String>> {
        Ok(self.look_for(name)?.map(|object| sha256(object.bytes)))
    }

    fn create(&self, file: &NewFile) -> Result<bool> {
        self.put(&file.name, bytes_of(file)?, PutMode::Create)
    }

    fn overwrite(&self, name: &str, file: &NewFile) -> Result<()> {
        self.put(name, bytes_of(file)?, PutMode::Overwrite)?;
        Ok(())
    }

    fn swap_manifest(&self, expected: &Found<Vec<u8>>, manifest: &[u8]) -> Result<bool> {
        // Reading it again just before the write also narrows the race on a store that ignores conditions.
        let stored = self.look_for(MANIFEST)?;
        let mode = match &stored {
            Found::Present(object) => PutMode::Update(object.version.clone()),
            Found::Absent | Found::Forbidden => PutMode::Create,
        };
        if stored.map(|object| object.bytes) != *expected {
            return Ok(false);
        }

        let manifest = Bytes::copy_from_slice(manifest);
        match expected {
            Found::Forbidden => self.put_manifest_unseen(manifest),
            _ => self.put(MANIFEST, manifest, mode),
        }
    }

    /// Nothing is deleted, since another writer may have found these objects and listed them.
    fn roll_back(&self) {}

    fn locked_folder(&self) -> Option<&Folder> {
        None
    }
}

fn retry_config() -> RetryConfig {
    RetryConfig {
        max_retries: RETRIES,
        ..RetryConfig::default()
    }
}

fn client_options() -> ClientOptions {
    ClientOptions::new().with_timeout(REQUEST_TIME)
}

fn bytes_of(file: &NewFile) -> Result<Bytes> {
    let mut bytes = Vec::new();
    file.write_to(&mut bytes)
        .with_context(|| format!("cannot send {}", file.name))?;
    Ok(bytes.into())
}

fn is_unmet_condition(error: &StoreError) -> bool {
    matches!(
        error,
        StoreError::AlreadyExists { .. } | StoreError::Precondition { .. }
    )
}

/// Whether conditions are turned off in the settings or refused by the store. Only the message has the HTTP status.
fn is_unsupported(error: &StoreError) -> bool {
    matches!(error, StoreError::NotImplemented { .. })
        || error.to_string().contains("501 Not Implemented")
}

fn own_error(message: String) -> StoreError {
    StoreError::Generic {
        store: "bucket",
        source: message.into(),
    }
}

/// The store's message already holds those of its sources, so it is taken as text.
fn failure(action: &str, name: &str, error: &StoreError) -> anyhow::Error {
    anyhow!("cannot {action} {name}: {error}")
}
