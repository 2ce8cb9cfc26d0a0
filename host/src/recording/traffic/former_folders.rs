//! Recognises the folders of the run that made a recording, without knowing where they were.
//!
//! The recorder cannot tell a folder that moves with the run from fixed text that happens to name
//! it, and hides both. Replayed elsewhere, the fixed text still names the former folder. So a cassette
//! keeps a hash of each folder that the client named, by which replay finds it in a request.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::json::visit_strings;
use super::paths::{Spelling, is_whole_path};
use crate::canonical::Json;
use crate::digest::sha256;

/// The hashes of the folders that a recording's client named.
#[derive(Default, Serialize, Deserialize)]
pub struct FormerFolders(BTreeSet<Hashed>);

/// A [`Spelling`] without its text.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Hashed {
    name: String,
    marker: String,
    /// The length of the text in bytes.
    length: usize,
    sha256: String,
}

impl FormerFolders {
    /// The member of a cassette that holds them.
    pub const MEMBER: &str = "folder_hashes";

    /// Gathers the values of [`Self::MEMBER`] that a recording's calls have.
    pub fn of<'a>(members: impl Iterator<Item = &'a Json>) -> Self {
        let mut all = BTreeSet::new();
        for stored in members {
            if let Ok(Self(hashes)) = serde_json::from_value(stored.to_value()) {
                all.extend(hashes);
            }
        }
        Self(all)
    }

    /// Notes a folder that the client named.
    pub fn add(&mut self, spelling: &Spelling) {
        self.0.insert(Hashed {
            name: spelling.name.clone(),
            marker: spelling.marker.clone(),
            length: spelling.text.len(),
            sha256: sha256(&spelling.text),
        });
    }

    /// The value of [`Self::MEMBER`], unless there is nothing to store.
    pub fn to_json(&self) -> Option<Json> {
        (!self.0.is_empty()).then(|| serde_json::json!(self).into())
    }

    /// The folders that the document names.
    pub fn named_in(&self, document: &Json) -> Vec<Spelling> {
        let mut found = Vec::new();
        for hashed in &self.0 {
            let mut spelling = None;
            visit_strings(document, &mut |text| {
                if spelling.is_none() {
                    spelling = hashed.find_in(text);
                }
            });
            found.extend(spelling);
        }
        found
    }
}

impl Hashed {
    fn find_in(&self, text: &str) -> Option<Spelling> {
        // A path starts at a slash, and a dashed name just after one.
        let slashes = memchr::memchr_iter(b'/', text.as_bytes());
        for start in slashes.flat_map(|slash| [slash, slash + 1]) {
            let part = start..start.saturating_add(self.length);
            if let Some(candidate) = text.get(part.clone())
                && is_whole_path(text, part)
                && sha256(candidate) == self.sha256
            {
                return Some(Spelling {
                    name: self.name.clone(),
                    marker: self.marker.clone(),
                    text: candidate.into(),
                });
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::recording::traffic::paths::tests::paths;

    #[test]
    fn only_the_folder_that_was_hashed_is_found() {
        let mut former = FormerFolders::default();
        for spelling in paths(&[("workspace", "/none/a")]).marked_in(b"[PARITY_WORKSPACE]") {
            former.add(spelling);
        }
        assert!(!former.to_json().unwrap().canonical().contains("/none"));

        let found = former.named_in(&Json::from_iter(["/none/b", "see /none/a/file"]));
        assert_eq!(
            Vec::from_iter(found.iter().map(|found| &found.text)),
            ["/none/a"]
        );
        assert_eq!(
            former.named_in(&"/none/b /none/ab /up/none/a /語語語".into()),
            []
        );
    }
}
