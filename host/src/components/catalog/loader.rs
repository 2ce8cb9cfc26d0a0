//! Turns folders of `.wasm` and `.toml` files into a catalog, and again when they change.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::lookup::Catalog;
use super::origin::Origin;
use super::pack::ScenarioPack;
use super::provider::Provider;
use super::reserved;
use super::survey::{Found, Sources, Survey, has_extension, stem};
use crate::components::builtin;
use crate::components::sandbox::{Component, Fault, Grants, World, data_folder};
use crate::model::Source;
use crate::text::{read_typed, warn};

const MAX_SCRIPT_BYTES: u64 = 4 << 20;

/// What became of one file when the folders were loaded.
pub enum Change {
    Loaded(PathBuf),
    Removed(PathBuf),
    /// It does not load. Its last good version, if there is one, goes on serving.
    Broken(anyhow::Error),
    /// It is sound, but claims a name that another file has. Its last version goes on serving.
    Clash(anyhow::Error),
}

impl Change {
    /// Prints a warning if a file that has changed cannot be put in service.
    pub fn warn_if_broken(&self) {
        if let Self::Broken(error) | Self::Clash(error) = self {
            warn(&format!("{error:#}\n  any earlier version goes on serving"));
        }
    }
}

pub struct Loader {
    sources: Sources,
    built_in_packs: Vec<Arc<ScenarioPack>>,
    built_in_providers: Vec<Arc<Provider>>,
    interpreter: Arc<Component>,
    files: BTreeMap<PathBuf, File>,
    /// Which file has each scenario name, provider name and route.
    owners: HashMap<String, PathBuf>,
}

#[derive(Default)]
struct File {
    /// What the file looked like when it was last read.
    seen: Option<Found>,
    serving: Option<Item>,
    /// A newer version that has been loaded, but is held back by a clash.
    waiting: Option<Candidate>,
    is_broken: bool,
}

/// What a file holds, before it is put in service.
struct Candidate {
    item: Item,
    /// The names and routes that no other file may have, as an error words them.
    claims: Vec<String>,
}

enum Item {
    ScenarioPack(Arc<ScenarioPack>),
    Provider(Arc<Provider>),
}

impl Loader {
    pub fn new(sources: Sources) -> Self {
        let limits = sources.limits;
        let mut built_in_packs = Vec::new();
        for component in builtin::all(World::Scenario, limits) {
            let name = component.label.clone();
            let pack = ScenarioPack::new(&name, Origin::BuiltIn, component, Source::default());
            built_in_packs.push(pack);
        }
        let mut built_in_providers = Vec::new();
        for component in builtin::all(World::Provider, limits) {
            let name = component.label.clone();
            built_in_providers.push(Provider::new(&name, Origin::BuiltIn, component));
        }
        Self {
            sources,
            built_in_packs,
            built_in_providers,
            interpreter: builtin::script_interpreter(limits).into(),
            files: BTreeMap::new(),
            owners: HashMap::new(),
        }
    }

    /// Loads the folders once. Any file that does not load is an error.
    pub async fn load(sources: Sources) -> Result<Arc<Catalog>> {
        Ok(Self::loaded(sources).await?.catalog())
    }

    /// A loader that has loaded every file. Any that does not load is an error.
    pub async fn loaded(sources: Sources) -> Result<Self> {
        let mut loader = Self::new(sources);
        let mut problems = Vec::new();
        for change in loader.refresh().await? {
            if let Change::Broken(error) | Change::Clash(error) = change {
                problems.push(format!("{error:#}"));
            }
        }
        ensure!(problems.is_empty(), problems.join("\n"));
        Ok(loader)
    }

    /// Loads all that has changed since the last time.
    pub async fn refresh(&mut self) -> Result<Vec<Change>> {
        let survey = self.survey()?;
        Ok(self.apply(&survey).await)
    }

    pub(super) fn survey(&self) -> Result<Survey> {
        Survey::take(&self.sources)
    }

    /// Brings the loaded files into line with a survey.
    pub(super) async fn apply(&mut self, survey: &Survey) -> Vec<Change> {
        let mut changes = self.unload_missing(survey);
        let mut edited = Vec::new();
        let mut only_read_again = HashSet::new();
        for (path, found) in &survey.files {
            let seen = self.files.get(path).and_then(|file| file.seen);
            let is_edited = seen.is_none_or(|seen| seen.version != found.version);
            // A file that was fresh when it was read may have changed since without a trace.
            let is_doubtful = seen.is_some_and(|seen| seen.is_fresh);
            if !is_edited && !is_doubtful {
                continue;
            }
            let read = self.read(path, *found).await;
            if is_edited {
                edited.push(path);
                changes.extend(read.err().map(Change::Broken));
            } else {
                only_read_again.insert(path);
            }
        }
        for path in self.admit() {
            if !only_read_again.contains(&path) {
                changes.push(Change::Loaded(path));
            }
        }
        for path in edited {
            changes.extend(self.clash(path).map(Change::Clash));
        }
        changes
    }

    fn unload_missing(&mut self, survey: &Survey) -> Vec<Change> {
        self.owners
            .retain(|_, owner| survey.files.contains_key(owner));
        let missing = self
            .files
            .extract_if(.., |path, _| !survey.files.contains_key(path));
        missing.map(|(path, _)| Change::Removed(path)).collect()
    }

    /// Loads a file, and leaves what it holds waiting to be admitted.
    async fn read(&mut self, path: &Path, found: Found) -> Result<()> {
        let opened = match found.world {
            World::Provider => self.open_provider(path).await,
            _ => self.open_scenarios(path).await,
        };
        let opened = match opened {
            Ok(candidate) => self.check_names(&candidate.item).await.map(|()| candidate),
            Err(error) => Err(error),
        };
        let file = self.files.entry(path.to_owned()).or_default();
        file.seen = Some(found);
        file.is_broken = opened.is_err();
        match opened {
            Ok(candidate) => {
                file.waiting = Some(candidate);
                Ok(())
            }
            Err(error) => {
                file.waiting = None;
                Err(error)
            }
        }
    }

    /// Refuses a file of an added pack that would take a built-in's name. The user's own files may.
    async fn check_names(&self, item: &Item) -> Result<()> {
        match item {
            Item::ScenarioPack(pack) => reserved::check_pack(pack, &self.built_in_packs).await,
            Item::Provider(provider) => {
                reserved::check_provider(provider, &self.built_in_providers)
            }
        }
    }

    /// Puts in service each waiting file that clashes with no other, and returns their paths.
    fn admit(&mut self) -> Vec<PathBuf> {
        let mut admitted = Vec::new();
        for (path, file) in &mut self.files {
            let is_free =
                |candidate: &mut Candidate| rival(&self.owners, path, candidate).is_none();
            let Some(candidate) = file.waiting.take_if(is_free) else {
                continue;
            };
            if file.serving.is_some() {
                self.owners.retain(|_, owner| owner != path);
            }
            file.serving = Some(candidate.item);
            for claim in candidate.claims {
                self.owners.insert(claim, path.clone());
            }
            admitted.push(path.clone());
        }
        // A new version may have given up a name that another file waits for.
        if !admitted.is_empty() {
            admitted.extend(self.admit());
        }
        admitted
    }

    /// Why the file is still waiting, if it is.
    fn clash(&self, path: &Path) -> Option<anyhow::Error> {
        let candidate = self.files.get(path)?.waiting.as_ref()?;
        let (claim, owner) = rival(&self.owners, path, candidate)?;
        let is_added = |path: &Path| self.sources.added.contains_key(path);
        let advice = if is_added(owner) || is_added(path) {
            "rename your own, or take an added pack out of parity.lock"
        } else {
            "rename or remove one"
        };
        Some(anyhow!(
            "{} and {} both define {claim}; {advice}",
            self.origin(owner),
            self.origin(path)
        ))
    }

    fn origin(&self, path: &Path) -> Origin {
        match self.sources.added.get(path) {
            Some(added) => Origin::Added(added.clone()),
            None if has_extension(path, "toml") => Origin::Script(path.into()),
            None => Origin::Compiled(path.into()),
        }
    }

    /// What is in service now.
    pub fn catalog(&self) -> Arc<Catalog> {
        let mut catalog = Catalog::new(self.interpreter.clone());
        for (path, file) in &self.files {
            match &file.serving {
                Some(Item::ScenarioPack(pack)) => catalog.packs.push(pack.clone()),
                Some(Item::Provider(provider)) => catalog.providers.push(provider.clone()),
                None => {}
            }
            if file.is_broken || file.waiting.is_some() {
                let name = path.file_name().unwrap_or_default();
                catalog.broken.push(name.display().to_string());
            }
        }
        for pack in &self.built_in_packs {
            match catalog.packs.iter().find(|other| other.name == pack.name) {
                Some(other) => catalog.replaced.push(other.clone()),
                None => catalog.packs.push(pack.clone()),
            }
        }
        for provider in &self.built_in_providers {
            let has_its_name = |other: &Arc<Provider>| other.name == provider.name;
            if !catalog.providers.iter().any(has_its_name) {
                catalog.providers.push(provider.clone());
            }
        }
        Arc::new(catalog)
    }

    async fn open_provider(&self, path: &Path) -> Result<Candidate> {
        let origin = self.origin(path);
        let label = origin.to_string();
        let (component, _) = Component::load(path, Some(World::Provider), self.sources.limits)
            .await
            .context(label.clone())?;
        let component = component.granted(&label, Grants::default());
        let provider = Provider::new(&stem(path), origin, component);
        let mut claims = Vec::new();
        for route in &provider.description().await?.routes {
            // A route that asks for a header can share its path.
            if route.header.is_none() {
                claims.push(format!("the route {} {}", route.method, route.path));
            }
        }
        claims.push(format!("the provider {:?}", provider.name));
        Ok(Candidate {
            item: Item::Provider(provider),
            claims,
        })
    }

    async fn open_scenarios(&self, path: &Path) -> Result<Candidate> {
        let pack = self
            .open_pack(path)
            .await
            .with_context(|| self.origin(path).to_string())?;
        let is_script = pack.origin.is_script();
        let claims = match pack.scenarios().await {
            Ok(scenarios) => scenarios
                .map(|scenario| format!("the scenario {:?}", scenario.name))
                .collect(),
            // The interpreter's messages start with the file and the line.
            Err(error) if is_script && matches!(error.fault, Fault::Reported(_)) => {
                bail!(error.fault)
            }
            Err(error) => bail!(error),
        };
        Ok(Candidate {
            item: Item::ScenarioPack(pack),
            claims,
        })
    }

    /// Opens a script or a compiled scenario pack, with the right to read its data folder.
    pub async fn open_pack(&self, path: &Path) -> Result<Arc<ScenarioPack>> {
        let name = stem(path);
        let origin = self.origin(path);
        let label = origin.to_string();
        let grants = match data_folder(path) {
            Some(data) => Grants::default().with_data(&data)?,
            None => Grants::default(),
        };
        if origin.is_script() {
            let interpreter = self.interpreter.granted(&label, grants);
            let source = read_script(path, &origin)?;
            return Ok(ScenarioPack::new(&name, origin, interpreter, source));
        }
        let (component, _) =
            Component::load(path, Some(World::Scenario), self.sources.limits).await?;
        let component = component.granted(&label, grants);
        Ok(ScenarioPack::new(
            &name,
            origin,
            component,
            Source::default(),
        ))
    }
}

fn read_script(path: &Path, origin: &Origin) -> Result<Source> {
    let metadata = path.metadata()?;
    ensure!(metadata.is_file(), "it is not a regular file");
    ensure!(
        metadata.len() <= MAX_SCRIPT_BYTES,
        "size limit: a script is at most {} MiB",
        MAX_SCRIPT_BYTES >> 20
    );
    // The interpreter names a script by the end of this path, and shows it in messages.
    let shown = match origin {
        Origin::Added(added) => format!("{}/{}", added.source, added.file),
        _ => path.display().to_string(),
    };
    Ok(Source {
        text: read_typed(path)?,
        path: shown,
        inline: false,
    })
}

/// A claim of the candidate that another file than `path` holds, and that file.
fn rival<'a>(
    owners: &'a HashMap<String, PathBuf>,
    path: &Path,
    candidate: &Candidate,
) -> Option<(&'a String, &'a PathBuf)> {
    let claims = candidate.claims.iter();
    claims
        .filter_map(|claim| owners.get_key_value(claim))
        .find(|(_, owner)| *owner != path)
}
