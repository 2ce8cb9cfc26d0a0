//! Export: making a local pack the stored one, without losing what only the store has.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::contents::Contents;
use super::store::Store;
use crate::canonical::Json;
use crate::storage::pack::commit::{Found, Overtaken};
use crate::storage::pack::{Folder, Manifest};
use crate::text::excerpt;

/// How often an export is tried while other writers keep getting ahead of it.
const MAX_ATTEMPTS: usize = 3;
/// How much of a list of cases an error shows.
const MAX_SHOWN_IDS: usize = 500;

/// Verifies the pack, sends it, and returns the number of its files. It blocks its thread.
///
/// Unless `replace` is set, it sends nothing if that would drop or undo a stored case.
pub fn export(dir: &Path, store: &Store, replace: bool) -> Result<usize> {
    let folder = Folder::open(dir)?;
    let contents = Contents::of(&folder)?;
    ensure!(
        contents.file_count() > 0,
        "{} has no pack and no cassettes",
        dir.display()
    );

    let approve = |stored: &Found<Vec<u8>>, local: &[u8]| match stored {
        Found::Present(stored) if !replace => check_nothing_is_lost(stored, local),
        _ => Ok(()),
    };
    let mut attempts = 1;
    loop {
        match store.with_destination(|destination| contents.commit_to(destination, approve)) {
            Ok(()) => return Ok(contents.file_count()),
            Err(error) if error.is::<Overtaken>() && attempts < MAX_ATTEMPTS => attempts += 1,
            Err(error) => return Err(error),
        }
    }
}

fn check_nothing_is_lost(stored: &[u8], local: &[u8]) -> Result<()> {
    let stored = Manifest::parse(stored).context(
        "nothing was sent, because the stored manifest cannot be read and may list other cases; \
         give another target, or pass --replace to overwrite it",
    )?;
    let local = Manifest::parse(local)?;

    let mut missing = Vec::new();
    let mut undone = Vec::new();
    for id in stored.case_ids() {
        if local.case(id).is_none() {
            missing.push(id);
        } else if !carries_on(&stored, &local, id) {
            undone.push(id);
        }
    }
    ensure!(
        missing.is_empty(),
        "nothing was sent, because the stored pack has cases that this one lacks: {}; \
         give another target, or pass --replace to drop them",
        show_ids(missing)
    );
    ensure!(
        undone.is_empty(),
        "nothing was sent, because the stored pack has another recording or other gold of these cases, \
         which may be newer: {}; pull it, or pass --replace to overwrite them",
        show_ids(undone)
    );
    Ok(())
}

/// Whether the local case is the stored one, perhaps with its first gold, or was recorded in its place.
fn carries_on(stored: &Manifest, local: &Manifest, id: &str) -> bool {
    let Some(stored_case) = stored.case(id) else {
        return true;
    };
    let Some(local_case) = local.case(id) else {
        return false;
    };
    let stored_version = stored.version_of(stored_case);
    if stored_version != local.version_of(local_case) {
        return local.has_replaced(id, &stored_version);
    }
    gold_of(stored_case).is_none() || gold_of(stored_case) == gold_of(local_case)
}

fn gold_of(case: &Json) -> Option<&Json> {
    let gold = case.get("expected_outcomes")?;
    let is_empty = gold.as_object().is_none_or(|members| members.is_empty());
    (!is_empty).then_some(gold)
}

fn show_ids(mut ids: Vec<&str>) -> String {
    ids.sort_unstable();
    let quoted: Vec<_> = ids.iter().map(|id| format!("{id:?}")).collect();
    excerpt(&quoted.join(", "), MAX_SHOWN_IDS)
}
