//! Finds a profile, among the built-in ones or in a file, and reads it.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use anyhow::{Context, Result, anyhow, bail};
use include_dir::{Dir, include_dir};
use toml::{Table, Value};

use super::mistake::{self, Mistake};
use super::{Profile, extends};
use crate::digest::sha256;
use crate::model::Head;
use crate::text::{one_line, read_typed, suggestion};

/// How many profiles may stand under one. It also ends a circle.
const MAX_ANCESTORS: usize = 10;

static FILES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/host/profiles");
static BUILT_IN: LazyLock<Vec<Arc<Profile>>> = LazyLock::new(|| {
    let mut profiles = Vec::new();
    for file in FILES.files() {
        let text = file.contents_utf8().unwrap_or_default();
        let profile = Profile::parse(file.path(), text).expect("built-in profiles are valid");
        profiles.push(Arc::new(profile));
    }
    profiles
});

impl Profile {
    pub fn built_in() -> &'static [Arc<Self>] {
        &BUILT_IN
    }

    /// The built-in agent that a request's User-Agent names.
    pub fn recognise(request: &Head) -> Option<&'static Arc<Self>> {
        let sent = request.header("user-agent")?;
        BUILT_IN.iter().find(|profile| match &profile.user_agent {
            Some(part) => sent.contains(part),
            None => false,
        })
    }

    /// The built-in profile with this name, or else the one in the file at this path.
    pub fn load(wanted: &str) -> Result<Arc<Self>> {
        if let Some(profile) = BUILT_IN.iter().find(|profile| profile.name == wanted) {
            return Ok(profile.clone());
        }
        let path = Path::new(wanted);
        if !path.is_file() {
            let hint = hint_for_unknown(wanted);
            bail!("{wanted:?} is neither a profile file nor a built-in agent{hint}");
        }

        let text = read_typed(path)?;
        let profile = Self::parse(path, &text)
            .with_context(|| format!("agent profile {}", one_line(wanted)))?;
        Ok(Arc::new(profile))
    }

    fn parse(path: &Path, text: &str) -> Result<Self> {
        let lineage = Lineage::read(path, text, 0)?;
        let mut profile: Self = if lineage.ancestors.is_empty() {
            toml::from_str(text)
                .map_err(|error| anyhow!(mistake::draw_toml_error(&error, path, text)))?
        } else {
            serde_path_to_error::deserialize(lineage.table)
                .map_err(|error| anyhow!(Mistake::of_merged(&error).draw(path, text)))?
        };

        profile.name = name_of(path);
        profile.ancestors = lineage.ancestors;
        profile.folder = folder_of(path).to_owned();
        profile.sha256 = sha256(lineage.texts);

        match profile.validate() {
            Ok(()) => Ok(profile),
            Err(mistake) => bail!(mistake.draw(path, text)),
        }
    }
}

/// A profile's keys, laid over those of the profiles that it extends.
struct Lineage {
    table: Table,
    /// The names of those profiles, the nearest first.
    ancestors: Vec<String>,
    /// The texts of all the files, end to end.
    texts: String,
}

impl Lineage {
    /// `depth` is how many profiles extend this one.
    fn read(path: &Path, text: &str, depth: usize) -> Result<Self> {
        let mut table: Table = toml::from_str(text)
            .map_err(|error| anyhow!(mistake::draw_toml_error(&error, path, text)))?;
        let wrong = |problem: String| anyhow!(Mistake::at(&["extends"], problem).draw(path, text));
        let wanted = match table.remove("extends") {
            None => {
                return Ok(Self {
                    table,
                    ancestors: Vec::new(),
                    texts: text.to_owned(),
                });
            }
            Some(Value::String(wanted)) => wanted,
            Some(_) => return Err(wrong("`extends` takes one name or path".into())),
        };
        if depth == MAX_ANCESTORS {
            return Err(wrong(format!(
                "`extends` goes in a circle, or through over {MAX_ANCESTORS} profiles"
            )));
        }

        let file = folder_of(path).join(&wanted);
        let mut lineage = if let Some(built_in) = FILES.get_file(format!("{wanted}.toml")) {
            let text = built_in.contents_utf8().unwrap_or_default();
            Self::read(built_in.path(), text, depth + 1)?
        } else if file.is_file() {
            let mut base = Self::read(&file, &read_typed(&file)?, depth + 1)?;
            extends::anchor(&mut base.table, folder_of(&std::path::absolute(&file)?));
            base
        } else {
            let names = Vec::from_iter(FILES.files().map(|file| name_of(file.path())));
            let nearest = suggestion(&wanted, names.iter().map(String::as_str));
            return Err(wrong(format!(
                "{wanted:?} is neither a profile file beside this one nor a built-in agent{nearest}"
            )));
        };
        extends::merge(&mut lineage.table, table);
        lineage.ancestors.insert(0, name_of(Path::new(&wanted)));
        lineage.texts += text;
        Ok(lineage)
    }
}

fn name_of(path: &Path) -> String {
    let stem = path.file_stem().unwrap_or_default();
    stem.to_string_lossy().into_owned()
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

fn hint_for_unknown(wanted: &str) -> String {
    let file = format!("{wanted}.toml");
    if Path::new(&file).is_file() {
        return format!("; pass --agent {file}");
    }
    let names = BUILT_IN.iter().map(|profile| profile.name.as_str());
    suggestion(wanted, names)
}
