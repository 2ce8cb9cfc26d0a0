//! Reads the files in an agent's home that a scenario wants to check, once the agent has ended.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use walkdir::WalkDir;
use wildmatch::WildMatch;

const MAX_MIB: u64 = 16;
const MAX_FILES: usize = 1000;

/// For each pattern, the texts of the files that match, by path.
pub type HomeFiles = BTreeMap<String, BTreeMap<String, String>>;

/// A pattern that names a folder matches the files in it, and the folder itself, which has no text.
pub fn read(home: &Path, patterns: &[String]) -> Result<HomeFiles> {
    let mut found = HomeFiles::new();
    let mut count = 0;
    let mut bytes = 0;
    for pattern in patterns {
        let glob = WildMatch::new(pattern);
        let files = found.entry(pattern.clone()).or_default();
        for entry in WalkDir::new(home).follow_root_links(false).min_depth(1) {
            let entry = entry?;
            let name = entry.path().strip_prefix(home)?.to_string_lossy();
            // A wildcard is meant for the files in a folder, and not for the folders among them.
            let is_folder = entry.file_type().is_dir();
            let is_match = if is_folder {
                name == **pattern
            } else {
                glob.matches(&name) || Path::new(&*name).starts_with(pattern)
            };
            if !is_match {
                continue;
            }

            let mut content = Vec::new();
            if !is_folder {
                ensure!(
                    entry.file_type().is_file(),
                    "{name} matches {pattern}, but is a link or a special file, and those are not read"
                );
                bytes += entry.metadata()?.len();
                ensure!(bytes <= MAX_MIB << 20, "they are over {MAX_MIB} MiB");
                content = std::fs::read(entry.path()).with_context(|| name.to_string())?;
            }
            count += 1;
            ensure!(count <= MAX_FILES, "they are over {MAX_FILES} files");
            files.insert(name.into(), String::from_utf8_lossy(&content).into());
        }
    }
    Ok(found)
}
