//! Where a loaded component came from.

use std::fmt;
use std::path::PathBuf;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    /// It is part of the binary.
    BuiltIn,
    /// A dropped-in TOML file, which the built-in interpreter plays.
    Script(PathBuf),
    /// A dropped-in `.wasm` file.
    Compiled(PathBuf),
}

impl fmt::Display for Origin {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BuiltIn => formatter.write_str("built-in"),
            Self::Script(path) | Self::Compiled(path) => path.display().fmt(formatter),
        }
    }
}
