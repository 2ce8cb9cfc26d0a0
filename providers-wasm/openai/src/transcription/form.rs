//! The multipart form that is the body of a request, as `decode` reads it.

use std::convert::Infallible;

use futures_util::{FutureExt, stream};
use parity_sdk::provider::ApiError;

#[derive(Default)]
pub struct Form {
    /// The bytes of the upload that is named `file`.
    pub file: Option<Vec<u8>>,
    fields: Vec<Field>,
}

struct Field {
    name: String,
    value: String,
}

impl Form {
    pub fn parse(content_type: &str, body: &[u8]) -> Result<Self, ApiError> {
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
            let is_upload = part.file_name().is_some();
            let bytes = part.bytes().await?;

            if name == "file" && is_upload {
                form.file = Some(bytes.into());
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
