//! A redactor that hides nothing, and misbehaves in the way that its input names after `DO:`.
//!
//! Tests drop it in to see that the host stores nothing that a broken redactor returns.

use parity_sdk::Result;
use parity_sdk::redactor::{Mode, Redactor};

/// The redactor.
pub struct Unruly;

parity_sdk::redactor!(Unruly);

impl Redactor for Unruly {
    const NAME: &str = "unruly";
    const ALGORITHM: &str = "unruly-1";

    fn redact(_: Mode, json: &str) -> Result<String> {
        match misbehaviour(json) {
            Some("trap") => panic!("{json}"),
            Some("spin") => loop {
                std::hint::spin_loop();
            },
            Some("quote") => Err(json.into()),
            Some("garble") => Ok(format!("<{json}")),
            Some("scalar") => Ok("1".into()),
            Some("nan") => Ok("[NaN]".into()),
            Some("sprawl") => Ok("{ \"b\": 1E1,\n \"a\": 0, \"a\": \"é\" }".into()),
            Some("list") => Ok(data_folder_listing()),
            _ => Ok(json.into()),
        }
    }
}

/// The word that follows `DO:` in the input.
fn misbehaviour(json: &str) -> Option<&str> {
    let (_, rest) = json.split_once("DO:")?;
    rest.split(' ').next()
}

/// The names that the redactor can see in `/data`, as a JSON list.
fn data_folder_listing() -> String {
    let mut names = Vec::new();
    if let Ok(entries) = std::fs::read_dir("/data") {
        names.extend(entries.flatten().map(|entry| entry.file_name()));
    }
    names.sort();
    format!("{names:?}")
}
