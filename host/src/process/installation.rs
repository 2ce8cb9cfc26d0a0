//! Finds the files that a program needs in order to run, so that the seal can show just those.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

#[derive(Clone, Debug, Default)]
pub struct Installation {
    pub readable: BTreeSet<PathBuf>,
    /// Programs that must be on the PATH, by name.
    pub programs: BTreeMap<String, PathBuf>,
}

impl Installation {
    /// The PATH of an agent, after any `programs`.
    pub const PATH: &str = "/usr/bin:/bin";

    /// A program that the project in the working folder has installed from npm.
    pub fn in_project(name: &str) -> Option<PathBuf> {
        which::which(Path::new("node_modules/.bin").join(name)).ok()
    }

    /// Adds a program by path, or by name from the user's PATH. Returns where it really is.
    pub fn add(&mut self, program: &Path) -> Result<PathBuf> {
        let found = which::which(program)
            .with_context(|| format!("{} is not an executable program", program.display()))?;
        let real = found.canonicalize()?;
        let environment = found
            .ancestors()
            .nth(2)
            .filter(|folder| folder.join("pyvenv.cfg").is_file());
        self.readable
            .extend(environment.map(std::path::absolute).transpose()?);
        if self.readable.insert(real.clone()) {
            // An npm package needs its neighbours; an interpreter needs the `lib` beside its `bin`.
            let packages = real
                .ancestors()
                .filter(|folder| folder.ends_with("node_modules"))
                .last();
            let library = real
                .parent()
                .filter(|folder| folder.ends_with("bin"))
                .map(|bin| bin.with_file_name("lib"));
            self.readable.extend(
                packages
                    .map(Path::to_owned)
                    .or(library.filter(|folder| folder.is_dir())),
            );
            self.add_interpreter(&real)?;
        }
        // Python finds its environment from the link that it was started by.
        Ok(if environment.is_some() {
            std::path::absolute(found)?
        } else {
            real
        })
    }

    /// Adds a program from the user's PATH, and puts it on the agent's.
    pub fn add_to_path(&mut self, name: &str) -> Result<()> {
        let real = self.add(Path::new(name))?;
        self.programs.insert(name.to_owned(), real);
        Ok(())
    }

    fn add_interpreter(&mut self, program: &Path) -> Result<()> {
        let mut line = Vec::new();
        BufReader::new(std::fs::File::open(program)?.take(256)).read_until(b'\n', &mut line)?;
        let line = String::from_utf8_lossy(&line);
        let mut words = line
            .strip_prefix("#!")
            .unwrap_or_default()
            .split_whitespace()
            .filter(|word| !word.starts_with('-'));
        let added = match (words.next(), words.next()) {
            (Some("/usr/bin/env"), Some(name)) if system_has_best(name) => Ok(()),
            (Some("/usr/bin/env"), Some(name)) => self.add_to_path(name),
            (Some(interpreter), _) => self.add(Path::new(interpreter)).map(drop),
            (None, _) => Ok(()),
        };
        added.with_context(|| format!("the first line of {}", program.display()))
    }
}

/// Whether to take an interpreter from the system. The user's own comes first, as nvm's newer Node must,
/// unless it is a version manager's shim, which cannot work without the user's home.
fn system_has_best(name: &str) -> bool {
    let Ok(system) = which::which_in(name, Some(Installation::PATH), "/") else {
        return false;
    };
    let is_shim = |own: &Path| {
        own.iter()
            .any(|part| part == "shims" || part == ".volta" || part == "snap")
    };
    let same = |own: &Path| own.canonicalize().ok() == system.canonicalize().ok();
    which::which(name)
        .ok()
        .is_none_or(|own| is_shim(&own) || same(&own))
}
