//! What one invocation of a component may use. `store` and `limiter` enforce these numbers, and `fault` quotes them.

use std::time::Duration;

use super::world::World;

pub const MIB: usize = 1 << 20;
/// How many of WASI's files, streams and timers a guest may hold open.
pub const MAX_OPEN_HANDLES: usize = 64;
/// How many resources of its own types a guest may make.
pub const MAX_OWN_HANDLES: usize = 1000;
/// How many random bytes a guest may ask for at once.
pub const MAX_RANDOM_BYTES: u64 = 64 << 10;
/// How many elements a guest's tables may have between them.
pub const MAX_TABLE_ELEMENTS: usize = 1_000_000;
/// How many core instances a guest may have, and as many memories and tables. A Python component has a few dozen.
pub const MAX_PARTS: usize = 200;
/// How long an invocation waits for earlier ones before it is refused.
pub const MAX_WAIT: Duration = Duration::from_secs(60);

/// The limits that a user can change. A component cannot.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// How long one invocation may take, instantiation included.
    pub time: Duration,
    /// Bytes of linear memory for one invocation, over all memories. By default it depends on the world.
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

/// The limits that follow from a component's world. By default, `memory` times `concurrency` is 384 MiB in each.
pub struct Allowance {
    /// Bytes of linear memory for one invocation.
    pub memory: usize,
    /// Bytes that the guest may hand to the host at once.
    pub output: usize,
    /// How many invocations of one dropped-in component may run at a time.
    pub concurrency: usize,
}

impl Limits {
    pub fn allowance(&self, world: World) -> Allowance {
        match world {
            World::Scenario => Allowance {
                memory: self.memory.unwrap_or(128 * MIB),
                output: 16 * MIB,
                concurrency: 3,
            },
            // These hold a whole request body, and return as much again.
            World::Provider | World::Redactor => Allowance {
                memory: self.memory.unwrap_or(192 * MIB),
                output: 64 * MIB,
                concurrency: 2,
            },
        }
    }
}
