//! What a run found, and the ways of showing it.
//!
//! The runner fills in one [`CaseReport`] for each scenario and agent. It is masked (`mask`) and shortened, and joins
//! the others in a [`Report`]. `terminal`, `junit` and `html` show a report, and `file` saves it. `merge`, `compare`
//! and `checklist` work on finished reports. `recording` shows a pack of cassettes in the same kind of page as `html`.

mod case;
pub mod checklist;
pub mod compare;
mod conversation;
mod coverage;
mod file;
pub mod html;
pub mod junit;
pub mod mask;
pub mod merge;
mod page;
pub mod recording;
mod run;
pub mod shard;
pub mod terminal;

pub use case::{CaseReport, Repeats, Status, Tried, Verdict};
pub use file::{clear_files, holds_only_a_report, write_file};
pub use run::Report;
