//! What a member's neighbours and parent add to what its key says.

use std::borrow::Cow;

use crate::names::{self, Kind};
use crate::outline::{Members, Node, Shape};
use crate::policy::Policy;

/// What a provider checks when it is sent back.
const OPAQUE: &[&str] = &["thoughtSignature", "thought_signature", "encrypted_content"];
const SCHEMA_MAPS: &[&str] = &["properties", "patternProperties", "$defs", "definitions"];
const SCHEMA_KEYWORDS: &[&str] = &[
    "type",
    "description",
    "title",
    "$ref",
    "anyOf",
    "oneOf",
    "allOf",
    "enum",
];
const SCHEMA_TYPES: &[&str] = &["string", "object", "array", "integer", "number", "boolean"];
/// Beside these, a `token` is a piece of text.
const TOKEN_FACTS: &[&str] = &["logprob", "logProbability", "log_probability", "confidence"];
const PHONE_PARTS: &[&str] = &["number", "value", "home", "work"];
const INDEXES: &[&str] = &["index", "output_index", "content_index", "summary_index"];

pub struct Object<'a> {
    json: &'a str,
    members: &'a Members,
    pub keys: Vec<Cow<'a, str>>,
    /// The object's own name, and the kind of that.
    name: &'a str,
    kind: Kind,
    /// Its `type`.
    label: Cow<'a, str>,
    /// In a pair of a name and a `value`, the name.
    pair: Option<Cow<'a, str>>,
    is_thought: bool,
    is_text_token: bool,
}

impl<'a> Object<'a> {
    #[inline(never)]
    pub fn new(json: &'a str, members: &'a Members, name: &'a str, kind: Kind) -> Self {
        let keys: Vec<_> = members
            .iter()
            .map(|(key, _)| key.string(json).unwrap_or_default())
            .collect();
        let get = |name: &str| {
            keys.iter()
                .position(|key| key.eq_ignore_ascii_case(name))
                .map(|n| &members[n].1)
        };
        let has = |name: &str| get(name).is_some();
        let text = |name: &str| {
            get(name)
                .filter(|node| node.span.len() <= names::LONGEST)?
                .string(json)
        };
        let label = text("type").unwrap_or_default();
        let is_schema = || {
            SCHEMA_TYPES
                .iter()
                .any(|name| name.eq_ignore_ascii_case(&label))
                && !has("value")
                && !has("data")
        };
        let is_about = |word: &str| label.contains(word) || name.starts_with(word);
        Self {
            json,
            members,
            name,
            kind: if kind > Kind::Plain && is_schema() {
                Kind::Plain
            } else {
                kind
            },
            pair: get("value").and_then(|_| ["name", "key", "header"].into_iter().find_map(text)),
            is_thought: has("signature")
                && (has("thinking")
                    || label == "signature_delta"
                    || is_about("thinking")
                    || is_about("reasoning")),
            is_text_token: has("token") && TOKEN_FACTS.iter().any(|fact| has(fact)),
            label,
            keys,
        }
    }

    pub fn is_delta(&self) -> bool {
        self.label.ends_with("delta")
    }

    /// The numbers that tell one stream of deltas from another.
    pub fn indexes(&self) -> impl Iterator<Item = u64> {
        let indexes = self
            .keys
            .iter()
            .zip(self.members)
            .filter(|(key, _)| INDEXES.contains(&key.as_ref()));
        indexes.filter_map(|(_, (_, value))| self.json[value.span.clone()].parse().ok())
    }

    /// The name that a member's value goes by, and how sensitive it is.
    #[inline(never)]
    pub fn member<'s>(&'s self, policy: &Policy, key: &'s str, value: &Node) -> (&'s str, Kind) {
        let name = self
            .pair
            .as_deref()
            .filter(|_| key.eq_ignore_ascii_case("value"))
            .unwrap_or(key);
        let kind = match policy.kind(name) {
            _ if self.kind == Kind::Kept => Kind::Kept,
            _ if SCHEMA_MAPS.contains(&self.name) && self.is_definition(value) => Kind::Plain,
            own @ (Kind::Listed | Kind::Kept) => own,
            _ if OPAQUE.contains(&name) || (name == "signature" && self.is_thought) => Kind::Kept,
            _ if name == "token" && self.is_text_token => Kind::Plain,
            Kind::Doubtful if self.pair.is_some() && key.eq_ignore_ascii_case("key") => Kind::Plain,
            Kind::Descriptive if key != "value" => Kind::Descriptive,
            own if self.kind >= Kind::Likely && own < self.kind => self.kind,
            Kind::Plain if self.kind == Kind::Phone && PHONE_PARTS.contains(&key) => Kind::Phone,
            own => own,
        };
        (name, kind)
    }

    fn is_definition(&self, node: &Node) -> bool {
        let is_keyword =
            |(key, _): &(Node, Node)| SCHEMA_KEYWORDS.contains(&&self.json[key.inside()]);
        matches!(&node.shape, Shape::Object(members) if members.is_empty() || members.iter().any(is_keyword))
    }
}
