//! What goes into a capture and what comes out of it: the call as it begins, and its cassette once it is saved.

use std::path::PathBuf;

use crate::canonical::Json;
use crate::storage::pack::{Cassette, Identity};

/// A call to capture.
#[non_exhaustive]
pub struct Call<'a> {
    /// Which call this is. It is stored as it is given.
    pub identity: Identity,
    /// The request, which need not be redacted yet.
    pub request: &'a Json,
    /// The part of the backend that makes the call. An empty one is not stored.
    pub surface: &'a str,
    /// What led that part to make the call. An empty one is not stored.
    pub source: &'a str,
    /// The clock's reading when the call began, if that is not now.
    pub started: Option<f64>,
}

impl<'a> Call<'a> {
    /// A call that begins now, with no surface or source.
    pub fn new(identity: Identity, request: &'a Json) -> Self {
        Self {
            identity,
            request,
            surface: "",
            source: "",
            started: None,
        }
    }
}

/// A cassette that is on disk.
#[derive(Debug)]
#[non_exhaustive]
pub struct Saved {
    /// The folder that it was captured into.
    pub root: PathBuf,
    /// The path of its file.
    pub path: PathBuf,
    /// What the file holds.
    pub cassette: Cassette,
}
