//! Turns folders of `.wasm` and `.toml` files into a catalog, and again when they change.

use std::collections::{BTreeMap, HashMap};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::{Catalog, Origin, Provider, ScenarioPack};
use crate::components::builtin;
use crate::components::sandbox::{Component, Fault, Grants, Limits, World, data_folder};
use crate::model::Source;

const MAX_FILES: usize = 5000;
/// Each takes memory for as long as it is loaded.
const MAX_COMPILED: usize = 200;
const MAX_SCRIPT_BYTES: u64 = 4 << 20;
/// A component of this size takes about a second to compile.
const SLOW_BYTES: u64 = 1 << 20;
/// TOML files that are not scripts, and that a scenarios folder may well hold.
const NOT_SCRIPTS: [&str; 5] = ["Cargo", "parity", "pyproject", "rustfmt", "rust-toolchain"];

/// Where to load from, besides the built-ins.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    pub scenarios: Vec<PathBuf>,
    pub providers: Vec<PathBuf>,
    pub limits: Limits,
}

pub enum Change {
    Loaded(PathBuf),
    Removed(PathBuf),
    /// The last good version, if there is one, goes on serving.
    Broken(anyhow::Error),
    /// As `Broken`, but the file is sound, and claims a name that another file has.
    Clash(anyhow::Error),
}

pub struct Loader {
    pub(super) sources: Sources,
    built_in: Catalog,
    interpreter: Component,
    files: BTreeMap<PathBuf, File>,
    /// Which file has each scenario name, provider name and route.
    claims: HashMap<String, PathBuf>,
}

#[derive(Default)]
struct File {
    stamp: Stamp,
    serving: Option<Item>,
    /// Loaded, but held back by a clash.
    waiting: Option<(Item, Vec<String>)>,
    broken: bool,
}

enum Item {
    ScenarioPack(Arc<ScenarioPack>),
    Provider(Arc<Provider>),
}

/// For the file and for its data folder: inode, size and change time.
type Stamp = [Option<(u64, u64, i64, i64)>; 2];

impl Loader {
    pub fn new(sources: Sources) -> Self {
        let limits = sources.limits;
        let pack = |c: Component| {
            ScenarioPack::new(&c.label.clone(), Origin::BuiltIn, c, Source::default())
        };
        let provider = |c: Component| Provider::new(&c.label.clone(), Origin::BuiltIn, c);
        let built_in = Catalog {
            packs: builtin::all(World::Scenario, limits)
                .into_iter()
                .map(pack)
                .collect(),
            providers: builtin::all(World::Provider, limits)
                .into_iter()
                .map(provider)
                .collect(),
            ..Catalog::default()
        };
        let interpreter = builtin::script_interpreter(limits);
        Self {
            sources,
            built_in,
            interpreter,
            files: BTreeMap::new(),
            claims: HashMap::new(),
        }
    }

    /// Loads once. Any file that does not load is an error.
    pub async fn load(sources: Sources) -> Result<Arc<Catalog>> {
        let mut loader = Self::new(sources);
        let problems = loader
            .refresh()
            .await?
            .into_iter()
            .filter_map(|change| match change {
                Change::Broken(error) | Change::Clash(error) => Some(format!("{error:#}")),
                Change::Loaded(_) | Change::Removed(_) => None,
            });
        let problems: Vec<_> = problems.collect();
        ensure!(problems.is_empty(), problems.join("\n"));
        Ok(loader.catalog())
    }

    /// Loads all that has changed since the last call.
    pub async fn refresh(&mut self) -> Result<Vec<Change>> {
        let mut all = Vec::new();
        self.refresh_by_steps(|_, changes| all.extend(changes))
            .await?;
        Ok(all)
    }

    /// As [`Self::refresh`], but reports before each file that is slow to compile, so that the
    /// quick ones need not wait for it.
    pub async fn refresh_by_steps(
        &mut self,
        mut report: impl FnMut(&Self, Vec<Change>),
    ) -> Result<()> {
        let found = self.scan()?;
        let gone: Vec<_> = self
            .files
            .extract_if(.., |path, _| !found.contains_key(path))
            .collect();
        self.claims.retain(|_, path| found.contains_key(path));
        let mut changes: Vec<_> = gone
            .into_iter()
            .map(|(path, _)| Change::Removed(path))
            .collect();

        let is_slow = |stamp: &Stamp| stamp[0].is_some_and(|(_, size, ..)| size > SLOW_BYTES);
        let mut changed: Vec<_> = found
            .into_iter()
            .map(|(path, world)| (stamp(&path), path, world))
            .collect();
        changed.retain(|(stamp, path, _)| {
            self.files.get(path).is_none_or(|file| file.stamp != *stamp)
        });
        changed.sort_by_key(|(stamp, ..)| is_slow(stamp));
        for (stamp, path, world) in &changed {
            if is_slow(stamp) {
                changes.extend(self.admit());
                report(self, std::mem::take(&mut changes));
            }
            let loaded = self.open(path, *world).await;
            let file = self.files.entry(path.clone()).or_default();
            (file.stamp, file.broken) = (*stamp, loaded.is_err());
            file.waiting = loaded
                .map_err(|error| changes.push(Change::Broken(error)))
                .ok();
        }
        changes.extend(self.admit());
        for (_, path, _) in &changed {
            let waiting = self.files[path].waiting.as_ref();
            if let Some((claim, other)) =
                waiting.and_then(|(_, claims)| clash(&self.claims, path, claims))
            {
                let (other, path) = (other.display(), path.display());
                changes.push(Change::Clash(anyhow!(
                    "{other} and {path} both define {claim}; rename or remove one"
                )));
            }
        }
        report(self, changes);
        Ok(())
    }

    /// Puts in service each waiting file that clashes with no other.
    fn admit(&mut self) -> Vec<Change> {
        let mut admitted = Vec::new();
        for (path, file) in &mut self.files {
            if let Some((item, claims)) = file
                .waiting
                .take_if(|(_, claims)| clash(&self.claims, path, claims).is_none())
            {
                if file.serving.replace(item).is_some() {
                    self.claims.retain(|_, owner| owner != path);
                }
                self.claims
                    .extend(claims.into_iter().map(|claim| (claim, path.clone())));
                admitted.push(Change::Loaded(path.clone()));
            }
        }
        // A new version may have given up a name that another file waits for.
        if !admitted.is_empty() {
            admitted.extend(self.admit());
        }
        admitted
    }

    pub fn catalog(&self) -> Arc<Catalog> {
        let mut catalog = Catalog::default();
        for (path, file) in &self.files {
            match &file.serving {
                Some(Item::ScenarioPack(pack)) => catalog.packs.push(pack.clone()),
                Some(Item::Provider(provider)) => catalog.providers.push(provider.clone()),
                None => {}
            }
            if file.broken || file.waiting.is_some() {
                catalog
                    .broken
                    .push(path.file_name().unwrap_or_default().display().to_string());
            }
        }
        for pack in &self.built_in.packs {
            match catalog.packs.iter().find(|other| other.name == pack.name) {
                Some(other) => catalog.replaced.push(other.clone()),
                None => catalog.packs.push(pack.clone()),
            }
        }
        for provider in &self.built_in.providers {
            if catalog
                .providers
                .iter()
                .all(|other| other.name != provider.name)
            {
                catalog.providers.push(provider.clone());
            }
        }
        Arc::new(catalog)
    }

    fn scan(&self) -> Result<BTreeMap<PathBuf, World>> {
        let mut found = BTreeMap::new();
        for (world, folders) in [
            (World::Scenario, &self.sources.scenarios),
            (World::Provider, &self.sources.providers),
        ] {
            for folder in folders {
                ensure!(
                    !folder.is_file(),
                    "{} is a file; pass its folder with --{world}s",
                    folder.display()
                );
                let listing = folder.read_dir();
                for entry in listing.with_context(|| {
                    format!("cannot list the {world}s folder {}", folder.display())
                })? {
                    let path = entry?.path();
                    let script = world == World::Scenario
                        && has_extension(&path, "toml")
                        && !NOT_SCRIPTS.contains(&&*stem(&path));
                    if (script || has_extension(&path, "wasm")) && !stem(&path).starts_with('.') {
                        let again = found
                            .insert(path, world)
                            .is_some_and(|earlier| earlier != world);
                        ensure!(
                            !again,
                            "{} is given for both scenarios and providers; use two folders",
                            folder.display()
                        );
                    }
                    ensure!(
                        found.len() <= MAX_FILES,
                        "{} has over {MAX_FILES} files to load",
                        folder.display()
                    );
                }
            }
        }
        let compiled = found
            .keys()
            .filter(|path| has_extension(path, "wasm"))
            .count();
        ensure!(
            compiled <= MAX_COMPILED,
            "there are {compiled} components to load, and the limit is {MAX_COMPILED}"
        );
        Ok(found)
    }

    /// Loads a file, and lists the names that it claims.
    async fn open(&self, path: &Path, world: World) -> Result<(Item, Vec<String>)> {
        let located = |error: anyhow::Error| error.context(path.display().to_string());
        if world == World::Provider {
            let (component, _) = Component::load(path, Some(world), self.sources.limits)
                .await
                .map_err(located)?;
            let provider = Provider::new(&stem(path), Origin::Compiled(path.into()), component);
            let routes = provider
                .description()
                .await?
                .routes
                .iter()
                .filter(|route| route.header.is_none());
            let mut claims: Vec<_> = routes
                .map(|route| format!("the route {} {}", route.method, route.path))
                .collect();
            claims.push(format!("the provider {:?}", provider.name));
            return Ok((Item::Provider(provider), claims));
        }
        let pack = self.open_pack(path).await.map_err(located)?;
        let claims = match pack.scenarios().await {
            Ok(scenarios) => scenarios
                .map(|scenario| format!("the scenario {:?}", scenario.name))
                .collect(),
            // The interpreter's messages start with the file and the line.
            Err(error)
                if matches!(
                    (&pack.origin, &error.fault),
                    (Origin::Script(_), Fault::Reported(_))
                ) =>
            {
                bail!(error.fault)
            }
            Err(error) => bail!(error),
        };
        Ok((Item::ScenarioPack(pack), claims))
    }

    pub async fn open_pack(&self, path: &Path) -> Result<Arc<ScenarioPack>> {
        let label = path.display().to_string();
        let grants = data_folder(path).map_or(Ok(Grants::default()), |data| {
            Grants::default().with_data(&data)
        })?;
        if has_extension(path, "toml") {
            let metadata = path.metadata()?;
            ensure!(metadata.is_file(), "it is not a regular file");
            ensure!(
                metadata.len() <= MAX_SCRIPT_BYTES,
                "size limit: a script is at most {} MiB",
                MAX_SCRIPT_BYTES >> 20
            );
            let source = Source {
                text: crate::text::read_typed(path)?,
                path: label.clone(),
                inline: false,
            };
            return Ok(ScenarioPack::new(
                &stem(path),
                Origin::Script(path.into()),
                self.interpreter.granted(&label, grants),
                source,
            ));
        }
        let (component, _) =
            Component::load(path, Some(World::Scenario), self.sources.limits).await?;
        Ok(ScenarioPack::new(
            &stem(path),
            Origin::Compiled(path.into()),
            component.granted(&label, grants),
            Source::default(),
        ))
    }
}

fn clash<'a>(
    held: &'a HashMap<String, PathBuf>,
    path: &Path,
    claims: &[String],
) -> Option<(&'a String, &'a PathBuf)> {
    claims
        .iter()
        .filter_map(|claim| held.get_key_value(claim))
        .find(|(_, owner)| *owner != path)
}

fn stamp(path: &Path) -> Stamp {
    let of = |metadata: std::fs::Metadata| {
        (
            metadata.ino(),
            metadata.size(),
            metadata.ctime(),
            metadata.ctime_nsec(),
        )
    };
    [
        path.metadata().ok().map(of),
        path.with_extension("data").symlink_metadata().ok().map(of),
    ]
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension()
        .is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

fn stem(path: &Path) -> std::borrow::Cow<'_, str> {
    path.file_stem().unwrap_or_default().to_string_lossy()
}
