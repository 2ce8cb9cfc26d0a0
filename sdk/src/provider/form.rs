//! Reading a request body that is a multipart form.

use std::convert::Infallible;

use futures_util::{FutureExt, stream};

use crate::model::{ApiError, Head};

/// A multipart form.
#[derive(Default)]
pub struct Form {
    /// The upload that is named `file`.
    pub file: Option<Upload>,
    fields: Vec<Field>,
}

/// A file in a form.
pub struct Upload {
    /// The file's own name.
    pub name: String,
    /// Its media type, if the client gave one.
    pub media_type: Option<String>,
    /// Its content.
    pub bytes: Vec<u8>,
}

struct Field {
    name: String,
    value: String,
}

impl Form {
    /// Reads the body of a request, or refuses it.
    pub fn parse(head: &Head, body: &[u8]) -> Result<Self, ApiError> {
        let content_type = head.header("content-type").unwrap_or_default();
        // The parser is async, but the whole body is at hand, so it never waits.
        let finished = Self::read(content_type, body).now_or_never();
        let form = finished.unwrap_or(Err(multer::Error::IncompleteStream));
        form.map_err(|error| {
            ApiError::invalid(format!("Could not parse the multipart form: {error}."))
        })
    }

    async fn read(content_type: &str, body: &[u8]) -> multer::Result<Self> {
        let boundary = multer::parse_boundary(content_type)?;
        let body = stream::iter([Ok::<_, Infallible>(body.to_vec())]);
        let mut parts = multer::Multipart::new(body, boundary);

        let mut form = Self::default();
        while let Some(part) = parts.next_field().await? {
            let name = part.name().unwrap_or_default().to_owned();
            let file_name = part.file_name().map(String::from);
            let media_type = part.content_type().map(ToString::to_string);
            let bytes = part.bytes().await?;

            if let Some(file_name) = file_name.filter(|_| name == "file") {
                form.file = Some(Upload {
                    name: file_name,
                    media_type,
                    bytes: bytes.into(),
                });
            } else {
                let value = String::from_utf8_lossy(&bytes).into_owned();
                form.fields.push(Field { name, value });
            }
        }
        Ok(form)
    }

    /// The value of each field of this name.
    pub fn all(&self, name: &'static str) -> impl Iterator<Item = &str> {
        let named = self.fields.iter().filter(move |field| field.name == name);
        named.map(|field| field.value.as_str())
    }

    /// The value of the last field of this name.
    pub fn get(&self, name: &'static str) -> Option<&str> {
        self.all(name).last()
    }
}
