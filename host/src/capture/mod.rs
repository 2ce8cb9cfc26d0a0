//! Capture from inside a backend: a gate that denies by default, then a redactor, then a cassette.
//!
//! Start from [`Tap`]. It asks the [`Gate`], and gives an [`Invocation`], which takes the events of one call and writes
//! them as a [`Cassette`](crate::pack::Cassette) under the [`Root`]. The adapters [`Tap::listen`], [`Tap::surface`] and
//! [`Tap::memory_write`] do the same for a live backend, and never let a failure reach it.

mod adapters;
mod bounds;
mod call;
mod equipment;
mod exporter;
mod gate;
mod invocation;
mod memory;
mod root;
mod tap;
mod telemetry;

pub use adapters::{Listen, Live, Session, Surface};
pub use bounds::Bounds;
pub use call::{Call, Saved};
pub(crate) use exporter::Exporter;
pub use gate::{Denial, Gate};
pub use invocation::Invocation;
pub use memory::narrow_memory;
pub use root::{Root, RootError};
pub use tap::{Refusal, Tap};
pub use telemetry::Telemetry;
