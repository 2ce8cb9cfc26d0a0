//! Runs components under limits. This is the only module that names wasmtime.

mod component;
mod engine;
mod fault;
mod grants;
mod limits;
mod output;
mod shape;
mod store;
pub mod trial;
mod worlds;

pub use component::Component;
pub use fault::Fault;
pub use grants::{Grants, data_folder};
pub use limits::Limits;
pub use shape::World;
pub use worlds::{Mode, Parcel};
