//! A script's TOML or an inline reply's JSON, as values that know where they are.
//!
//! [`Item`] is the parsed tree. The `read` module walks it through [`Node`] and [`Table`], which
//! turn every wrong key, type or range into a `Mistake` that names the key and its place.

mod item;
mod mistake;
mod node;

pub use item::Item;
pub use mistake::{Lines, Read};
pub use node::{Member, Node, Table};
