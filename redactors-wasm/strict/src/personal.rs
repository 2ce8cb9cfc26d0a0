//! What stands in place of an email address or a phone number, once a rule or the walk has found one.
//!
//! Personal data counts in a match, so its marker carries a tag: the key's id, and eight digits of an HMAC of the value.
//! In text that is `[REDACTED_EMAIL_0427_18273645]`. A JSON number stays one, and becomes `999042718273645`.

use crate::edit::{EMAIL, Edit, PHONE, TAG_DIGITS, TAG_KEY_DIGITS};
use crate::settings::{Algorithm, Settings};

/// How a number that stands for a phone number starts. No country has this calling code.
const NUMBER_START: &str = "999";
const NUMBER_LENGTH: usize = NUMBER_START.len() + TAG_KEY_DIGITS + TAG_DIGITS;

/// The domains that RFC 2606 reserves.
#[rustfmt::skip]
const EXAMPLE_DOMAINS: &[&str] = &["example.com", "example.net", "example.org", "example", "test", "invalid", "localhost"];
/// The British numbers that are reserved for drama, without their leading 0 and their last three digits.
#[rustfmt::skip]
const BRITISH_EXAMPLES: &[&str] = &[
    "7700900", "2079460", "1632960", "1134960", "1144960", "1154960", "1164960", "1174960", "1184960", "1214960",
    "1314960", "1414960", "1514960", "1614960", "1914980", "2896496", "2920180", "8081570", "9098790", "3069990",
];

struct Tag {
    key_id: String,
    digits: String,
}

impl Settings {
    /// Tags the edits of a text that mask personal data, or removes them if that data is to stay.
    pub(crate) fn mark_personal_data(&self, text: &str, edits: &mut Vec<Edit>) {
        edits.retain_mut(|edit| {
            let value = &text[edit.span.clone()];
            let tag = match edit.replacement.as_ref() {
                EMAIL if self.keeps(is_example_address(value)) => return false,
                PHONE if self.keeps(is_example_number(value)) => return false,
                EMAIL => self.tag(value),
                PHONE => self.tag_of_phone(value),
                _ => None,
            };
            if let Some(Tag { key_id, digits }) = tag {
                let opening = edit.replacement.trim_end_matches(']');
                edit.replacement = format!("{opening}_{key_id}_{digits}]").into();
            }
            true
        });
    }

    /// The JSON number that stands for a phone number, unless it is to stay or is a stand-in already.
    pub(crate) fn number_for_phone(&self, phone: &str) -> Option<String> {
        if self.keeps(is_example_number(phone)) || tag_in_number(phone).is_some() {
            return None;
        }
        Some(match self.tag_of_phone(phone) {
            Some(Tag { key_id, digits }) => format!("{NUMBER_START}{key_id}{digits}"),
            None => format!("{NUMBER_START:0<NUMBER_LENGTH$}"),
        })
    }

    fn keeps(&self, is_example: bool) -> bool {
        self.algorithm == Algorithm::CredentialsAlone || (self.keeps_examples && is_example)
    }

    /// A client may write a replayed number into a text. It then gets the tag that the real one got there.
    fn tag_of_phone(&self, phone: &str) -> Option<Tag> {
        let digits = digits_of(phone);
        match tag_in_number(&digits) {
            Some(tag) => (tag.key_id != "0000").then_some(tag),
            None => self.tag(&digits),
        }
    }

    fn tag(&self, value: &str) -> Option<Tag> {
        let key = self.tag_key.as_ref()?;
        let mac = hmac_sha256::HMAC::mac(value, &key.secret);
        let number = u64::from_be_bytes(*mac.first_chunk()?) % 10_u64.pow(TAG_DIGITS as u32);
        Some(Tag {
            key_id: key.id.clone(),
            digits: format!("{number:0TAG_DIGITS$}"),
        })
    }
}

fn tag_in_number(number: &str) -> Option<Tag> {
    let tag = number.strip_prefix(NUMBER_START)?;
    if number.len() != NUMBER_LENGTH || !tag.is_ascii() {
        return None;
    }
    let (key_id, digits) = tag.split_at(TAG_KEY_DIGITS);
    Some(Tag {
        key_id: key_id.into(),
        digits: digits.into(),
    })
}

fn digits_of(phone: &str) -> String {
    phone.chars().filter(|c| c.is_numeric()).collect()
}

fn is_example_address(address: &str) -> bool {
    let address = address.to_ascii_lowercase();
    EXAMPLE_DOMAINS.iter().any(|domain| {
        let before = address.strip_suffix(domain);
        before.is_some_and(|before| before.ends_with(['@', '＠', '.']))
    })
}

fn is_example_number(phone: &str) -> bool {
    let without_extension = phone.split(['x', 'e']).next().unwrap_or(phone);
    let digits = digits_of(without_extension);
    if !digits.is_ascii() {
        return false;
    }

    // North America reserves 555-0100 to 555-0199, in every area.
    let is_north_american = match digits.len() {
        7 | 10 => !phone.starts_with('+'),
        11 => digits.starts_with('1'),
        _ => false,
    };
    if is_north_american && digits[digits.len() - 7..].starts_with("55501") {
        return true;
    }

    let mut prefixes = ["440", "44", "0"].into_iter();
    let national = prefixes.find_map(|prefix| digits.strip_prefix(prefix));
    national.is_some_and(|number| number.len() == 10 && BRITISH_EXAMPLES.contains(&&number[..7]))
}
