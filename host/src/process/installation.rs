//! Finds the files that a program needs in order to run, so that the seal can show just those.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::links::Links;

/// The end of every agent's PATH.
const SYSTEM_PATH: &str = "/usr/bin:/bin";
/// How much of a `#!` line the kernel reads.
const FIRST_LINE_BYTES: u64 = 256;
/// The file that makes a folder a Python virtual environment.
const VENV_SETTINGS: &str = "pyvenv.cfg";

/// A program's files, with those of its interpreter and its packages.
#[derive(Clone, Debug, Default)]
pub struct Installation {
    /// The real paths of the files and folders.
    pub readable: BTreeSet<PathBuf>,
    /// The links by which they were reached.
    pub links: Links,
    /// Programs that must be on the PATH, by name.
    programs: BTreeMap<String, PathBuf>,
}

impl Installation {
    /// A program that the project in the working folder has installed from npm.
    pub fn in_project(name: &str) -> Option<PathBuf> {
        which::which(Path::new("node_modules/.bin").join(name)).ok()
    }

    /// Adds a file or a folder, with the links that lead to it. Returns where it really is.
    pub fn show(&mut self, path: &Path) -> io::Result<PathBuf> {
        let real = self.links.follow(path)?;
        self.readable.insert(real.clone());
        Ok(real)
    }

    /// Adds a program by path, or by name from the user's PATH. Returns the path to start it by.
    pub fn add(&mut self, program: &Path) -> Result<PathBuf> {
        let found = which::which(program)
            .with_context(|| format!("{} is not an executable program", program.display()))?;
        let found = std::path::absolute(found)?;
        let real = self.links.follow(&found)?;
        if self.readable.insert(real.clone()) {
            self.add_packages(&real)?;
            self.add_interpreter(&real)
                .with_context(|| format!("the first line of {}", real.display()))?;
        }

        let Some(environment) = virtual_environment(&found) else {
            return Ok(real);
        };
        self.add_virtual_environment(environment)?;
        // Python finds its environment from the link that it was started by.
        Ok(found)
    }

    /// Adds a program from the user's PATH, and puts it on the agent's.
    pub fn add_to_path(&mut self, name: &str) -> Result<()> {
        let program = self.add(Path::new(name))?;
        self.programs.insert(name.to_owned(), program);
        Ok(())
    }

    /// Links the programs that the agent needs into the folder `bin`, and returns the agent's PATH.
    pub fn lay_out_path(&self, bin: &Path) -> io::Result<String> {
        let mut folders = Vec::new();
        if !self.programs.is_empty() {
            folders.push(bin.display().to_string());
        }
        for (name, program) in &self.programs {
            match virtual_environment(program).and(program.parent()) {
                // Started by a link from elsewhere, Python would not find its environment.
                Some(folder) => folders.push(folder.display().to_string()),
                None => std::os::unix::fs::symlink(program, bin.join(name))?,
            }
        }
        folders.push(SYSTEM_PATH.to_owned());
        Ok(folders.join(":"))
    }

    /// An npm package needs its neighbours, and an interpreter needs the `lib` beside its `bin`.
    fn add_packages(&mut self, program: &Path) -> io::Result<()> {
        let outermost = program
            .ancestors()
            .filter(|folder| folder.ends_with("node_modules"))
            .last();
        if let Some(packages) = outermost {
            self.show(packages)?;
        } else if let Some(folder) = program.parent() {
            self.add_library_beside(folder)?;
        }
        Ok(())
    }

    fn add_library_beside(&mut self, folder: &Path) -> io::Result<()> {
        let library = folder.with_file_name("lib");
        if folder.ends_with("bin") && library.is_dir() {
            self.show(&library)?;
        }
        Ok(())
    }

    /// Adds the environment, and the standard library of the Python that it was made from.
    fn add_virtual_environment(&mut self, environment: &Path) -> Result<()> {
        self.show(environment)?;
        // Its own `lib` may be a link to somewhere else.
        self.add_library_beside(&environment.join("bin"))?;

        let settings = std::fs::read(environment.join(VENV_SETTINGS))?;
        if let Some(home) = home_in(&String::from_utf8_lossy(&settings)) {
            self.add_library_beside(home)?;
        }
        Ok(())
    }

    fn add_interpreter(&mut self, program: &Path) -> Result<()> {
        let Some(line) = Self::interpreter_line(program)? else {
            return Ok(());
        };
        let words: Vec<_> = line
            .split_whitespace()
            .filter(|word| !word.starts_with('-'))
            .collect();
        match words[..] {
            ["/usr/bin/env", name, ..] if system_has_best(name) => {}
            ["/usr/bin/env", name, ..] => self.add_to_path(name)?,
            [interpreter, ..] => _ = self.add(Path::new(interpreter))?,
            [] => {}
        }
        Ok(())
    }

    /// What follows `#!` on the first line of a script, with the line's end.
    pub fn interpreter_line(program: &Path) -> io::Result<Option<String>> {
        let start = std::fs::File::open(program)?.take(FIRST_LINE_BYTES);
        let mut line = Vec::new();
        BufReader::new(start).read_until(b'\n', &mut line)?;
        let line = String::from_utf8_lossy(&line);
        Ok(line.strip_prefix("#!").map(str::to_owned))
    }
}

/// The Python virtual environment whose `bin` folder has this program, or this link to one.
fn virtual_environment(program: &Path) -> Option<&Path> {
    let folder = program.parent()?.parent()?;
    folder.join(VENV_SETTINGS).is_file().then_some(folder)
}

/// The folder of the Python that a virtual environment was made from, as its settings name it.
fn home_in(settings: &str) -> Option<&Path> {
    settings.lines().find_map(|line| {
        let (key, value) = line.trim_start_matches('\u{feff}').split_once('=')?;
        (key.trim() == "home").then(|| Path::new(value.trim()))
    })
}

/// Whether to take an interpreter from the system. The user's own comes first, as nvm's newer Node must,
/// unless it is a version manager's shim, which cannot work without the user's home.
fn system_has_best(name: &str) -> bool {
    let Ok(system) = which::which_in(name, Some(SYSTEM_PATH), "/") else {
        return false;
    };
    let Ok(users) = which::which(name) else {
        return true;
    };
    if virtual_environment(&users).is_some() {
        return false;
    }
    let is_shim = users
        .iter()
        .any(|part| part == "shims" || part == ".volta" || part == "snap");
    is_shim || users.canonicalize().ok() == system.canonicalize().ok()
}
