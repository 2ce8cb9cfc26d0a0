//! A manifest as a document: what it lists, and the edits that writers make to it. Nothing here touches a disk.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::{Context, Result, bail, ensure};

use super::folder::{self, MANIFEST};
use crate::canonical::{Json, Object};
use crate::digest::sha256;

/// The format's own message for a manifest that has no id or no case.
pub const ID_AND_CASE_REQUIRED: &str = "pack_id and at least one case are required";

/// The subfolder for a file whose usual name is taken by another version of it.
pub const VERSIONS: &str = "parity-versions";

const HASHES: &str = "artifact_hashes";
/// The member that maps a case's id to the versions of it that `record --replace` has replaced.
const REPLACED: &str = "parity_replaced";
/// How many replaced versions of one case are remembered.
const MAX_REPLACED: usize = 100;

/// The JSON is kept as it was read, so that members which parity does not know survive a rewrite.
#[derive(Clone)]
pub struct Manifest(Json);

impl Manifest {
    pub fn empty(pack_id: &str) -> Self {
        Self(Json::object([
            (HASHES, Json::object([])),
            ("cases", Json::Array(Vec::new())),
            ("pack_id", pack_id.into()),
            ("schema_version", Json::Int(1)),
        ]))
    }

    /// Reads a manifest, and asks no more of it than gold needs. `verify` asks for the rest.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let manifest = Self::parse_unchecked(bytes)?;
        let version = manifest.0.get("schema_version");
        ensure!(
            version.is_none_or(|version| *version == Json::Int(1)),
            "unsupported manifest schema: this parity reads `schema_version` 1"
        );

        let cases = manifest.0.get("cases").and_then(Json::as_array);
        let cases = cases.context("`cases` must be an array")?;
        let mut ids = HashSet::new();
        for (index, case) in cases.iter().enumerate() {
            let id = id_of(case)
                .with_context(|| format!("cases[{index}] needs a `case_id` that is a string"))?;
            ensure!(ids.insert(id), "two cases have the id {id:?}");
        }
        Ok(manifest)
    }

    /// Takes any JSON for a manifest. What it lacks reads as empty.
    pub fn parse_unchecked(bytes: &[u8]) -> Result<Self> {
        folder::parse(bytes).map(Self)
    }

    /// What its file holds.
    pub fn to_bytes(&self) -> Vec<u8> {
        (self.0.indented() + "\n").into_bytes()
    }

    pub fn pack_id(&self) -> &str {
        let id = self.0.get("pack_id").and_then(Json::as_str);
        id.unwrap_or_default()
    }

    pub fn has_schema_version(&self) -> bool {
        self.0.get("schema_version").is_some()
    }

    pub fn cases(&self) -> &[Json] {
        let cases = self.0.get("cases").and_then(Json::as_array);
        cases.unwrap_or_default()
    }

    pub fn case_ids(&self) -> impl Iterator<Item = &str> {
        self.cases().iter().filter_map(id_of)
    }

    pub fn case(&self, id: &str) -> Option<&Json> {
        self.cases().iter().find(|case| id_of(case) == Some(id))
    }

    pub fn case_mut(&mut self, id: &str) -> Option<&mut Object> {
        let case = self
            .cases_mut()?
            .iter_mut()
            .find(|case| id_of(case) == Some(id));
        match case? {
            Json::Object(members) => Some(members),
            _ => None,
        }
    }

    fn cases_mut(&mut self) -> Option<&mut Vec<Json>> {
        match self.0.get_mut("cases")? {
            Json::Array(cases) => Some(cases),
            _ => None,
        }
    }

    /// The hashes by the files' names, unless the manifest lacks them.
    pub fn hashes(&self) -> Option<&Object> {
        self.0.get(HASHES)?.as_object()
    }

    /// The hashes, to be added to. It fails if the manifest has nowhere to put one.
    pub fn hashes_mut(&mut self) -> Result<&mut Object> {
        match self.0.get_mut(HASHES) {
            Some(Json::Object(hashes)) => Ok(hashes),
            _ => bail!("`{HASHES}` in {MANIFEST} must be an object"),
        }
    }

    /// The hash that is listed for a file. One that is not a string reads as empty, and so matches no file.
    pub fn hash_of(&self, name: &str) -> Option<&str> {
        let hash = self.0.get(HASHES)?.get(name)?;
        Some(hash.as_str().unwrap_or_default())
    }

    /// The names of the files that have a hash, in order.
    pub fn listed_files(&self) -> impl Iterator<Item = String> {
        let names = self.hashes().into_iter().flat_map(Object::keys);
        names.map(ToString::to_string)
    }

    pub fn push_case(&mut self, case: Json) -> Result<()> {
        let id = id_of(&case).unwrap_or_default();
        ensure!(
            self.case(id).is_none(),
            "the pack already has a case {id:?}"
        );
        let cases = self.cases_mut().context("`cases` must be an array")?;
        cases.push(case);
        Ok(())
    }

    /// Takes out a case that is being recorded again, if there is one. Returns the files that nothing needs any more.
    pub fn retire_case(&mut self, id: &str) -> Result<BTreeSet<String>> {
        let Some(case) = self.case(id).cloned() else {
            return Ok(BTreeSet::new());
        };
        self.remember_replaced(id, self.version_of(&case));
        if let Some(cases) = self.cases_mut() {
            cases.retain(|other| id_of(other) != Some(id));
        }

        let mut needed: HashSet<&str> = self.cases().iter().flat_map(files_of).collect();
        // A cassette that another case plays may take part of its request from any of the others.
        if cassettes_of(&case).any(|name| needed.contains(name)) {
            needed.extend(cassettes_of(&case));
        }
        let unneeded = files_of(&case).filter(|name| !needed.contains(name));
        let freed: BTreeSet<String> = unneeded.map(Into::into).collect();

        let hashes = self.hashes_mut()?;
        for name in &freed {
            hashes.remove(name.as_bytes());
        }
        Ok(freed)
    }

    /// Tells one recording of a case from another: a hash of the hashes of the case's files.
    pub fn version_of(&self, case: &Json) -> String {
        let hashes: Json = files_of(case)
            .map(|name| self.hash_of(name).unwrap_or(name))
            .collect();
        sha256(hashes.canonical())
    }

    /// Whether the case was recorded again in this pack, in place of that version.
    pub fn has_replaced(&self, id: &str, version: &str) -> bool {
        self.replaced_versions(id).contains(&version.into())
    }

    fn replaced_versions(&self, id: &str) -> &[Json] {
        let versions = self.0.get(REPLACED).and_then(|by_id| by_id.get(id));
        versions.and_then(Json::as_array).unwrap_or_default()
    }

    fn remember_replaced(&mut self, id: &str, version: String) {
        let mut versions = self.replaced_versions(id).to_vec();
        versions.push(version.into());
        versions.drain(..versions.len().saturating_sub(MAX_REPLACED));

        let by_id = self.0.get(REPLACED).and_then(Json::as_object);
        let mut by_id = by_id.cloned().unwrap_or_default();
        by_id.insert(id.into(), versions.into());
        if let Json::Object(members) = &mut self.0 {
            members.insert(REPLACED.into(), Json::Object(by_id));
        }
    }

    /// Maps the name of each file that is listed in [`VERSIONS`] to the name that it usually has.
    pub fn usual_names(&self) -> BTreeMap<String, String> {
        let mut usual_names = BTreeMap::new();
        for name in self.listed_files() {
            let prefix = versioned_name("", self.hash_of(&name).unwrap_or_default());
            let Some(usual) = name.strip_prefix(&prefix) else {
                continue;
            };
            if usual != MANIFEST && self.hash_of(usual).is_none() {
                usual_names.insert(name.clone(), usual.to_owned());
            }
        }
        usual_names
    }

    /// Changes the names of files wherever they occur. The map goes from old names to new ones.
    pub fn rename_files(&mut self, new_names: &BTreeMap<String, String>) {
        if let Ok(hashes) = self.hashes_mut() {
            for (old, new) in new_names {
                if let Some(hash) = hashes.remove(old.as_bytes()) {
                    hashes.insert(new.as_str().into(), hash);
                }
            }
        }

        let rename = |reference: &mut Json| {
            if let Some(new) = reference.as_str().and_then(|old| new_names.get(old)) {
                *reference = new.as_str().into();
            }
        };
        for case in self.cases_mut().into_iter().flatten() {
            if let Some(reference) = case.get_mut("inputs_ref") {
                rename(reference);
            }
            if let Some(Json::Array(references)) = case.get_mut("cassette_refs") {
                references.iter_mut().for_each(rename);
            }
        }
    }
}

/// A name for one version of a file. It holds the hash, so no other content can ever claim it.
pub fn versioned_name(usual_name: &str, hash: &str) -> String {
    format!("{VERSIONS}/{hash}/{usual_name}")
}

pub fn id_of(case: &Json) -> Option<&str> {
    case.get("case_id")?.as_str()
}

fn cassettes_of(case: &Json) -> impl Iterator<Item = &str> {
    let references = case.get("cassette_refs").and_then(Json::as_array);
    references.into_iter().flatten().filter_map(Json::as_str)
}

fn files_of(case: &Json) -> impl Iterator<Item = &str> {
    let inputs = case.get("inputs_ref").and_then(Json::as_str);
    cassettes_of(case).chain(inputs)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn manifest(cassettes_of_b: &str) -> Manifest {
        let text = format!(
            r#"{{"artifact_hashes": {{"a": "1", "b": "2", "x": "3", "y": "4", "z": "5"}}, "cases": [
                {{"case_id": "a", "inputs_ref": "a", "cassette_refs": ["x", "y"]}},
                {{"case_id": "b", "inputs_ref": "b", "cassette_refs": {cassettes_of_b}}}]}}"#
        );
        Manifest::parse(text.as_bytes()).unwrap()
    }

    #[test]
    fn a_retired_case_is_remembered_and_frees_only_what_no_other_case_needs() {
        let mut apart = manifest(r#"["z"]"#);
        let version = apart.version_of(apart.case("a").unwrap());
        assert!(!apart.has_replaced("a", &version));
        assert_eq!(
            Vec::from_iter(apart.retire_case("a").unwrap()),
            ["a", "x", "y"]
        );
        assert_eq!(Vec::from_iter(apart.listed_files()), ["b", "z"]);
        assert!(apart.has_replaced("a", &version));

        let mut sharing = manifest(r#"["y"]"#);
        assert_eq!(Vec::from_iter(sharing.retire_case("a").unwrap()), ["a"]);
    }

    #[test]
    fn versioned_names_can_be_undone_and_leave_the_version_of_a_case_alone() {
        let original = manifest(r#"["y"]"#);
        let mut renamed = original.clone();
        renamed.rename_files(&BTreeMap::from([
            ("a".into(), versioned_name("a", "1")),
            ("y".into(), versioned_name("y", "4")),
        ]));
        assert_eq!(renamed.hash_of("y"), None);
        assert_eq!(
            renamed.version_of(renamed.case("a").unwrap()),
            original.version_of(original.case("a").unwrap())
        );

        renamed.rename_files(&renamed.usual_names());
        assert_eq!(renamed.to_bytes(), original.to_bytes());
    }
}
