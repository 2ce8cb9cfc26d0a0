//! Takes typed values out of a document, and names the key and the place of any that is wrong.
//!
//! A string is read either as a [template](Node::template) or as [plain text](Node::plain) that
//! must not look like one. No string is sent or compared with its tags unnoticed.

use std::fmt::{Debug, Display};
use std::ops::RangeInclusive;

use parity_sdk::Value;
use parity_sdk::serde_json::Map;
use serde::de::DeserializeOwned;
use serde::de::value::StrDeserializer;

use super::item::{Content, Item};
use super::mistake::{Mistake, Read};
use crate::template;
use crate::wording::{choices, quoted};

/// A key of this many bytes or more is quoted in messages, and so cut short.
const LONG_KEY: usize = 100;

/// A value, with the path that leads to it.
#[derive(Clone)]
pub struct Node<'a> {
    /// Such as `turn[1].text`.
    key: String,
    item: &'a Item,
}

/// A key of a table, with its value.
pub struct Member<'a> {
    pub name: &'a str,
    pub node: Node<'a>,
}

impl<'a> Node<'a> {
    pub fn root(item: &'a Item) -> Self {
        Self {
            key: String::new(),
            item,
        }
    }

    /// The byte of the script at which the value, or its key, starts.
    pub fn offset(&self) -> usize {
        self.item.span.start
    }

    pub fn fail<T>(&self, problem: impl Display) -> Read<T> {
        Err(Mistake {
            span: self.item.span.clone(),
            key: self.key.clone(),
            problem: problem.to_string(),
        })
    }

    pub fn ensure(&self, holds: bool, problem: &str) -> Read<()> {
        if holds { Ok(()) } else { self.fail(problem) }
    }

    /// Places a problem that was found in this value's content.
    pub fn blame<T>(&self, result: Result<T, String>) -> Read<T> {
        result.or_else(|problem| self.fail(problem))
    }

    fn mistyped<T>(&self, wanted: &str) -> Read<T> {
        let found = self.item.content.type_name();
        self.fail(format!("expected {wanted}, but found this {found}"))
    }

    fn out_of_range<T>(&self, range: &RangeInclusive<impl Display>) -> Read<T> {
        let problem = format!("it must be from {} to {}", range.start(), range.end());
        self.fail(problem)
    }

    pub fn is_null(&self) -> bool {
        matches!(self.item.content, Content::Null)
    }

    pub fn is_list(&self) -> bool {
        matches!(self.item.content, Content::List(_))
    }

    pub fn is_table(&self) -> bool {
        matches!(self.item.content, Content::Table(_))
    }

    /// The members of a table whose keys are the user's own.
    pub fn members(&self) -> Read<Vec<Member<'a>>> {
        let Content::Table(entries) = &self.item.content else {
            return self.mistyped("a table");
        };
        let mut members = Vec::new();
        for entry in entries {
            let node = Self {
                key: self.key_of_member(&entry.name),
                item: &entry.item,
            };
            members.push(Member {
                name: &entry.name,
                node,
            });
        }
        Ok(members)
    }

    fn key_of_member(&self, name: &str) -> String {
        let is_bare_char = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
        let is_bare = name.chars().all(is_bare_char) && (1..LONG_KEY).contains(&name.len());
        let name = if is_bare { name.into() } else { quoted(name) };
        if self.key.is_empty() {
            name
        } else {
            format!("{}.{name}", self.key)
        }
    }

    /// A table that has no keys but these.
    pub fn table(&self, keys: &[&str]) -> Read<Table<'a>> {
        let members = self.members()?;
        for Member { name, node } in &members {
            if !keys.contains(name) {
                return node.fail(format!("unknown key; {}", choices(name, keys)));
            }
        }
        Ok(Table {
            node: self.clone(),
            members,
        })
    }

    /// The items of a list. Anything else stands for a list of one.
    pub fn items(&self) -> Vec<Self> {
        let Content::List(items) = &self.item.content else {
            return vec![self.clone()];
        };
        let mut nodes = Vec::new();
        for (index, item) in items.iter().enumerate() {
            let key = format!("{}[{index}]", self.key);
            nodes.push(Self { key, item });
        }
        nodes
    }

    /// Reads each of the [items](Self::items).
    pub fn each<T>(&self, read: impl FnMut(&Self) -> Read<T>) -> Read<Vec<T>> {
        self.items().iter().map(read).collect()
    }

    /// A string as it was written, whatever it looks like.
    pub fn verbatim(&self) -> Read<&'a str> {
        match &self.item.content {
            Content::Text(text) => Ok(text),
            _ => self.mistyped("a string"),
        }
    }

    /// A string that is rendered for each request.
    pub fn template(&self) -> Read<String> {
        let text = self.verbatim()?;
        self.blame(template::check(text))?;
        Ok(text.into())
    }

    /// A [template](Self::template) that is not empty.
    pub fn filled_template(&self) -> Read<String> {
        self.not_empty(self.template()?)
    }

    /// A string that is never rendered.
    pub fn plain(&self) -> Read<String> {
        let text = self.blame(template::plain(self.verbatim()?))?;
        Ok(text.into())
    }

    /// A [plain](Self::plain) string that is not empty.
    pub fn filled(&self) -> Read<String> {
        self.not_empty(self.plain()?)
    }

    fn not_empty(&self, text: String) -> Read<String> {
        self.ensure(!text.is_empty(), "it is empty; fill it in or remove it")?;
        Ok(text)
    }

    pub fn flag(&self) -> Read<bool> {
        match self.item.content {
            Content::Flag(flag) => Ok(flag),
            _ => self.mistyped("true or false"),
        }
    }

    pub fn integer<T: TryFrom<i64>>(&self, range: RangeInclusive<i64>) -> Read<T> {
        let Content::Integer(number) = &self.item.content else {
            return self.mistyped("a whole number");
        };
        if let Some(number) = number.as_ref().and_then(|number| number.as_i64())
            && range.contains(&number)
            && let Ok(number) = T::try_from(number)
        {
            return Ok(number);
        }
        self.out_of_range(&range)
    }

    pub fn number(&self, range: RangeInclusive<f64>) -> Read<f64> {
        let value = self.json(|node| node.verbatim().map(String::from))?;
        match value.as_f64() {
            Some(number) if range.contains(&number) => Ok(number),
            Some(_) => self.out_of_range(&range),
            None => self.mistyped("a number"),
        }
    }

    /// A variant of an enum, by the name that it has in JSON.
    pub fn choice<T: DeserializeOwned>(&self) -> Read<T> {
        let name = self.verbatim()?;
        match T::deserialize(StrDeserializer::new(name)) {
            Ok(variant) => Ok(variant),
            Err(KnownVariants(known)) => {
                let advice = choices(name, known);
                self.fail(format!("unknown value {}; {advice}", quoted(name)))
            }
        }
    }

    /// The value as JSON, with each string in it read by `read_string`.
    pub fn json(&self, read_string: fn(&Self) -> Read<String>) -> Read<Value> {
        match &self.item.content {
            Content::Null => Ok(Value::Null),
            Content::Flag(flag) => Ok(Value::Bool(*flag)),
            Content::Text(_) => read_string(self).map(Value::String),
            Content::Integer(Some(number)) | Content::Float(Some(number)) => {
                Ok(Value::Number(number.clone()))
            }
            Content::Integer(None) => self.out_of_range(&(i64::MIN..=i64::MAX)),
            Content::Float(None) => self.fail("JSON has no such number"),
            Content::Date => self.fail("JSON has no dates; put it in quotes"),
            Content::List(_) => self.each(|item| item.json(read_string)).map(Value::Array),
            Content::Table(_) => {
                let mut object = Map::new();
                for member in self.members()? {
                    let name = member.plain_name()?.to_owned();
                    object.insert(name, member.node.json(read_string)?);
                }
                Ok(Value::Object(object))
            }
        }
    }
}

impl<'a> Member<'a> {
    /// The key, which like a [plain](Node::plain) string is never rendered.
    pub fn plain_name(&self) -> Read<&'a str> {
        self.node.blame(template::plain(self.name))
    }
}

/// A table whose keys are all known.
pub struct Table<'a> {
    pub node: Node<'a>,
    members: Vec<Member<'a>>,
}

impl<'a> Table<'a> {
    pub fn get(&self, key: &str) -> Option<&Node<'a>> {
        let member = self.members.iter().find(|member| member.name == key)?;
        Some(&member.node)
    }

    pub fn has(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    pub fn need(&self, key: &str) -> Read<&Node<'a>> {
        match self.get(key) {
            Some(node) => Ok(node),
            None => self.node.fail(format!("the key `{key}` is missing")),
        }
    }

    pub fn optional<T>(
        &self,
        key: &str,
        read: impl FnOnce(&Node<'a>) -> Read<T>,
    ) -> Read<Option<T>> {
        self.get(key).map(read).transpose()
    }

    pub fn or_default<T: Default>(
        &self,
        key: &str,
        read: impl FnOnce(&Node<'a>) -> Read<T>,
    ) -> Read<T> {
        Ok(self.optional(key, read)?.unwrap_or_default())
    }

    /// Reads each item of a list, which is empty if the key is absent.
    pub fn list<T>(&self, key: &str, read: impl FnMut(&Node<'a>) -> Read<T>) -> Read<Vec<T>> {
        self.or_default(key, |node| node.each(read))
    }
}

/// An error that learns an enum's names from serde, so that they are listed in one place only.
#[derive(Debug)]
struct KnownVariants(&'static [&'static str]);

impl serde::de::Error for KnownVariants {
    fn custom<T>(_: T) -> Self {
        Self(&[])
    }

    fn unknown_variant(_: &str, known: &'static [&'static str]) -> Self {
        Self(known)
    }
}

impl std::error::Error for KnownVariants {}

impl Display for KnownVariants {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        Debug::fmt(self, f)
    }
}
