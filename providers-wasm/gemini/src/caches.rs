//! Caches: contents that a client stores once, and then names in its requests.
//!
//! The mock has no clock, so a cache never expires.

use parity_sdk::provider::{ApiError, CREATED_AT, Decoded, Head, Response, parse};
use parity_sdk::{Value, json, recall, require};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::request::Request;
use crate::routes::{self, CACHES};

const KEY_START: &str = "cache/";
/// The time at which any cache is said to expire, unless the client has named one.
const EXPIRES_AT: &str = "2126-01-01T00:00:00Z";

#[derive(Serialize, Deserialize)]
pub struct Cache {
    /// What the API says of the cache.
    resource: Value,
    /// The request that made it.
    body: Box<RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", expecting = "a JSON object")]
struct Settings {
    model: String,
    #[serde(alias = "display_name")]
    display_name: String,
    #[serde(alias = "expire_time")]
    expire_time: Option<String>,
}

/// The key of the cache that has this id, or this whole name.
pub fn key(name: &str) -> String {
    let id = name.rsplit('/').next().unwrap_or_default();
    format!("{KEY_START}{id}")
}

impl Cache {
    /// Puts the cache's contents, instruction and tools into a request, and returns their tokens.
    pub fn add_to<'a>(&'a self, request: &mut Request<'a>) -> Result<u64, ApiError> {
        let cached: Request = parse(self.body.get().as_bytes())?;
        let tokens = cached.tokens();
        request.contents.splice(..0, cached.contents);
        request.system_instruction = cached.system_instruction;
        request.tools = cached.tools;
        Ok(tokens)
    }
}

pub fn decode(head: &Head, id: Option<&str>, body: &[u8]) -> Result<Decoded, ApiError> {
    let Some(id) = id else {
        return match head.method.as_str() {
            "POST" => create(head, body),
            _ => list(head),
        };
    };
    let Some(mut cache) = recall!(head, key(id)).read::<Cache>()? else {
        let status = if routes::is_on_vertex(head) { 404 } else { 403 };
        let message = "CachedContent not found (or permission denied)";
        return Err(ApiError::new(status, message));
    };

    let response = match head.method.as_str() {
        "DELETE" => Response::json(200, &json!({})).forgetting(key(id)),
        "PATCH" => {
            let settings: Settings = parse(body)?;
            cache.resource["expireTime"] = expiry(&settings);
            stored(id, &cache)
        }
        _ => Response::json(200, &cache.resource),
    };
    Ok(response.answer("caches"))
}

fn create(head: &Head, body: &[u8]) -> Result<Decoded, ApiError> {
    let id = recall!(head, KEY_START).new_id();
    let settings: Settings = parse(body)?;
    require!(!settings.model.is_empty(), "model is required");
    let cached: Request = parse(body)?;

    // On Vertex the name starts with the project and the location, as the path does.
    let start = head.path.find("projects/");
    let collection = start.map_or(&CACHES[1..], |start| &head.path[start..]);
    let cache = Cache {
        resource: json!({
            "name": format!("{collection}/{id}"),
            "model": settings.model,
            "displayName": settings.display_name,
            "createTime": CREATED_AT,
            "updateTime": CREATED_AT,
            "expireTime": expiry(&settings),
            "usageMetadata": { "totalTokenCount": cached.tokens() },
        }),
        body: parse(body)?,
    };
    Ok(stored(&id, &cache).answer("caches"))
}

fn list(head: &Head) -> Result<Decoded, ApiError> {
    let caches: Vec<Cache> = recall!(head, all KEY_START).read_all()?;
    let resources: Vec<Value> = caches.into_iter().map(|cache| cache.resource).collect();
    Ok(Response::json(200, &json!({ "cachedContents": resources })).answer("caches"))
}

fn expiry(settings: &Settings) -> Value {
    json!(settings.expire_time.as_deref().unwrap_or(EXPIRES_AT))
}

fn stored(id: &str, cache: &Cache) -> Response {
    Response::json(200, &cache.resource).remembering(key(id), json!(cache).to_string())
}
