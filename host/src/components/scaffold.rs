//! Starter projects for components. Each carries the SDK and the WIT, and so builds anywhere.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use include_dir::{Dir, DirEntry, File, include_dir};

use crate::text::excerpt;

static TEMPLATES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/host/templates");
static SDK: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/sdk/src");
static WIT: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/wit");

const MAX_NAME: usize = 64;

/// Makes the folder `name` inside `parent`, from the template for a kind of component and a language.
pub fn create(parent: &Path, kind: &str, language: &str, name: &str) -> Result<()> {
    check_name(name)?;
    let files = files(kind, language, name)?;
    let folder = parent.join(name);
    match std::fs::create_dir(&folder) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            bail!(
                "{name} already exists, and nothing was written; choose another name, or move it away"
            )
        }
        made => made.with_context(|| format!("cannot make the folder {name}"))?,
    }
    for (path, text) in files {
        let path = folder.join(path);
        let made = path.parent().map_or(Ok(()), std::fs::create_dir_all);
        made.and_then(|()| std::fs::write(&path, text))
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}

/// The name goes into a Makefile, a manifest, a string literal and a URL, none of them escaped.
fn check_name(name: &str) -> Result<()> {
    let fits = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
    ensure!(
        name.len() <= MAX_NAME
            && name.starts_with(|c: char| c.is_ascii_alphanumeric())
            && name.chars().all(fits),
        "{:?} cannot name a component; use up to {MAX_NAME} ASCII letters, digits, `_` and `-`, starting with a \
         letter or a digit, as in my-check. The folder is made in the current one",
        excerpt(name, 100)
    );
    Ok(())
}

fn files(kind: &str, language: &str, name: &str) -> Result<Vec<(PathBuf, String)>> {
    let own = TEMPLATES.get_dir(format!("{kind}-{language}"));
    let own =
        own.with_context(|| format!("a {kind} can be scaffolded only in Rust; leave out --lang"))?;
    // With the kind in front, no name is a keyword or a dependency's name, or starts with a digit.
    let words = name.split(['-', '_']).filter(|word| !word.is_empty());
    let crate_name = [kind]
        .into_iter()
        .chain(words)
        .collect::<Vec<_>>()
        .join("_")
        .to_lowercase();

    let templates = [own]
        .into_iter()
        .chain(TEMPLATES.get_dir(language))
        .flat_map(|dir| copies(dir, ""));
    let filled = templates.map(|(path, text)| {
        // `cargo package` drops a folder that holds a Cargo.toml, and git would obey a .gitignore.
        let path = if path.extension().is_some_and(|it| it == "tmpl") {
            path.with_extension("")
        } else {
            path
        };
        (
            path,
            text.replace("__CRATE__", &crate_name)
                .replace("__NAME__", name),
        )
    });
    let sdk = if language == "rust" {
        copies(&SDK, "vendor/sdk/src")
    } else {
        Vec::new()
    };
    Ok(filled
        .chain(sdk)
        .chain(copies(&WIT, "vendor/wit"))
        .collect())
}

/// Every file below `dir`, by the path that it would have if `dir` were at `to`.
fn copies(dir: &Dir, to: &str) -> Vec<(PathBuf, String)> {
    fn below<'a>(entry: &'a DirEntry<'a>) -> Vec<&'a File<'a>> {
        entry
            .as_file()
            .into_iter()
            .chain(entry.children().iter().flat_map(below))
            .collect()
    }
    let copy = |file: &File| {
        let path = file.path().strip_prefix(dir.path()).ok()?;
        Some((Path::new(to).join(path), file.contents_utf8()?.to_owned()))
    };
    dir.entries()
        .iter()
        .flat_map(below)
        .filter_map(copy)
        .collect()
}
