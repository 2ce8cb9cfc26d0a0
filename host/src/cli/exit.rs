//! The exit codes that all commands share.

use std::process::ExitCode;

/// A check failed.
pub const FAILED: u8 = 1;
/// The usage or the set-up was bad, or nothing ran.
pub const UNUSABLE: u8 = 2;
/// A signal ended the command. This is what a shell reports for Ctrl-C.
pub const INTERRUPTED: u8 = 130;

/// The exit code of a command whose checks all held, or did not.
pub fn verdict(held: bool) -> ExitCode {
    if held {
        ExitCode::SUCCESS
    } else {
        ExitCode::from(FAILED)
    }
}
