//! Runs scenarios against agents, for `parity run`. Start from [`Runner::run`].
//!
//! `plan` says what to run, and `schedule` starts the cases. A `case` is decided by one or more
//! trials. A `trial` gets a `folder`, runs the `agent` in it against a mock of its own, and has
//! `judge` say what was wrong. A scenario with steps runs it `live`. `stress` adds the trials under
//! variants of the streams.

mod agent;
mod case;
mod folder;
mod home;
mod interrupt;
mod judge;
mod likeness;
mod live;
mod plan;
mod removal;
mod repeat;
mod schedule;
mod shrinker;
mod stress;
mod trial;
mod workspace;

pub use agent::{Agent, Cut, Prepared};
pub use folder::Folder;
pub use plan::{Case, Runner, Stress};
pub use shrinker::Shrinker;
pub use stress::Queue;
