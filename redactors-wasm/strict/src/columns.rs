//! Pairs the cells of a table in JSON with its titles, as in `{"columns": ["user", "password"], "rows": [["ana", "…"]]}`.
//!
//! The walk of a `document` shows this each list. One of plain words is taken for the titles of the lists after it.

use crate::judge::{self, Bond, Look};
use crate::names::{self, Kind};
use crate::outline::Node;
use crate::policy::Policy;

/// The kind of each column. It is empty while there is no table with a credential in it.
#[derive(Default)]
pub struct Columns(Vec<Kind>);

impl Columns {
    /// Takes a list for the titles of a table, if it reads as that and one of them names a credential.
    #[inline(never)]
    pub fn read_titles(&mut self, policy: &Policy, json: &str, list: &[Node]) {
        let title = |item: &Node| {
            item.string(json)
                .filter(|text| text.len() <= names::LONGEST)
        };
        let Some(titles) = list.iter().map(title).collect::<Option<Vec<_>>>() else {
            return;
        };
        let kinds = Vec::from_iter(titles.iter().map(|title| policy.kind(title)));
        let names_credential = kinds.iter().any(|kind| *kind >= Kind::Likely);
        if names_credential && titles.iter().all(|title| judge::look(title) <= Look::Odd) {
            self.0 = kinds;
        }
    }

    /// Whether an item of a list is a secret, if the list is a row of the table.
    #[inline(never)]
    pub fn hold_secret(&self, json: &str, list: &[Node], index: usize) -> bool {
        if list.len() != self.0.len() || self.0[index] < Kind::Likely {
            return false;
        }
        let cell = list[index].string(json);
        cell.is_some_and(|cell| judge::is_secret("", self.0[index], &cell, Bond::Near))
    }
}
