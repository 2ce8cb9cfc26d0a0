//! Remembers the kinds of the names that were judged last. Keys of JSON and names in code keep recurring, and judging a
//! name means going through many lists.

use std::cell::RefCell;

use super::name;
use crate::names::{self, Kind};

const SLOTS: usize = 512;

#[derive(Clone)]
struct Judged {
    name: String,
    kind: Kind,
}

thread_local! {
    /// Each name has one slot, and takes it from whichever name had it before.
    static RECENT: RefCell<Vec<Option<Judged>>> = RefCell::new(vec![None; SLOTS]);
}

/// The kind of a name by the built-in lists alone.
pub fn kind(name: &str) -> Kind {
    if name.len() > names::LONGEST {
        return Kind::Plain;
    }
    RECENT.with_borrow_mut(|recent| match &mut recent[slot(name)] {
        Some(judged) if judged.name == name => judged.kind,
        other => {
            let kind = name::kind(name);
            let name = name.to_owned();
            *other = Some(Judged { name, kind });
            kind
        }
    })
}

fn slot(name: &str) -> usize {
    let mix = |hash: usize, byte: u8| hash.wrapping_mul(31).wrapping_add(byte.into());
    name.bytes().fold(0, mix) % SLOTS
}
