//! Loads a pack once, from a temporary folder, before it is published or pinned.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use tempfile::TempDir;

use super::contents::Contents;
use super::lock::Lock;
use super::paths;
use super::pin::Pin;
use super::source::Source;
use crate::components::catalog::{Change, Loader, Reserved, Sources, stem};
use crate::components::sandbox::{Component, Grants, Identity, Limits, World, data_folder};
use crate::redact::BuiltIn;

/// A pack whose components have been compiled.
pub struct Examined {
    pub parts: Vec<Part>,
    limits: Limits,
    folder: TempDir,
}

/// One script or component of a pack.
pub struct Part {
    /// Its name in the pack.
    pub file: String,
    /// Where it is for as long as the [`Examined`] lives.
    pub path: PathBuf,
    /// Absent for a script.
    pub compiled: Option<(Component, Identity)>,
}

impl Part {
    pub fn world(&self) -> World {
        match &self.compiled {
            Some((component, _)) => component.world,
            None => World::Scenario,
        }
    }
}

impl Examined {
    pub async fn new(contents: &Contents, limits: Limits) -> Result<Self> {
        let folder = tempfile::Builder::new()
            .prefix("parity-")
            .tempdir()
            .context("cannot make a temporary folder; check TMPDIR")?;
        contents.write_to(folder.path())?;

        let mut parts = Vec::new();
        for file in contents
            .files()
            .keys()
            .filter(|file| paths::is_loaded(file))
        {
            let path = folder.path().join(file);
            let mut compiled = None;
            if paths::is_component(file) {
                let loaded = Component::load(&path, None, limits).await;
                compiled = Some(loaded.context(file.clone())?);
            }
            parts.push(Part {
                file: file.clone(),
                path,
                compiled,
            });
        }
        Ok(Self {
            parts,
            limits,
            folder,
        })
    }

    /// The pin for the contents that were examined.
    pub fn pin(&self, contents: &Contents, source: Source, revision: String) -> Pin {
        let files_of = |world| self.parts_of(world).map(|part| part.file.clone()).collect();
        Pin {
            source,
            revision,
            digest: contents.digest(),
            providers: files_of(World::Provider),
            redactors: files_of(World::Redactor),
            files: contents.hashes().clone(),
        }
    }

    /// What would go wrong if the pack were loaded as `pin`, beside those of the `others` that are in the cache.
    pub async fn problems(&self, pin: &Pin, others: Option<&Lock>) -> Result<Vec<anyhow::Error>> {
        let mut sources = Sources {
            limits: self.limits,
            ..Sources::default()
        };
        for other in others.iter().flat_map(|lock| &lock.pins) {
            let scenarios = other.cached(World::Scenario, |_| true);
            sources.added.extend(scenarios.unwrap_or_default());
        }
        for world in [World::Scenario, World::Provider] {
            let files = pin.located_in(self.folder.path(), world);
            sources.added.extend(files);
        }

        let mut problems = Vec::new();
        for change in Loader::new(sources).refresh().await? {
            if let Change::Broken(problem) | Change::Clash(problem) = change {
                problems.push(problem);
            }
        }
        for part in self.parts_of(World::Redactor) {
            problems.extend(check_redactor(part).await.err());
        }
        Ok(problems)
    }

    fn parts_of(&self, world: World) -> impl Iterator<Item = &Part> {
        self.parts.iter().filter(move |part| part.world() == world)
    }
}

async fn check_redactor(part: &Part) -> Result<()> {
    let Part { file, path, .. } = part;
    let (component, _) = part.compiled.as_ref().context("a redactor is compiled")?;
    let grants = match data_folder(path) {
        Some(data) => Grants::default().with_data(&data)?,
        None => Grants::default(),
    };
    let described = component.granted(file, grants).describe().await;
    described.map_err(|fault| anyhow!("redactor {file}: {fault}"))?;

    Reserved::check(file, &stem(path), BuiltIn::ALL.map(BuiltIn::name))?;
    Ok(())
}
