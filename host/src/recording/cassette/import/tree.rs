//! JSON or YAML as one kind of tree. A YAML tag other than `!!binary` is ignored, so none can run code.

use std::collections::HashMap;
use std::rc::Rc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use saphyr_parser::{Event, Parser, ScalarStyle, Tag};

use crate::canonical::Json;

const MAX_DEPTH: usize = 100;
/// How much a document may hold once its aliases are counted each time, in bytes and values.
const MAX_SIZE: usize = 512 << 20;
/// What any value counts for, besides its bytes.
const VALUE_SIZE: usize = 16;

/// Clones share their contents, as YAML's aliases do.
#[derive(Clone)]
pub enum Tree {
    Null,
    /// A text, a number or binary data.
    Bytes(Rc<[u8]>),
    List(Rc<[Tree]>),
    Map(Rc<[(String, Tree)]>),
}

impl Tree {
    /// A member that is there and is not null.
    pub fn get(&self, name: &str) -> Option<&Self> {
        let (_, member) = self
            .members()
            .iter()
            .find(|(own_name, _)| own_name == name)?;
        (!matches!(member, Self::Null)).then_some(member)
    }

    pub fn required(&self, name: &str) -> Result<&Self> {
        self.get(name)
            .with_context(|| format!("it has no `{name}`"))
    }

    pub fn members(&self) -> &[(String, Self)] {
        match self {
            Self::Map(members) => members,
            _ => &[],
        }
    }

    /// A list's items. Any other value but null is a list of one.
    pub fn items(&self) -> &[Self] {
        match self {
            Self::Null => &[],
            Self::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    pub fn bytes(&self) -> Result<&[u8]> {
        match self {
            Self::Bytes(bytes) => Ok(bytes),
            Self::Null => Ok(&[]),
            _ => bail!("it has a list or a mapping where a text belongs"),
        }
    }

    /// The text of a member, or nothing if it is absent.
    pub fn text_of(&self, name: &str) -> Result<String> {
        let bytes = self.get(name).map_or(Ok(&[][..]), Self::bytes);
        Ok(String::from_utf8_lossy(bytes.with_context(|| format!("`{name}`"))?).into_owned())
    }
}

pub fn parse(text: &str) -> Result<Tree> {
    if !text.trim_start().starts_with('{') {
        return parse_yaml(text);
    }
    let json: Json = text.parse()?;
    Ok(from_json(&json))
}

fn from_json(json: &Json) -> Tree {
    match json {
        Json::Null => Tree::Null,
        Json::Text(text) => Tree::Bytes(text.to_string().as_bytes().into()),
        Json::Array(items) => Tree::List(items.iter().map(from_json).collect()),
        Json::Object(members) => Tree::Map(
            members
                .iter()
                .map(|(name, member)| (name.to_string(), from_json(member)))
                .collect(),
        ),
        _ => Tree::Bytes(json.canonical().as_bytes().into()),
    }
}

/// A value that has been read.
#[derive(Clone)]
struct Node {
    tree: Tree,
    size: usize,
    depth: usize,
}

/// A list or a mapping whose end has not come. A mapping's names and values take turns.
struct Open {
    anchor: usize,
    is_map: bool,
    children: Vec<Node>,
}

fn parse_yaml(text: &str) -> Result<Tree> {
    let mut reader = YamlReader::default();
    for parsed in Parser::new_from_str(text) {
        let (event, span) =
            parsed.map_err(|error| anyhow!("line {}: {}", error.marker().line(), error.info()))?;
        let whole = reader
            .take(event)
            .with_context(|| format!("line {}", span.start.line()))?;
        if let Some(tree) = whole {
            return Ok(tree);
        }
    }
    Ok(Tree::Null)
}

#[derive(Default)]
struct YamlReader {
    open: Vec<Open>,
    anchors: HashMap<usize, Node>,
}

impl YamlReader {
    /// Returns the document, once this event has ended it.
    fn take(&mut self, event: Event) -> Result<Option<Tree>> {
        let (anchor, node) = match event {
            Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => {
                ensure!(
                    self.open.len() < MAX_DEPTH,
                    "it is nested over {MAX_DEPTH} deep"
                );
                self.open.push(Open {
                    anchor,
                    is_map: matches!(event, Event::MappingStart(..)),
                    children: Vec::new(),
                });
                return Ok(None);
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let open = self.open.pop().context("nothing is open here")?;
                (open.anchor, open.close()?)
            }
            Event::Scalar(text, style, anchor, tag) => {
                (anchor, scalar(&text, style, tag.as_deref())?)
            }
            Event::Alias(anchor) => {
                let node = self
                    .anchors
                    .get(&anchor)
                    .context("an alias is inside its own anchor")?;
                (anchor, node.clone())
            }
            _ => return Ok(None),
        };

        self.anchors.insert(anchor, node.clone());
        match self.open.last_mut() {
            Some(parent) => parent.children.push(node),
            None => return Ok(Some(node.tree)),
        }
        Ok(None)
    }
}

impl Open {
    fn close(self) -> Result<Node> {
        let size = VALUE_SIZE + self.children.iter().map(|child| child.size).sum::<usize>();
        let depth = 1 + self
            .children
            .iter()
            .map(|child| child.depth)
            .max()
            .unwrap_or(0);
        ensure!(
            size <= MAX_SIZE,
            "its aliases make it over {} MiB",
            MAX_SIZE >> 20
        );
        ensure!(depth <= MAX_DEPTH, "it is nested over {MAX_DEPTH} deep");

        let mut children = self.children.into_iter().map(|child| child.tree);
        if !self.is_map {
            let tree = Tree::List(children.collect());
            return Ok(Node { tree, size, depth });
        }
        let mut members = Vec::new();
        while let (Some(name), Some(value)) = (children.next(), children.next()) {
            members.push((String::from_utf8_lossy(name.bytes()?).into_owned(), value));
        }
        let tree = Tree::Map(members.into());
        Ok(Node { tree, size, depth })
    }
}

fn scalar(text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Result<Node> {
    let tree = if tag.is_some_and(|tag| tag.suffix.ends_with("binary")) {
        let encoded: String = text.split_whitespace().collect();
        Tree::Bytes(
            BASE64_STANDARD
                .decode(encoded)
                .context("its binary data is not base64")?
                .into(),
        )
    } else if style == ScalarStyle::Plain && matches!(text, "" | "~" | "null") {
        Tree::Null
    } else {
        Tree::Bytes(text.as_bytes().into())
    };
    Ok(Node {
        tree,
        size: VALUE_SIZE + text.len(),
        depth: 0,
    })
}
