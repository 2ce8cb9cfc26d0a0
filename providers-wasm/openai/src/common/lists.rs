//! Lists of what the API stores, a page at a time.

use parity_sdk::provider::{ApiError, Head, Page, Response};
use parity_sdk::{Value, json};

/// How many entries a page has, unless the client says, and at most.
pub struct PageSize {
    pub default: usize,
    pub max: usize,
}

pub const ITEMS: PageSize = PageSize {
    default: 20,
    max: 100,
};

/// The page that the query asks for. The `entries` are oldest first, and a page is so only on request.
pub fn page(head: &Head, mut entries: Vec<Value>, size: PageSize) -> Result<Response, ApiError> {
    if head.parameter("order") != Some("asc") {
        entries.reverse();
    }
    let page = head.page(entries, head.parameter("after"), size.default, size.max)?;
    Ok(written(&page))
}

pub fn written(page: &Page) -> Response {
    let list = json!({
        "object": "list",
        "data": page.entries,
        "first_id": page.first_id().unwrap_or_default(),
        "last_id": page.last_id().unwrap_or_default(),
        "has_more": page.has_more,
    });
    Response::json(200, &list)
}
