//! What is wrong with a profile, shown with the line of its file at which it is wrong.

use std::fmt::Display;
use std::ops::Range;
use std::path::Path;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use serde_path_to_error::Segment;
use toml::de::{DeTable, DeValue};

use crate::text::one_line;

/// A profile that has the right keys and types, and still could not work.
#[derive(Debug)]
pub struct Mistake {
    /// The keys and list indexes that lead to the value at fault, outermost first.
    keys: Vec<String>,
    problem: String,
}

impl Mistake {
    pub fn at(keys: &[&str], problem: impl Display) -> Self {
        Self {
            keys: keys.iter().map(|&key| key.to_owned()).collect(),
            problem: problem.to_string(),
        }
    }

    /// A wrong key or type in a profile that has been merged with its base, and so has no places in a text.
    pub fn of_merged(error: &serde_path_to_error::Error<toml::de::Error>) -> Self {
        let key_of = |segment: &Segment| match segment {
            Segment::Seq { index } => index.to_string(),
            other => other.to_string(),
        };
        Self {
            keys: error.path().iter().map(key_of).collect(),
            problem: format!("`{}`: {}", error.path(), error.inner().message()),
        }
    }

    /// The same mistake, as seen from a table or a list that is further out by these keys.
    pub fn under(mut self, keys: &[&str]) -> Self {
        let outer = keys.iter().map(|&key| key.to_owned());
        self.keys = outer.chain(self.keys).collect();
        self
    }

    /// Puts words before the problem that say what it is part of.
    pub fn context(mut self, context: impl Display) -> Self {
        self.problem = format!("{context}: {}", self.problem);
        self
    }

    /// The problem, and below it the line of the profile's `text` with the place marked.
    pub fn draw(&self, path: &Path, text: &str) -> String {
        let problem = one_line(&self.problem);
        match self.span_in(text) {
            Some(span) => format!("{problem}\n{}", Spot::new(text, span).draw(path)),
            None => problem,
        }
    }

    /// Follows the keys as far as the text has them.
    fn span_in(&self, text: &str) -> Option<Range<usize>> {
        let root = DeValue::Table(DeTable::parse(text).ok()?.into_inner());
        let mut value = &root;
        let mut span = None;
        for key in &self.keys {
            let inner = match key.parse::<usize>() {
                Ok(index) if value.is_array() => value.get(index),
                _ => value.get(key.as_str()),
            };
            let Some(inner) = inner else { break };
            value = inner.get_ref();
            span = Some(inner.span());
        }
        span
    }
}

/// Shows bad syntax, or a wrong key or type. The reader's own drawing would not escape the keys that it quotes.
pub fn draw_toml_error(error: &toml::de::Error, path: &Path, text: &str) -> String {
    let mut problem = one_line(error.message());
    let Some(span) = error.span() else {
        return problem;
    };
    let spot = Spot::new(text, span);
    // Text that is copied from a web page may have spaces that look like any other.
    let is_unusual_space = |c: &char| c.is_whitespace() && !c.is_ascii();
    if let Some(space) = spot.line.chars().find(is_unusual_space) {
        problem += &format!("; the line has {space:?}, which TOML does not take for a space");
    }
    format!(
        "TOML parse error at line {}, column {}\n{}\n{problem}",
        spot.line_number,
        spot.column(),
        spot.draw(path)
    )
}

/// The part of a span that is on its first line.
struct Spot<'a> {
    line: &'a str,
    line_number: usize,
    /// The marked bytes of `line`.
    marked: Range<usize>,
}

impl<'a> Spot<'a> {
    fn new(text: &'a str, span: Range<usize>) -> Self {
        let start = text.floor_char_boundary(span.start);
        let before = &text[..start];
        let line_start = before.rfind('\n').map_or(0, |at| at + 1);
        let line = text[line_start..].split('\n').next().unwrap_or_default();
        let end = line.ceil_char_boundary(span.end - line_start);
        Self {
            line,
            line_number: before.matches('\n').count() + 1,
            marked: start - line_start..end,
        }
    }

    fn column(&self) -> usize {
        self.line[..self.marked.start].chars().count() + 1
    }

    fn draw(&self, path: &Path) -> String {
        let snippet = Snippet::source(self.line)
            .path(one_line(&path.to_string_lossy()))
            .line_start(self.line_number)
            .annotation(AnnotationKind::Primary.span(self.marked.clone()));
        let group = Group::with_level(Level::ERROR).element(snippet);
        Renderer::plain().render(&[group])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = "a = 1\n[b]\nc = ['é', 'y']\n";

    fn marked(keys: &[&str]) -> Option<&'static str> {
        let span = Mistake::at(keys, "wrong").span_in(TEXT)?;
        Some(&TEXT[span])
    }

    #[test]
    fn a_mistake_is_placed_as_deep_as_the_text_has_its_keys() {
        assert_eq!(marked(&["b", "c", "1"]), Some("'y'"));
        assert_eq!(marked(&["b", "c", "2"]), Some("['é', 'y']"));
        assert_eq!(marked(&["d"]), None);
    }

    #[test]
    fn a_column_counts_characters() {
        let mistake = Mistake::at(&["1"], "wrong").under(&["b", "c"]);
        let drawn = mistake.draw(Path::new("p.toml"), TEXT);
        assert!(drawn.starts_with("wrong\n --> p.toml:3:11\n"), "{drawn}");
    }

    #[test]
    fn a_space_that_cannot_be_seen_is_named() {
        let text = "a\u{a0}= 1";
        let error = DeTable::parse(text).unwrap_err();
        let drawn = draw_toml_error(&error, Path::new("p.toml"), text);
        assert!(drawn.contains(r"the line has '\u{a0}'"), "{drawn}");
    }

    #[test]
    fn every_span_can_be_drawn() {
        for start in 0..=TEXT.len() {
            for end in start..=TEXT.len() {
                let spot = Spot::new(TEXT, start..end);
                let drawn = spot.draw(Path::new("p.toml"));
                let place = format!("p.toml:{}:{}", spot.line_number, spot.column());
                assert!(drawn.contains(&place), "{start}..{end}: {drawn}");
            }
        }
    }
}
