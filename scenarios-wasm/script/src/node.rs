//! TOML values that know where they are, so that every error names the file, the line and the key.

use std::fmt::{Debug, Display};
use std::ops::RangeInclusive;

use parity_sdk::{Result, Value};
use serde::de::DeserializeOwned;
use serde::de::value::StrDeserializer;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

pub struct Document<'a> {
    path: &'a str,
    /// Where each line feed is.
    breaks: Vec<usize>,
    root: Spanned<DeValue<'a>>,
}

impl<'a> Document<'a> {
    pub fn parse(path: &'a str, text: &'a str) -> Result<Self> {
        let breaks: Vec<_> = text.match_indices('\n').map(|(at, _)| at).collect();
        let table = DeTable::parse(text).map_err(|error| {
            let line = line_at(&breaks, error.span().unwrap_or_default().start);
            let shown = text.lines().nth(line - 1).unwrap_or_default().trim();
            format!(
                "{path}:{line}: not valid TOML: {}, in {}",
                error.message(),
                quoted(shown)
            )
        })?;
        Ok(Self {
            path,
            breaks,
            root: Spanned::new(0..0, DeValue::Table(table.into_inner())),
        })
    }

    pub fn root(&'a self) -> Node<'a> {
        Node {
            document: self,
            key: String::new(),
            start: 0,
            value: self.root.get_ref(),
        }
    }
}

fn line_at(breaks: &[usize], offset: usize) -> usize {
    breaks.partition_point(|&at| at < offset) + 1
}

#[derive(Clone)]
pub struct Node<'a> {
    document: &'a Document<'a>,
    /// Such as `turn[1].text`.
    key: String,
    start: usize,
    value: &'a DeValue<'a>,
}

impl<'a> Node<'a> {
    pub fn line(&self) -> usize {
        line_at(&self.document.breaks, self.start)
    }

    pub fn fail<T>(&self, problem: impl Display) -> Result<T> {
        let key = if self.key.is_empty() {
            String::new()
        } else {
            format!("`{}`: ", self.key)
        };
        Err(format!(
            "{}:{}: {key}{problem}",
            self.document.path,
            self.line()
        ))
    }

    pub fn ensure(&self, holds: bool, problem: &str) -> Result<()> {
        if holds { Ok(()) } else { self.fail(problem) }
    }

    fn mistyped<T>(&self, wanted: &str) -> Result<T> {
        self.fail(format!(
            "expected {wanted}, but found this {}",
            self.value.type_str()
        ))
    }

    pub fn is_table(&self) -> bool {
        self.value.is_table()
    }

    /// The members of a table whose keys are the user's own.
    pub fn entries(&self) -> Result<Vec<(&'a str, Self)>> {
        let Some(table) = self.value.as_table() else {
            return self.mistyped("a table");
        };
        let entries = table.iter().map(|(name, value)| {
            let (start, name) = (name.span().start, name.get_ref().as_ref());
            let bare = name
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-'));
            let part = if bare && (1..100).contains(&name.len()) {
                name.to_owned()
            } else {
                quoted(name)
            };
            let key = if self.key.is_empty() {
                part
            } else {
                format!("{}.{part}", self.key)
            };
            (
                name,
                Self {
                    document: self.document,
                    key,
                    start,
                    value: value.get_ref(),
                },
            )
        });
        Ok(entries.collect())
    }

    /// A table that has no keys but these.
    pub fn table(&self, keys: &[&str]) -> Result<Table<'a>> {
        let entries = self.entries()?;
        match entries.iter().find(|(name, _)| !keys.contains(name)) {
            Some((name, node)) => node.fail(format!("unknown key; {}", choices(name, keys))),
            None => Ok(Table {
                node: self.clone(),
                entries,
            }),
        }
    }

    /// Reads each item of a list. Anything else stands for a list of one.
    pub fn each<T>(&self, read: impl FnMut(&Self) -> Result<T>) -> Result<Vec<T>> {
        self.items().iter().map(read).collect()
    }

    pub fn items(&self) -> Vec<Self> {
        let item = |(index, value): (usize, &'a Spanned<DeValue<'a>>)| {
            let key = format!("{}[{index}]", self.key);
            Self {
                document: self.document,
                key,
                start: value.span().start,
                value: value.get_ref(),
            }
        };
        self.value.as_array().map_or_else(
            || vec![self.clone()],
            |items| items.iter().enumerate().map(item).collect(),
        )
    }

    pub fn string(&self) -> Result<String> {
        self.value
            .as_str()
            .map_or_else(|| self.mistyped("a string"), |text| Ok(text.into()))
    }

    /// A string that is not empty.
    pub fn words(&self) -> Result<String> {
        let text = self.string()?;
        self.ensure(!text.is_empty(), "it is empty; fill it in or remove it")
            .map(|()| text)
    }

    pub fn flag(&self) -> Result<bool> {
        self.value
            .as_bool()
            .map_or_else(|| self.mistyped("true or false"), Ok)
    }

    pub fn integer<T: TryFrom<i64>>(&self, range: RangeInclusive<i64>) -> Result<T> {
        let Some(digits) = self.value.as_integer() else {
            return self.mistyped("a whole number");
        };
        let number = i64::from_str_radix(digits.as_str(), digits.radix())
            .ok()
            .filter(|number| range.contains(number));
        let number = number.and_then(|number| number.try_into().ok());
        number.map_or_else(
            || {
                self.fail(format!(
                    "it must be from {} to {}",
                    range.start(),
                    range.end()
                ))
            },
            Ok,
        )
    }

    pub fn number(&self, range: RangeInclusive<f64>) -> Result<f64> {
        let Some(number) = self.json()?.as_f64() else {
            return self.mistyped("a number");
        };
        self.ensure(
            range.contains(&number),
            &format!("it must be from {} to {}", range.start(), range.end()),
        )?;
        Ok(number)
    }

    /// A variant of an enum, by the name that it has in JSON.
    pub fn choice<T: DeserializeOwned>(&self) -> Result<T> {
        let name = self.string()?;
        T::deserialize(StrDeserializer::new(&name)).or_else(|Variants(known)| {
            self.fail(format!(
                "unknown value {}; {}",
                quoted(&name),
                choices(&name, known)
            ))
        })
    }

    pub fn json(&self) -> Result<Value> {
        self.json_with(&Self::string)
    }

    /// As JSON, with each string read by `string`.
    pub fn json_with(&self, string: &dyn Fn(&Self) -> Result<String>) -> Result<Value> {
        Ok(match self.value {
            DeValue::String(_) => string(self)?.into(),
            DeValue::Integer(_) => self.integer::<i64>(i64::MIN..=i64::MAX)?.into(),
            DeValue::Float(digits) => match digits.as_str().parse::<f64>() {
                Ok(number) if number.is_finite() => number.into(),
                _ => return self.fail("JSON has no such number"),
            },
            DeValue::Boolean(flag) => (*flag).into(),
            DeValue::Datetime(_) => return self.fail("JSON has no dates; put it in quotes"),
            DeValue::Array(_) => self.each(|item| item.json_with(string))?.into(),
            DeValue::Table(_) => {
                let member =
                    |(name, node): (&str, Self)| Ok((name.to_owned(), node.json_with(string)?));
                Value::Object(
                    self.entries()?
                        .into_iter()
                        .map(member)
                        .collect::<Result<_>>()?,
                )
            }
        })
    }
}

pub struct Table<'a> {
    pub node: Node<'a>,
    entries: Vec<(&'a str, Node<'a>)>,
}

impl<'a> Table<'a> {
    pub fn get(&self, key: &str) -> Option<&Node<'a>> {
        self.entries
            .iter()
            .find_map(|(name, node)| (*name == key).then_some(node))
    }

    pub fn need(&self, key: &str) -> Result<&Node<'a>> {
        self.get(key)
            .map_or_else(|| self.node.fail(format!("the key `{key}` is missing")), Ok)
    }

    pub fn optional<T>(
        &self,
        key: &str,
        read: impl FnOnce(&Node<'a>) -> Result<T>,
    ) -> Result<Option<T>> {
        self.get(key).map(read).transpose()
    }

    pub fn or_default<T: Default>(
        &self,
        key: &str,
        read: impl FnOnce(&Node<'a>) -> Result<T>,
    ) -> Result<T> {
        self.optional(key, read).map(Option::unwrap_or_default)
    }

    pub fn list<T>(&self, key: &str, read: impl FnMut(&Node<'a>) -> Result<T>) -> Result<Vec<T>> {
        self.or_default(key, |node| node.each(read))
    }
}

/// The nearest valid name, and all of them.
pub fn choices(name: &str, valid: &[&str]) -> String {
    let name = name.chars().take(100).collect::<String>().to_lowercase();
    let likeness = |candidate: &str| strsim::jaro_winkler(&name, candidate);
    let nearest = valid
        .iter()
        .max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
        .unwrap_or(&"");
    format!(
        "the nearest is `{nearest}` (valid here: {})",
        valid.join(", ")
    )
}

/// The start of a text, in quotes.
pub fn quoted(text: &str) -> String {
    match text.char_indices().nth(80) {
        Some((end, _)) => format!("{:?}…", &text[..end]),
        None => format!("{text:?}"),
    }
}

/// Learns an enum's names from serde, so that they are listed in one place only.
#[derive(Debug)]
struct Variants(&'static [&'static str]);

impl serde::de::Error for Variants {
    fn custom<T>(_: T) -> Self {
        Self(&[])
    }

    fn unknown_variant(_: &str, known: &'static [&'static str]) -> Self {
        Self(known)
    }
}

impl std::error::Error for Variants {}

impl Display for Variants {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        Debug::fmt(self, f)
    }
}
