//! Tests of the examples in `--help`. They are parsed and not run, because some would reach real services.

use clap::{Command, CommandFactory};

use super::Cli;

/// Help is wrapped to the terminal, and a wrapped example cannot be pasted.
const MAX_WIDTH: usize = 80;
/// The words that end one command in a line of shell.
const SHELL_OPERATORS: [&str; 4] = ["|", "<", ">", "&&"];

/// Checks the examples of the command whose words are `path`, and of all the commands below it.
fn check(command: &Command, path: &[&str]) -> Result<(), String> {
    let help = command.get_after_help().map(ToString::to_string);
    let help = help.unwrap_or_default();
    if let Some(line) = help.lines().find(|line| line.len() > MAX_WIDTH) {
        return Err(format!("too wide: {line}"));
    }

    let examples = examples(&help)?;
    for words in &examples {
        if let Err(error) = Cli::command().try_get_matches_from(words) {
            return Err(format!("{}: {error}", words.join(" ")));
        }
    }
    let shows_this_command = |words: &Vec<String>| words.iter().take(path.len()).eq(path);
    if !examples.iter().any(shows_this_command) {
        return Err(format!("no example of `{}`", path.join(" ")));
    }

    for subcommand in command.get_subcommands() {
        if !subcommand.is_hide_set() {
            let longer_path = [path, &[subcommand.get_name()]].concat();
            check(subcommand, &longer_path)?;
        }
    }
    Ok(())
}

/// The words of each `parity` command in the indented lines of a help text.
fn examples(help: &str) -> Result<Vec<Vec<String>>, String> {
    let unwrapped = help.replace("\\\n", "");
    let mut examples = Vec::new();
    for line in unwrapped.lines().filter(|line| line.starts_with("  ")) {
        let words = shlex::split(line).ok_or(format!("badly quoted: {line}"))?;
        for command in words.split(|word| SHELL_OPERATORS.contains(&word.as_str())) {
            if command[0] == "parity" {
                examples.push(command.to_vec());
            }
        }
    }
    Ok(examples)
}

#[test]
fn every_command_has_an_example_and_every_example_parses() {
    assert_eq!(check(&Cli::command(), &["parity"]), Ok(()));
}

/// What the check finds if this is the help of `parity pack verify`.
fn problem_with(help: &'static str) -> String {
    let cli = Cli::command().mut_subcommand("pack", |pack| {
        pack.mut_subcommand("verify", |verify| verify.after_help(help))
    });
    check(&cli, &["parity"]).unwrap_err()
}

#[test]
fn a_wrong_or_missing_example_is_found() {
    let unknown_flag = problem_with("  parity pack verify here --quick");
    assert!(unknown_flag.contains("unexpected argument '--quick'"));

    let no_folder = problem_with("  parity pack verify");
    assert!(no_folder.contains("required arguments"));

    let other_command = problem_with("  parity pack show here");
    assert!(other_command.contains("no example of `parity pack verify`"));
}
