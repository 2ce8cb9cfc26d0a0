//! The agents under test.
//!
//! A [`profile`] says how to start an agent and how to read what it prints. The [`reference`](mod@reference)
//! agent is a small real one that is part of the binary, so that a run needs nothing installed.

pub mod profile;
pub mod reference;
