//! Wraps the program under test in a server: the logic of `exec`, `record` and `replay`.
//!
//! The command line and the library's API both fill in [`SubjectOptions`] and call one of the modules
//! [`exec`], [`record`] and [`replay`]. Each has two steps. `prepare` checks everything and opens the
//! listener; `run` serves the client until it has ended, and returns what happened.
//!
//! The client is the `subject`: a user's `command`, an `agent`, or anyone who calls. `matrix` and `stress`
//! each `rerun` a replay many times. Nothing here prints, or takes over the process's signals.

mod agent;
mod command;
mod ending;
pub mod exec;
mod matching;
pub mod matrix;
mod options;
pub mod record;
pub mod replay;
mod rerun;
pub mod stress;
mod subject;
mod variables;

pub use ending::Ending;
pub use matching::Matching;
pub use options::{AgentRun, Client, Signals, SubjectOptions, UserCommand};
pub use subject::Subject;
pub use variables::Environment;
