//! Runs scenarios against agents, as `parity run` does.
//!
//! Start from [`Run::builder`]. Nothing is printed and no signal is taken over: all that happened is in the [`Run`].
//!
//! ```no_run
//! use parity_harness::run::Run;
//!
//! let run = Run::builder()
//!     .scenarios("tests/scenarios")
//!     .agent("tests/my-agent.toml")
//!     .run()?;
//! assert!(run.passed(), "{run}");
//! # anyhow::Ok(())
//! ```

// The builder and the command line both fill in `options`. Those give a `plan`, which hands its cases to
// `crate::runner` and gathers the report that `finished` wraps.
mod builder;
mod finished;
pub(crate) mod options;
pub(crate) mod plan;
pub(crate) mod rerun;

pub use crate::process::SealMode;
pub use crate::report::Verdict;
pub use builder::RunBuilder;
pub use finished::{Case, Run};
