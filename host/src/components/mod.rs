//! WebAssembly components: scenarios, providers and redactors.
//!
//! The [`sandbox`] compiles a component and calls into it under limits. The [`catalog`] knows which
//! scenarios and providers are loaded, from [`builtin`] or from the user's folders. [`scaffold`]
//! writes the folder in which a user starts a new one.

pub mod builtin;
pub mod catalog;
pub mod sandbox;
pub mod scaffold;
