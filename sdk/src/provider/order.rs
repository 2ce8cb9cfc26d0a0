//! Helpers for reading what the host has ordered, when a provider writes a reply.

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::Result;
use crate::model::{Call, Order, Variant};

impl Order {
    /// Reads the context that `decode` returned.
    pub fn read_context<T: DeserializeOwned>(&self) -> Result<T> {
        T::deserialize(&self.context)
            .map_err(|error| format!("the order's context is not from this provider: {error}"))
    }

    /// An id for the part of the reply at `index`.
    pub fn part_id(&self, prefix: &str, index: usize) -> String {
        format!("{prefix}_{}{index:02}", self.id)
    }

    /// The id that the scenario gave the tool call at `index`, or else a derived one.
    pub fn call_id(&self, prefix: &str, index: usize, call: &Call) -> String {
        match &call.id {
            Some(id) => id.clone(),
            None => self.part_id(prefix, index),
        }
    }

    /// Whether the host asks for this variant of the stream.
    pub fn wants(&self, variant: Variant) -> bool {
        self.shaping
            .as_ref()
            .is_some_and(|shaping| shaping.variants.contains(&variant))
    }
}

impl Call {
    /// The tool call's input, for an API whose tools take only objects. Any other is an error.
    pub fn object(&self) -> Result<&Value> {
        if self.raw {
            return Err(format!(
                "the input of {:?} is not a JSON object, and this API can send such an input only in a stream, if at all",
                self.name
            ));
        }
        if !self.input.is_object() {
            return Err(format!(
                "the input of {:?} is free text, but this API takes only objects",
                self.name
            ));
        }
        Ok(&self.input)
    }
}
