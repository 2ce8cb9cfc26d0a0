//! The examples in `--help`. They are parsed and not run, because some would call real services.

use clap::{Command, CommandFactory};

use super::Cli;

/// Help is wrapped to the terminal, and a wrapped example cannot be pasted.
const MAX_WIDTH: usize = 80;

/// Checks the examples of the command at `path`, and of all below it.
fn check(command: &Command, path: &[&str]) -> Result<(), String> {
    let help = command
        .get_after_help()
        .map(ToString::to_string)
        .unwrap_or_default();
    if let Some(line) = help.lines().find(|line| line.len() > MAX_WIDTH) {
        return Err(format!("too wide: {line}"));
    }
    let mut shown = false;
    for line in help
        .replace("\\\n", "")
        .lines()
        .filter(|line| line.starts_with("  "))
    {
        let words = shlex::split(line).ok_or(format!("badly quoted: {line}"))?;
        for call in words.split(|word| ["|", "<", ">", "&&"].contains(&word.as_str())) {
            if call[0] == "parity" {
                Cli::command()
                    .try_get_matches_from(call)
                    .map_err(|error| format!("{line}: {error}"))?;
                shown |= call.iter().take(path.len()).eq(path);
            }
        }
    }
    if !shown {
        return Err(format!("no example of `{}`", path.join(" ")));
    }
    let mut below = command
        .get_subcommands()
        .filter(|subcommand| !subcommand.is_hide_set());
    below.try_for_each(|subcommand| check(subcommand, &[path, &[subcommand.get_name()]].concat()))
}

#[test]
fn every_command_has_an_example_and_every_example_parses() {
    assert_eq!(check(&Cli::command(), &["parity"]), Ok(()));
}

#[test]
fn a_wrong_or_missing_example_is_found() {
    for (help, problem) in [
        (
            "  parity pack verify here --quick",
            "unexpected argument '--quick'",
        ),
        ("  parity pack verify", "required arguments"),
        (
            "  parity pack show here",
            "no example of `parity pack verify`",
        ),
    ] {
        let cli = Cli::command().mut_subcommand("pack", |pack| {
            pack.mut_subcommand("verify", |it| it.after_help(help))
        });
        let found = check(&cli, &["parity"]).unwrap_err();
        assert!(found.contains(problem), "{found}");
    }
}
