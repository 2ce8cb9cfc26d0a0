//! What providers have the host keep between the requests of one session, as for OpenAI's
//! `previous_response_id`. Each provider sees only its own keys.

use std::sync::atomic::{AtomicU64, Ordering};

use super::recent::Recent;
use crate::model::Response;

/// How much all providers together may have kept. The oldest values make room.
const MAX_BYTES: usize = 32 << 20;
/// About what the map spends on each value, besides its key and its text.
const OVERHEAD_BYTES: usize = 100;

pub struct Memory {
    values: Recent<String>,
    serials: AtomicU64,
}

impl Memory {
    pub(super) fn new() -> Self {
        Self {
            values: Recent::new(MAX_BYTES),
            serials: AtomicU64::new(0),
        }
    }

    /// A number that the session has not given out before, from 1.
    pub fn next_serial(&self) -> u64 {
        self.serials.fetch_add(1, Ordering::Relaxed) + 1
    }

    pub fn recall(&self, provider: &str, key: &str) -> Option<String> {
        self.values.get(&owned_key(provider, key))
    }

    /// The values whose keys start so, oldest first.
    pub fn recall_all(&self, provider: &str, start: &str) -> Vec<String> {
        self.values.starting_with(&owned_key(provider, start))
    }

    /// Remembers and forgets what the response says, and takes that out of it.
    pub fn obey(&self, provider: &str, response: &mut Response) {
        for key in response.forget.drain(..) {
            self.values.remove(&owned_key(provider, &key));
        }
        let first = response.remember.take();
        for (key, value) in first.into_iter().chain(response.remember_too.drain(..)) {
            let key = owned_key(provider, &key);
            let weight = key.len() + value.len() + OVERHEAD_BYTES;
            self.values.insert(&key, value, weight);
        }
    }

    /// The serials go on, since a socket may outlast this.
    pub(super) fn clear(&self) {
        self.values.clear();
    }
}

/// A provider is named by its file, and so has no slash in its name.
fn owned_key(provider: &str, key: &str) -> String {
    format!("{provider}/{key}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_provider_can_neither_read_nor_drop_what_another_has_kept() {
        let memory = Memory::new();
        let mut keeping = Response {
            remember: Some(("a".into(), "1".into())),
            remember_too: vec![("b".into(), "2".into())],
            ..Response::default()
        };
        let forgetting = Response {
            forget: vec!["a".into()],
            ..Response::default()
        };
        memory.obey("one", &mut keeping);
        memory.obey("on", &mut forgetting.clone());
        assert!(memory.recall_all("on", "").is_empty());
        assert_eq!(memory.recall_all("one", ""), ["1", "2"]);

        memory.obey("one", &mut forgetting.clone());
        assert_eq!(memory.recall("one", "a"), None);
    }
}
