//! What is wrong with a script or an inline reply, and how that is shown.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use parity_sdk::model::Source;

use crate::wording::{is_unfit_for_a_line, one_line};

/// The result of reading a part of a document.
pub type Read<T> = Result<T, Mistake>;

#[derive(Debug)]
pub struct Mistake {
    /// The bytes of the script that are at fault. An inline reply's mistakes have no place.
    pub span: Range<usize>,
    /// The path to the value, such as `turn[1].text`. It is empty for the whole document.
    pub key: String,
    pub problem: String,
}

impl Mistake {
    /// A mistake that belongs to no key.
    pub fn at(span: Range<usize>, problem: String) -> Self {
        Self {
            span,
            key: String::new(),
            problem,
        }
    }

    /// The key and the problem, on one line.
    pub fn sentence(&self) -> String {
        let Self { key, problem, .. } = self;
        if key.is_empty() {
            one_line(problem)
        } else {
            one_line(&format!("`{key}`: {problem}"))
        }
    }

    /// The file, the line and the sentence, and below them the script's line with the place marked.
    pub fn draw(&self, script: &Source) -> String {
        let path = one_line(&script.path);
        let lines = Lines::new(&script.text);
        let number = lines.number_at(self.span.start);
        let headline = format!("{path}:{number}: {}", self.sentence());

        let line = lines.span_of(number);
        if line.is_empty() {
            return headline;
        }
        // Of a value that takes several lines, only the first is shown.
        let text = &script.text[line.clone()];
        let start = text.floor_char_boundary(self.span.start - line.start);
        let end = text.ceil_char_boundary(self.span.end - line.start);
        let snippet = Snippet::source(text)
            .path(path)
            .line_start(number)
            .annotation(AnnotationKind::Primary.span(start..end));

        let group = Group::with_level(Level::ERROR).element(snippet);
        let drawing = Renderer::plain().render(&[group]);
        // The renderer replaces the control characters of ASCII, but leaves others that break a line.
        let drawing = drawing.replace(|c| c != '\n' && is_unfit_for_a_line(c), "\u{fffd}");
        format!("{headline}\n{drawing}")
    }
}

/// Finds the lines of a text without reading it again for each.
pub struct Lines {
    /// The offset of each line feed.
    breaks: Vec<usize>,
    text_length: usize,
}

impl Lines {
    pub fn new(text: &str) -> Self {
        Self {
            breaks: text.match_indices('\n').map(|(at, _)| at).collect(),
            text_length: text.len(),
        }
    }

    /// The number of the line that holds this byte, counting from 1.
    pub fn number_at(&self, offset: usize) -> usize {
        self.breaks.partition_point(|&at| at < offset) + 1
    }

    /// The bytes of a line, without its line feed.
    pub fn span_of(&self, number: usize) -> Range<usize> {
        let index = number - 1;
        let start = match index.checked_sub(1) {
            Some(previous) => self.breaks[previous] + 1,
            None => 0,
        };
        let end = self.breaks.get(index).copied().unwrap_or(self.text_length);
        start..end
    }
}
