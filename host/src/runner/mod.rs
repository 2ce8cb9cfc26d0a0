//! Runs scenarios against agents, for `parity run`. Start from [`Runner::run`].
//!
//! `plan` says what to run, and `schedule` starts the cases. A `case` is decided by one or more
//! trials. A `trial` gets a `folder`, runs the `agent` in it against a mock of its own, and has
//! `judge` say what was wrong. `stress` adds the trials under variants of the streams.

mod agent;
mod case;
mod folder;
mod judge;
mod likeness;
mod plan;
mod removal;
mod schedule;
mod stress;
mod trial;
mod workspace;

pub use agent::{Agent, Cut, Prepared};
pub use folder::Folder;
pub use plan::{Case, Runner, Stress};
pub use stress::Queue;
