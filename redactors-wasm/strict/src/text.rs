//! Finds what to mask in a text: by the rules and the policy, in the JSON that it holds, and behind its escapes.
//!
//! JSON holds strings, and a string may hold JSON. So the [`Scanner`] starts each walk of a `document`, and lends
//! itself to that walk to search the strings.

use std::borrow::Cow;

use crate::cleared::Cleared;
use crate::document::{self, SearchText};
use crate::edit::{self, Edit, Span};
use crate::escapes::Escapes;
use crate::outline::{self, Node};
use crate::policy::Policy;
use crate::{gutters, rules, values};

/// How many layers of escaping or of JSON in strings are read through.
const LAYERS: usize = 8;

/// The settings of one search. Each layer gets a copy.
#[derive(Clone, Copy)]
pub struct Scanner<'a> {
    policy: &'a Policy,
    /// Whether the text is exempt, so that only the policy's literal secrets are masked.
    is_exempt: bool,
    /// Whether a text with anything to mask is masked whole.
    pub masks_whole_strings: bool,
    layers_left: usize,
}

impl SearchText for Scanner<'_> {
    fn search(mut self, text: &str, is_exempt: bool) -> Vec<Edit> {
        self.is_exempt = is_exempt;
        self.text_edits(text)
    }
}

impl<'a> Scanner<'a> {
    pub fn new(policy: &'a Policy) -> Self {
        Self {
            policy,
            is_exempt: false,
            masks_whole_strings: false,
            layers_left: LAYERS,
        }
    }

    /// Returns the sorted, disjoint edits for the JSON value that `root` outlines in `json`.
    pub fn document_edits(self, json: &str, root: &Node, cleared: &mut Cleared) -> Vec<Edit> {
        document::edits(self.policy, self, json, root, self.is_exempt, cleared)
    }

    /// Returns the sorted, disjoint edits for a text.
    pub fn text_edits(self, text: &str) -> Vec<Edit> {
        let mut edits = Vec::new();
        if values::is_media(text)
            && (self.policy.is_first() || !rules::long_keys::starts_text(text))
        {
            edits.extend(self.policy.secrets_in(text));
        } else {
            self.search_every_way(text, &mut edits);
        }
        edit::settle(text, &mut edits);

        if self.masks_whole_strings && !edits.is_empty() {
            return vec![Edit::secret(0..text.len())];
        }
        edits
    }

    fn search_every_way(self, text: &str, edits: &mut Vec<Edit>) {
        let plain = if self.policy.is_first() {
            Cow::Borrowed(text)
        } else {
            gutters::blank(text)
        };
        let documents = if self.layers_left > 0 {
            outline::embedded(&plain)
        } else {
            Vec::new()
        };
        if !self.is_exempt {
            self.search_by_rules(text, &plain, &documents, edits);
        }
        let edited_documents = self.search_next_layer(&plain, &documents, edits);
        if !self.policy.is_first() && !self.is_exempt {
            self.exempt_every_layer(&plain, &documents, edits);
        }

        // A literal that is still in an edited document on the next pass spans several of its values, and goes then.
        for literal in self.policy.secrets_in(text) {
            if !edit::covers(&edited_documents, &literal.span) {
                edits.push(literal);
            }
        }
    }

    /// Applies the rules and the policy's patterns to the text that lies around the documents.
    fn search_by_rules(self, text: &str, plain: &str, documents: &[Node], edits: &mut Vec<Edit>) {
        let is_whole_text = |root: &Node| root.span.len() >= text.trim().len();
        if documents.first().is_some_and(is_whole_text) {
            return;
        }
        let spans: Vec<Span> = documents.iter().map(|root| root.span.clone()).collect();
        rules::find(self.policy, text, plain, &spans, edits);
        self.policy.drop_exempt(text, edits);
        self.policy.settings.mark_personal_data(text, edits);
    }

    /// Makes what the policy exempts in a text hold for the layers inside it too, except for its literal secrets.
    fn exempt_every_layer(self, text: &str, documents: &[Node], edits: &mut Vec<Edit>) {
        let found = edits.len();
        self.policy.drop_exempt(text, edits);
        if edits.len() < found {
            let exempt = Self {
                is_exempt: true,
                ..self
            };
            exempt.search_next_layer(text, documents, edits);
        }
    }

    /// Searches inside the documents, and behind the escapes between them. Returns the documents that get an edit.
    fn search_next_layer(self, text: &str, documents: &[Node], edits: &mut Vec<Edit>) -> Vec<Span> {
        let Some(layers_left) = self.layers_left.checked_sub(1) else {
            return Vec::new();
        };
        let inner = Self {
            layers_left,
            ..self
        };

        let mut edited_documents = Vec::new();
        let mut searched_to = 0;
        for root in documents {
            inner.search_escaped_lines(text, searched_to..root.span.start, edits);
            let found = inner.document_edits(text, root, &mut Cleared::default());
            if !found.is_empty() {
                edited_documents.push(root.span.clone());
            }
            edits.extend(found);
            searched_to = root.span.end;
        }
        inner.search_escaped_lines(text, searched_to..text.len(), edits);
        edited_documents
    }

    /// Searches each line within `rest` that may hold an escape.
    fn search_escaped_lines(self, text: &str, mut rest: Span, edits: &mut Vec<Edit>) {
        let bytes = text.as_bytes();
        while let Some(offset) = memchr::memchr2(b'\\', b'%', &bytes[rest.clone()]) {
            let escape = rest.start + offset;
            let line_feed_before = memchr::memrchr(b'\n', &bytes[rest.start..escape]);
            let line_feed_after = memchr::memchr(b'\n', &bytes[escape..rest.end]);
            let start = rest.start + line_feed_before.unwrap_or(0);
            let end = line_feed_after.map_or(rest.end, |offset| escape + offset);

            for edit in self.edits_behind_escapes(&text[start..end]) {
                edits.push(edit.shifted(start));
            }
            rest.start = end;
        }
    }

    /// Decodes a line in the first way that changes it, and searches the result. The next layer tries the other way.
    fn edits_behind_escapes(self, line: &str) -> Vec<Edit> {
        for escapes in [Escapes::Backslash, Escapes::Percent] {
            let decoded = escapes.decode(line);
            if decoded.len() < line.len() {
                let mut edits = self.text_edits(&decoded);
                escapes.restore(line, &mut edits);
                return edits;
            }
        }
        Vec::new()
    }
}
