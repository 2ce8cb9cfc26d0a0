//! Finds a profile, among the built-in ones or in a file, and reads it.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use anyhow::{Context, Result, anyhow, bail};
use include_dir::{Dir, include_dir};

use super::{Profile, mistake};
use crate::digest::sha256;
use crate::model::Head;
use crate::text::{one_line, read_typed, suggestion};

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
        let mut profile: Self = toml::from_str(text)
            .map_err(|error| anyhow!(mistake::draw_toml_error(&error, path, text)))?;

        let stem = path.file_stem().unwrap_or_default();
        profile.name = stem.to_string_lossy().into_owned();
        profile.folder = path.parent().unwrap_or(path).to_owned();
        profile.sha256 = sha256(text);

        match profile.validate() {
            Ok(()) => Ok(profile),
            Err(mistake) => bail!(mistake.draw(path, text)),
        }
    }
}

fn hint_for_unknown(wanted: &str) -> String {
    let file = format!("{wanted}.toml");
    if Path::new(&file).is_file() {
        return format!("; pass --agent {file}");
    }
    let names = BUILT_IN.iter().map(|profile| profile.name.as_str());
    suggestion(wanted, names)
}
