//! The guard that keeps a command from overwriting what it reads.
//!
//! It runs once, between parsing the command line and starting the command, so a command that it refuses has touched
//! no file. It works from clap's own list of arguments: a path that is not a known output counts as an input, so a
//! new flag is protected without being listed here.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use clap::{Arg, ArgMatches, Command};

use super::defaults;
use super::inputs::{Inputs, parts_of_pack};
use crate::location::Location;
use crate::sharing::LOCK_FILE;

/// The flags that name a file to write, in any command.
const OUTPUT_FLAGS: [&str; 4] = ["report", "junit", "html", "verdict"];

/// One value of one argument, whether it was typed or is a default.
struct Given<'a> {
    argument: &'a Arg,
    value: &'a Path,
}

/// Refuses a command line that names one of its inputs as an output, or one file as two outputs.
///
/// `inputs` holds what the command reads besides its arguments.
pub fn check(cli: &Command, matches: &ArgMatches, mut inputs: Inputs) -> Result<()> {
    let given = given_values(cli, matches);
    let outputs: Vec<_> = given.iter().filter(|given| given.is_output()).collect();
    if outputs.is_empty() {
        return Ok(());
    }

    inputs.add("the defaults in", Path::new(defaults::FILE));
    inputs.add("the pins in", Path::new(LOCK_FILE));
    if let Ok(parity) = std::env::current_exe() {
        inputs.add("the program", &parity);
    }
    for input in given.iter().filter(|given| !given.is_output()) {
        input.add_to(&mut inputs);
    }

    for (index, output) in outputs.iter().enumerate() {
        output.check_spares(&inputs)?;
        for earlier in &outputs[..index] {
            output.check_differs_from(earlier)?;
        }
    }
    Ok(())
}

/// Refuses to copy the pack in the folder `from` to a folder where the copy would land on the pack's own files.
pub fn check_pack_copy(from: &Path, to: &Path) -> Result<()> {
    let source = Location::of(from);
    let destination = Location::of(to);
    let lies_in_pack = |folder: &Location, pack: &Path| {
        let parts = parts_of_pack(pack);
        parts
            .iter()
            .any(|part| folder.is_within(&Location::of(part)))
    };
    let overlaps =
        source.is(&destination) || lies_in_pack(&destination, from) || lies_in_pack(&source, to);
    ensure!(
        !overlaps,
        "a copy in {} would overwrite the pack {}, which this command reads; name another folder",
        to.display(),
        from.display()
    );
    Ok(())
}

/// The values of the arguments of the subcommand that was chosen.
fn given_values<'a>(command: &'a Command, matches: &'a ArgMatches) -> Vec<Given<'a>> {
    if let Some((name, inner_matches)) = matches.subcommand()
        && let Some(subcommand) = command.find_subcommand(name)
    {
        return given_values(subcommand, inner_matches);
    }

    let mut given = Vec::new();
    for argument in command.get_arguments() {
        let Ok(Some(values)) = matches.try_get_raw(argument.get_id().as_str()) else {
            continue;
        };
        // An empty variable is an unset one.
        for value in values.filter(|value| !value.is_empty()) {
            let value = Path::new(value);
            given.push(Given { argument, value });
        }
    }
    given
}

impl Given<'_> {
    /// The flag without its dashes. A positional argument has none.
    fn flag(&self) -> Option<&str> {
        self.argument.get_long()
    }

    fn is_output(&self) -> bool {
        self.flag().is_some_and(|flag| OUTPUT_FLAGS.contains(&flag))
    }

    fn takes_path(&self) -> bool {
        let path_type = clap::value_parser!(PathBuf).type_id();
        self.argument.get_value_parser().type_id() == path_type
    }

    /// Adds all that the command reads because of this value.
    fn add_to(&self, inputs: &mut Inputs) {
        let path = self.value;
        match self.flag() {
            Some("scenarios" | "providers") => inputs.add_drop_ins(path),
            Some("agent") => inputs.add_agent(&path.to_string_lossy()),
            Some("agent-bin") => inputs.add_program(path),
            Some("redactor") => inputs.add_component(path),
            Some("pack") => inputs.add_pack(path),
            // The only folder that a command takes without a flag is a pack.
            None if self.takes_path() && path.is_dir() => inputs.add_pack(path),
            // The words after `--` are a command, and any of them may be a file.
            None if self.argument.is_last_set() && path.is_file() => inputs.add_shown(path),
            _ if self.takes_path() => inputs.add_shown(path),
            _ => {}
        }
    }

    fn check_spares(&self, inputs: &Inputs) -> Result<()> {
        let location = Location::of(self.value);
        if is_stored(&location)
            && let Some(input) = inputs.changed_by(&location)
        {
            bail!(
                "--{} {} would overwrite {input}, which this command reads; name another file",
                self.flag().unwrap_or_default(),
                self.value.display()
            );
        }
        Ok(())
    }

    fn check_differs_from(&self, other: &Self) -> Result<()> {
        let location = Location::of(self.value);
        // /dev/stdout and /dev/stderr may well be one terminal, so a device is known only by its name.
        let is_same = if is_stored(&location) {
            location.is(&Location::of(other.value))
        } else {
            std::path::absolute(self.value)? == std::path::absolute(other.value)?
        };
        ensure!(
            !is_same,
            "two reports would be written to {}",
            self.value.display()
        );
        Ok(())
    }
}

/// Whether writing there makes or replaces a file. A device or a pipe loses nothing, and a folder cannot be written.
fn is_stored(location: &Location) -> bool {
    location.is_vacant() || location.is_regular_file()
}
