//! Finds what to mask in a JSON value, by its keys and its shape.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use crate::edit::{self, Edit, PHONE, SECRET};
use crate::escapes::Escapes;
use crate::names::{self, Kind};
use crate::object::Object;
use crate::outline::{Members, Node, Shape};
use crate::text::Scanner;
use crate::values;

const FRAGMENTS: &[&str] = &[
    "text",
    "content",
    "delta",
    "partial_json",
    "arguments",
    "thinking",
    "reasoning_content",
];
/// Arrays inside one event, as opposed to a list of events.
const EVENT_PARTS: &[&str] = &["choices", "tool_calls", "candidates", "parts"];

/// Sorted and disjoint.
pub fn edits(scanner: Scanner, json: &str, root: &Node) -> Vec<Edit> {
    let mut walk = Walk {
        scanner,
        json,
        edits: Vec::new(),
        streams: BTreeMap::new(),
    };
    let kind = if scanner.exempt {
        Kind::Kept
    } else {
        Kind::Plain
    };
    walk.value(
        root,
        Place {
            name: "",
            kind,
            list: None,
            index: 0,
            in_delta: false,
        },
    );
    for fragments in std::mem::take(&mut walk.streams).values() {
        walk.stream(fragments);
    }
    walk.edits.sort_by_key(|edit| edit.span.start);
    walk.edits
}

/// What the surroundings say about a value.
#[derive(Clone, Copy)]
struct Place<'a> {
    name: &'a str,
    kind: Kind,
    /// Where the list of events starts, and which of its streams this is.
    list: Option<usize>,
    index: u64,
    in_delta: bool,
}

struct Walk<'a> {
    scanner: Scanner<'a>,
    json: &'a str,
    edits: Vec<Edit>,
    streams: BTreeMap<(usize, u64, String), Vec<&'a Node>>,
}

// What does not recurse is never inlined, so that the deepest value fits the sandbox's stack.
impl<'a> Walk<'a> {
    fn value(&mut self, node: &'a Node, place: Place) {
        match &node.shape {
            Shape::String { .. } => self.string(node, place),
            _ if place.kind == Kind::Listed => {
                self.edits.push(Edit::quoted(node.span.clone(), SECRET))
            }
            Shape::Number => self.number(node, place),
            Shape::Word => {}
            Shape::Array(items) => self.array(node, items, place),
            Shape::Object(members) => self.object(members, place),
        }
    }

    fn scan(&self, text: &str, kind: Kind) -> Vec<Edit> {
        let mut scanner = self.scanner;
        scanner.exempt = kind == Kind::Kept;
        scanner.edits(text)
    }

    fn record(&mut self, string: &Node, mut edits: Vec<Edit>) {
        Escapes::Backslash.restore(&self.json[string.inside()], &mut edits);
        self.edits.extend(
            edits
                .into_iter()
                .map(|edit| edit.shifted(string.inside().start)),
        );
    }

    #[inline(never)]
    fn string(&mut self, node: &'a Node, place: Place) {
        if let Some(list) = place.list
            && place.in_delta
            && (Kind::Plain..Kind::Phone).contains(&place.kind)
            && FRAGMENTS.contains(&place.name)
        {
            return self
                .streams
                .entry((list, place.index, place.name.to_owned()))
                .or_default()
                .push(node);
        }
        let text = node.string(self.json).unwrap_or_default();
        let mut edits = Vec::new();
        if place.kind == Kind::Phone && values::is_phone(&text) {
            edits.push(Edit::new(0..text.len(), PHONE));
        } else if values::is_secret(place.kind, &text) && !names::is_directory(place.name, &text) {
            edits.push(Edit::secret(0..text.len()));
        }
        self.scanner.policy.exempt(&text, &mut edits);
        if edits.is_empty() {
            edits = self.scan(&text, place.kind);
        }
        self.record(node, edits);
    }

    #[inline(never)]
    fn number(&mut self, node: &Node, place: Place) {
        let (digits, policy) = (&self.json[node.span.clone()], self.scanner.policy);
        let matched = place.kind != Kind::Kept
            && policy
                .matches_in(digits)
                .any(|edit| edit.span.len() == digits.len());
        if matched
            || names::guards_numbers(place.name, place.kind)
            || policy.secrets_in(digits).next().is_some()
        {
            self.edits.push(Edit::quoted(node.span.clone(), SECRET));
        } else if place.kind == Kind::Phone && values::is_phone(digits.trim_end_matches(".0")) {
            self.edits.push(Edit::quoted(node.span.clone(), PHONE));
        }
    }

    fn array(&mut self, node: &Node, items: &'a [Node], mut place: Place) {
        if !EVENT_PARTS.contains(&place.name) {
            place.list = Some(node.span.start);
        }
        let may_pair = place.kind != Kind::Kept && !matches!(place.name, "required" | "enum");
        for (n, item) in items.iter().enumerate() {
            let named = if n > 0 && may_pair {
                self.named_by(&items[n - 1], item, items.len() == 2)
            } else {
                None
            };
            self.value(item, named.map_or(place, |kind| Place { kind, ..place }));
        }
    }

    /// The kind that an item takes from the one before it: a flag, a header or the name of a pair.
    #[inline(never)]
    fn named_by(&self, before: &Node, item: &Node, is_pair: bool) -> Option<Kind> {
        let name = (before.span.len() <= names::LONGEST).then(|| before.string(self.json))??;
        let (kind, value) = (self.scanner.policy.kind(&name), item.string(self.json)?);
        let is_name = values::is_name(&value)
            || self.scanner.policy.kind(&value) >= Kind::Likely && value.contains('_');
        let is_header = name.starts_with(['x', 'X']) && name.contains('-')
            || name.eq_ignore_ascii_case("authorization");
        let follows = match name.starts_with("--") {
            true => !value.starts_with('-'),
            false if is_header && is_pair => {
                self.scanner.policy.kind(&value) < Kind::Likely || !is_name
            }
            false => (is_pair || is_header) && !is_name,
        };
        (follows && kind >= Kind::Phone && !name.contains([' ', '/', '.', '='])).then_some(kind)
    }

    fn object(&mut self, members: &'a Members, mut place: Place) {
        let object = Object::new(self.json, members, place.name, place.kind);
        place.index = object
            .indexes()
            .fold(place.index, |all, index| (all << 16).wrapping_add(index));
        for (key, (_, value)) in object.keys.iter().zip(members) {
            let (name, kind) = object.member(self.scanner.policy, key, value);
            let in_delta =
                place.in_delta || object.is_delta() || matches!(name, "delta" | "candidates");
            self.value(
                value,
                Place {
                    name,
                    kind,
                    in_delta,
                    ..place
                },
            );
        }
        self.rename(
            members,
            &object.keys,
            if place.kind == Kind::Kept {
                Kind::Kept
            } else {
                Kind::Plain
            },
        );
    }

    /// Masks within keys. Those that become equal are numbered, so that no member is lost.
    #[inline(never)]
    fn rename(&mut self, members: &Members, keys: &[Cow<str>], kind: Kind) {
        let (mut taken, mut number) = (BTreeSet::new(), 1);
        for (key, (node, _)) in keys.iter().zip(members) {
            let mut edits = self.scan(key, kind);
            if edits.is_empty() {
                continue;
            }
            if taken.is_empty() {
                taken.extend(keys.iter().map(|key| key.to_string()));
            }
            let (masked, mut suffix) = (edit::apply(key, &edits), String::new());
            while !taken.insert(format!("{masked}{suffix}")) {
                number += 1;
                suffix = format!("#{number}");
            }
            edits.push(Edit {
                span: key.len()..key.len(),
                with: suffix.into(),
            });
            self.record(node, edits);
        }
    }

    /// Searches the joined text. A marker goes into the fragment in which its secret starts.
    fn stream(&mut self, fragments: &[&Node]) {
        let texts: Vec<Cow<str>> = fragments
            .iter()
            .filter_map(|node| node.string(self.json))
            .collect();
        let (found, mut start) = (self.scan(&texts.concat(), Kind::Plain), 0);
        for (node, text) in fragments
            .iter()
            .zip(&texts)
            .filter(|(_, text)| !text.is_empty())
        {
            let end = start + text.len();
            let touching = found[found.partition_point(|edit| edit.span.end <= start)..].iter();
            let parts = touching
                .take_while(|edit| edit.span.start < end)
                .map(|edit| Edit {
                    span: edit.span.start.saturating_sub(start)..edit.span.end.min(end) - start,
                    with: if edit.span.start >= start {
                        edit.with.clone()
                    } else {
                        "".into()
                    },
                });
            self.record(node, parts.collect());
            start = end;
        }
    }
}
