//! The Files API. Only what describes a file is kept, since the real API gives no upload back either.
//!
//! An upload takes two steps. The first describes the file and gets a link, and the pieces go there.

use parity_sdk::provider::{ApiError, CREATED_AT, Decoded, Head, Response, parse};
use parity_sdk::{Value, json, recall};

const KEY_START: &str = "file/";
const UPLOAD_KEY_START: &str = "upload/";

pub fn decode(head: &Head, id: Option<&str>) -> Result<Decoded, ApiError> {
    let Some(id) = id else {
        let files: Vec<Value> = recall!(head, all KEY_START).read_all()?;
        return Ok(Response::json(200, &json!({ "files": files })).answer("files"));
    };

    let key = format!("{KEY_START}{id}");
    let Some(file) = recall!(head, key).read::<Value>()? else {
        let message =
            format!("You do not have permission to access the File {id} or it may not exist.");
        return Err(ApiError::new(403, message));
    };
    let response = match head.method.as_str() {
        "DELETE" => Response::json(200, &json!({})).forgetting(key),
        _ => Response::json(200, &file),
    };
    Ok(response.answer("files"))
}

/// Whether a request to upload is a piece of the file. Its link stands in for a key.
pub fn is_piece(head: &Head) -> bool {
    head.parameter("upload_id").is_some()
}

pub fn upload(head: &Head, body: &[u8]) -> Result<Decoded, ApiError> {
    match head.parameter("upload_id") {
        Some(upload_id) => take_piece(head, upload_id, body),
        None if head.header("x-goog-upload-command") == Some("start") => start(head, body),
        None => Ok(Decoded::Unserved(
            "only resumable uploads are served".into(),
        )),
    }
}

fn start(head: &Head, body: &[u8]) -> Result<Decoded, ApiError> {
    let recalled = recall!(head, UPLOAD_KEY_START);
    let upload_id = recalled.new_id();

    let request: Value = if body.is_empty() {
        json!({})
    } else {
        parse(body)?
    };
    let given = &request["file"];
    let media_type = head.header("x-goog-upload-header-content-type");
    let description = json!({
        "name": given["name"],
        "displayName": given.get("displayName").or(given.get("display_name")),
        "mimeType": media_type,
    });

    let link = format!(
        "{}{}?upload_id={upload_id}&upload_protocol=resumable",
        recalled.base_url, head.path
    );
    let response = progress("active").with_header("x-goog-upload-url", link);
    let key = format!("{UPLOAD_KEY_START}{upload_id}");
    Ok(response
        .remembering(key, description.to_string())
        .answer("files"))
}

fn take_piece(head: &Head, upload_id: &str, piece: &[u8]) -> Result<Decoded, ApiError> {
    let command = head.header("x-goog-upload-command").unwrap_or_default();
    if !command.contains("finalize") {
        return Ok(progress("active").answer("files"));
    }

    let upload_key = format!("{UPLOAD_KEY_START}{upload_id}");
    let recalled = recall!(head, upload_key);
    let description: Value = recalled.read()?.unwrap_or_default();
    let id = match description["name"].as_str() {
        Some(name) => name.trim_start_matches("files/").to_owned(),
        None => recalled.new_id(),
    };
    let offset = head.header("x-goog-upload-offset").unwrap_or_default();
    let size = offset
        .parse()
        .unwrap_or(0_u64)
        .saturating_add(piece.len() as u64);

    let mut file = json!({
        "name": format!("files/{id}"),
        "mimeType": description["mimeType"].as_str().unwrap_or("application/octet-stream"),
        "sizeBytes": size.to_string(),
        "createTime": CREATED_AT,
        "updateTime": CREATED_AT,
        "uri": format!("https://generativelanguage.googleapis.com/v1beta/files/{id}"),
        "state": "ACTIVE",
        "source": "UPLOADED",
    });
    if description["displayName"].is_string() {
        file["displayName"] = description["displayName"].clone();
    }
    let response = Response::json(200, &json!({ "file": file }))
        .with_header("x-goog-upload-status", "final")
        .remembering(format!("{KEY_START}{id}"), file.to_string())
        .forgetting(upload_key);
    Ok(response.answer("files"))
}

fn progress(status: &str) -> Response {
    Response::new(200, "text/plain; charset=utf-8", Vec::new())
        .with_header("x-goog-upload-status", status)
}
