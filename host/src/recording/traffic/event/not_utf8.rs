//! Text that is not UTF-8: shown to the redactor as text, and replayed with its own bytes.
//!
//! Each byte that is not UTF-8 is read as the Latin-1 character of that number. The bytes that are
//! stored are then made from the cleaned text, so they hold nothing that the redactor did not see.

/// One character of the text, and how it was sent.
struct Sent {
    character: char,
    /// The one byte that stood for it, if it was not sent as UTF-8.
    bad_byte: Option<u8>,
}

fn characters(bytes: &[u8]) -> impl Iterator<Item = Sent> {
    bytes.utf8_chunks().flat_map(|chunk| {
        let valid = chunk.valid().chars().map(|character| Sent {
            character,
            bad_byte: None,
        });
        let invalid = chunk.invalid().iter().map(|&byte| Sent {
            character: byte.into(),
            bad_byte: Some(byte),
        });
        valid.chain(invalid)
    })
}

/// The text for the redactor to read.
pub fn decode(bytes: &[u8]) -> String {
    characters(bytes).map(|sent| sent.character).collect()
}

/// The cleaned text, with each character that is left of the original written as it was sent.
pub fn encode_like(cleaned: &str, original: &[u8]) -> Vec<u8> {
    let is_latin1 = |character: char| ('\u{80}'..='\u{ff}').contains(&character);
    let mut originals = characters(original);
    let mut bytes = Vec::with_capacity(original.len());

    for character in cleaned.chars() {
        if is_latin1(character)
            && let Some(sent) = originals.find(|sent| sent.character == character)
            && let Some(byte) = sent.bad_byte
        {
            bytes.push(byte);
        } else {
            bytes.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
        }
    }
    bytes
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;
    use crate::recording::traffic::seeded;

    #[test]
    fn what_is_left_of_a_masked_text_keeps_its_bytes() {
        let sent = b"\xe0 ren\xe9e@example.com \xff caf\xc3\xa9";
        let cleaned = decode(sent).replace("renée@example.com \u{ff}", "[X]");
        assert!(cleaned.starts_with("à [X]"));
        assert!(encode_like(&cleaned, sent).starts_with(b"\xe0 [X] caf"));
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_text_that_nothing_changed_keeps_every_byte(
            bytes in vec(prop_oneof![any::<u8>(), Just(0xc3), Just(0xa9), Just(0xe9)], 0..40),
        ) {
            prop_assert_eq!(encode_like(&decode(&bytes), &bytes), bytes);
        }
    }
}
