//! Packs that travel: what `parity push`, `parity add` and `parity fetch` do, and what [`Lock`] pins.
//!
//! Whatever carries a pack, it becomes [`Contents`]: the files that parity would load, within the limits. They come
//! from the author's `folder`, from a `registry` (in an `archive`) or from `git`, as a [`Source`] says. [`Examined`]
//! loads them once before they are published or pinned. A [`Pin`] names them by their digest, under which the `cache`
//! keeps them, and `pinned` hands the catalog and the redactors what the lock names, once the cache is found to match.

mod archive;
pub mod cache;
mod changes;
mod contents;
mod examine;
pub mod folder;
mod git;
mod lock;
mod paths;
mod pin;
mod pinned;
pub mod registry;
mod source;
mod transfer;

pub use changes::changes;
pub use contents::Contents;
pub use examine::{Examined, Part};
pub use lock::{LOCK_FILE, Lock};
pub use pin::Pin;
pub use source::Source;
pub use transfer::{Progress, Transfer};
