//! Finds what to mask in a text: by the rules, in the JSON that it holds, and behind its escapes.

use crate::edit::{self, Edit, Span};
use crate::escapes::Escapes;
use crate::outline::{self, Node};
use crate::policy::Policy;
use crate::{document, rules, values};

/// How many layers of escaping or of JSON in strings are read through.
const LAYERS: usize = 8;
/// How deep the JSON in a string may be nested before it is taken for plain text.
const DEPTH: usize = 64;

#[derive(Clone, Copy)]
pub struct Scanner<'a> {
    pub policy: &'a Policy,
    /// Only the policy's literal secrets are masked.
    pub exempt: bool,
    whole_strings: bool,
    layers: usize,
}

impl<'a> Scanner<'a> {
    pub fn new(policy: &'a Policy, whole_strings: bool) -> Self {
        Self {
            policy,
            exempt: false,
            whole_strings,
            layers: LAYERS,
        }
    }

    /// Sorted and disjoint.
    pub fn edits(self, text: &str) -> Vec<Edit> {
        let mut edits = Vec::new();
        if values::is_media(text) {
            edits.extend(self.policy.secrets_in(text));
        } else {
            self.search(text, &mut edits);
        }
        edit::settle(text, &mut edits);
        if self.whole_strings && !edits.is_empty() {
            return vec![Edit::secret(0..text.len())];
        }
        edits
    }

    fn search(self, text: &str, edits: &mut Vec<Edit>) {
        let documents = if self.layers > 0 {
            documents(text)
        } else {
            Vec::new()
        };
        let spans: Vec<Span> = documents.iter().map(|root| root.span.clone()).collect();
        if !self.exempt
            && spans
                .first()
                .is_none_or(|span| span.len() < text.trim().len())
        {
            rules::find(self.policy, text, edits);
            edits.extend(self.policy.matches_in(text));
            edits.retain(|edit| {
                edit::around(&spans, edit.span.start)
                    .is_none_or(|json| json.start == edit.span.start)
            });
            self.policy.exempt(text, edits);
        }
        let mut busy = Vec::new();
        if let Some(layers) = self.layers.checked_sub(1) {
            let (inner, mut done) = (Self { layers, ..self }, 0);
            for root in &documents {
                inner.search_escaped_lines(text, done..root.span.start, edits);
                let found = document::edits(inner, text, root);
                busy.extend((!found.is_empty()).then(|| root.span.clone()));
                edits.extend(found);
                done = root.span.end;
            }
            inner.search_escaped_lines(text, done..text.len(), edits);
        }
        // A literal that is still there on the next pass spans several JSON values, and goes then.
        edits.extend(
            self.policy
                .secrets_in(text)
                .filter(|edit| !edit::covers(&busy, &edit.span)),
        );
    }

    fn search_escaped_lines(self, text: &str, mut rest: Span, edits: &mut Vec<Edit>) {
        let bytes = text.as_bytes();
        while let Some(at) =
            memchr::memchr2(b'\\', b'%', &bytes[rest.clone()]).map(|at| rest.start + at)
        {
            let start = rest.start + memchr::memrchr(b'\n', &bytes[rest.start..at]).unwrap_or(0);
            let end =
                memchr::memchr(b'\n', &bytes[at..rest.end]).map_or(rest.end, |length| at + length);
            let line = &text[start..end];
            let mut readings = [Escapes::Backslash, Escapes::Percent]
                .into_iter()
                .map(|way| (way, way.decode(line)));
            if let Some((way, decoded)) = readings.find(|(_, decoded)| decoded.len() < line.len()) {
                let mut found = self.edits(&decoded);
                way.restore(line, &mut found);
                edits.extend(found.into_iter().map(|edit| edit.shifted(start)));
            }
            rest.start = end;
        }
    }
}

/// The JSON objects and arrays in a text. No byte is read twice, even where one turns out broken.
fn documents(text: &str) -> Vec<Node> {
    let (mut found, mut from) = (Vec::new(), 0);
    while let Some(at) = memchr::memchr2(b'{', b'[', &text.as_bytes()[from..]).map(|at| from + at) {
        from = at + 1;
        if text[from..].trim_ascii_start().starts_with(['"', '{', '[']) {
            let (root, end) = outline::starting_at(text, at, DEPTH);
            found.extend(root);
            from = end;
        }
    }
    found
}
