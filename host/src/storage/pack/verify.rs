//! Checking all of a pack without replaying it.

use std::collections::BTreeSet;

use anyhow::Result;

use super::manifest::{MANIFEST, REQUIRED};
use super::{Case, Pack, is_sha256};
use crate::canonical::Json;

/// Each line names a file and a cause.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Findings {
    pub problems: Vec<String>,
    pub warnings: Vec<String>,
    pub cases: usize,
    pub cassettes: usize,
}

impl Pack {
    /// Checks the schema, the references, the hashes and the file names, and reports every fault.
    pub fn verify(&self) -> Findings {
        let mut check = Check {
            pack: self,
            findings: Findings::default(),
            seen: BTreeSet::new(),
        };
        check.manifest();
        for case in self.raw_cases() {
            if let Some(case) = check.note(self.typed(case)) {
                check.case(&case);
            }
        }
        check.other_files();
        let mut reported = BTreeSet::new();
        check
            .findings
            .problems
            .retain(|problem| reported.insert(problem.clone()));
        check.findings
    }
}

struct Check<'a> {
    pack: &'a Pack,
    findings: Findings,
    /// The files that some case refers to.
    seen: BTreeSet<String>,
}

impl Check<'_> {
    fn note<T>(&mut self, result: Result<T>) -> Option<T> {
        result
            .map_err(|error| self.findings.problems.push(format!("{error:#}")))
            .ok()
    }

    fn require(&mut self, holds: bool, file: &str, problem: &str) {
        if !holds {
            self.findings.problems.push(format!(
                "{}: {problem}",
                self.pack.folder.path(file).display()
            ));
        }
    }

    fn warn(&mut self, file: &str, warning: &str) {
        self.findings.warnings.push(format!(
            "{}: {warning}",
            self.pack.folder.path(file).display()
        ));
    }

    fn manifest(&mut self) {
        let pack = self.pack;
        self.require(
            pack.manifest.get("schema_version").is_some(),
            MANIFEST,
            "`schema_version` is missing",
        );
        self.require(
            !pack.id().is_empty() && !pack.raw_cases().is_empty(),
            MANIFEST,
            REQUIRED,
        );
        let hashes = pack
            .manifest
            .get("artifact_hashes")
            .and_then(Json::as_object);
        let valid = hashes.is_some_and(|hashes| {
            hashes
                .values()
                .all(|hash| hash.as_str().is_some_and(is_sha256))
        });
        self.require(
            valid,
            MANIFEST,
            "`artifact_hashes` must map each path to 64 lowercase hex digits",
        );
    }

    fn case(&mut self, case: &Case) {
        self.findings.cases += 1;
        self.note(self.pack.checked(&case.inputs_ref, |_, _| Ok(())));
        self.referred_to(&case.inputs_ref);
        let (mut all_read, mut described) = (true, case.cassette_refs.is_empty());
        for reference in &case.cassette_refs {
            let cassette = self.note(self.pack.cassette(reference));
            all_read &= cassette.is_some();
            let first_time = self.referred_to(reference);
            let Some(cassette) = cassette else { continue };
            described |=
                cassette.identity == case.identity && cassette.fingerprint == case.fingerprint;
            if first_time {
                self.cassette(reference, &cassette);
            }
        }
        let problem = format!(
            "case {:?} has an identity and a fingerprint that none of its cassettes has",
            case.id
        );
        self.require(described || !all_read, MANIFEST, &problem);
    }

    fn cassette(&mut self, reference: &str, cassette: &super::Cassette) {
        self.findings.cassettes += 1;
        self.require(
            cassette.request_matches_digest(),
            reference,
            "its stored request does not have its digest",
        );
        if let Some(truncated) = cassette.truncated() {
            self.warn(reference, &format!("its capture hit a bound: {truncated}"));
        }
        if !cassette
            .events
            .iter()
            .all(|event| event.payload.is_finite())
        {
            self.warn(
                reference,
                "it holds NaN or an infinity, which most JSON readers refuse",
            );
        }
    }

    /// Says whether this is the first reference to the file.
    fn referred_to(&mut self, reference: &str) -> bool {
        let vouched = self.pack.hash_of(reference).is_some() || !self.pack.folder.has(reference);
        self.require(
            vouched,
            reference,
            "it has no entry in `artifact_hashes`, so an edit would go unnoticed",
        );
        self.seen.insert(reference.into())
    }

    fn other_files(&mut self) {
        let pack = self.pack;
        let hashes = pack
            .manifest
            .get("artifact_hashes")
            .and_then(Json::as_object);
        for reference in hashes
            .into_iter()
            .flat_map(|hashes| hashes.keys())
            .map(ToString::to_string)
        {
            if !self.seen.contains(&reference) {
                self.note(pack.checked(&reference, |_, _| Ok(())));
            }
        }
        for name in self.note(pack.folder.list("cassettes")).unwrap_or_default() {
            let reference = format!("cassettes/{name}");
            if name.ends_with(".json")
                && !self.seen.contains(&reference)
                && self.note(pack.cassette(&reference)).is_some()
            {
                self.warn(&reference, "no case refers to it");
            }
        }
    }
}
