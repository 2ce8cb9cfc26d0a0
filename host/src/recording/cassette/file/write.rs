//! Writes a cassette's file, whole or not at all.

use std::fs::Permissions;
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
pub fn write(path: &Path, contents: &Contents) -> Result<bool> {
    check_replaceable(path)?;
    let text = to_text(contents)?;
    if let Ok(Some(earlier)) = read(path)
        && to_text(&earlier).is_ok_and(|earlier| earlier == text)
    {
        return Ok(false);
    }

    let failed = || format!("cannot write {}", shown(path));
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
    if contents.volatile != Volatile::default() {
        members.push(("volatile", serde_json::to_value(&contents.volatile)?.into()));
    }
    Ok(layout::text(&Json::object(members)))
}

/// A link stays, and the file that it leads to is replaced.
fn replace(path: &Path, text: &str) -> Result<()> {
    let real = location::resolve(path).context("the path has a loop of links")?;
    let folder = real.parent().context("it has no folder")?;
    std::fs::create_dir_all(folder)?;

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
