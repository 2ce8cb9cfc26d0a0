//! The Files API. Only what describes a file is kept, since the real API gives no upload back either.

use parity_sdk::provider::{ApiError, CREATED_AT, Decoded, Form, Head, Response};
use parity_sdk::{Value, json, recall, require};

const KEY_START: &str = "file/";
const DEFAULT_PAGE: usize = 20;
const MAX_PAGE: usize = 1000;

/// `path` is what follows `/files`.
pub fn decode(head: &Head, path: &str, body: &[u8]) -> Result<Decoded, ApiError> {
    let Some(path) = path.strip_prefix('/') else {
        return match head.method.as_str() {
            "POST" => upload(head, body),
            _ => list(head),
        };
    };

    let id = path.strip_suffix("/content").unwrap_or(path);
    let key = format!("{KEY_START}{id}");
    let Some(file) = recall!(head, key).read::<Value>()? else {
        return Err(ApiError::new(404, format!("File not found: {id}")));
    };
    require!(id == path, "File `{id}` is not downloadable");

    let response = match head.method.as_str() {
        "DELETE" => {
            let deleted = json!({ "id": id, "type": "file_deleted" });
            Response::json(200, &deleted).forgetting(key)
        }
        _ => Response::json(200, &file),
    };
    Ok(response.answer("files"))
}

fn upload(head: &Head, body: &[u8]) -> Result<Decoded, ApiError> {
    let id = format!("file_{}", recall!(head, KEY_START).new_id());
    let Some(upload) = Form::parse(head, body)?.file else {
        return Err(ApiError::invalid("file: Field required"));
    };
    let file = json!({
        "type": "file",
        "id": id,
        "filename": upload.name,
        "mime_type": upload.media_type.as_deref().unwrap_or("application/octet-stream"),
        "size_bytes": upload.bytes.len(),
        "created_at": CREATED_AT,
        "downloadable": false,
    });
    let response = Response::json(200, &file);
    let response = response.remembering(format!("{KEY_START}{id}"), file.to_string());
    Ok(response.answer("files"))
}

/// The newest come first.
fn list(head: &Head) -> Result<Decoded, ApiError> {
    let mut files: Vec<Value> = recall!(head, all KEY_START).read_all()?;
    files.reverse();

    let cursor = head.parameter("page").or(head.parameter("after_id"));
    let page = head.page(files, cursor, DEFAULT_PAGE, MAX_PAGE)?;
    let list = json!({
        "first_id": page.first_id(),
        "last_id": page.last_id(),
        "has_more": page.has_more,
        "next_page": page.last_id().filter(|_| page.has_more),
        "data": page.entries,
    });
    Ok(Response::json(200, &list).answer("files"))
}
