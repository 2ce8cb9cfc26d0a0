//! A look at the drop-in folders: which files there are to load, and whether any has changed since.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};

use super::origin::Added;
use crate::components::sandbox::{Limits, World};

const MAX_FILES: usize = 5000;
/// Each compiled component takes memory for as long as it is loaded.
pub const MAX_COMPILED: usize = 200;
/// TOML files that are not scripts, and that a scenarios folder may well hold.
const NOT_SCRIPTS: [&str; 5] = ["Cargo", "parity", "pyproject", "rustfmt", "rust-toolchain"];
/// A file system's clock moves in ticks, and two changes within one tick get the same time.
pub const CLOCK_TICK: Duration = Duration::from_millis(15);
/// The tick of a file system that keeps only whole seconds.
const COARSE_CLOCK_TICK: Duration = Duration::from_secs(2);

/// Where to load from, besides the built-ins.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    pub scenarios: Vec<PathBuf>,
    pub providers: Vec<PathBuf>,
    /// The files of added packs, by where they are. Their digests have been checked.
    pub added: BTreeMap<PathBuf, Added>,
    pub limits: Limits,
}

#[derive(Default)]
pub struct Survey {
    pub files: BTreeMap<PathBuf, Found>,
    /// The folders, the files and their data folders, as they were.
    stamps: Vec<(PathBuf, Option<Stamp>)>,
    /// Whether anything had changed so lately that another change could leave its stamp the same.
    has_fresh_stamps: bool,
}

/// A file to load.
#[derive(Clone, Copy)]
pub struct Found {
    pub world: World,
    pub version: Version,
    /// Whether the file had changed so lately that it may change again and keep its `version`.
    pub is_fresh: bool,
}

/// What changes when a file or its data folder does.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Version {
    file: Option<Stamp>,
    data_folder: Option<Stamp>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Stamp {
    inode: u64,
    size: u64,
    /// The time of the last change, which no program can set back.
    changed: SystemTime,
}

impl Stamp {
    /// `None` if nothing is there. It follows links, so that a change of a link's target is seen.
    fn of(path: &Path) -> Option<Self> {
        let metadata = path.metadata().ok()?;
        let seconds = metadata.ctime().unsigned_abs();
        let since_epoch = Duration::new(seconds, metadata.ctime_nsec() as u32);
        Some(Self {
            inode: metadata.ino(),
            size: metadata.size(),
            changed: SystemTime::UNIX_EPOCH + since_epoch,
        })
    }

    fn is_fresh(self) -> bool {
        let since_epoch = self.changed.duration_since(SystemTime::UNIX_EPOCH);
        let is_coarse = since_epoch.is_ok_and(|time| time.subsec_nanos() == 0);
        let tick = if is_coarse {
            COARSE_CLOCK_TICK
        } else {
            CLOCK_TICK
        };
        self.changed.elapsed().is_ok_and(|age| age < tick)
    }
}

impl Survey {
    pub fn take(sources: &Sources) -> Result<Self> {
        let mut survey = Self::default();
        for folder in &sources.scenarios {
            survey.add_folder(folder, World::Scenario)?;
        }
        for folder in &sources.providers {
            survey.add_folder(folder, World::Provider)?;
        }
        for (path, added) in &sources.added {
            // Its version never changes, so it is read only once: just after its digest was checked.
            let found = Found {
                world: added.world,
                version: Version::default(),
                is_fresh: false,
            };
            survey.files.insert(path.clone(), found);
        }
        let files = survey.files.len();
        ensure!(
            files <= MAX_FILES,
            "there are {files} files to load, and the limit is {MAX_FILES}"
        );
        let paths = survey.files.keys();
        let compiled = paths.filter(|path| has_extension(path, "wasm")).count();
        ensure!(
            compiled <= MAX_COMPILED,
            "there are {compiled} components to load, and the limit is {MAX_COMPILED}"
        );
        Ok(survey)
    }

    /// Whether a new survey would surely find the same. It costs one `stat` for each folder and file.
    pub fn is_current(&self) -> bool {
        let is_unchanged = |(path, stamp): &(PathBuf, _)| Stamp::of(path) == *stamp;
        !self.has_fresh_stamps && self.stamps.iter().all(is_unchanged)
    }

    fn add_folder(&mut self, folder: &Path, world: World) -> Result<()> {
        let shown = folder.display();
        ensure!(
            !folder.is_file(),
            "{shown} is a file; pass its folder with --{world}s"
        );
        self.stamp(folder);
        let listing = folder
            .read_dir()
            .with_context(|| format!("cannot list the {world}s folder {shown}"))?;
        for entry in listing {
            let path = entry?.path();
            if !is_loadable(&path, world) {
                continue;
            }
            let found = self.look_at(&path, world);
            let earlier = self.files.insert(path, found);
            ensure!(
                earlier.is_none_or(|earlier| earlier.world == world),
                "{shown} is given for both scenarios and providers; use two folders"
            );
            ensure!(
                self.files.len() <= MAX_FILES,
                "{shown} has over {MAX_FILES} files to load"
            );
        }
        Ok(())
    }

    fn look_at(&mut self, path: &Path, world: World) -> Found {
        let file = self.stamp(path);
        // A data folder that appears later changes the stamp of the folder that holds it.
        let data_path = path.with_extension("data");
        let data_folder = if data_path.exists() {
            self.stamp(&data_path)
        } else {
            None
        };
        Found {
            world,
            version: Version { file, data_folder },
            is_fresh: file.is_some_and(Stamp::is_fresh),
        }
    }

    fn stamp(&mut self, path: &Path) -> Option<Stamp> {
        let stamp = Stamp::of(path);
        self.has_fresh_stamps |= stamp.is_some_and(Stamp::is_fresh);
        self.stamps.push((path.to_owned(), stamp));
        stamp
    }
}

/// Whether a file of this name is loaded from a folder for the `world`.
pub fn is_loadable(path: &Path, world: World) -> bool {
    let name = stem(path);
    let is_script = world == World::Scenario
        && has_extension(path, "toml")
        && !NOT_SCRIPTS.contains(&name.as_ref());
    let is_hidden = name.starts_with('.');
    (is_script || has_extension(path, "wasm")) && !is_hidden
}

pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension()
        .is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

/// The file's name without its extension, which names what it holds.
pub fn stem(path: &Path) -> Cow<'_, str> {
    path.file_stem().unwrap_or_default().to_string_lossy()
}
