//! `parity.toml` in the current folder: defaults for flags.

use std::num::NonZeroUsize;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use clap::Command;
use toml::{Table, Value};

use super::flags::seconds;
use crate::agents::profile::Profile;
use crate::text::{read_typed, suggestion};

const FILE: &str = "parity.toml";
/// The file may have come with a stranger's pack, so it sets nothing that names a program, a place
/// to write or listen, or what a component may do.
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

/// Gives each subcommand that has one of the file's flags that default.
pub fn apply(command: Command) -> Result<Command> {
    with_defaults(command).inspect_err(|_| super::reports::abandon())
}

fn with_defaults(mut command: Command) -> Result<Command> {
    if !Path::new(FILE).exists() {
        return Ok(command);
    }
    let table: Table = read_typed(Path::new(FILE))?.parse().context(FILE)?;
    for (key, value) in table {
        let flag = key.replace('_', "-");
        let words = words(&flag, value).with_context(|| format!("{FILE}: `{key}`"))?;
        command = command.mut_subcommands(|subcommand| {
            // These have flags of the same names that mean something else.
            if matches!(subcommand.get_name(), "record" | "replay") {
                return subcommand;
            }
            // Where `--agent` has no default, giving it one changes what the command does.
            let takes = |arg: &clap::Arg| {
                arg.get_long() == Some(&flag)
                    && (flag != "agent" || !arg.get_default_values().is_empty())
            };
            subcommand.mut_args(|arg| {
                if takes(&arg) {
                    arg.default_values(words.clone())
                } else {
                    arg
                }
            })
        });
    }
    Ok(command)
}

fn words(flag: &str, value: Value) -> Result<Vec<&'static str>> {
    ensure!(
        FLAGS.contains(&flag),
        "this file can set only {}{}",
        FLAGS.join(", "),
        suggestion(flag, FLAGS)
    );
    let word = |value: Value| {
        let word = match value {
            Value::String(text) => text,
            Value::Integer(_) | Value::Float(_) => value.to_string(),
            _ => bail!("give a string or a number"),
        };
        let known = Profile::built_in()
            .iter()
            .any(|profile| profile.name == word);
        ensure!(
            flag != "agent" || known,
            "{word:?} is not a built-in agent; pass a profile with --agent"
        );
        // clap would blame a flag that was never typed.
        match flag {
            "timeout" => drop(seconds(&word).map_err(anyhow::Error::msg)?),
            "jobs" | "max-requests" => ensure!(
                word.parse::<NonZeroUsize>().is_ok(),
                "give a whole number above 0"
            ),
            _ => ensure!(!word.is_empty(), "it is empty"),
        }
        Ok(&*word.leak())
    };
    match value {
        Value::Array(values) if matches!(flag, "scenarios" | "agent") => {
            values.into_iter().map(word).collect()
        }
        value => Ok(vec![word(value)?]),
    }
}
