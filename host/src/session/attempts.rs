//! How many times a client has sent each request, which is what a fault's `attempts` count.

use std::sync::Arc;

use bytes::Bytes;
use tokio::sync::OnceCell;

use super::journal::Decoding;
use super::recent::Recent;

/// How many different requests have their attempts counted.
const COUNTED_REQUESTS: usize = 10_000;
/// How many bytes of first requests are kept. The journal mostly holds the same bytes.
const KEPT_BYTES: usize = 32 << 20;
/// About what a request's head takes in memory.
const HEAD_BYTES: usize = 4096;

pub struct Attempts {
    counts: Recent<u32>,
    first_requests: Recent<Arc<KeptRequest>>,
}

/// A request that is kept to be compared with others whose conversations end as its own does.
pub struct KeptRequest {
    pub decoding: Decoding,
    pub body: Bytes,
    /// What identifies its whole conversation, once that has been needed.
    pub key: OnceCell<String>,
}

impl Default for Attempts {
    fn default() -> Self {
        Self {
            counts: Recent::new(COUNTED_REQUESTS),
            first_requests: Recent::new(KEPT_BYTES),
        }
    }
}

impl Attempts {
    /// Counts one more attempt at the request that has this key, and returns its number, from 1.
    pub fn count(&self, key: &str) -> u32 {
        self.counts.update(key, 1, |earlier| match earlier {
            Some(earlier) => earlier.saturating_add(1),
            None => 1,
        })
    }

    /// The first request that had this ending. If there was none, `this` becomes it.
    pub fn first_with_ending(
        &self,
        ending: &str,
        this: impl FnOnce() -> KeptRequest,
    ) -> Arc<KeptRequest> {
        if let Some(first) = self.first_requests.get(ending) {
            return first;
        }
        let this = Arc::new(this());
        let weight = this.body.len() + this.decoding.size() + HEAD_BYTES;
        self.first_requests
            .update(ending, weight, |first| first.cloned().unwrap_or(this))
    }

    pub(super) fn clear(&self) {
        self.counts.clear();
        self.first_requests.clear();
    }
}
