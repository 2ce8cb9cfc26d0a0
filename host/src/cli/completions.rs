//! `parity completions`: prints a shell's completion script, made from clap's description of the commands.

use std::process::ExitCode;

use anyhow::Result;
use clap::Command;
use clap_complete::Shell;

use super::stdout::print;

#[derive(clap::Args)]
pub struct Args {
    /// The shell that will load the script
    shell: Shell,
}

pub fn main(args: Args, cli: Command) -> Result<ExitCode> {
    // clap wants the names in the copy to live as long as the process.
    let cli = Box::leak(Box::new(cli));
    let mut offered = without_hidden(cli);

    // The script is gathered first, because the generators panic if a write fails, as it does when a pipe is closed.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut offered, "parity", &mut script);
    print(&String::from_utf8(script)?)?;
    Ok(ExitCode::SUCCESS)
}

/// Copies a command without its hidden subcommands and flags, which the generators would offer.
fn without_hidden(command: &'static Command) -> Command {
    let arguments = command
        .get_arguments()
        .filter(|argument| !argument.is_hide_set());
    let subcommands = command
        .get_subcommands()
        .filter(|subcommand| !subcommand.is_hide_set());

    Command::new(command.get_name())
        .version(command.get_version())
        .about(command.get_about().cloned().unwrap_or_default())
        .args(arguments)
        .subcommands(subcommands.map(without_hidden))
}
