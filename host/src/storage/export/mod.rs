//! Copying packs to and from object storage, under the object names of Parity Pack v0.
//!
//! [`Settings`] name a [`Target`], which opens as a [`Store`]. [`export`] and [`pull`] each make one
//! [`commit`](super::pack::commit).

mod bucket;
mod contents;
mod pull;
mod send;
mod settings;
mod store;

pub use contents::cassette_names;
pub use pull::pull;
pub use send::export;
pub use settings::{Settings, Target};
pub use store::Store;
