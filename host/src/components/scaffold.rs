//! Writes the starter projects of `parity new`, from the templates that are built in.
//!
//! Each project carries the SDK and the WIT, and so builds anywhere.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use include_dir::{Dir, include_dir};

use crate::text::excerpt;

static TEMPLATES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/host/templates");
static SDK: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/sdk/src");
static WIT: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/wit");

const MAX_NAME: usize = 64;
/// How much of a name that is refused the error shows.
const MAX_SHOWN_NAME: usize = 100;

/// A file of a new project.
struct ProjectFile {
    /// The path inside the project's folder.
    path: PathBuf,
    text: String,
}

/// Makes the folder `name` inside `parent`, from the template for a kind of component and a language.
pub fn create(parent: &Path, kind: &str, language: &str, name: &str) -> Result<()> {
    check_name(name)?;
    let files = project_files(kind, language, name)?;

    let folder = parent.join(name);
    match std::fs::create_dir(&folder) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            bail!(
                "{name} already exists, and nothing was written; choose another name, or move it away"
            )
        }
        made => made.with_context(|| format!("cannot make the folder {name}"))?,
    }

    for file in files {
        let path = folder.join(file.path);
        write(&path, &file.text).with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}

fn write(path: &Path, text: &str) -> std::io::Result<()> {
    if let Some(folder) = path.parent() {
        std::fs::create_dir_all(folder)?;
    }
    std::fs::write(path, text)
}

/// The name goes into a Makefile, a manifest, a string literal and a URL, none of them escaped.
fn check_name(name: &str) -> Result<()> {
    let is_name_char = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
    let is_valid = name.len() <= MAX_NAME
        && name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(is_name_char);
    ensure!(
        is_valid,
        "{:?} cannot name a component; use up to {MAX_NAME} ASCII letters, digits, `_` and `-`, starting with a \
         letter or a digit, as in my-check. The folder is made in the current one",
        excerpt(name, MAX_SHOWN_NAME)
    );
    Ok(())
}

fn project_files(kind: &str, language: &str, name: &str) -> Result<Vec<ProjectFile>> {
    let Some(of_kind) = TEMPLATES.get_dir(format!("{kind}-{language}")) else {
        bail!("a {kind} can be scaffolded only in Rust; leave out --lang");
    };
    let mut files = copy_folder(of_kind, Path::new(""));
    if let Some(of_language) = TEMPLATES.get_dir(language) {
        files.extend(copy_folder(of_language, Path::new("")));
    }

    let crate_name = crate_name(kind, name);
    for file in &mut files {
        // `cargo package` drops a folder that holds a Cargo.toml, and git would obey a .gitignore.
        // So the templates of such files have an extension that hides them.
        if file.path.extension() == Some("tmpl".as_ref()) {
            file.path.set_extension("");
        }
        file.text = file.text.replace("__CRATE__", &crate_name);
        file.text = file.text.replace("__NAME__", name);
    }

    if language == "rust" {
        files.extend(copy_folder(&SDK, Path::new("vendor/sdk/src")));
    }
    files.extend(copy_folder(&WIT, Path::new("vendor/wit")));
    Ok(files)
}

/// With the kind in front, no name is a keyword or a dependency's name, or starts with a digit.
fn crate_name(kind: &str, name: &str) -> String {
    let mut words = vec![kind];
    words.extend(name.split(['-', '_']).filter(|word| !word.is_empty()));
    words.join("_").to_lowercase()
}

/// Every text file below `folder`, by the path that it would have if `folder` were at `destination`.
fn copy_folder(folder: &Dir, destination: &Path) -> Vec<ProjectFile> {
    let moved = |path: &Path| destination.join(path.file_name().unwrap_or_default());
    let mut files = Vec::new();
    for file in folder.files() {
        if let Some(text) = file.contents_utf8() {
            files.push(ProjectFile {
                path: moved(file.path()),
                text: text.to_owned(),
            });
        }
    }
    for inner in folder.dirs() {
        files.extend(copy_folder(inner, &moved(inner.path())));
    }
    files
}
