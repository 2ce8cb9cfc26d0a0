//! The JSON documents that cross the WIT interfaces. The host compiles these same files.
//!
//! A member may be added to any of them if it has a default. What a component writes leaves
//! defaults out, and the host refuses members that it does not know, so a component that needs a
//! newer host is told so and is never half obeyed.
//!
//! A compiled component cannot read a new variant of an enum. So the host sends one only to a
//! component that has named it first, as a provider names its legal variants in an [`Outline`].

mod conversation;
mod fault;
mod header;
mod mcp;
mod outcome;
mod pack;
mod recording;
mod reply;
mod speech;
mod step;
mod variables;
mod wire;

pub use conversation::*;
pub use fault::*;
pub use header::*;
pub use mcp::*;
pub use outcome::*;
pub use pack::*;
pub use recording::*;
pub use reply::*;
pub use speech::*;
pub use step::*;
pub use variables::*;
pub use wire::*;

/// Whether a member may be left out of its document.
fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
