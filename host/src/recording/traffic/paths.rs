//! Folders that are somewhere else in each run, and the markers that stand for them in a cassette.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::escaped;

const PREFIX: &str = "[PARITY_";
/// Text mentions these wherever a program runs, so they say nothing about the run.
const UNIVERSAL: [&str; 2] = ["/", "/tmp"];
/// Of two names for one folder, the earlier is used.
const PRECEDENCE: [&str; 3] = ["workspace", "home", "tmp"];

#[derive(Default)]
pub struct Paths {
    /// Longest first.
    spellings: Vec<Spelling>,
}

struct Spelling {
    name: String,
    marker: String,
    text: String,
    /// Whether the marker turns back into this spelling.
    usual: bool,
}

impl Paths {
    pub fn for_recording(folders: &BTreeMap<String, PathBuf>) -> Self {
        Self::new(
            folders
                .iter()
                .filter(|(_, path)| !UNIVERSAL.map(Path::new).contains(&path.as_path())),
        )
    }

    /// Maps only the folders that the recording mentions.
    pub fn for_replay(folders: &BTreeMap<String, PathBuf>, mentioned: &[String]) -> Result<Self> {
        let find = |name| {
            let advice = || {
                format!(
                    "the recording mentions the folder {name:?}; say where it is with --map {name}=DIR"
                )
            };
            folders.get_key_value(name).with_context(advice)
        };
        Ok(Self::new(
            mentioned.iter().map(find).collect::<Result<Vec<_>>>()?,
        ))
    }

    fn new<'a>(folders: impl IntoIterator<Item = (&'a String, &'a PathBuf)>) -> Self {
        let mut spellings = Vec::new();
        for (name, path) in folders {
            let given = path.components().collect::<PathBuf>().display().to_string();
            let real = path
                .canonicalize()
                .map_or(given.clone(), |real| real.display().to_string());
            let mut add = |suffix: &str, text: String, usual| {
                let marker = format!("{PREFIX}{}{suffix}]", name.to_uppercase());
                if !spellings
                    .iter()
                    .any(|known: &Spelling| known.marker == marker && known.text == text)
                {
                    spellings.push(Spelling {
                        name: name.clone(),
                        marker,
                        text,
                        usual,
                    });
                }
            };
            add("", given.clone(), true);
            [escaped(&given), escaped(&real), real.clone()]
                .into_iter()
                .for_each(|text| add("", text, false));
            // Agents name folders of their own after the workspace like this.
            if name == PRECEDENCE[0] {
                add(
                    "_DASHED",
                    real.replace(|c: char| !c.is_ascii_alphanumeric(), "-"),
                    true,
                );
            }
        }
        let rank = |name: &str| PRECEDENCE.iter().position(|known| *known == name);
        spellings.sort_by_key(|spelling| (Reverse(spelling.text.len()), rank(&spelling.name)));
        Self { spellings }
    }

    /// The text with markers in place of the folders, if it mentions any.
    pub fn hide(&self, text: &str) -> Option<String> {
        let mut hidden: Option<String> = None;
        for spelling in &self.spellings {
            hidden = spelling.hide(hidden.as_deref().unwrap_or(text)).or(hidden);
        }
        hidden
    }

    /// Puts this run's folders in place of the markers.
    pub fn restore(&self, mut text: String, in_json: bool) -> String {
        if text.contains(PREFIX) {
            for Spelling {
                marker, text: path, ..
            } in self.spellings.iter().filter(|spelling| spelling.usual)
            {
                text = text.replace(marker, &if in_json { escaped(path) } else { path.clone() });
            }
        }
        text
    }

    /// The names of the folders whose markers are in the text.
    pub fn mentioned<'a>(&'a self, text: &'a str) -> impl Iterator<Item = String> {
        self.spellings
            .iter()
            .filter(|spelling| text.contains(&spelling.marker))
            .map(|spelling| spelling.name.clone())
    }
}

impl Spelling {
    /// Replaces it only where it is whole: `/work/a` is in neither `/work/ab` nor `/home/work/a`.
    fn hide(&self, text: &str) -> Option<String> {
        let in_name = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-');
        let (mut hidden, mut kept) = (String::new(), 0);
        for start in memchr::memmem::find_iter(text.as_bytes(), &self.text) {
            let (before, after) = (&text[..start], &text[start + self.text.len()..]);
            let after_escape = ["\\n", "\\t", "\\r"]
                .iter()
                .any(|escape| before.ends_with(escape));
            let starts =
                after_escape || !before.ends_with(|c| in_name(c) || matches!(c, '.' | '~'));
            // The dashed name is only ever part of a path. Elsewhere it could be a flag.
            let placed = self.text.starts_with('/') || before.ends_with('/');
            if starts
                && placed
                && !after
                    .strip_prefix('.')
                    .unwrap_or(after)
                    .starts_with(in_name)
            {
                hidden.extend([&text[kept..start], &self.marker]);
                kept = start + self.text.len();
            }
        }
        (kept > 0).then(|| hidden + &text[kept..])
    }
}
