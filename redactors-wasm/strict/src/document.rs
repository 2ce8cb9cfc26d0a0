//! Walks a JSON value, and finds what to mask in it by its keys and its shape.
//!
//! A string that its surroundings do not condemn whole is searched as text, by whatever the caller lends for that.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use crate::cleared::Cleared;
use crate::columns::Columns;
use crate::deltas::{self, DELTA_KEYS, EVENT_PARTS, FRAGMENT_KEYS, StreamId};
use crate::edit::{self, Edit, NUMBER, PHONE, SECRET};
use crate::escapes::Escapes;
use crate::judge::{self, Bond, Look};
use crate::names::{self, Kind};
use crate::object::Object;
use crate::outline::{Member, Node, Shape};
use crate::policy::Policy;
use crate::{rules, values};

/// The arrays of a JSON schema that list names. One name there says nothing about the next.
const NAME_LISTS: &[&str] = &["required", "enum"];
/// The short flags after which a command may take a password.
const PASSWORD_FLAGS: &[&str] = &["-p", "-P", "-a", "-w"];
/// How many bits each of an event's indexes gets in the number that they are folded into.
const INDEX_BITS: u32 = 16;

/// Searches the strings of a document.
pub trait SearchText: Copy {
    /// Returns the sorted, disjoint edits for a text. In an exempt one, only the policy's literal secrets are masked.
    fn search(self, text: &str, is_exempt: bool) -> Vec<Edit>;
}

/// Returns the sorted, disjoint edits for the value that `root` outlines in `json`.
pub fn edits(
    policy: &Policy,
    searcher: impl SearchText,
    json: &str,
    root: &Node,
    is_exempt: bool,
    cleared: &mut Cleared,
) -> Vec<Edit> {
    let mut walk = Walk {
        policy,
        searcher,
        json,
        cleared,
        edits: Vec::new(),
        streams: BTreeMap::new(),
        columns: Columns::default(),
    };
    let top = Place {
        name: "",
        kind: if is_exempt { Kind::Kept } else { Kind::Plain },
        list_start: None,
        stream_index: 0,
        in_delta: false,
        is_about_secret: false,
    };
    walk.value(root, top);

    let streams = std::mem::take(&mut walk.streams);
    for fragments in streams.values() {
        walk.stream(fragments);
    }
    walk.edits.sort_by_key(|edit| edit.span.start);
    walk.edits
}

/// What the surroundings say about a value.
#[derive(Clone, Copy)]
struct Place<'a> {
    /// The name that the value goes by, which is usually its key.
    name: &'a str,
    kind: Kind,
    /// Where the nearest array starts that may be a list of events.
    list_start: Option<usize>,
    /// Which of that list's streams the value belongs to.
    stream_index: u64,
    in_delta: bool,
    /// Whether an object around the value has a label, such as a `type` or a `path`, that mentions a secret.
    is_about_secret: bool,
}

impl Place<'_> {
    /// What an object in this place says about all of its members.
    #[inline(never)]
    fn inside(mut self, object: &Object) -> Self {
        for index in object.stream_indexes() {
            self.stream_index = (self.stream_index << INDEX_BITS).wrapping_add(index);
        }
        self.in_delta |= object.is_delta();
        self.is_about_secret |= object.is_about_secret;
        self
    }

    /// The stream of which a string in this place is a fragment, if it is one.
    fn stream(&self) -> Option<StreamId> {
        let list_start = self.list_start?;
        let is_ordinary = matches!(self.kind, Kind::Plain | Kind::Descriptive);
        if !(self.in_delta && is_ordinary && FRAGMENT_KEYS.contains(&self.name)) {
            return None;
        }
        Some(StreamId {
            list_start,
            index: self.stream_index,
            key: self.name.to_owned(),
        })
    }
}

struct Walk<'a, S> {
    policy: &'a Policy,
    searcher: S,
    json: &'a str,
    cleared: &'a mut Cleared,
    edits: Vec<Edit>,
    /// The fragments that have been set aside, to be searched once all are known.
    streams: BTreeMap<StreamId, Vec<&'a Node>>,
    /// The table whose rows may come next. It ends with the object that it is in.
    columns: Columns,
}

// What does not recurse is never inlined, so that the deepest value fits the sandbox's stack.
impl<'a, S: SearchText> Walk<'a, S> {
    fn value(&mut self, node: &'a Node, place: Place) {
        match &node.shape {
            Shape::String { .. } => self.string(node, place),
            Shape::Number => self.number(node, place),
            _ if place.kind == Kind::Listed && !self.holds_exempt(node) => {
                self.replace(node, SECRET)
            }
            Shape::Word => {}
            Shape::Array(items) => self.array(node, items, place),
            Shape::Object(members) => self.object(members, place),
        }
    }

    /// Whether the policy exempts part of a value, so that it cannot be replaced whole.
    #[inline(never)]
    fn holds_exempt(&self, node: &Node) -> bool {
        !self.policy.is_first() && !self.policy.exempt_spans(node.raw(self.json)).is_empty()
    }

    /// Replaces a whole value that is not a string.
    #[inline(never)]
    fn replace(&mut self, node: &Node, marker: &str) {
        self.edits.push(Edit::quoted(node.span.clone(), marker));
    }

    /// Keeps the edits of a string's decoded text, as edits of the JSON text.
    fn edit_string(&mut self, string: &Node, mut edits: Vec<Edit>) {
        let inside = string.inside();
        Escapes::Backslash.restore(&self.json[inside.clone()], &mut edits);
        for edit in edits {
            self.edits.push(edit.shifted(inside.start));
        }
    }

    #[inline(never)]
    fn string(&mut self, node: &'a Node, place: Place) {
        if let Some(stream) = place.stream() {
            self.streams.entry(stream).or_default().push(node);
            return;
        }

        let text = node.string(self.json).unwrap_or_default();
        let mut edits = Vec::new();
        if place.kind == Kind::Phone && values::is_phone(&text) {
            edits.push(Edit::new(0..text.len(), PHONE));
        } else if self.is_secret(place, &text) && !names::is_directory(place.name, &text) {
            edits.push(Edit::secret(0..text.len()));
        } else if !self.policy.is_first() && !matches!(place.kind, Kind::Kept | Kind::Descriptive) {
            edits.extend(rules::attached_password(&text).map(Edit::secret));
        }
        self.policy.drop_exempt(&text, &mut edits);
        self.policy.settings.mark_personal_data(&text, &mut edits);

        if edits.is_empty() {
            edits = self.search(node, &text, place.kind == Kind::Kept);
        }
        self.edit_string(node, edits);
    }

    /// Searches the text of a string, unless an earlier pass did and found nothing.
    fn search(&mut self, string: &Node, text: &str, is_exempt: bool) -> Vec<Edit> {
        if is_exempt {
            return self.searcher.search(text, true);
        }
        if self.cleared.has(&string.span) {
            return Vec::new();
        }
        let edits = self.searcher.search(text, false);
        if edits.is_empty() {
            self.cleared.add(&string.span);
        }
        edits
    }

    fn is_secret(&self, place: Place, text: &str) -> bool {
        if self.policy.is_first() {
            values::is_secret(place.kind, text)
        } else {
            judge::is_secret(place.name, place.kind, text, Bond::Data)
        }
    }

    #[inline(never)]
    fn number(&mut self, node: &Node, place: Place) {
        let digits = node.raw(self.json);
        let covers_all = |edit: Edit| edit.span.len() == digits.len();
        let matches_pattern =
            place.kind != Kind::Kept && self.policy.matches_in(digits).any(covers_all);
        let holds_literal = self.policy.secrets_in(digits).next().is_some();

        let is_secret =
            matches_pattern || holds_literal || names::guards_numbers(place.name, place.kind);
        let phone = digits.trim_end_matches(".0");
        let is_phone = place.kind == Kind::Phone && values::is_phone(phone);
        if !is_secret && !is_phone {
            return;
        }
        if self.policy.is_first() {
            return self.replace(node, if is_secret { SECRET } else { PHONE });
        }

        // In the second algorithm, a number stays a number.
        let stand_in = if is_secret {
            (digits != NUMBER).then(|| NUMBER.to_owned())
        } else {
            self.policy.settings.number_for_phone(phone)
        };
        let mut edits = Vec::from_iter(stand_in.map(|number| Edit::new(0..digits.len(), number)));
        if !holds_literal {
            self.policy.drop_exempt(digits, &mut edits);
        }
        self.edits
            .extend(edits.into_iter().map(|edit| edit.shifted(node.span.start)));
    }

    fn array(&mut self, node: &Node, items: &'a [Node], place: Place) {
        for (index, item) in items.iter().enumerate() {
            let item_place = self.place_of_item(node, items, index, &place);
            self.value(item, item_place);
        }
        if !self.policy.is_first() && !NAME_LISTS.contains(&place.name) {
            self.columns.read_titles(self.policy, self.json, items);
        }
    }

    #[inline(never)]
    fn place_of_item<'p>(
        &self,
        array: &Node,
        items: &[Node],
        index: usize,
        outer: &Place<'p>,
    ) -> Place<'p> {
        let mut place = *outer;
        if !EVENT_PARTS.contains(&place.name) {
            place.list_start = Some(array.span.start);
        }
        let may_be_named =
            index > 0 && place.kind != Kind::Kept && !NAME_LISTS.contains(&place.name);
        let is_pair = items.len() == 2;
        if may_be_named
            && let Some(kind) = self.kind_given_by(&items[index - 1], &items[index], is_pair)
        {
            place.kind = kind;
        }
        if place.kind == Kind::Plain && self.columns.hold_secret(self.json, items, index) {
            place.kind = Kind::Secret;
        }
        place
    }

    /// The kind that an item takes from the one before it, if that is a flag, a header or the name in a pair.
    #[inline(never)]
    fn kind_given_by(&self, previous: &Node, item: &Node, is_pair: bool) -> Option<Kind> {
        if previous.span.len() > names::LONGEST {
            return None;
        }
        let name = previous.string(self.json)?;
        if !self.policy.is_first() && PASSWORD_FLAGS.contains(&name.as_ref()) {
            let value = item.string(self.json)?;
            return (judge::look(&value) >= Look::Password && !value.contains(['/', ' ']))
                .then_some(Kind::Secret);
        }
        let kind = self.policy.kind(&name);
        if kind < Kind::Phone || name.contains([' ', '/', '.', '=']) {
            return None;
        }

        let value = item.string(self.json)?;
        let is_flag_of_token =
            !self.policy.is_first() && kind == Kind::Likely && name.starts_with("--");
        let kind = if is_flag_of_token { Kind::Secret } else { kind };
        self.is_value_of(&name, &value, is_pair).then_some(kind)
    }

    /// Whether an item is the value of the name before it, and not just the next in a list of names.
    fn is_value_of(&self, name: &str, item: &str, is_pair: bool) -> bool {
        if name.starts_with("--") {
            return !item.starts_with('-');
        }

        let is_custom_header = name.starts_with(['x', 'X']) && name.contains('-');
        let is_header = is_custom_header || name.eq_ignore_ascii_case("authorization");
        let names_credential = self.policy.kind(item) >= Kind::Likely;
        let is_words = !self.policy.is_first() && !is_header && judge::look(item) <= Look::Words;
        let is_name = is_words || values::is_name(item) || (names_credential && item.contains('_'));
        if is_header && is_pair {
            !(names_credential && is_name)
        } else {
            (is_header || is_pair) && !is_name
        }
    }

    fn object(&mut self, members: &'a [Member], place: Place) {
        let object = Object::new(self.policy, self.json, members, place.name, place.kind);
        let place = place.inside(&object);
        for (key, member) in object.keys.iter().zip(members) {
            let member_place = self.place_of_member(&object, key, &member.value, &place);
            self.value(&member.value, member_place);
        }
        self.keys(members, &object.keys, place.kind == Kind::Kept);
        self.columns = Columns::default();
    }

    #[inline(never)]
    fn place_of_member<'p>(
        &self,
        object: &'p Object,
        key: &'p str,
        value: &Node,
        outer: &Place<'p>,
    ) -> Place<'p> {
        let name = object.name_of(key);
        let mut kind = object.kind_of(self.policy, key, value);
        let may_hold_secret =
            (outer.is_about_secret && judge::is_content(key)) || object.is_typed(key);
        if kind == Kind::Plain && may_hold_secret && self.is_suspect(value) {
            kind = Kind::Secret;
        }
        Place {
            name,
            kind,
            in_delta: outer.in_delta || DELTA_KEYS.contains(&name),
            ..*outer
        }
    }

    fn is_suspect(&self, value: &Node) -> bool {
        let text = value.string(self.json);
        text.is_some_and(|text| judge::suspect(text.trim()).is_some())
    }

    /// Masks within the keys of an object. Keys that become equal are numbered, so that no member is lost.
    #[inline(never)]
    fn keys(&mut self, members: &[Member], keys: &[Cow<str>], is_exempt: bool) {
        let mut taken = BTreeSet::new();
        let mut number = 1;
        for (key, member) in keys.iter().zip(members) {
            let mut edits = self.searcher.search(key, is_exempt);
            if edits.is_empty() {
                continue;
            }
            // Most objects have no key to mask, so the set is filled only now.
            if taken.is_empty() {
                taken.extend(keys.iter().map(|key| key.to_string()));
            }

            let masked = edit::apply(key, &edits);
            let mut suffix = String::new();
            while !taken.insert(format!("{masked}{suffix}")) {
                number += 1;
                suffix = format!("#{number}");
            }
            edits.push(Edit::new(key.len()..key.len(), suffix));
            self.edit_string(&member.key, edits);
        }
    }

    /// Searches the joined text of one stream's fragments.
    fn stream(&mut self, fragments: &[&Node]) {
        let texts: Vec<Cow<str>> = fragments
            .iter()
            .filter_map(|fragment| fragment.string(self.json))
            .collect();
        let joined_edits = self.searcher.search(&texts.concat(), false);

        let mut start = 0;
        for (fragment, text) in fragments.iter().zip(&texts) {
            let end = start + text.len();
            if !text.is_empty() {
                self.edit_string(fragment, deltas::edits_within(&joined_edits, start..end));
            }
            start = end;
        }
    }
}
