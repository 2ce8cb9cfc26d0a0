//! A pack: its manifest, and the files that the manifest vouches for.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::{Cassette, Fields, Fingerprint, Folder, Identity, Topology, folder};
use crate::canonical::Json;
use crate::digest::sha256;
use crate::redact::Redactors;
use crate::text::suggestion;

pub const MANIFEST: &str = "manifest.json";
pub const REQUIRED: &str = "pack_id and at least one case are required";

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Case {
    pub id: String,
    /// One of each, however many cassettes the case has.
    pub identity: Identity,
    pub fingerprint: Fingerprint,
    pub inputs_ref: String,
    pub cassette_refs: Vec<String>,
    /// An object.
    pub expected_outcomes: Json,
    pub invariant_ids: Vec<String>,
}

impl Case {
    /// A case that plays these cassettes in order, and has the first one's identity and fingerprint.
    pub fn new(id: &str, cassettes: &[Cassette]) -> Result<Self> {
        Self::check_id(id)?;
        let first = cassettes
            .first()
            .context("a case needs at least one cassette")?;
        Ok(Self {
            id: id.into(),
            identity: first.identity.clone(),
            fingerprint: first.fingerprint.clone(),
            inputs_ref: format!("inputs/{id}.json"),
            cassette_refs: cassettes.iter().map(Cassette::reference).collect(),
            expected_outcomes: Json::object([]),
            invariant_ids: Vec::new(),
        })
    }

    /// A new case's id names a file.
    pub(crate) fn check_id(id: &str) -> Result<()> {
        let plain = id
            .chars()
            .all(|c| !c.is_control() && !matches!(c, '/' | '\\'))
            && !id.starts_with('.');
        ensure!(
            plain && (1..=200).contains(&id.len()),
            "{id:?} cannot name a case: use 1 to 200 bytes, with no slash or leading dot"
        );
        Ok(())
    }

    pub(super) fn from_json(json: &Json) -> Result<Self> {
        let mut fields = Fields::of(json.clone())?;
        Ok(Self {
            id: fields.text("case_id")?,
            identity: Identity::from_json(fields.take("identity")?)?,
            fingerprint: Fingerprint::from_json(fields.take("request_fingerprint")?)
                .context("request_fingerprint")?,
            inputs_ref: fields.text("inputs_ref")?,
            cassette_refs: fields.texts("cassette_refs")?,
            expected_outcomes: fields
                .optional("expected_outcomes", Fields::object)?
                .unwrap_or(Json::object([])),
            invariant_ids: fields
                .optional("invariant_ids", Fields::texts)?
                .unwrap_or_default(),
        })
    }

    fn to_json(&self) -> Json {
        Json::object([
            ("case_id", self.id.as_str().into()),
            ("identity", self.identity.as_json().clone()),
            ("request_fingerprint", self.fingerprint.to_json()),
            ("inputs_ref", self.inputs_ref.as_str().into()),
            (
                "cassette_refs",
                self.cassette_refs.iter().map(String::as_str).collect(),
            ),
            ("expected_outcomes", self.expected_outcomes.clone()),
            (
                "invariant_ids",
                self.invariant_ids.iter().map(String::as_str).collect(),
            ),
        ])
    }
}

pub struct Pack {
    pub(super) folder: Folder,
    /// Kept as it was read, so that members unknown here survive a rewrite.
    pub(super) manifest: Json,
}

impl Pack {
    /// Reads the manifest. Other files are read, and their hashes checked, when they are asked for.
    pub fn open(path: &Path) -> Result<Self> {
        let folder = Folder::open(path)?;
        ensure!(
            folder.has(MANIFEST),
            "{} is not a pack: it has no {MANIFEST}",
            path.display()
        );
        Ok(Self {
            manifest: read_manifest(&folder)?,
            folder,
        })
    }

    /// Opens a pack, or starts one whose manifest is written along with its first case.
    pub fn open_or_create(path: &Path, pack_id: &str) -> Result<Self> {
        ensure!(!pack_id.is_empty(), REQUIRED);
        Folder::create(path)?;
        Self::open_or_empty(path, pack_id)
    }

    pub(crate) fn open_or_empty(path: &Path, pack_id: &str) -> Result<Self> {
        let folder = Folder::open(path)?;
        if folder.has(MANIFEST) {
            return Self::open(path);
        }
        let (hashes, cases) = (
            ("artifact_hashes", Json::object([])),
            ("cases", Json::Array(Vec::new())),
        );
        let manifest = Json::object([
            hashes,
            cases,
            ("pack_id", pack_id.into()),
            ("schema_version", Json::Int(1)),
        ]);
        Ok(Self { folder, manifest })
    }

    pub fn id(&self) -> &str {
        self.manifest
            .get("pack_id")
            .and_then(Json::as_str)
            .unwrap_or_default()
    }

    pub(super) fn raw_cases(&self) -> &[Json] {
        self.manifest
            .get("cases")
            .and_then(Json::as_array)
            .unwrap_or_default()
    }

    pub fn case_ids(&self) -> impl Iterator<Item = &str> {
        self.raw_cases().iter().filter_map(id_of)
    }

    pub fn case(&self, id: &str) -> Result<Case> {
        let found = self.raw_cases().iter().find(|case| id_of(case) == Some(id));
        self.typed(found.with_context(|| {
            format!(
                "the pack has no case {id:?}{}",
                suggestion(id, self.case_ids())
            )
        })?)
    }

    pub fn cases(&self) -> Result<Vec<Case>> {
        self.raw_cases()
            .iter()
            .map(|case| self.typed(case))
            .collect()
    }

    pub(super) fn typed(&self, case: &Json) -> Result<Case> {
        let id = id_of(case).unwrap_or_default();
        Case::from_json(case)
            .with_context(|| format!("{}: case {id:?}", self.folder.path(MANIFEST).display()))
    }

    pub fn cassette(&self, reference: &str) -> Result<Cassette> {
        self.checked(reference, Cassette::parse)
    }

    pub fn cassettes(&self, case: &Case) -> Result<Vec<Cassette>> {
        case.cassette_refs
            .iter()
            .map(|reference| self.cassette(reference))
            .collect()
    }

    pub fn inputs(&self, case: &Case) -> Result<Json> {
        self.checked(&case.inputs_ref, |bytes, path| {
            folder::parse(bytes).with_context(|| path.display().to_string())
        })
    }

    pub async fn topology(&self, case: &Case, redactors: &Redactors) -> Result<Topology> {
        Topology::new(self.cassettes(case)?, redactors).await
    }

    /// A fault in the content is reported before a wrong hash, because it says more about the cause.
    pub(super) fn checked<T>(
        &self,
        reference: &str,
        parse: impl FnOnce(&[u8], &Path) -> Result<T>,
    ) -> Result<T> {
        let (bytes, path) = (self.folder.read(reference)?, self.folder.path(reference));
        let parsed = parse(&bytes, &path)?;
        let Some(listed) = self.hash_of(reference) else {
            return Ok(parsed);
        };
        let matches = |bytes: &[u8]| listed.as_str() == Some(&sha256(bytes));
        if matches(&bytes) {
            return Ok(parsed);
        }
        let as_written = String::from_utf8_lossy(&bytes)
            .trim_start_matches('\u{feff}')
            .replace("\r\n", "\n");
        let cause = match matches(as_written.as_bytes()) {
            true => {
                "it gained CRLF line ends or a byte order mark; mark the pack `-text` in .gitattributes"
            }
            false => "it or the manifest was edited",
        };
        bail!(
            "{}: its hash is not the one in {MANIFEST}: {cause}",
            path.display()
        )
    }

    pub(crate) fn hash_of(&self, reference: &str) -> Option<&Json> {
        self.manifest.get("artifact_hashes")?.get(reference)
    }

    /// Writes the case's inputs, which must hold nothing private, and lists it with the hashes of its files.
    pub fn add_case(&mut self, case: &Case, inputs: &[u8]) -> Result<()> {
        self.put_case(case, inputs, false)
    }

    /// Like [`add_case`](Self::add_case), but a case with the same id gives way, with the files that only it has.
    pub(crate) fn replace_case(&mut self, case: &Case, inputs: &[u8]) -> Result<()> {
        self.put_case(case, inputs, true)
    }

    fn put_case(&mut self, case: &Case, inputs: &[u8], replaces: bool) -> Result<()> {
        Case::from_json(&case.to_json())?;
        let mut freed = Vec::new();
        self.update(|pack| {
            if replaces {
                freed = pack.unlist(&case.id)?;
            }
            ensure!(
                pack.case_ids().all(|id| id != case.id),
                "the pack already has a case {:?}",
                case.id
            );
            let hash = |reference: &String| {
                Ok((
                    reference.as_str().into(),
                    sha256(pack.folder.read(reference)?).into(),
                ))
            };
            let mut added = case
                .cassette_refs
                .iter()
                .map(hash)
                .collect::<Result<Vec<_>>>()?;
            added.push((case.inputs_ref.as_str().into(), sha256(inputs).into()));
            if freed.contains(&case.inputs_ref) {
                pack.folder.replace(&case.inputs_ref, inputs)?;
            }
            // An interrupted attempt may have left the same file.
            if !pack
                .folder
                .read(&case.inputs_ref)
                .is_ok_and(|existing| existing == inputs)
            {
                pack.folder.write_new(&case.inputs_ref, inputs)?;
            }
            let Some(Json::Object(hashes)) = pack.manifest.get_mut("artifact_hashes") else {
                bail!("`artifact_hashes` in {MANIFEST} must be an object");
            };
            for (reference, hash) in added {
                hashes.entry(reference).or_insert(hash);
            }
            pack.raw_cases_mut().push(case.to_json());
            Ok(())
        })?;
        freed.retain(|reference| self.hash_of(reference).is_none());
        self.folder.remove(&freed);
        Ok(())
    }

    /// Takes a case out of the manifest, and returns the files that no other case has.
    fn unlist(&mut self, id: &str) -> Result<Vec<String>> {
        let files = |cases: Vec<Case>| -> BTreeSet<String> {
            cases
                .into_iter()
                .flat_map(|case| case.cassette_refs.into_iter().chain([case.inputs_ref]))
                .collect()
        };
        let (own, others) = self.cases()?.into_iter().partition(|case| case.id == id);
        let freed: Vec<_> = files(own).difference(&files(others)).cloned().collect();
        self.raw_cases_mut().retain(|case| id_of(case) != Some(id));
        if let Some(Json::Object(hashes)) = self.manifest.get_mut("artifact_hashes") {
            freed
                .iter()
                .for_each(|reference| drop(hashes.remove(reference.as_bytes())));
        }
        Ok(freed)
    }

    pub(super) fn raw_cases_mut(&mut self) -> &mut Vec<Json> {
        let Some(Json::Array(cases)) = self.manifest.get_mut("cases") else {
            unreachable!("checked when it was read")
        };
        cases
    }

    /// Changes the manifest as it is on disk now, so that two writers lose nothing of each other's.
    pub(super) fn update(&mut self, change: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let _lock = self.folder.lock()?;
        if self.folder.has(MANIFEST) {
            self.manifest = read_manifest(&self.folder)?;
        }
        change(self)?;
        self.folder
            .replace(MANIFEST, (self.manifest.indented() + "\n").as_bytes())
    }
}

pub fn id_of(case: &Json) -> Option<&str> {
    case.get("case_id")?.as_str()
}

/// Asks for no more than gold needs. `verify` asks for the rest.
fn read_manifest(folder: &Folder) -> Result<Json> {
    let check = |manifest: Json| {
        let known = manifest
            .get("schema_version")
            .is_none_or(|version| *version == Json::Int(1));
        ensure!(
            known,
            "unsupported manifest schema: this parity reads `schema_version` 1"
        );
        let cases = manifest
            .get("cases")
            .and_then(Json::as_array)
            .context("`cases` must be an array")?;
        let mut seen = std::collections::HashSet::new();
        for (index, case) in cases.iter().enumerate() {
            let id = id_of(case)
                .with_context(|| format!("cases[{index}] needs a `case_id` that is a string"))?;
            ensure!(seen.insert(id), "two cases have the id {id:?}");
        }
        Ok(manifest)
    };
    folder::parse(&folder.read(MANIFEST)?)
        .and_then(check)
        .with_context(|| folder.path(MANIFEST).display().to_string())
}
