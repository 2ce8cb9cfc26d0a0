//! The files and folders that a command reads, for the guard in `outputs`.
//!
//! A flag stands for more than the path that it names: a script has a data folder, a profile names a program, and a
//! pack has cassettes. What cannot be read is passed over here, since the command itself will say what is wrong.

use std::path::{Path, PathBuf};

use crate::agents::profile::Profile;
use crate::canonical::Json;
use crate::location::Location;
use crate::process::Installation;
use crate::report::holds_only_a_report;
use crate::storage::pack::{MANIFEST, parse_file};

/// The endings of what is loaded from a folder of scenarios or providers.
const LOADED_ENDINGS: [&str; 3] = ["toml", "wasm", DATA_ENDING];
/// The ending of the folder that a script or a component may read.
const DATA_ENDING: &str = "data";
/// The folders of a pack that hold nothing but its own files.
const PACK_FOLDERS: [&str; 2] = ["cassettes", "inputs"];
/// The endings that reports usually have.
const REPORT_ENDINGS: [&str; 3] = ["json", "xml", "html"];

/// All that one command reads.
#[derive(Default)]
pub struct Inputs(Vec<Input>);

struct Input {
    /// How an error names it, such as "the script a.toml".
    description: String,
    location: Location,
    extent: Extent,
}

/// Which files an input stands for.
enum Extent {
    /// The file itself; or the folder, with all that is or will be in it.
    Whole,
    /// The files that would be loaded from a drop-in folder, if they existed.
    DropIns,
    /// The files that a folder shows to an agent. Reports may be kept among them, as under `--mount .`.
    Shown,
    /// The files that a broken settings file names. They could be any that do not look like reports.
    Unknown,
}

impl Inputs {
    /// Describes the input that writing to `output` would change, if there is one.
    pub fn changed_by(&self, output: &Location) -> Option<&str> {
        let changed = self.0.iter().find(|input| input.includes(output))?;
        Some(&changed.description)
    }

    /// Adds a file, or a folder with all that is in it. `kind` is what an error calls it, such as "the policy".
    pub fn add(&mut self, kind: &str, path: &Path) {
        self.push(kind, path, Extent::Whole);
    }

    /// Adds a file or a folder that an agent or a command is shown.
    pub fn add_shown(&mut self, path: &Path) {
        if path.is_dir() {
            self.push("a file in", path, Extent::Shown);
        } else {
            self.add("the file", path);
        }
    }

    /// Adds whatever a settings file would name if it could be read.
    pub fn add_unknown(&mut self, settings: &Path) {
        self.push(
            "what may be a file of the broken",
            settings,
            Extent::Unknown,
        );
    }

    /// Adds the scripts, the components and the data folders in a folder of scenarios or providers.
    pub fn add_drop_ins(&mut self, folder: &Path) {
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            let path = entry.path();
            if has_ending(&path, &[DATA_ENDING]) {
                self.add("a file in the data folder", &path);
            } else if has_ending(&path, &LOADED_ENDINGS) {
                self.add("the file", &path);
            }
        }
        self.push("a file to load from", folder, Extent::DropIns);
    }

    /// Adds a component that is named by its file, and its data folder.
    pub fn add_component(&mut self, file: &Path) {
        if file.is_file() {
            self.add("the component", file);
            let data = file.with_extension(DATA_ENDING);
            self.add("a file in the data folder", &data);
        }
    }

    /// Adds a program, its interpreter and the packages that it needs. A bare name is looked up on the PATH.
    pub fn add_program(&mut self, program: &Path) {
        if program.is_file() {
            self.add("the program", program);
        }
        let mut installation = Installation::default();
        // What was found before a failure still counts.
        let _ = installation.add(program);
        for path in &installation.readable {
            self.add_shown(path);
        }
    }

    /// Adds the value of `--agent`: the profile's file if it has one, and all that the profile names.
    pub fn add_agent(&mut self, name_or_file: &str) {
        let file = Path::new(name_or_file);
        if file.is_file() {
            self.add("the agent profile", file);
        }
        match Profile::load(name_or_file) {
            Ok(profile) => self.add_named_by(&profile),
            Err(_) if file.is_file() => self.add_unknown(file),
            Err(_) => {}
        }
    }

    fn add_named_by(&mut self, profile: &Profile) {
        // Any word of the command may be a file beside the profile, as in ["python3", "agent.py"].
        for word in &profile.command {
            let file = profile.folder.join(word);
            if file.is_file() {
                self.add_program(&file);
            }
        }
        if let Some(name) = profile.command.first() {
            let program = Installation::in_project(name).unwrap_or_else(|| name.into());
            self.add_program(&program);
        }
        for name in &profile.programs {
            self.add_program(Path::new(name));
        }
        for mount in &profile.mounts {
            self.add_shown(&profile.folder.join(mount));
        }
    }

    /// Adds the files of a pack. Others may be kept in its folder.
    pub fn add_pack(&mut self, pack: &Path) {
        for part in parts_of_pack(pack) {
            self.add("a file of the pack, at", &part);
        }
    }

    fn push(&mut self, kind: &str, path: &Path, extent: Extent) {
        self.0.push(Input {
            description: format!("{kind} {}", path.display()),
            location: Location::of(path),
            extent,
        });
    }
}

impl Input {
    fn includes(&self, output: &Location) -> bool {
        let holds_something_else =
            || output.is_regular_file() && !holds_only_a_report(output.real_path());
        match self.extent {
            Extent::Whole => output.is_within(&self.location),
            Extent::DropIns => self.would_load(output),
            Extent::Shown => holds_something_else() && output.is_within(&self.location),
            Extent::Unknown => {
                holds_something_else() && !has_ending(output.real_path(), &REPORT_ENDINGS)
            }
        }
    }

    /// Whether `output` would be a script or a component in this drop-in folder, or lie in a data folder there.
    fn would_load(&self, output: &Location) -> bool {
        output
            .real_path()
            .ancestors()
            .filter(|path| has_ending(path, &LOADED_ENDINGS))
            .filter_map(Path::parent)
            .any(|folder| Location::of(folder).is(&self.location))
    }
}

/// The manifest of a pack, its own folders, and every file that the manifest lists.
pub fn parts_of_pack(pack: &Path) -> Vec<PathBuf> {
    let manifest = pack.join(MANIFEST);
    let mut parts: Vec<_> = listed_files(&manifest)
        .iter()
        .map(|name| pack.join(name))
        .collect();
    parts.push(manifest);
    parts.extend(PACK_FOLDERS.map(|name| pack.join(name)));
    parts
}

/// The files that a manifest lists. It need not be valid: a damaged pack is still worth keeping.
fn listed_files(manifest: &Path) -> Vec<String> {
    // Opening a pipe would wait for ever.
    if !manifest.is_file() {
        return Vec::new();
    }
    let bytes = std::fs::read(manifest).unwrap_or_default();
    let manifest = parse_file(&bytes).unwrap_or_default();

    let mut names = Vec::new();
    if let Some(hashes) = manifest.get("artifact_hashes").and_then(Json::as_object) {
        names.extend(hashes.keys().map(ToString::to_string));
    }
    let cases = manifest.get("cases").and_then(Json::as_array);
    for case in cases.unwrap_or_default() {
        let cassettes = case.get("cassette_refs").and_then(Json::as_array);
        let references = cassettes
            .into_iter()
            .flatten()
            .chain(case.get("inputs_ref"));
        names.extend(references.filter_map(Json::as_str).map(str::to_owned));
    }
    names.retain(|name| !name.is_empty());
    names
}

fn has_ending(path: &Path, endings: &[&str]) -> bool {
    let found = path.extension().unwrap_or_default();
    endings
        .iter()
        .any(|ending| found.eq_ignore_ascii_case(ending))
}
