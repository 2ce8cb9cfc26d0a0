//! Runs components under limits. This is the only module that names wasmtime.
//!
//! Start from [`Component`]. The catalog and the redactors load one, and invoke the functions in `exports`.
//!
//! - Loading: `code` reads a file, `dry_run` proves in a child process that it can be compiled, and `shape` compiles it
//!   with the `engine` and finds its `world`.
//! - Invoking: `store` builds all that the guest can reach, from its `grants` and `limits`, and `limiter` counts its
//!   memory. Whatever goes wrong becomes a named [`Fault`].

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
mod shape;
mod state;
mod store;
mod system_memory;
mod world;

pub use component::Component;
pub use exports::{Mode, Parcel};
pub use fault::Fault;
pub use grants::{Grants, data_folder};
pub use limits::Limits;
pub use world::World;
