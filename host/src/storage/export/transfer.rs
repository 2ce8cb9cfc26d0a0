//! Sending and fetching a whole pack.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};

use super::Store;
use crate::canonical::Json;
use crate::storage::pack::{Folder, MANIFEST, Pack, parse_file};
use crate::text::excerpt;

const AT_ONCE: usize = 8;
const CASSETTES: &str = "cassettes";

/// Checks the pack, sends it, and returns the number of files. The manifest goes last, so it never lists what is absent.
pub async fn export(dir: &Path, store: &Store, replace: bool) -> Result<usize> {
    let folder = &Folder::open(dir)?;
    let manifest = folder
        .has(MANIFEST)
        .then(|| folder.read(MANIFEST))
        .transpose()?;
    let names = files(manifest.as_deref(), folder.list(CASSETTES)?)?;
    ensure!(
        !names.is_empty(),
        "{} has no pack and no cassettes",
        dir.display()
    );
    let dir = dir.to_owned();
    tokio::task::spawn_blocking(move || verify(&dir)).await??;
    if let Some(manifest) = manifest.as_deref().filter(|_| !replace) {
        keeps_stored_cases(manifest, store).await?;
    }
    let count = names.len() + usize::from(manifest.is_some());
    let send = |name: String| async move { store.put(&name, folder.read(&name)?).await };
    stream::iter(names)
        .map(send)
        .buffer_unordered(AT_ONCE)
        .try_collect::<()>()
        .await?;
    if let Some(manifest) = manifest {
        store.put(MANIFEST, manifest).await?;
    }
    Ok(count)
}

/// An account that may only write cannot tell, and still exports.
async fn keeps_stored_cases(manifest: &[u8], store: &Store) -> Result<()> {
    let Ok(Some(stored)) = store.get(MANIFEST).await else {
        return Ok(());
    };
    let lost: Vec<_> = case_ids(&stored)
        .difference(&case_ids(manifest))
        .map(|id| format!("{id:?}"))
        .collect();
    ensure!(
        lost.is_empty(),
        "nothing was sent, because the stored pack has cases that this one lacks: {}; \
         give another target, or pass --replace to drop them",
        excerpt(&lost.join(", "), 500)
    );
    Ok(())
}

fn case_ids(manifest: &[u8]) -> BTreeSet<String> {
    let manifest = parse_file(manifest).unwrap_or_default();
    let cases = manifest
        .get("cases")
        .and_then(Json::as_array)
        .into_iter()
        .flatten();
    cases
        .filter_map(|case| Some(case.get("case_id")?.as_str()?.to_owned()))
        .collect()
}

/// Returns the number of files that it wrote. It writes none until all are fetched, verified and free of conflict.
pub async fn pull(store: &Store, dir: &Path, replace: bool) -> Result<usize> {
    let staging = tempfile::tempdir()?;
    let fetched = Folder::create(&staging.path().join("fetched"))?;
    let names = fetch(store, &fetched).await?;
    verify(&fetched.path("")).context("the stored pack was not pulled")?;

    let folder = Folder::create(dir)?;
    let _lock = folder.lock()?;
    let mut changed = Vec::new();
    for name in names {
        if !folder.has(&name) || folder.read(&name)? != fetched.read(&name)? {
            changed.push(name);
        }
    }
    let conflicts: Vec<_> = changed
        .iter()
        .filter(|name| folder.has(name))
        .map(String::as_str)
        .collect();
    ensure!(
        replace || conflicts.is_empty(),
        "nothing was written, because these files in {} differ from the stored ones; --replace overwrites them:\n  {}",
        dir.display(),
        conflicts.join("\n  ")
    );
    let write = if replace {
        Folder::replace
    } else {
        Folder::write_new
    };
    changed
        .iter()
        .try_for_each(|name| write(&folder, name, &fetched.read(name)?))?;
    Ok(changed.len())
}

/// Returns the names, with the manifest last.
async fn fetch(store: &Store, into: &Folder) -> Result<Vec<String>> {
    let manifest = store.get(MANIFEST).await?;
    let names = files(manifest.as_deref(), store.list(CASSETTES).await?)?;
    ensure!(
        !names.is_empty(),
        "no pack and no cassettes are stored there"
    );
    let get = |name: String| async move {
        let bytes = store
            .get(&name)
            .await?
            .with_context(|| format!("{name} is listed, but is not stored"))?;
        into.write_new(&name, &bytes).map(|()| name)
    };
    let mut names: Vec<_> = stream::iter(names)
        .map(get)
        .buffered(AT_ONCE)
        .try_collect()
        .await?;
    if let Some(manifest) = manifest {
        into.write_new(MANIFEST, &manifest)?;
        names.push(MANIFEST.into());
    }
    Ok(names)
}

/// Of a pack, in name order and without its manifest.
fn files(manifest: Option<&[u8]>, in_cassettes: Vec<String>) -> Result<BTreeSet<String>> {
    let manifest = manifest
        .map(parse_file)
        .transpose()
        .context(MANIFEST)?
        .unwrap_or_default();
    let hashes = manifest.get("artifact_hashes").and_then(Json::as_object);
    let listed = hashes
        .into_iter()
        .flat_map(|hashes| hashes.keys())
        .map(ToString::to_string);
    let names: BTreeSet<_> = listed.chain(cassettes(in_cassettes)).collect();
    for name in &names {
        // Hidden names are refused too: in `.git`, a file is code.
        let plain = name
            .split('/')
            .all(|part| !part.is_empty() && !part.starts_with('.'));
        ensure!(
            plain,
            "{MANIFEST} lists {name:?}, which is hidden or leads out of the pack"
        );
    }
    Ok(names)
}

fn cassettes(names: Vec<String>) -> impl Iterator<Item = String> {
    let names = names
        .into_iter()
        .filter(|name| name.ends_with(".json") && !name.starts_with('.'));
    names.map(|name| format!("{CASSETTES}/{name}"))
}

pub(super) fn cassettes_in(root: &Path) -> Result<Vec<String>> {
    Ok(cassettes(Folder::open(root)?.list(CASSETTES)?).collect())
}

/// A root that was only captured into has no manifest, and so nothing to check.
fn verify(dir: &Path) -> Result<()> {
    if Folder::open(dir)?.has(MANIFEST) {
        let problems = Pack::open(dir)?.verify().problems;
        ensure!(
            problems.is_empty(),
            "the pack does not verify:\n  {}",
            problems.join("\n  ")
        );
    }
    Ok(())
}
