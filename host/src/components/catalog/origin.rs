//! Where a loaded component came from.

use std::fmt;
use std::path::PathBuf;

use super::survey::has_extension;
use crate::components::sandbox::World;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    /// It is part of the binary.
    BuiltIn,
    /// A dropped-in TOML file, which the built-in interpreter plays.
    Script(PathBuf),
    /// A dropped-in `.wasm` file.
    Compiled(PathBuf),
    /// A script or a component that `parity add` has pinned, and so a stranger's.
    Added(Added),
}

/// One file of an added pack.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Added {
    /// The added pack's name, which selects all its scenarios.
    pub pack: String,
    /// Where the added pack came from.
    pub source: String,
    /// The file's name in the added pack.
    pub file: String,
    pub world: World,
}

impl Origin {
    pub fn is_script(&self) -> bool {
        match self {
            Self::Script(_) => true,
            Self::Added(added) => has_extension(added.file.as_ref(), "toml"),
            Self::BuiltIn | Self::Compiled(_) => false,
        }
    }

    /// The name of the added pack that it is part of, if it is part of one.
    pub fn added_pack(&self) -> Option<&String> {
        match self {
            Self::Added(added) => Some(&added.pack),
            _ => None,
        }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BuiltIn => formatter.write_str("built-in"),
            Self::Script(path) | Self::Compiled(path) => path.display().fmt(formatter),
            Self::Added(added) => write!(formatter, "{} from {}", added.file, added.source),
        }
    }
}
