//! Writes a cassette's file, whole or not at all.

use std::fs::{File, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use rustix::fs::Access;

use super::history::History;
use super::read::{is_marked, parse, read, read_bytes};
use super::{MARK, MAX_BYTES, VERSION, layout, shown, stored_call};
use crate::canonical::Json;
use crate::location;
use crate::model::Volatile;
use crate::recording::cassette::call::Contents;

/// A new file gets these permissions, less the user's umask, as any other source file would.
const NEW_FILE_MODE: u32 = 0o666;

/// Fails if the path has a file of another kind, or is in a folder that cannot be written.
pub fn check_replaceable(path: &Path) -> Result<()> {
    if let Some(bytes) = read_bytes(path)? {
        ensure!(
            is_marked(&bytes) || bytes.trim_ascii().is_empty(),
            "{} is not one of parity's cassettes, so it is not replaced; name another file, or delete that one",
            shown(path)
        );
    }
    let real = location::resolve(path).context("the path has a loop of links")?;
    let folder = real.ancestors().skip(1).find(|folder| folder.exists());
    let access = rustix::fs::access(folder.unwrap_or(&real), Access::WRITE_OK);
    access.with_context(|| format!("cannot write {}", shown(path)))
}

/// Says whether the file changed. One that means the same already is left as it is, however it is formatted.
pub fn write(path: &Path, mut contents: Contents) -> Result<bool> {
    check_replaceable(path)?;
    let failed = || format!("cannot write {}", shown(path));
    // Two workers that name one file must each see what the other wrote.
    let _lock = lock_folder(path).with_context(failed)?;
    let earlier = read(path).ok().flatten();
    if let Some(earlier) = &earlier {
        leave_to_its_test(earlier, &mut contents).with_context(failed)?;
    }

    let text = to_text(&contents)?;
    if earlier.is_some_and(|earlier| to_text(&earlier).is_ok_and(|earlier| earlier == text)) {
        return Ok(false);
    }
    ensure!(
        text.len() <= MAX_BYTES,
        "{}: it would be over {} MiB",
        failed(),
        MAX_BYTES >> 20
    );
    parse(text.as_bytes()).with_context(|| format!("{}: it could not be read again", failed()))?;
    replace(path, &text).with_context(failed)?;
    Ok(true)
}

/// Creates the folder that the file is really in, and keeps other writers out of it until the result is dropped.
fn lock_folder(path: &Path) -> Result<File> {
    let real = location::resolve(path).context("the path has a loop of links")?;
    let folder = real.parent().context("it has no folder")?;
    std::fs::create_dir_all(folder)?;
    let folder = File::open(folder)?;
    // Some network file systems have no locks, and a cassette is still to be written there.
    let _ = folder.lock();
    Ok(folder)
}

/// Tests may share a cassette only if they make the same calls. Otherwise each would drop the other's.
fn leave_to_its_test(earlier: &Contents, contents: &mut Contents) -> Result<()> {
    let Some(owner) = &earlier.test else {
        return Ok(());
    };
    let is_of_another = contents.test.as_ref().is_some_and(|test| test != owner);
    ensure!(
        !is_of_another || earlier.has_requests_of(contents),
        "it belongs to {owner:?}, which makes other calls; give each test a file of its own, \
         or if that test was renamed, change the file's `test`"
    );
    contents.test = Some(owner.clone());
    Ok(())
}

pub(super) fn to_text(contents: &Contents) -> Result<String> {
    let mut history = History::default();
    let calls = contents
        .calls
        .iter()
        .map(|call| stored_call::to_json(call, &mut history));
    let mut members = vec![
        (MARK, VERSION.into()),
        ("redactor", contents.algorithm.as_str().into()),
        ("calls", calls.collect::<Result<Json>>()?),
    ];
    if let Some(policy) = &contents.policy {
        members.push(("policy", policy.as_str().into()));
    }
    if let Some(test) = &contents.test {
        members.push(("test", test.as_str().into()));
    }
    if contents.volatile != Volatile::default() {
        members.push(("volatile", serde_json::to_value(&contents.volatile)?.into()));
    }
    Ok(layout::text(&Json::object(members)))
}

/// A link stays, and the file that it leads to is replaced.
fn replace(path: &Path, text: &str) -> Result<()> {
    let real = location::resolve(path).context("the path has a loop of links")?;
    let folder = real.parent().context("it has no folder")?;

    let mut file = tempfile::Builder::new()
        .prefix(".parity-")
        .permissions(Permissions::from_mode(NEW_FILE_MODE))
        .tempfile_in(folder)?;
    if let Ok(earlier) = real.metadata() {
        file.as_file().set_permissions(earlier.permissions())?;
    }
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(real)?;
    Ok(())
}
