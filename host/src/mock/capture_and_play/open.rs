//! The captures, or the plays, that have been started and not ended. Later requests find theirs here by its id.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, ensure};

/// How many captures may be open at once, and how many plays.
const MAX_OPEN: usize = 1000;

/// The ids are random, so that one from an earlier server finds nothing.
pub struct OpenItems<T> {
    /// What an item is called in messages.
    noun: &'static str,
    by_id: Mutex<HashMap<String, Arc<T>>>,
}

impl<T> OpenItems<T> {
    pub fn new(noun: &'static str) -> Self {
        Self {
            noun,
            by_id: Mutex::default(),
        }
    }

    /// Adds an item, and returns its id.
    pub fn add(&self, item: T) -> Result<String> {
        let mut by_id = self.by_id.lock().unwrap();
        ensure!(
            by_id.len() < MAX_OPEN,
            "{MAX_OPEN} {}s are open; end some, or POST /_parity/reset",
            self.noun
        );
        let id = format!("{:032x}", rand::random::<u128>());
        by_id.insert(id.clone(), Arc::new(item));
        Ok(id)
    }

    pub fn get(&self, id: &str) -> Result<Arc<T>> {
        let item = self.by_id.lock().unwrap().get(id).cloned();
        item.with_context(|| self.unknown_id())
    }

    pub fn remove(&self, id: &str) -> Result<Arc<T>> {
        let item = self.by_id.lock().unwrap().remove(id);
        item.with_context(|| self.unknown_id())
    }

    pub fn remove_all(&self) -> Vec<Arc<T>> {
        let by_id = std::mem::take(&mut *self.by_id.lock().unwrap());
        by_id.into_values().collect()
    }

    /// The message for an id that finds nothing.
    pub fn unknown_id(&self) -> String {
        format!(
            "no open {} has this id; it has ended, or the server was reset",
            self.noun
        )
    }
}
