//! A text that came in fragments: joined so that it can be cleaned, and then cut up again.

use memchr::memmem;

use crate::canonical::{Json, Object};
use crate::recording::traffic::Key;

/// How many of the bytes after a marker are looked for in the original, to find where its secret ended.
const ANCHOR_BYTES: usize = 48;
/// A marker such as `[REDACTED_EMAIL]` has at least this many characters between its brackets.
const SHORTEST_MARKER: usize = 3;

/// A text, and where its fragments end.
#[derive(Default)]
pub struct JoinedText {
    text: String,
    ends: Vec<usize>,
    /// How many fragments [`Self::next_fragment`] has given out.
    given_out: usize,
    /// Where a fragment is in its event, once there are two.
    place: Box<[Key]>,
}

impl JoinedText {
    /// Adds a fragment at the end.
    pub fn push(&mut self, fragment: &str) {
        self.text.push_str(fragment);
        self.ends.push(self.text.len());
    }

    /// Notes where the latest fragment was. Most texts have only one and are never cleaned, so they keep no place.
    pub fn note_place(&mut self, place: &[Key]) {
        if self.ends.len() == 2 {
            self.place = place.into();
        }
    }

    pub fn place(&self) -> &[Key] {
        &self.place
    }

    /// A document that has `whole` under the names that the fragments were under, since a policy may speak of those.
    pub fn in_its_place(&self, whole: Json) -> Json {
        let mut document = whole;
        for key in self.place.iter().rev() {
            if let Key::Name(name) = key {
                document = Json::Object(Object::from([(name.clone(), document)]));
            }
        }
        // In a list of its own, it is not taken for a fragment of its neighbours.
        Json::Array(vec![document])
    }

    /// Undoes [`Self::in_its_place`]. If the redactor masked something around the text whole, that is its marker.
    pub fn taken_from_its_place(document: &Json) -> Option<&str> {
        match document {
            Json::Array(items) => Self::taken_from_its_place(items.first()?),
            Json::Object(members) => Self::taken_from_its_place(members.values().next()?),
            _ => document.as_str(),
        }
    }

    pub fn whole(&self) -> &str {
        &self.text
    }

    pub fn fragment_count(&self) -> usize {
        self.ends.len()
    }

    /// Whether any fragment differs from the first.
    pub fn varies(&self) -> bool {
        (1..self.ends.len()).any(|index| self.fragment(index) != self.fragment(0))
    }

    /// Gives out the fragments in order, one for each time that it is asked.
    pub fn next_fragment(&mut self) -> &str {
        self.given_out += 1;
        self.fragment(self.given_out - 1)
    }

    fn fragment(&self, index: usize) -> &str {
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.text[start..self.ends[index]]
    }

    /// Takes the cleaned text, and cuts it where the original was cut. A marker goes whole into the
    /// fragment where its secret began.
    pub fn replace_with(&mut self, cleaned: String) {
        if cleaned == self.text {
            return;
        }
        let mut alignment = Alignment {
            original: self.text.as_bytes(),
            cleaned: cleaned.as_bytes(),
        };

        for end in &mut self.ends {
            let after_fragment = self.text.len() - *end;
            while alignment.original.len() > after_fragment {
                alignment.step();
            }
            *end = cleaned.ceil_char_boundary(cleaned.len() - alignment.cleaned.len());
        }
        if let Some(last) = self.ends.last_mut() {
            *last = cleaned.len();
        }
        self.text = cleaned;
    }
}

/// What is left of two texts that are being walked side by side.
struct Alignment<'a> {
    original: &'a [u8],
    cleaned: &'a [u8],
}

impl Alignment<'_> {
    /// Passes one byte that both have, or one marker and the secret that it replaced.
    fn step(&mut self) {
        if let Some(marker) = marker_at_start(self.cleaned)
            && !self.original.starts_with(marker)
        {
            self.cleaned = &self.cleaned[marker.len()..];
            self.pass_secret();
        } else if self.original.first() == self.cleaned.first() {
            self.original = &self.original[1..];
            self.cleaned = &self.cleaned[1..];
        } else {
            self.pass_all();
        }
    }

    /// Moves on in the original to where it has what followed the marker.
    fn pass_secret(&mut self) {
        let longest = self.cleaned.len().min(ANCHOR_BYTES);
        let next_marker = (0..longest).find(|&at| marker_at_start(&self.cleaned[at..]).is_some());
        let anchor = &self.cleaned[..next_marker.unwrap_or(longest)];

        match memmem::find(self.original, anchor) {
            Some(at) if !self.cleaned.is_empty() => self.original = &self.original[at..],
            _ => self.pass_all(),
        }
    }

    /// Where the texts cannot be aligned, all that is left goes into the fragment at hand.
    fn pass_all(&mut self) {
        self.original = &[];
        self.cleaned = &[];
    }
}

/// The marker that the text starts with, such as `[REDACTED_EMAIL]`.
fn marker_at_start(text: &[u8]) -> Option<&[u8]> {
    let inside = text.strip_prefix(b"[")?;
    let in_marker = |byte: &&u8| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_');
    let length = inside.iter().take_while(in_marker).count();

    let is_closed = inside.get(length) == Some(&b']');
    (length >= SHORTEST_MARKER && is_closed).then(|| &text[..length + "[]".len()])
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::sample::select;

    use super::*;
    use crate::recording::traffic::seeded;

    const WORDS: &[&str] = &["a ", "é", "[", "語 b", "SECRET", "SECRET", " [X] ", "RE"];

    proptest! {
        #![proptest_config(ProptestConfig { cases: 3000, ..seeded() })]

        #[test]
        fn fragments_join_to_the_cleaned_text_and_keep_markers_whole(
            words in vec(select(WORDS), 1..20),
            fragment_length in 1..6_usize,
            marker in select(&["[REDACTED]", "[REDACTED]", "***"][..]),
        ) {
            let characters: Vec<char> = words.concat().chars().collect();
            let mut text = JoinedText::default();
            for fragment in characters.chunks(fragment_length) {
                text.push(&String::from_iter(fragment));
            }

            let cleaned = text.whole().replace("SECRET", marker);
            text.replace_with(cleaned.clone());

            let fragments = Vec::from_iter((0..text.fragment_count()).map(|at| text.fragment(at)));
            prop_assert_eq!(&fragments.concat(), &cleaned);

            let markers_in = |text: &str| text.matches("[REDACTED]").count();
            let whole_markers: usize = fragments.into_iter().map(markers_in).sum();
            prop_assert_eq!(whole_markers, markers_in(&cleaned));
        }
    }
}
