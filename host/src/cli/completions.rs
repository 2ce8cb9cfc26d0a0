//! `parity completions`

use std::process::ExitCode;

use anyhow::Result;
use clap::Command;
use clap_complete::Shell;

#[derive(clap::Args)]
pub struct Args {
    /// The shell that will load the script
    shell: Shell,
}

pub fn main(Args { shell }: Args, cli: Command) -> Result<ExitCode> {
    // The generators panic if a write fails, as it does when a pipe is closed.
    let mut script = Vec::new();
    clap_complete::generate(
        shell,
        &mut visible(Box::leak(cli.into())),
        "parity",
        &mut script,
    );
    super::print(&String::from_utf8(script)?)?;
    Ok(ExitCode::SUCCESS)
}

/// A copy without the hidden subcommands and flags, which the generators would offer.
fn visible(command: &'static Command) -> Command {
    Command::new(command.get_name())
        .version(command.get_version())
        .about(command.get_about().cloned().unwrap_or_default())
        .args(command.get_arguments().filter(|arg| !arg.is_hide_set()))
        .subcommands(
            command
                .get_subcommands()
                .filter(|subcommand| !subcommand.is_hide_set())
                .map(visible),
        )
}
