//! A redactor that hides nothing, and misbehaves in the way that its input names.

use parity_sdk::Result;
use parity_sdk::redactor::{Mode, Redactor};

pub struct Unruly;

parity_sdk::redactor!(Unruly);

impl Redactor for Unruly {
    const NAME: &str = "unruly";
    const ALGORITHM: &str = "unruly-1";

    fn redact(_: Mode, json: &str) -> Result<String> {
        match json
            .split_once("DO:")
            .and_then(|(_, rest)| rest.split(' ').next())
        {
            Some("trap") => panic!("{json}"),
            Some("spin") => loop {
                std::hint::spin_loop();
            },
            Some("quote") => Err(json.into()),
            Some("garble") => Ok(format!("<{json}")),
            Some("scalar") => Ok("1".into()),
            Some("nan") => Ok("[NaN]".into()),
            Some("sprawl") => Ok("{ \"b\": 1E1,\n \"a\": 0, \"a\": \"é\" }".into()),
            Some("list") => {
                let entries = std::fs::read_dir("/data").into_iter().flatten().flatten();
                let mut names: Vec<_> = entries.map(|entry| entry.file_name()).collect();
                names.sort();
                Ok(format!("{names:?}"))
            }
            _ => Ok(json.into()),
        }
    }
}
