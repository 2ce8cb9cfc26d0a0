//! Reading, writing and searching files. The results have claw's member names.

use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::json;

const MAX_FILE_MIB: u64 = 10;
const MAX_LISTED: usize = 250;

pub struct Files {
    pub workspace: PathBuf,
    pub confined: bool,
}

#[derive(Deserialize)]
pub struct Read {
    path: PathBuf,
    offset: Option<usize>,
    limit: Option<usize>,
}

#[derive(Deserialize)]
pub struct Write {
    path: PathBuf,
    content: String,
}

#[derive(Deserialize)]
pub struct Grep {
    pattern: String,
    path: Option<PathBuf>,
    #[serde(default)]
    output_mode: Listing,
}

#[derive(Default, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Listing {
    #[default]
    Content,
    FilesWithMatches,
    Count,
}

impl Files {
    pub fn read(
        &self,
        Read {
            path,
            offset,
            limit,
        }: Read,
    ) -> Result<String> {
        let path = self.resolve(&path)?;
        let text = read_text(&path).with_context(|| format!("cannot read {}", path.display()))?;
        let offset = offset.unwrap_or(0);
        let lines: Vec<_> = text
            .lines()
            .skip(offset)
            .take(limit.unwrap_or(usize::MAX))
            .collect();
        let file = json!({
            "filePath": path.to_string_lossy(),
            "content": lines.join("\n"),
            "numLines": lines.len(),
            "startLine": offset.saturating_add(1),
            "totalLines": text.lines().count(),
        });
        Ok(json!({ "type": "text", "file": file }).to_string())
    }

    pub fn write(&self, Write { path, content }: Write) -> Result<String> {
        let path = self.resolve(&path)?;
        let kind = if path.exists() { "update" } else { "create" };
        let folders = path.parent().map_or(Ok(()), fs::create_dir_all);
        folders
            .and_then(|()| fs::write(&path, content))
            .with_context(|| format!("cannot write {}", path.display()))?;
        Ok(json!({ "type": kind, "filePath": path.to_string_lossy() }).to_string())
    }

    /// Passes over links, and whatever `read` would refuse.
    pub fn grep(
        &self,
        Grep {
            pattern,
            path,
            output_mode,
        }: Grep,
    ) -> Result<String> {
        let pattern = regex::Regex::new(&pattern)?;
        let root = self.resolve(&path.unwrap_or_default())?;
        ensure!(
            root.exists(),
            "cannot search {}: it does not exist",
            root.display()
        );
        let (mut files, mut lines, mut matches) = (Vec::new(), Vec::new(), 0);
        let entries = walkdir::WalkDir::new(root)
            .sort_by_file_name()
            .into_iter()
            .flatten();
        for entry in entries.filter(|entry| entry.file_type().is_file()) {
            let Ok(text) = read_text(entry.path()) else {
                continue;
            };
            let (name, before) = (entry.path().to_string_lossy(), matches);
            for (index, line) in text
                .lines()
                .enumerate()
                .filter(|(_, line)| pattern.is_match(line))
            {
                matches += pattern.find_iter(line).count();
                if lines.len() < MAX_LISTED {
                    lines.push(format!("{name}:{}:{line}", index + 1));
                }
            }
            if matches > before {
                files.push(name.into_owned());
            }
        }
        let result = json!({
            "numFiles": files.len(),
            "numMatches": matches,
            "filenames": files[..files.len().min(MAX_LISTED)],
            "content": (output_mode == Listing::Content).then(|| lines.join("\n")),
            "appliedLimit": (lines.len() == MAX_LISTED).then_some(MAX_LISTED),
        });
        Ok(result.to_string())
    }

    /// Where a path really leads, even if its end does not exist yet.
    fn resolve(&self, path: &Path) -> Result<PathBuf> {
        let mut real = PathBuf::new();
        for part in self.workspace.join(path).components() {
            match part {
                Component::ParentDir => _ = real.pop(),
                part => real.push(part),
            }
            if real.is_symlink() {
                real = real
                    .canonicalize()
                    .with_context(|| format!("cannot follow the link {}", real.display()))?;
            }
        }
        let allowed = !self.confined || real.starts_with(&self.workspace);
        ensure!(
            allowed,
            "{} is outside the workspace, which requires danger-full-access permission",
            path.display()
        );
        Ok(real)
    }
}

fn read_text(path: &Path) -> Result<String> {
    let metadata = path.metadata()?;
    ensure!(metadata.is_file(), "it is not a regular file");
    ensure!(
        metadata.len() <= MAX_FILE_MIB << 20,
        "it is over {MAX_FILE_MIB} MiB"
    );
    Ok(fs::read_to_string(path)?)
}
