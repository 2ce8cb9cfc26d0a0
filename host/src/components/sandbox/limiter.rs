//! Counts a guest's memory and tables as they grow, and stops it at the limit. Each store has one limiter.

use wasmtime::ResourceLimiter;

use super::fault::Fault;
use super::limits::{MAX_PARTS, MAX_TABLE_ELEMENTS};
use super::system_memory;

/// Sums growth over a whole store. wasmtime's own limiter counts each memory apart.
pub struct Limiter {
    /// The bytes in all of the guest's memories.
    pub memory: usize,
    max_memory: usize,
    table_elements: usize,
}

impl Limiter {
    pub fn new(max_memory: usize) -> Self {
        Self {
            memory: 0,
            max_memory,
            table_elements: 0,
        }
    }
}

impl ResourceLimiter for Limiter {
    fn memory_growing(
        &mut self,
        current: usize,
        desired: usize,
        _declared_maximum: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.memory = self.memory.saturating_add(desired - current);
        if self.memory > self.max_memory {
            return Err(Fault::Memory(self.max_memory).into());
        }
        Ok(true)
    }

    /// A guest that was merely told "no" would crash, and the system's refusal would look like its own fault.
    fn memory_grow_failed(&mut self, error: wasmtime::Error) -> wasmtime::Result<()> {
        if system_memory::was_refused(&error) {
            return Err(Fault::SystemMemory.into());
        }
        Ok(())
    }

    fn table_growing(
        &mut self,
        current: usize,
        desired: usize,
        _declared_maximum: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.table_elements = self.table_elements.saturating_add(desired - current);
        if self.table_elements > MAX_TABLE_ELEMENTS {
            return Err(Fault::Table.into());
        }
        Ok(true)
    }

    fn instances(&self) -> usize {
        MAX_PARTS
    }

    fn tables(&self) -> usize {
        MAX_PARTS
    }

    fn memories(&self) -> usize {
        MAX_PARTS
    }
}
