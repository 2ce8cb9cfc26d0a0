//! Folders that are somewhere else in each run, and the markers that stand for them in a cassette.
//!
//! The recorder hides each folder behind its marker. Replay does the same to a request before it
//! matches it, and restores this run's folders in the answer.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use memchr::memmem;

use super::json::escaped;

/// How every marker begins.
const PREFIX: &str = "[PARITY_";
/// Text mentions these folders wherever a program runs, so they say nothing about the run.
const UNIVERSAL: [&str; 2] = ["/", "/tmp"];
const WORKSPACE: &str = "workspace";
/// The server's own URL moves between runs as a folder does. No user can give a folder this name.
const SERVER: &str = "server_url";
/// Of two names for one folder, the earlier is used. A name that the user chose comes before all.
const PRECEDENCE: [&str; 3] = [WORKSPACE, "home", "tmp"];

/// The folders of one run, and their markers.
#[derive(Default)]
pub struct Paths {
    /// What is hidden. The longest comes first, so that a folder inside another gets its own marker.
    hidden: Vec<Spelling>,
    /// What the markers turn back into. Of two spellings with one marker, the first is used.
    restored: Vec<Spelling>,
    /// Whether the server's URL is mapped too, which only a request can tell.
    pub maps_server: bool,
}

/// One way in which a text may name a folder.
#[derive(Clone, Debug, PartialEq)]
pub struct Spelling {
    /// The folder's name, such as `workspace`.
    pub name: String,
    pub marker: String,
    pub text: String,
}

/// What kind of text a folder is restored in.
#[derive(Clone, Copy)]
pub enum Syntax {
    Plain,
    /// The marker is inside a JSON string, so the folder must be escaped.
    Json,
}

impl Paths {
    /// Maps the folders, which are given by name.
    pub fn for_recording(folders: &BTreeMap<String, PathBuf>) -> Self {
        let mut paths = Self {
            maps_server: true,
            ..Self::default()
        };
        for (name, folder) in folders {
            if !UNIVERSAL.map(Path::new).contains(&folder.as_path()) {
                paths.add(name, folder);
            }
        }
        paths.sorted()
    }

    /// Maps only the folders that the recording mentions, and fails if one of them is not given.
    pub fn for_replay(folders: &BTreeMap<String, PathBuf>, mentioned: &[String]) -> Result<Self> {
        let mut paths = Self::default();
        for name in mentioned {
            if name == SERVER {
                paths.maps_server = true;
                continue;
            }
            let folder = folders.get(name).with_context(|| {
                format!(
                    "the recording mentions the folder {name:?}; say where it is with --map {name}=DIR"
                )
            })?;
            paths.add(name, folder);
        }
        Ok(paths.sorted())
    }

    /// Also maps the URL by which a client has reached the server.
    pub fn with_server(&self, url: String) -> Self {
        let server = Spelling {
            name: SERVER.into(),
            marker: format!("{PREFIX}{}]", SERVER.to_uppercase()),
            text: url,
        };
        let server = std::slice::from_ref(&server);
        Self {
            hidden: [server, &self.hidden].concat(),
            restored: [server, &self.restored].concat(),
            maps_server: true,
        }
    }

    /// Hides only the `former` spellings, which are those of the recording's own run, and restores them.
    pub fn as_recorded(&self, former: &[Spelling]) -> Self {
        let is_escaped = |spelling: &&Spelling| spelling.text.contains('\\');
        let plain = former.iter().filter(|spelling| !is_escaped(spelling));
        let server = self.hidden.iter().filter(|spelling| !spelling.is_folder());
        let paths = Self {
            hidden: server.chain(former).cloned().collect(),
            restored: plain.chain(&self.restored).cloned().collect(),
            maps_server: self.maps_server,
        };
        paths.sorted()
    }

    /// Hides the `former` spellings as well as this run's, and restores this run's.
    pub fn also_hiding(&self, former: &[Spelling]) -> Self {
        let paths = Self {
            hidden: [former, &self.hidden].concat(),
            restored: self.restored.clone(),
            maps_server: self.maps_server,
        };
        paths.sorted()
    }

    fn add(&mut self, name: &str, folder: &Path) {
        let tidied: PathBuf = folder.components().collect();
        let given = tidied.display().to_string();
        let real = match folder.canonicalize() {
            Ok(real) => real.display().to_string(),
            Err(_) => given.clone(),
        };
        let spelling = |suffix: &str, text: &str| Spelling {
            name: name.into(),
            marker: format!("{PREFIX}{}{suffix}]", name.to_uppercase()),
            text: text.into(),
        };

        self.restored.push(spelling("", &given));
        for text in [&given, &escaped(&given), &escaped(&real), &real] {
            let spelling = spelling("", text);
            if !self.hidden.contains(&spelling) {
                self.hidden.push(spelling);
            }
        }

        // Agents name folders of their own after the workspace, with dashes for its slashes.
        if name == WORKSPACE {
            let dashed = real.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
            self.hidden.push(spelling("_DASHED", &dashed));
            self.restored.push(spelling("_DASHED", &dashed));
        }
    }

    fn sorted(mut self) -> Self {
        self.hidden.sort_by_key(|spelling| {
            let rank = PRECEDENCE.iter().position(|name| *name == spelling.name);
            (Reverse(spelling.text.len()), rank)
        });
        self
    }

    /// Whether no folder is mapped.
    pub fn is_empty(&self) -> bool {
        self.restored.is_empty()
    }

    /// The text with markers in place of the folders, if it mentions any.
    pub fn hide(&self, text: &str) -> Option<String> {
        let mut hidden: Option<String> = None;
        for spelling in &self.hidden {
            let so_far = hidden.as_deref().unwrap_or(text);
            if let Some(changed) = spelling.hide(so_far) {
                hidden = Some(changed);
            }
        }
        hidden
    }

    /// Puts the folders in place of the markers.
    pub fn restore(&self, mut text: String, syntax: Syntax) -> String {
        if !text.contains(PREFIX) {
            return text;
        }
        for spelling in &self.restored {
            text = match syntax {
                Syntax::Plain => text.replace(&spelling.marker, &spelling.text),
                Syntax::Json => text.replace(&spelling.marker, &escaped(&spelling.text)),
            };
        }
        text
    }

    /// The spellings whose markers are in the text.
    pub fn marked_in(&self, text: &[u8]) -> Vec<&Spelling> {
        let has = |word: &str| memmem::find(text, word.as_bytes()).is_some();
        if !has(PREFIX) {
            return Vec::new();
        }
        let spellings = self.hidden.iter();
        spellings.filter(|spelling| has(&spelling.marker)).collect()
    }
}

impl Spelling {
    /// Whether it stands for a folder, and not for the server's URL.
    pub fn is_folder(&self) -> bool {
        self.name != SERVER
    }

    /// The text with the marker wherever this spelling is a whole path, if it is anywhere.
    fn hide(&self, text: &str) -> Option<String> {
        let mut hidden = String::new();
        let mut copied = 0;

        for start in memmem::find_iter(text.as_bytes(), &self.text) {
            let end = start + self.text.len();
            if is_whole_path(text, start..end) {
                hidden.push_str(&text[copied..start]);
                hidden.push_str(&self.marker);
                copied = end;
            }
        }

        if copied == 0 {
            return None;
        }
        hidden.push_str(&text[copied..]);
        Some(hidden)
    }
}

/// Whether this part of the text names a folder: `/work/a` does so in neither `/work/ab` nor `/home/work/a`.
pub fn is_whole_path(text: &str, part: Range<usize>) -> bool {
    let before = &text[..part.start];
    let after = &text[part.end..];
    let in_name = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-');

    let follows_escape = ["\\n", "\\t", "\\r"]
        .iter()
        .any(|escape| before.ends_with(escape));
    let follows_path = before.ends_with(|c| in_name(c) || matches!(c, '.' | '~'));
    let starts = follows_escape || !follows_path;

    // A dashed name is only ever part of a path. Elsewhere it could be a flag.
    let is_in_path = !text[part].starts_with('-') || before.ends_with('/');

    // A full stop goes on the name only if more of the name follows it.
    let goes_on = after
        .strip_prefix('.')
        .unwrap_or(after)
        .starts_with(in_name);

    starts && is_in_path && !goes_on
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    pub fn paths(folders: &[(&str, &str)]) -> Paths {
        let folders = folders.iter();
        let by_name = folders.map(|&(name, folder)| (name.into(), folder.into()));
        Paths::for_recording(&by_name.collect())
    }

    #[test]
    fn only_a_whole_path_is_hidden() {
        let paths = paths(&[("workspace", "/none/a")]);
        assert_eq!(
            paths
                .hide(r"in /none/a. See\n/none/a/b, x/-none-a/y")
                .unwrap(),
            r"in [PARITY_WORKSPACE]. See\n[PARITY_WORKSPACE]/b, x/[PARITY_WORKSPACE_DASHED]/y"
        );
        for other in [
            "/none/ab",
            "/none/a.txt",
            "/up/none/a",
            "~/none/a",
            "-none-a",
        ] {
            assert_eq!(paths.hide(other), None, "{other}");
        }
    }

    #[test]
    fn the_inner_folder_and_then_the_workspace_come_first() {
        let nested = paths(&[("home", "/none"), ("tmp", "/none/t")]);
        assert_eq!(
            nested.hide("/none/t/x /none/u").unwrap(),
            "[PARITY_TMP]/x [PARITY_HOME]/u"
        );
        let same = paths(&[("home", "/none"), ("workspace", "/none"), ("tmp", "/tmp")]);
        assert_eq!(same.hide("/none /tmp").unwrap(), "[PARITY_WORKSPACE] /tmp");
    }

    #[test]
    fn a_folder_is_escaped_where_it_is_restored_in_json() {
        let paths = paths(&[("data", "/none/\"é")]);
        let restored = |syntax| paths.restore("[PARITY_DATA]".into(), syntax);
        assert_eq!(restored(Syntax::Plain), "/none/\"é");
        assert_eq!(restored(Syntax::Json), r#"/none/\"\u00e9"#);
        assert_eq!(
            paths.hide(&restored(Syntax::Json)).unwrap(),
            "[PARITY_DATA]"
        );
    }

    #[test]
    fn replay_needs_each_folder_that_the_recording_mentions() {
        let error = Paths::for_replay(&BTreeMap::new(), &["data".into()]).err();
        assert!(error.unwrap().to_string().contains("--map data=DIR"));
    }
}
