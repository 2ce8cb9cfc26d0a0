//! Helpers for answering with one page of a list whose entries have an `id`.

use serde_json::Value;

use crate::model::{ApiError, Head};
use crate::require;

/// Some entries of a list.
pub struct Page {
    /// The entries, in the list's order.
    pub entries: Vec<Value>,
    /// Whether the list goes on after them.
    pub has_more: bool,
}

impl Page {
    /// The `id` of the first entry.
    pub fn first_id(&self) -> Option<&str> {
        self.entries.first()?["id"].as_str()
    }

    /// The `id` of the last entry.
    pub fn last_id(&self) -> Option<&str> {
        self.entries.last()?["id"].as_str()
    }
}

impl Head {
    /// The entries that follow the one whose id is `after`, up to the query's `limit`.
    pub fn page(
        &self,
        mut entries: Vec<Value>,
        after: Option<&str>,
        default_limit: usize,
        max_limit: usize,
    ) -> Result<Page, ApiError> {
        let limit = self.parameter("limit");
        let limit = limit.map_or(default_limit, |text| text.parse().unwrap_or(0));
        require!(
            (1..=max_limit).contains(&limit),
            at "limit" => "Invalid 'limit': expected 1 to {max_limit}."
        );

        // A client that deletes entries as it reads them names one that is gone. So are all before it.
        let is_last_read = |entry: &Value| after.is_some_and(|id| entry["id"] == id);
        if let Some(last_read) = entries.iter().position(is_last_read) {
            entries.drain(..=last_read);
        }
        let has_more = entries.len() > limit;
        entries.truncate(limit);
        Ok(Page { entries, has_more })
    }
}
