//! Runs components under limits. This is the only module that names wasmtime.
//!
//! Start from [`Component`]. The catalog and the redactors load one, and invoke the functions in `exports`.
//!
//! - Loading: `code` reads a file and has an `engine` compile it, unless it is `precompiled` or in the `cache`. Before
//!   that, `dry_run` proves in a child process that a stranger's can be compiled. `shape` links it and finds its `world`.
//! - Invoking: `store` builds all that the guest can reach, from its `grants` and `limits`, and `limiter` counts its
//!   memory. Whatever goes wrong becomes a named [`Fault`].

mod cache;
mod code;
mod component;
pub mod dry_run;
mod engine;
mod exports;
mod fault;
mod grants;
mod limiter;
mod limits;
mod output;
pub mod precompiled;
mod shape;
mod state;
mod store;
mod system_memory;
mod world;

pub use component::{Component, Identity};
pub use exports::{Mode, Parcel};
pub use fault::Fault;
pub use grants::{Grants, data_folder};
pub use limits::Limits;
pub use world::World;
