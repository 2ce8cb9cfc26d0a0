//! The paths inside a pack: which are allowed, and which of them travel.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::components::catalog::{has_extension, is_loadable};
use crate::components::sandbox::World;
use crate::text::{excerpt, one_line};

const MAX_PATH_BYTES: usize = 512;
/// The longest name that the usual file systems take.
const MAX_NAME_BYTES: usize = 255;
const MAX_SHOWN_CHARS: usize = 200;
/// How the names of the files start, in upper case, that are for a pack's readers and travel with it.
const NOTES: [&str; 4] = ["README", "LICENSE", "LICENCE", "NOTICE"];
/// macOS leaves this in any folder that was looked at, which would change the digest.
const FINDER_FILE: &str = ".DS_Store";

/// A stranger's path, fit for a message.
pub fn shown(path: &str) -> String {
    one_line(&excerpt(path, MAX_SHOWN_CHARS))
}

/// A path from an archive, a repository or a folder, without any `.` or doubled slash. It is empty for the top.
pub fn normalise(path: &[u8]) -> Result<String> {
    let lossy = || shown(&String::from_utf8_lossy(path));
    let text =
        str::from_utf8(path).with_context(|| format!("the name {} is not UTF-8", lossy()))?;
    let names = Vec::from_iter(text.split('/').filter(|name| !matches!(*name, "" | ".")));
    ensure!(
        !text.starts_with('/') && !names.contains(&".."),
        "the path {} leads out of the pack",
        lossy()
    );
    Ok(names.join("/"))
}

/// Refuses a path that is not normal, or that some machine could not store or show.
pub fn check(path: &str) -> Result<()> {
    ensure!(
        !path.is_empty() && normalise(path.as_bytes())? == path,
        "{:?} is not the plain path of a file",
        shown(path)
    );
    ensure!(
        one_line(path) == path && !path.contains(['\\', '\t']),
        "the name {} has a control character or a backslash; rename the file",
        shown(path)
    );
    ensure!(
        path.len() <= MAX_PATH_BYTES && path.split('/').all(|name| name.len() <= MAX_NAME_BYTES),
        "the path {} is too long; the limit is {MAX_PATH_BYTES} bytes, and {MAX_NAME_BYTES} for a name",
        shown(path)
    );
    Ok(())
}

/// Refuses a link that leads out, wherever it is, and any link that parity would read.
pub fn check_link(path: &str, target: &[u8]) -> Result<()> {
    ensure!(
        !leads_out(path, target),
        "the link {} leads out of the pack",
        shown(path)
    );
    check_special(path)
}

/// Refuses a link, a device or a pipe, if parity would read a file in its place. Any other is left out.
pub fn check_special(path: &str) -> Result<()> {
    ensure!(
        !is_loaded(path) && data_folder(path).is_none(),
        "{} is a link or a special file, and a pack may hold only regular files; put a copy in its place",
        shown(path)
    );
    Ok(())
}

fn leads_out(link: &str, target: &[u8]) -> bool {
    let mut depth = link.matches('/').count();
    for name in target.split(|byte| *byte == b'/') {
        match name {
            b"" | b"." => {}
            b".." if depth == 0 => return true,
            b".." => depth -= 1,
            _ => depth += 1,
        }
    }
    target.starts_with(b"/")
}

/// Whether a file at this path is part of a pack: a script, a component, their data, or a note for readers.
pub fn travels(path: &str) -> bool {
    let is_note = || {
        let name = path.to_ascii_uppercase();
        !path.contains('/') && NOTES.iter().any(|start| name.starts_with(start))
    };
    let is_data = data_folder(path).is_some() && path.rsplit('/').next() != Some(FINDER_FILE);
    is_loaded(path) || is_data || is_note()
}

/// Whether the path is that of a script or a component which parity would load.
pub fn is_loaded(path: &str) -> bool {
    !path.contains('/') && is_loadable(Path::new(path), World::Scenario)
}

pub fn is_component(path: &str) -> bool {
    is_loaded(path) && has_extension(Path::new(path), "wasm")
}

/// The `NAME.data` that the path is, or lies in.
pub fn data_folder(path: &str) -> Option<&str> {
    let top = path.split('/').next()?;
    (top.ends_with(".data") && !top.starts_with('.')).then_some(top)
}

#[cfg(test)]
mod tests {
    use std::path::Component;

    use proptest::prelude::*;

    use super::*;

    #[test]
    fn only_what_parity_loads_and_the_notes_travel() {
        for path in [
            "a.toml",
            "A.WASM",
            "a.data/b/.c",
            "LICENSE-MIT",
            "Readme.md",
        ] {
            assert!(travels(path), "{path}");
        }
        for path in [
            "Cargo.toml",
            "parity.toml",
            "parity.lock",
            ".a.wasm",
            ".env",
            "target/a.wasm",
            "docs/README.md",
            "a.data/.DS_Store",
        ] {
            assert!(!travels(path), "{path}");
        }
    }

    #[test]
    fn a_link_leads_out_if_any_step_of_it_does() {
        assert!(!leads_out("docs/a", b"../b"));
        assert!(!leads_out("a", b"./b/../c"));
        assert!(leads_out("docs/a", b"../../pack/b"));
        assert!(leads_out("a", b"/etc/hosts"));
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn a_path_that_passes_has_only_plain_names(path in r"[a./\\]{0,8}") {
            let normal = normalise(path.as_bytes()).unwrap_or_default();
            for passed in [path, normal].iter().filter(|path| check(path).is_ok()) {
                let mut parts = Path::new(passed).components();
                prop_assert!(parts.all(|part| matches!(part, Component::Normal(_))));
            }
        }
    }
}
