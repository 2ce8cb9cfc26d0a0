//! Lets a body that is one long JSON array be cleaned a slice at a time.
//!
//! Such a body is often a stream, with an event in each element, and parsed whole it would take many
//! times its bytes. Each slice is an array of its own. Once they are clean they are joined again, so
//! the cassette has one `body` all the same.

use anyhow::{Context, Result};

use crate::canonical::Json;
use crate::framing::{Frame, Framing};
use crate::recording::traffic::content::{BODY, parse_json};
use crate::recording::traffic::event::{exact_text_of, json_body_text};

/// An array is long if it has more bytes than this.
const LONG_BYTES: usize = 64 << 10;
/// A slice ends with the first element that brings it to this many bytes.
const SLICE_BYTES: usize = 16 << 10;

/// Where each slice of the body ends, if the body is a JSON array that makes more than one.
pub fn slice_ends(body: &[u8]) -> Option<Vec<usize>> {
    if body.len() <= LONG_BYTES || !body.trim_ascii_start().starts_with(b"[") {
        return None;
    }
    str::from_utf8(body).ok()?;

    let mut ends = Vec::new();
    let mut slice_start = 0;
    let mut previous_end = 0;
    for found in Framing::JsonArray.read(body) {
        let Frame::Element(_) = found.frame else {
            return None;
        };
        if previous_end - slice_start >= SLICE_BYTES {
            ends.push(previous_end);
            slice_start = previous_end;
        }
        previous_end = found.end;
    }
    ends.push(body.len());

    let is_json = ends.len() > 1 && slices(body, &ends).all(|slice| parse_json(&slice).is_some());
    is_json.then_some(ends)
}

/// Each slice as the text of an array. The comma before a slice becomes its opening bracket.
pub fn slices(body: &[u8], ends: &[usize]) -> impl Iterator<Item = String> + Send {
    let starts = [0].into_iter().chain(ends.iter().copied());
    starts.zip(ends).map(|(start, &end)| {
        let mut slice = String::from_utf8_lossy(&body[start..end]).into_owned();
        if start > 0 {
            slice = slice.replacen(',', "[", 1);
        }
        if end < body.len() {
            slice.push(']');
        }
        slice
    })
}

/// The cleaned slices so far, as the text of one array.
#[derive(Default)]
pub struct Joined {
    canonical: String,
    exact: String,
}

impl Joined {
    /// Adds a slice, given as the payload that would be stored for it alone.
    pub fn add(&mut self, stored: &Json) -> Result<()> {
        let is_list = |body: &&Json| body.as_array().is_some_and(|items| !items.is_empty());
        let body = stored.get(BODY).filter(is_list);
        let body = body.context("the redactor was given a list and returned something else")?;

        let canonical = body.canonical();
        append(&mut self.exact, exact_text_of(stored).unwrap_or(&canonical));
        append(&mut self.canonical, &canonical);
        Ok(())
    }

    /// The text of the one payload that is stored.
    pub fn into_payload_text(self) -> String {
        json_body_text(self.canonical, self.exact)
    }
}

/// Undoes what [`slices`] did between two slices.
fn append(array: &mut String, slice: &str) {
    match array.pop() {
        Some(_closing_bracket) => array.push_str(&slice.replacen('[', ",", 1)),
        None => array.push_str(slice),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::recording::traffic::event::{Data, Payload};

    fn stored(text: String) -> Json {
        let payload = Payload::Body(Data::Json(text));
        let document = payload.document();
        payload.complete(document).unwrap()
    }

    #[test]
    fn joined_slices_are_stored_as_the_whole_array_would_be() {
        for separator in [",", "\n,\r\n"] {
            for element in [r#"{"a":"],","b":1}"#, r#"{"z": "é", "a": [1.0]}"#] {
                let body = format!("[{}]", vec![element; 9000].join(separator));
                let ends = slice_ends(body.as_bytes()).unwrap();

                let mut joined = Joined::default();
                for slice in slices(body.as_bytes(), &ends) {
                    joined.add(&stored(slice)).unwrap();
                }
                assert!(joined.into_payload_text() == stored(body).canonical());
            }
        }
    }

    #[test]
    fn only_a_long_array_that_is_json_is_sliced() {
        let elements = "1234567,".repeat(20_000);
        assert!(slice_ends(format!(" [{elements}0]\n").as_bytes()).is_some());
        for ending in ["0", "]", "no]", "0] more"] {
            assert_eq!(slice_ends(format!("[{elements}{ending}").as_bytes()), None);
        }
        assert_eq!(slice_ends(b"[1,2]"), None);
    }
}
