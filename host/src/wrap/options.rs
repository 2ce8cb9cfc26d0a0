//! What the caller says about the client that is to be wrapped. `subject` acts on it.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures_util::stream::BoxStream;

use super::variables::Environment;
use crate::agents::profile::Profile;
use crate::model::Permission;
use crate::process::signals::Signal;
use crate::process::{SealMode, Streams};

/// The signals that parity gets while it serves the client. The stream ends if the caller has given up.
pub type Signals = BoxStream<'static, Signal>;

/// The client, and how it is confined.
#[derive(Default)]
pub struct SubjectOptions {
    pub client: Client,
    pub seal: SealMode,
    /// Ports on 127.0.0.1 that a command may reach from inside the seal.
    pub allowed_ports: Vec<u16>,
    /// The user's variables, which a command's are made from.
    pub environment: Environment,
    /// The binary that supervises a program. If absent, it is `parity` on the PATH.
    pub parity: Option<PathBuf>,
}

/// Who calls the server.
pub enum Client {
    /// Whoever calls this `HOST:PORT`, until a signal comes.
    Anyone {
        address: String,
    },
    Command(UserCommand),
    Agent(AgentRun),
}

impl Default for Client {
    fn default() -> Self {
        Self::Anyone {
            address: "127.0.0.1:0".into(),
        }
    }
}

/// A command, as the user would run it.
pub struct UserCommand {
    /// The program and its arguments.
    pub words: Vec<OsString>,
    /// The working folder.
    pub folder: PathBuf,
    /// With [`Streams::Shared`] it has parity's stdin too. Otherwise its stdin is empty.
    pub streams: Streams,
}

/// An agent that is given one prompt.
pub struct AgentRun {
    pub profile: Arc<Profile>,
    pub prompt: String,
    pub permission: Permission,
    /// The agent's program, in place of the profile's.
    pub bin: Option<PathBuf>,
    /// More files and folders that the sealed agent may read.
    pub mounts: Vec<PathBuf>,
    /// The agent works on a copy of this folder.
    pub workspace: PathBuf,
    pub timeout: Duration,
}

/// What the server around the client does, which decides the client's keys and how its network is sealed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Mock,
    /// A command keeps its real keys, and its network unless the user asks for the seal.
    Record,
    /// The server is the program's proxy for every other host, sealed or not.
    Replay,
}
