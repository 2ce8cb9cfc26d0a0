//! Why a program is wrapped, which decides its keys and how its network is sealed and watched.

/// What the server around the program does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Mock,
    /// A command keeps its real keys, and its network unless the user asks for the seal.
    Record,
    /// The server is the program's proxy for every other host, sealed or not.
    Replay,
}
