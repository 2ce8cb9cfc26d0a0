//! Checking all of a pack without replaying it. `parity pack verify`, gold, export and pull start with this.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

use super::case::Case;
use super::cassette::Cassette;
use super::folder::{CASSETTES, MANIFEST};
use super::hashes::is_sha256;
use super::manifest::ID_AND_CASE_REQUIRED;
use super::read::Pack;
use crate::canonical::Json;

/// What [`Pack::verify`] found. Each message names a file and a cause.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Findings {
    /// The faults. The pack is sound if there are none.
    pub problems: Vec<String>,
    /// What is allowed, but may not be what was meant.
    pub warnings: Vec<String>,
    /// How many cases could be read.
    pub cases: usize,
    /// How many of those cases' cassettes could be read.
    pub cassettes: usize,
    /// The problems that are only a change in a file's layout.
    reformatted: BTreeSet<String>,
}

impl Findings {
    /// Turns the problems that do not hinder a replay into warnings.
    pub(crate) fn excuse_layout(&mut self) {
        self.problems
            .retain(|problem| !self.reformatted.contains(problem));
        self.warnings.extend(std::mem::take(&mut self.reformatted));
    }
}

impl Pack {
    /// Checks the schema, the references, the hashes and the file names, and reports every fault.
    pub fn verify(&self) -> Findings {
        let mut verifier = Verifier {
            pack: self,
            findings: Findings::default(),
            referred_to: BTreeSet::new(),
        };
        verifier.check_manifest();
        for entry in self.manifest.cases() {
            if let Some(case) = verifier.unless_failed(self.parse_case(entry)) {
                verifier.check_case(&case);
            }
        }
        verifier.check_other_listed_files();
        verifier.check_loose_cassettes();

        let mut findings = verifier.findings;
        let mut reported = BTreeSet::new();
        findings
            .problems
            .retain(|problem| reported.insert(problem.clone()));
        findings
    }
}

struct Verifier<'a> {
    pack: &'a Pack,
    findings: Findings,
    /// The files that some case refers to.
    referred_to: BTreeSet<String>,
}

impl Verifier<'_> {
    fn check_manifest(&mut self) {
        let manifest = &self.pack.manifest;
        if !manifest.has_schema_version() {
            self.problem(MANIFEST, "`schema_version` is missing");
        }
        if manifest.pack_id().is_empty() || manifest.cases().is_empty() {
            self.problem(MANIFEST, ID_AND_CASE_REQUIRED);
        }

        let is_hash = |hash: &Json| hash.as_str().is_some_and(is_sha256);
        let hashes = manifest.hashes();
        if !hashes.is_some_and(|hashes| hashes.values().all(is_hash)) {
            self.problem(
                MANIFEST,
                "`artifact_hashes` must map each path to 64 lowercase hex digits",
            );
        }
    }

    fn check_case(&mut self, case: &Case) {
        self.findings.cases += 1;
        self.check_hash(&case.inputs_ref);
        self.note_reference(&case.inputs_ref);

        let mut all_were_read = true;
        let mut has_its_cassette = case.cassette_refs.is_empty();
        for reference in &case.cassette_refs {
            let cassette = self.read(reference, Cassette::parse);
            let is_first_reference = self.note_reference(reference);
            let Some(cassette) = cassette else {
                all_were_read = false;
                continue;
            };
            if cassette.identity == case.identity && cassette.fingerprint == case.fingerprint {
                has_its_cassette = true;
            }
            if is_first_reference {
                self.check_cassette(reference, cassette);
            }
        }

        if all_were_read && !has_its_cassette {
            let problem = format!(
                "case {:?} has an identity and a fingerprint that none of its cassettes has",
                case.id
            );
            self.problem(MANIFEST, &problem);
        }
    }

    fn check_cassette(&mut self, reference: &str, mut cassette: Cassette) {
        self.findings.cassettes += 1;
        self.unless_failed(self.pack.restore_request(&mut cassette));
        if !cassette.request_matches_digest() {
            self.problem(reference, Cassette::WRONG_DIGEST);
        }
        if let Some(truncated) = cassette.truncated() {
            self.warning(reference, &format!("its capture hit a bound: {truncated}"));
        }

        let mut payloads = cassette.events.iter().map(|event| &event.payload);
        if !payloads.all(Json::is_finite) {
            self.warning(
                reference,
                "it holds NaN or an infinity, which most JSON readers refuse",
            );
        }
    }

    /// Notes that a case refers to the file, which must then have a hash. Says whether this is the first reference.
    fn note_reference(&mut self, reference: &str) -> bool {
        if self.pack.hash_of(reference).is_none() && self.pack.folder.has(reference) {
            self.problem(
                reference,
                "it has no entry in `artifact_hashes`, so an edit would go unnoticed",
            );
        }
        self.referred_to.insert(reference.into())
    }

    fn check_other_listed_files(&mut self) {
        for reference in self.pack.manifest.listed_files() {
            if !self.referred_to.contains(&reference) {
                self.check_hash(&reference);
            }
        }
    }

    fn check_loose_cassettes(&mut self) {
        let names = self.unless_failed(self.pack.folder.list(CASSETTES));
        for name in names.unwrap_or_default() {
            let reference = format!("{CASSETTES}/{name}");
            let is_loose = name.ends_with(".json") && !self.referred_to.contains(&reference);
            if is_loose && self.read(&reference, Cassette::parse).is_some() {
                self.warning(&reference, "no case refers to it");
            }
        }
    }

    fn check_hash(&mut self, reference: &str) {
        self.read(reference, |_, _| Ok(()));
    }

    /// Reads a file. The format's hashes are of exact bytes, so one that was only reformatted is a problem too.
    fn read<T>(&mut self, reference: &str, parse: fn(&[u8], &Path) -> Result<T>) -> Option<T> {
        let checked = self.unless_failed(self.pack.read_checked(reference, parse))?;
        if let Some(problem) = checked.reformatted {
            self.findings.reformatted.insert(problem.clone());
            self.findings.problems.push(problem);
        }
        Some(checked.value)
    }

    /// Gives the value, or else notes the error as a problem.
    fn unless_failed<T>(&mut self, result: Result<T>) -> Option<T> {
        if let Err(error) = &result {
            self.findings.problems.push(format!("{error:#}"));
        }
        result.ok()
    }

    fn problem(&mut self, file: &str, cause: &str) {
        self.findings.problems.push(self.about(file, cause));
    }

    fn warning(&mut self, file: &str, cause: &str) {
        self.findings.warnings.push(self.about(file, cause));
    }

    fn about(&self, file: &str, cause: &str) -> String {
        format!("{}: {cause}", self.pack.folder.path(file).display())
    }
}
