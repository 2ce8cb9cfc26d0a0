//! Copying packs to and from object storage, under the object names of Parity Pack v0.

mod background;
mod settings;
mod store;
mod transfer;

pub use background::Exporter;
pub use settings::{Settings, Target};
pub use store::Store;
pub use transfer::{export, pull};
