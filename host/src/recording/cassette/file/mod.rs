//! A cassette's file: one JSON document, laid out for a reviewer.
//!
//! Nothing depends on its white space or on the order of its members, so a formatter may change both. `read`
//! and `write` take it from and to the disk. `stored_call` is one call of it, whose request `history` shortens
//! and `spelling` breaks into lines. `layout` makes the text.

mod history;
mod layout;
mod read;
mod spelling;
mod stored_call;
#[cfg(test)]
mod tests;
mod write;

use std::path::Path;

pub use read::read;
pub use write::{check_replaceable, write};

use crate::canonical::Json;

/// The member that marks a file as a cassette, and holds its version.
const MARK: &str = "parity_cassette";
/// The version that is written. A change to the file, or to the way in which requests are reduced, needs a new one.
const VERSION: i64 = 1;
/// The limit on a file, and on its requests once their history is put back.
const MAX_BYTES: usize = 256 << 20;

/// The path from the current folder, if the file is below it.
pub fn shown(path: &Path) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    path.strip_prefix(here)
        .unwrap_or(path)
        .display()
        .to_string()
}

/// A whole request, as a file would show it.
pub fn readable(request: &Json) -> String {
    layout::text(&spelling::spell(request))
}
