//! What a member's neighbours and parent add to what its key says.
//!
//! The walk of a `document` asks this for the kind of each member. A key alone would mislead: `signature` is no secret
//! in a thinking block, and `value` is one beside `"name": "api_key"`.

use std::borrow::Cow;

use crate::judge;
use crate::names::{self, Kind};
use crate::outline::{Member, Node, Shape};
use crate::policy::Policy;

/// The keys of values that a provider checks when they are sent back, and that must therefore stay.
const OPAQUE: &[&str] = &["thoughtSignature", "thought_signature", "encrypted_content"];
/// The keys under which a JSON schema maps names to their definitions.
const SCHEMA_MAPS: &[&str] = &["properties", "patternProperties", "$defs", "definitions"];
/// Any of these keys marks an object in such a map as a definition.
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
/// Beside any of these keys, a `token` is a piece of text.
const TOKEN_FACTS: &[&str] = &["logprob", "logProbability", "log_probability", "confidence"];
/// The keys that hold the number itself, in an object that is named for a phone.
const PHONE_PARTS: &[&str] = &["number", "value", "home", "work"];
/// The keys of the numbers that tell one stream of deltas from another.
const INDEXES: &[&str] = &["index", "output_index", "content_index", "summary_index"];
/// The keys that give the name of the `value` beside them, in order of preference.
const PAIR_NAMES: [&str; 3] = ["name", "key", "header"];
/// The same for the second algorithm, which also knows the tools that fill in a form.
#[rustfmt::skip]
const MORE_PAIR_NAMES: &[&str] = &[
    "name", "key", "header", "ParameterKey", "OptionName", "variable", "field", "selector", "element", "label", "id", "type",
    "path",
];
/// The keys of the value in such a pair.
const MORE_PAIR_VALUES: &[&str] = &[
    "value",
    "ParameterValue",
    "currentValue",
    "defaultValue",
    "default",
];
/// The keys of what a tool types, and of the place in a form that it is typed into.
const TYPED: &str = "text";
const FORM_FIELDS: &[&str] = &["selector", "element", "field", "label", "target"];
/// The keys of the labels that say what an object is about.
#[rustfmt::skip]
const LABELS: &[&str] = &["name", "id", "type", "purpose", "label", "title", "path", "file_path", "filename", "command"];
/// The keys under which a Kubernetes Secret has its values.
const MANIFEST_DATA: &[&str] = &["data", "stringData"];

/// A JSON object, and what is known of it as a whole.
pub struct Object<'a> {
    json: &'a str,
    members: &'a [Member],
    /// The decoded key of each member.
    pub keys: Vec<Cow<'a, str>>,
    /// The name that the object itself goes by.
    name: &'a str,
    /// How sensitive the object itself is.
    kind: Kind,
    /// The text of its `type` member.
    type_name: Cow<'a, str>,
    /// If the object pairs a name with a `value`, that name.
    pair_name: Option<Cow<'a, str>>,
    /// The key of that value.
    pair_value: &'static str,
    /// Whether it is a model's thinking, with a signature.
    is_thought: bool,
    /// Whether its `token` is a piece of a model's text.
    is_text_token: bool,
    /// Whether it is a Kubernetes Secret.
    is_secret_manifest: bool,
    /// Whether one of its labels mentions a secret.
    pub is_about_secret: bool,
    /// Whether it tells a tool to type its `text`.
    types_text: bool,
}

/// A field's name without the word for its kind of control, as in `Password field`.
fn without_control(name: Cow<str>) -> Cow<str> {
    match name.rsplit_once(' ') {
        Some((field, "field" | "input" | "textbox" | "box")) => field.to_owned().into(),
        _ => name,
    }
}

impl<'a> Object<'a> {
    #[inline(never)]
    pub fn new(
        policy: &Policy,
        json: &'a str,
        members: &'a [Member],
        name: &'a str,
        kind: Kind,
    ) -> Self {
        let decode = |member: &Member| member.key.string(json).unwrap_or_default();
        let mut object = Self {
            json,
            members,
            keys: members.iter().map(decode).collect(),
            name,
            kind,
            type_name: Cow::Borrowed(""),
            pair_name: None,
            pair_value: "value",
            is_thought: false,
            is_text_token: false,
            is_secret_manifest: false,
            is_about_secret: false,
            types_text: false,
        };

        object.type_name = object.short_text("type").unwrap_or_default();
        let is_listed = kind == Kind::Listed;
        if kind > Kind::Plain && !is_listed && object.is_schema() {
            object.kind = Kind::Plain;
        }
        if object.has("value") {
            object.pair_name = PAIR_NAMES.iter().find_map(|key| object.short_text(key));
        }
        if !policy.is_first() {
            object.find_telling_pair(policy);
            object.is_secret_manifest = object.short_text("kind").as_deref() == Some("Secret");
            object.is_about_secret = object.has_label_about_secret();
            object.types_text = object.short_text("action").as_deref() == Some("type");
        }
        object.is_thought = object.has("signature") && object.is_about_thinking();
        object.is_text_token = object.has("token") && TOKEN_FACTS.iter().any(|key| object.has(key));
        object
    }

    /// Pairs a value with whichever of its neighbours gives it a telling name.
    fn find_telling_pair(&mut self, policy: &Policy) {
        let (value_key, name_keys) = match MORE_PAIR_VALUES.iter().find(|key| self.has(key)) {
            Some(key) => (*key, MORE_PAIR_NAMES),
            None if self.has(TYPED) => (TYPED, FORM_FIELDS),
            None => return,
        };
        let mut names = name_keys
            .iter()
            .filter_map(|key| self.short_text(key))
            .map(without_control);
        let is_telling =
            |name: &Cow<str>| !matches!(policy.kind(name), Kind::Plain | Kind::Descriptive);
        if let Some(name) = names.find(is_telling) {
            self.pair_name = Some(name);
            self.pair_value = value_key;
        }
    }

    fn has_label_about_secret(&self) -> bool {
        self.keys
            .iter()
            .zip(self.members)
            .filter(|(key, _)| LABELS.contains(&key.as_ref()))
            .map(|(_, member)| member.value.raw(self.json))
            .any(|label| label.len() <= names::LONGEST && judge::mentions_secret(label))
    }

    /// The value under a key, in any letter case.
    fn get(&self, wanted: &str) -> Option<&'a Node> {
        let mut keys = self.keys.iter();
        let position = keys.position(|key| key.eq_ignore_ascii_case(wanted))?;
        Some(&self.members[position].value)
    }

    fn has(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    /// The string under a key, if it is short enough to be a name.
    fn short_text(&self, key: &str) -> Option<Cow<'a, str>> {
        let value = self.get(key)?;
        if value.span.len() > names::LONGEST {
            return None;
        }
        value.string(self.json)
    }

    /// Whether the object describes a value and holds none.
    fn is_schema(&self) -> bool {
        let is_its_type = |name: &&str| name.eq_ignore_ascii_case(&self.type_name);
        SCHEMA_TYPES.iter().any(is_its_type) && !self.has("value") && !self.has("data")
    }

    fn is_about_thinking(&self) -> bool {
        let is_about = |word: &str| self.type_name.contains(word) || self.name.starts_with(word);
        self.has("thinking")
            || self.type_name == "signature_delta"
            || is_about("thinking")
            || is_about("reasoning")
    }

    /// Whether the member with this key is what a tool types at a keyboard, into a field that it does not name.
    pub fn is_typed(&self, key: &str) -> bool {
        key == TYPED && self.types_text
    }

    pub fn is_delta(&self) -> bool {
        self.type_name.ends_with("delta")
    }

    /// The numbers in this object that tell one stream of deltas from another.
    pub fn stream_indexes(&self) -> impl Iterator<Item = u64> {
        self.keys
            .iter()
            .zip(self.members)
            .filter(|(key, _)| INDEXES.contains(&key.as_ref()))
            .filter_map(|(_, member)| member.value.raw(self.json).parse().ok())
    }

    /// The name that the member with this key goes by.
    pub fn name_of<'s>(&'s self, key: &'s str) -> &'s str {
        match &self.pair_name {
            Some(name) if key.eq_ignore_ascii_case(self.pair_value) => name,
            _ => key,
        }
    }

    /// How sensitive the member with this key is.
    #[inline(never)]
    pub fn kind_of(&self, policy: &Policy, key: &str, value: &Node) -> Kind {
        if self.kind == Kind::Kept {
            return Kind::Kept;
        }
        if !policy.is_first() {
            if policy.keeps(key) {
                return Kind::Kept;
            }
            if self.kind == Kind::Listed {
                return Kind::Listed;
            }
            if MANIFEST_DATA.contains(&key) && self.is_secret_manifest {
                return Kind::Secret;
            }
        }
        if SCHEMA_MAPS.contains(&self.name) && self.is_definition(value) {
            return Kind::Plain;
        }

        let name = self.name_of(key);
        let by_name = policy.kind(name);
        if matches!(by_name, Kind::Listed | Kind::Kept) {
            return by_name;
        }
        if OPAQUE.contains(&name) || (name == "signature" && self.is_thought) {
            return Kind::Kept;
        }
        if name == "token" && self.is_text_token {
            return Kind::Plain;
        }

        match by_name {
            // In a pair, `key` holds the name.
            Kind::Doubtful if self.pair_name.is_some() && key.eq_ignore_ascii_case("key") => {
                Kind::Plain
            }
            Kind::Descriptive if key != "value" => Kind::Descriptive,
            // To the second algorithm, a plain word that is only inside a credential is a user's name or a setting.
            Kind::Plain | Kind::Doubtful
                if !policy.is_first() && self.kind == Kind::Secret && key != "value" =>
            {
                Kind::Likely
            }
            // `tokens` may be counts or words, so one that is listed by its owner must look random.
            Kind::Plain
                if !policy.is_first()
                    && self.name == "tokens"
                    && !judge::is_named_after_a_thing(key) =>
            {
                Kind::Doubtful
            }
            // Whatever else is inside a credential is as sensitive as the credential.
            _ if self.kind >= Kind::Likely && by_name < self.kind => self.kind,
            Kind::Plain if self.kind == Kind::Phone && PHONE_PARTS.contains(&key) => Kind::Phone,
            _ => by_name,
        }
    }

    /// Whether a value reads as a definition in a JSON schema.
    fn is_definition(&self, value: &Node) -> bool {
        let Shape::Object(members) = &value.shape else {
            return false;
        };
        let is_keyword =
            |member: &Member| SCHEMA_KEYWORDS.contains(&&self.json[member.key.inside()]);
        members.is_empty() || members.iter().any(is_keyword)
    }
}
