//! Parity Pack v0: cassettes and manifests on disk, and what replays and checks them.
//!
//! Start from [`Pack`], which is a folder with a manifest. The manifest lists each [`Case`], and a case lists its
//! [`Cassette`]s, one for each recorded call. A [`Topology`] plays cassettes back in order.
//! [`capture`](crate::capture) and `parity record` write them.

mod case;
mod cassette;
pub(crate) mod commit;
mod delta;
mod diff;
mod fakes;
mod fields;
mod folder;
mod gold;
mod hashes;
mod identity;
mod manifest;
mod player;
mod python;
mod read;
mod requests;
mod verify;
mod write;

pub use crate::digest::Fingerprint;
pub use case::Case;
pub use cassette::{Cassette, Direction, Event};
pub(crate) use diff::first_difference;
pub use fakes::{Cleanup, FakeHits};
pub(crate) use fields::Fields;
pub(crate) use folder::{CASSETTES, Folder, MANIFEST, MAX_FILE_BYTES, parse as parse_file};
pub use gold::{Drift, GoldReport, replay_inputs};
pub use identity::{Identity, anon};
pub(crate) use manifest::Manifest;
pub use player::{Miss, Player, Topology};
pub(crate) use python::{is_falsy, text_of, trim};
pub use read::Pack;
pub(crate) use requests::RequestShortener;
pub use verify::Findings;
pub(crate) use write::RecordedCase;
