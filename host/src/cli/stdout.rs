//! Prints a command's results. Everything else goes to stderr.

use std::io::{ErrorKind, Write};

/// Prints a line of results, with control characters escaped.
///
/// Line feeds stay, so a value that comes from a user, an agent or a component goes through `text::one_line` first.
macro_rules! say {
    ($($arg:tt)*) => {
        $crate::cli::stdout::print_line(&format!($($arg)*))
    };
}

/// Does the work of `say!`.
pub fn print_line(text: &str) -> std::io::Result<()> {
    let line = crate::text::printable(text) + "\n";
    print(&line)?;
    Ok(())
}

/// Prints text as it is, and returns whether anyone is still reading.
///
/// A closed pipe is not an error, so that a command carries on to its real exit code.
pub fn print(text: &str) -> std::io::Result<bool> {
    match std::io::stdout().write_all(text.as_bytes()) {
        Ok(()) => Ok(true),
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(false),
        Err(error) => Err(error),
    }
}
