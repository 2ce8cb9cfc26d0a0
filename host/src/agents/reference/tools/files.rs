//! The tools that read, write, edit and search files. Their results go to the model as JSON, with claw's member names.

use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use regex::Regex;
use serde::Deserialize;
use serde_json::{Value, json};
use walkdir::WalkDir;

const MAX_FILE_MIB: u64 = 10;
/// How many lines a search lists, and how many files.
const MAX_LISTED: usize = 250;

pub struct Files {
    pub workspace: PathBuf,
    /// Whether paths outside the workspace are refused.
    pub confined: bool,
}

#[derive(Deserialize)]
pub struct ReadInput {
    path: PathBuf,
    offset: Option<usize>,
    limit: Option<usize>,
}

#[derive(Deserialize)]
pub struct WriteInput {
    path: PathBuf,
    content: String,
}

#[derive(Deserialize)]
pub struct EditInput {
    path: PathBuf,
    old_string: String,
    new_string: String,
}

#[derive(Deserialize)]
pub struct GrepInput {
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
    pub fn read(&self, input: ReadInput) -> Result<String> {
        let path = self.resolve(&input.path)?;
        let text = read_text(&path).with_context(|| format!("cannot read {}", path.display()))?;

        let offset = input.offset.unwrap_or(0);
        let limit = input.limit.unwrap_or(usize::MAX);
        let lines: Vec<_> = text.lines().skip(offset).take(limit).collect();
        let file = json!({
            "filePath": path.to_string_lossy(),
            "content": lines.join("\n"),
            "numLines": lines.len(),
            "startLine": offset.saturating_add(1),
            "totalLines": text.lines().count(),
        });
        Ok(json!({ "type": "text", "file": file }).to_string())
    }

    pub fn write(&self, input: WriteInput) -> Result<String> {
        let path = self.resolve(&input.path)?;
        let kind = if path.exists() { "update" } else { "create" };
        write_with_folders(&path, &input.content)
            .with_context(|| format!("cannot write {}", path.display()))?;
        Ok(json!({ "type": kind, "filePath": path.to_string_lossy() }).to_string())
    }

    pub fn edit(&self, input: EditInput) -> Result<String> {
        let path = self.resolve(&input.path)?;
        let text = read_text(&path).with_context(|| format!("cannot read {}", path.display()))?;
        let count = text.matches(&input.old_string).count();
        ensure!(
            count == 1,
            "{} has `old_string` {count} times, and must have it once",
            path.display()
        );
        self.write(WriteInput {
            path,
            content: text.replace(&input.old_string, &input.new_string),
        })
    }

    /// Searches a file or a folder. It passes over links, and whatever `read` would refuse.
    pub fn grep(&self, input: GrepInput) -> Result<String> {
        let pattern = Regex::new(&input.pattern)?;
        let root = self.resolve(&input.path.unwrap_or_default())?;
        ensure!(
            root.exists(),
            "cannot search {}: it does not exist",
            root.display()
        );

        let mut found = Matches::default();
        let entries = WalkDir::new(root).sort_by_file_name();
        for entry in entries.into_iter().flatten() {
            if entry.file_type().is_file()
                && let Ok(text) = read_text(entry.path())
            {
                found.search(&pattern, &entry.path().to_string_lossy(), &text);
            }
        }
        Ok(found.to_json(input.output_mode).to_string())
    }

    /// Where a path really leads, even if its end does not exist yet. It fails if the mode forbids going there.
    fn resolve(&self, path: &Path) -> Result<PathBuf> {
        let mut real = PathBuf::new();
        for part in self.workspace.join(path).components() {
            if part == Component::ParentDir {
                real.pop();
            } else {
                real.push(part);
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

/// What a search has found so far.
#[derive(Default)]
struct Matches {
    count: usize,
    files: Vec<String>,
    /// The first lines that match, each as `FILE:NUMBER:TEXT`.
    lines: Vec<String>,
}

impl Matches {
    fn search(&mut self, pattern: &Regex, file: &str, text: &str) {
        let count_before = self.count;
        for (index, line) in text.lines().enumerate() {
            let count_in_line = pattern.find_iter(line).count();
            self.count += count_in_line;
            if count_in_line > 0 && self.lines.len() < MAX_LISTED {
                self.lines.push(format!("{file}:{}:{line}", index + 1));
            }
        }
        if self.count > count_before {
            self.files.push(file.to_owned());
        }
    }

    fn to_json(&self, listing: Listing) -> Value {
        let listed_files: Vec<_> = self.files.iter().take(MAX_LISTED).collect();
        let content = (listing == Listing::Content).then(|| self.lines.join("\n"));
        let applied_limit = (self.lines.len() == MAX_LISTED).then_some(MAX_LISTED);
        json!({
            "numFiles": self.files.len(),
            "numMatches": self.count,
            "filenames": listed_files,
            "content": content,
            "appliedLimit": applied_limit,
        })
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

fn write_with_folders(path: &Path, content: &str) -> std::io::Result<()> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    fs::write(path, content)
}
