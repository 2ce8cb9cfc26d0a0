//! Parity Pack v0: cassettes and manifests on disk, and what replays and checks them.

mod cassette;
mod diff;
mod fakes;
mod fields;
mod folder;
mod gold;
mod identity;
mod manifest;
mod player;
mod python;
mod verify;

pub use crate::digest::Fingerprint;
pub use cassette::{Cassette, Direction, Event};
pub(crate) use diff::first_difference;
pub use fakes::{Cleanup, FakeHits};
pub(crate) use fields::Fields;
pub(crate) use folder::{Folder, MAX_FILE_BYTES, parse as parse_file};
pub use gold::{Drift, GoldReport, replay_inputs};
pub use identity::{Identity, anon};
pub(crate) use manifest::MANIFEST;
pub use manifest::{Case, Pack};
pub use player::{Miss, Player, Topology};
pub(crate) use python::{is_falsy, text_of, trim};
pub use verify::Findings;

fn is_sha256(text: &str) -> bool {
    text.len() == 64
        && text
            .bytes()
            .all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}
