//! Helpers for adding a reply's [`Raw`] JSON to what a provider writes.

use std::borrow::Cow;

use serde_json::{Map, Value};

use crate::Result;
use crate::model::{Raw, Reply};

impl Reply {
    /// What the reply adds in the API of this name.
    ///
    /// It is an error if the reply has additions only for others, since a misspelt name would
    /// otherwise test nothing.
    pub fn raw_for(&self, api: &str) -> Result<Cow<'_, Raw>> {
        if self.raw.is_empty() {
            return Ok(Cow::Owned(Raw::default()));
        }
        let Some(raw) = self.raw.get(api) else {
            let named: Vec<&String> = self.raw.keys().collect();
            return Err(format!(
                "the request is for the API {api:?}, but the reply has `raw` only for {named:?}; \
                 to add nothing in this API, give it an empty `raw.{api}`"
            ));
        };
        if raw.block_members.len() > self.parts.len() {
            return Err(format!(
                "`raw.{api}.block_members` has {} entries, but the reply has only {} blocks of its own",
                raw.block_members.len(),
                self.parts.len()
            ));
        }
        Ok(Cow::Borrowed(raw))
    }

    /// The same for an API whose replies have no list of blocks.
    pub fn raw_members_for(&self, api: &str) -> Result<Map<String, Value>> {
        let raw = self.raw_for(api)?;
        if !raw.blocks.is_empty() || !raw.block_members.is_empty() {
            return Err(format!(
                "the API {api:?} has no blocks, so `raw.{api}` takes only `members`"
            ));
        }
        Ok(raw.members.clone())
    }
}

impl Raw {
    /// Merges the members for the reply's part at `index` into its block.
    pub fn add_to_block(&self, index: usize, block: &mut Value) {
        if let Some(members) = self.block_members.get(index) {
            merge(block, members);
        }
    }
}

/// Merges members into an object, at any depth. In a list of objects, each entry is merged into
/// the one in the same place. Any other value replaces what was there.
pub fn merge(object: &mut Value, members: &Map<String, Value>) {
    let Value::Object(present) = object else {
        *object = Value::Object(members.clone());
        return;
    };
    for (name, added) in members {
        merge_value(present.entry(name).or_insert(Value::Null), added);
    }
}

fn merge_value(present: &mut Value, added: &Value) {
    match (present, added) {
        (present, Value::Object(members)) => merge(present, members),
        (Value::Array(entries), Value::Array(more))
            if more.first().is_some_and(Value::is_object) =>
        {
            for (index, added) in more.iter().enumerate() {
                match entries.get_mut(index) {
                    Some(entry) => merge_value(entry, added),
                    None => entries.push(added.clone()),
                }
            }
        }
        (present, added) => *present = added.clone(),
    }
}
