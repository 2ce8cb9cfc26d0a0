//! The Files API. A request that names a file is not checked against it, since the file may have been
//! uploaded outside the test.

use base64::prelude::{BASE64_STANDARD, Engine};
use parity_sdk::provider::{ApiError, CREATED, Decoded, Form, Head, Response};
use parity_sdk::{Value, json, recall};

use crate::common::errors::missing;
use crate::common::lists::{self, PageSize};
use crate::common::no_such_endpoint;

const KEY_START: &str = "file/";
const CONTENT_KEY_START: &str = "content/";
/// The content of a larger file is not kept, so that it does not crowd out all else that is.
const MAX_KEPT_BYTES: usize = 4 << 20;
const PAGE: PageSize = PageSize {
    default: 10_000,
    max: 10_000,
};

/// `path` is the segments below `/files`.
pub fn decode(head: &Head, path: &[&str], body: &[u8]) -> Result<Decoded, ApiError> {
    let response = match (head.method.as_str(), path) {
        ("POST", []) => upload(head, body, &recall!(head, KEY_START).new_id())?,
        ("GET", []) => {
            let mut files: Vec<Value> = recall!(head, all KEY_START).read_all()?;
            if let Some(purpose) = head.parameter("purpose") {
                files.retain(|file| file["purpose"] == purpose);
            }
            lists::page(head, files, PAGE)?
        }
        ("GET", [id, "content"]) => {
            let encoded = &recall!(head, format!("{CONTENT_KEY_START}{id}")).value;
            content(id, encoded.as_deref())?
        }
        (method, [id]) => {
            let key = format!("{KEY_START}{id}");
            let file: Value = recall!(head, key).read()?.ok_or_else(|| not_found(id))?;
            if method == "DELETE" {
                let deleted = json!({ "object": "file", "id": id, "deleted": true });
                let response = Response::json(200, &deleted).forgetting(key);
                response.forgetting(format!("{CONTENT_KEY_START}{id}"))
            } else {
                Response::json(200, &file)
            }
        }
        _ => return Ok(no_such_endpoint()),
    };
    Ok(response.answer("files"))
}

fn upload(head: &Head, body: &[u8], digits: &str) -> Result<Response, ApiError> {
    let mut form = Form::parse(head, body)?;
    let upload = form.file.take().ok_or_else(|| missing("file"))?;
    let purpose = form.get("purpose").ok_or_else(|| missing("purpose"))?;

    let id = format!("file-{digits}");
    let file = json!({
        "object": "file",
        "id": id,
        "purpose": purpose,
        "filename": upload.name,
        "bytes": upload.bytes.len(),
        "created_at": CREATED,
        "expires_at": null,
        "status": "processed",
        "status_details": null,
    });
    let response =
        Response::json(200, &file).remembering(format!("{KEY_START}{id}"), file.to_string());
    if upload.bytes.len() > MAX_KEPT_BYTES {
        return Ok(response);
    }
    let encoded = BASE64_STANDARD.encode(upload.bytes);
    Ok(response.remembering(format!("{CONTENT_KEY_START}{id}"), encoded))
}

fn content(id: &str, encoded: Option<&str>) -> Result<Response, ApiError> {
    let Some(bytes) = encoded.and_then(|encoded| BASE64_STANDARD.decode(encoded).ok()) else {
        let mut error = not_found(id);
        error.message += &format!(
            ". This mock keeps the content of files up to {} MiB.",
            MAX_KEPT_BYTES >> 20
        );
        return Err(error);
    };
    Ok(Response::new(200, "application/octet-stream", vec![bytes]))
}

fn not_found(id: &str) -> ApiError {
    ApiError::new(404, format!("No such File object: {id}")).at("id")
}
