//! What one call into a component may use.

use std::time::Duration;

use wasmtime::ResourceLimiter;

use super::{Fault, World};

pub const MIB: usize = 1 << 20;
pub const MAX_OPEN_HANDLES: usize = 64;
pub const MAX_OWN_HANDLES: usize = 1000;
pub const MAX_RANDOM_BYTES: u64 = 64 << 10;
pub const MAX_TABLE_ELEMENTS: usize = 1_000_000;
/// Of each: core instances, memories and tables. A Python component has a few dozen instances.
const MAX_PARTS: usize = 200;
/// How long a call waits for its turn before it is refused.
pub const MAX_WAIT: Duration = Duration::from_secs(60);

/// The limits that a user can change. A component cannot.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// For one call, instantiation included.
    pub time: Duration,
    /// Bytes of linear memory for one call, over all memories. By default it depends on the world.
    pub memory: Option<usize>,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            time: Duration::from_secs(5),
            memory: None,
        }
    }
}

/// What follows from a component's world. Calls times memory is 384 MiB in each.
pub struct Allowance {
    pub memory: usize,
    pub output: usize,
    /// Calls into one dropped-in component at a time.
    pub calls: usize,
}

impl Limits {
    pub fn allowance(&self, world: World) -> Allowance {
        let (memory, output, calls) = match world {
            World::Scenario => (128 * MIB, 16 * MIB, 3),
            // These hold a whole request body, and return as much again.
            World::Provider | World::Redactor => (192 * MIB, 64 * MIB, 2),
        };
        Allowance {
            memory: self.memory.unwrap_or(memory),
            output,
            calls,
        }
    }
}

/// Sums growth over a whole store; wasmtime's own limiter counts each memory apart.
pub struct Limiter {
    pub memory: usize,
    max_memory: usize,
    elements: usize,
}

impl Limiter {
    pub fn new(max_memory: usize) -> Self {
        Self {
            memory: 0,
            max_memory,
            elements: 0,
        }
    }
}

impl ResourceLimiter for Limiter {
    fn memory_growing(
        &mut self,
        current: usize,
        desired: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.memory = self.memory.saturating_add(desired - current);
        if self.memory > self.max_memory {
            Err(Fault::Memory(self.max_memory).into())
        } else {
            Ok(true)
        }
    }

    fn table_growing(
        &mut self,
        current: usize,
        desired: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.elements = self.elements.saturating_add(desired - current);
        if self.elements > MAX_TABLE_ELEMENTS {
            Err(Fault::Table.into())
        } else {
            Ok(true)
        }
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
