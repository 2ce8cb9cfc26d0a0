//! Parses TOML and JSON into one kind of tree, so that one reader serves both.

use std::ops::Range;

use parity_sdk::Value;
use parity_sdk::serde_json::{self, Number};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::mistake::{Lines, Mistake, Read};
use crate::wording::quoted;

/// A turn travels to the host and back as JSON, whose reader stops a little deeper than this.
const MAX_DEPTH: usize = 120;
/// The span of the whole document, and of anything in JSON.
const NO_SPAN: Range<usize> = 0..0;

/// A value, and where it was written.
pub struct Item {
    /// For a member of a table this is the span of its key.
    pub(super) span: Range<usize>,
    pub(super) content: Content,
}

pub(super) enum Content {
    Null,
    Flag(bool),
    /// `None` if it takes over 64 bits.
    Integer(Option<Number>),
    /// `None` if it is infinite or not a number.
    Float(Option<Number>),
    Text(String),
    Date,
    List(Vec<Item>),
    Table(Vec<Entry>),
}

/// A key of a table, with its value.
pub(super) struct Entry {
    pub name: String,
    pub item: Item,
}

impl Content {
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Flag(_) => "boolean",
            Self::Integer(_) => "integer",
            Self::Float(_) => "float",
            Self::Text(_) => "string",
            Self::Date => "datetime",
            Self::List(_) => "array",
            Self::Table(_) => "table",
        }
    }
}

impl Item {
    pub fn parse_toml(text: &str) -> Read<Self> {
        let table = DeTable::parse(text).map_err(|error| not_toml(text, &error))?;
        let root = Spanned::new(NO_SPAN, DeValue::Table(table.into_inner()));
        Self::from_toml(root, 0)
    }

    pub fn parse_json_object(text: &str) -> Read<Self> {
        let problem = match serde_json::from_str(text) {
            Ok(object @ Value::Object(_)) => return Self::from_json(object, 0),
            Ok(_) => r#"a reply is a JSON object, such as {"text": "Hello"}"#.to_owned(),
            Err(error) => format!("not valid JSON: {error}"),
        };
        Err(Mistake::at(NO_SPAN, problem))
    }

    fn from_toml(value: Spanned<DeValue>, depth: usize) -> Read<Self> {
        let span = value.span();
        check_depth(depth, &span)?;

        let content = match value.into_inner() {
            DeValue::String(text) => Content::Text(text.into_owned()),
            DeValue::Boolean(flag) => Content::Flag(flag),
            DeValue::Datetime(_) => Content::Date,
            DeValue::Integer(digits) => {
                let number = i64::from_str_radix(digits.as_str(), digits.radix());
                Content::Integer(number.ok().map(Number::from))
            }
            DeValue::Float(digits) => {
                let number = digits.as_str().parse();
                Content::Float(number.ok().and_then(Number::from_f64))
            }
            DeValue::Array(values) => {
                let mut items = Vec::new();
                for value in values {
                    items.push(Self::from_toml(value, depth + 1)?);
                }
                Content::List(items)
            }
            DeValue::Table(table) => {
                let mut entries = Vec::new();
                for (key, value) in table {
                    let mut item = Self::from_toml(value, depth + 1)?;
                    item.span = key.span();
                    let name = key.into_inner().into_owned();
                    entries.push(Entry { name, item });
                }
                Content::Table(entries)
            }
        };
        Ok(Self { span, content })
    }

    fn from_json(value: Value, depth: usize) -> Read<Self> {
        check_depth(depth, &NO_SPAN)?;

        let content = match value {
            Value::Null => Content::Null,
            Value::Bool(flag) => Content::Flag(flag),
            Value::String(text) => Content::Text(text),
            Value::Number(number) if number.is_f64() => Content::Float(Some(number)),
            Value::Number(number) => Content::Integer(Some(number)),
            Value::Array(values) => {
                let mut items = Vec::new();
                for value in values {
                    items.push(Self::from_json(value, depth + 1)?);
                }
                Content::List(items)
            }
            Value::Object(members) => {
                let mut entries = Vec::new();
                for (name, value) in members {
                    let item = Self::from_json(value, depth + 1)?;
                    entries.push(Entry { name, item });
                }
                Content::Table(entries)
            }
        };
        Ok(Self {
            span: NO_SPAN,
            content,
        })
    }
}

fn check_depth(depth: usize, span: &Range<usize>) -> Read<()> {
    if depth <= MAX_DEPTH {
        return Ok(());
    }
    let problem = format!("depth limit: values are nested over {MAX_DEPTH} deep");
    Err(Mistake::at(span.clone(), problem))
}

fn not_toml(text: &str, error: &toml::de::Error) -> Mistake {
    let span = error.span().unwrap_or(NO_SPAN);
    let lines = Lines::new(text);
    let line = &text[lines.span_of(lines.number_at(span.start))];

    let shown = quoted(line.trim());
    let problem = format!("not valid TOML: {}, in {shown}", error.message());
    Mistake::at(span, problem)
}
