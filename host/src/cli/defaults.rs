//! `parity.toml` in the current folder, which gives defaults for flags.
//!
//! The defaults are put into clap's description of the commands before the command line is parsed, so a flag that is
//! typed still wins.

use std::num::NonZeroUsize;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use clap::{Arg, Command};
use toml::{Table, Value};

use super::flags::seconds;
use crate::agents::profile::Profile;
use crate::text::{read_typed, suggestion};

pub const FILE: &str = "parity.toml";

/// The flags that the file can set. It may have come with a stranger's scenario pack, so it sets nothing that names a
/// program, a place to write or listen, or what a component may do.
const FLAGS: [&str; 8] = [
    "scenarios",
    "scenario",
    "agent",
    "jobs",
    "timeout",
    "max-requests",
    "manifest",
    "doc",
];
/// The flags that can be repeated, and so take a list.
const LIST_FLAGS: [&str; 2] = ["scenarios", "agent"];
/// These commands have flags of the same names that mean something else.
const UNAFFECTED_COMMANDS: [&str; 5] = ["record", "replay", "push", "add", "fetch"];

/// The default values of one flag.
struct FlagDefault {
    flag: String,
    values: Vec<&'static str>,
}

/// Gives each subcommand that has one of the file's flags that default.
pub fn apply(mut cli: Command) -> Result<Command> {
    for default in read()? {
        cli = cli.mut_subcommands(|subcommand| default.apply_to(subcommand));
    }
    Ok(cli)
}

fn read() -> Result<Vec<FlagDefault>> {
    let file = Path::new(FILE);
    if !file.exists() {
        return Ok(Vec::new());
    }
    let table: Table = read_typed(file)?.parse().context(FILE)?;

    let mut defaults = Vec::new();
    for (key, value) in table {
        let default = FlagDefault::new(&key, value).with_context(|| format!("{FILE}: `{key}`"))?;
        defaults.push(default);
    }
    Ok(defaults)
}

impl FlagDefault {
    fn new(key: &str, value: Value) -> Result<Self> {
        let flag = key.replace('_', "-");
        ensure!(
            FLAGS.contains(&flag.as_str()),
            "this file can set only {}{}",
            FLAGS.join(", "),
            suggestion(&flag, FLAGS)
        );

        let items = match value {
            Value::Array(items) if LIST_FLAGS.contains(&flag.as_str()) => items,
            single => vec![single],
        };
        let mut values = Vec::new();
        for item in items {
            let text = as_typed(item)?;
            check_value(&flag, &text)?;
            // clap keeps a default for as long as the process lives.
            values.push(&*text.leak());
        }
        Ok(Self { flag, values })
    }

    fn apply_to(&self, subcommand: Command) -> Command {
        if UNAFFECTED_COMMANDS.contains(&subcommand.get_name()) {
            return subcommand;
        }
        subcommand.mut_args(|argument| {
            if self.is_for(&argument) {
                argument.default_values(self.values.clone())
            } else {
                argument
            }
        })
    }

    fn is_for(&self, argument: &Arg) -> bool {
        // Where `--agent` has no default, giving it one would change what the command does.
        if self.flag == "agent" && argument.get_default_values().is_empty() {
            return false;
        }
        argument.get_long() == Some(&self.flag)
    }
}

/// A value as it would be typed after its flag.
fn as_typed(value: Value) -> Result<String> {
    match value {
        Value::String(text) => Ok(text),
        Value::Integer(_) | Value::Float(_) => Ok(value.to_string()),
        _ => bail!("give a string or a number"),
    }
}

/// Checks a value here, because clap would blame a flag that was never typed.
fn check_value(flag: &str, value: &str) -> Result<()> {
    match flag {
        "agent" => {
            let mut built_in = Profile::built_in().iter();
            ensure!(
                built_in.any(|profile| profile.name == value),
                "{value:?} is not a built-in agent; pass a profile with --agent"
            );
        }
        "timeout" => {
            seconds(value).map_err(anyhow::Error::msg)?;
        }
        "jobs" | "max-requests" => ensure!(
            value.parse::<NonZeroUsize>().is_ok(),
            "give a whole number above 0"
        ),
        _ => ensure!(!value.is_empty(), "it is empty"),
    }
    Ok(())
}
