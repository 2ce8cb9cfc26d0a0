//! Finds the secrets in a column that has a telling name: in CSV, a Markdown or terminal table, or an SQL `INSERT`.

use super::Name;
use super::value::line_end;
use crate::edit::Span;
use crate::judge::Bond;
use crate::names::Kind;
use crate::rules::scan::head;

const SEPARATORS: [char; 5] = ['|', '│', '\t', ',', ';'];
/// How many bytes of a header are read after the name.
const HEADER_REACH: usize = 300;
const LONGEST_TITLE: usize = 40;

/// Returns the position before which no other header needs to be looked for.
pub fn find(name: &mut Name) -> usize {
    if name.kind < Kind::Likely && name.kind != Kind::Phone {
        return 0;
    }
    let text = name.text;
    let near = head(&text[name.span.end..], HEADER_REACH);
    if name.before.contains("INSERT INTO") || name.before.contains("insert into") {
        find_in_insert(name, near);
        return 0;
    }

    let Some(length) = near.find('\n') else {
        return 0;
    };
    let header = name.span.start - name.before.len()..name.span.end + length;
    let written = text[header.clone()].trim();
    let Some(separator) = SEPARATORS.into_iter().find(|sign| written.contains(*sign)) else {
        return 0;
    };
    let titles = cells(text, header.clone(), separator);
    let is_title = |cell: &Span| {
        cell.len() <= LONGEST_TITLE && !text[cell.clone()].contains(['=', '(', ':', '{'])
    };
    // A list in source code has one name and a comma on each line.
    if !titles.iter().all(is_title) || written.ends_with([',', ';']) {
        return 0;
    }
    let kinds: Vec<Kind> = titles
        .iter()
        .map(|title| name.policy.kind(&text[title.clone()]))
        .collect();

    let mut read_to = header.end;
    while read_to < text.len() {
        let start = read_to + 1;
        let end = start + text[start..].find('\n').unwrap_or(text.len() - start);
        let is_rule = start < end && !text[start..end].contains(char::is_alphanumeric);
        let row = cells(text, start..end, separator);
        if !is_rule && row.len() != titles.len() {
            break;
        }
        if !is_rule {
            judge_row(name, &kinds, row);
        }
        read_to = end;
    }
    read_to
}

fn judge_row(name: &mut Name, kinds: &[Kind], row: Vec<Span>) {
    for (kind, cell) in kinds.iter().zip(row) {
        let is_exact = matches!(kind, Kind::Listed | Kind::Phone);
        if is_exact || !super::value::is_expression(&name.text[cell.clone()]) {
            name.judge_as(
                *kind,
                cell,
                if is_exact { Bond::Literal } else { Bond::Near },
            );
        }
    }
}

/// Reads `INSERT INTO users (name, password) VALUES ('ana', '…'), (…)`, given what follows the name.
fn find_in_insert(name: &mut Name, near: &str) -> Option<()> {
    let text = name.text;
    let (_, earlier_columns) = name.before.rsplit_once('(')?;
    let mut kinds = vec![Kind::Plain; earlier_columns.matches(',').count()];
    kinds.push(name.kind);

    let mut rest =
        &text[name.span.end + near.to_ascii_lowercase().find("values")? + "values".len()..];
    while let Some(values) = rest
        .trim_start_matches([' ', ',', '\n', '\r', '\t'])
        .strip_prefix('(')
    {
        let start = text.len() - values.len();
        let line = &text[start..line_end(head(text, start + 2 * HEADER_REACH), start)];
        let length = ["),", ");"]
            .iter()
            .filter_map(|end| line.find(end))
            .min()
            .or(line.rfind(')'))?;
        judge_row(name, &kinds, cells(text, start..start + length, ','));
        rest = &text[start + length + 1..];
    }
    Some(())
}

/// The cells of a row, without the spaces and quotes around them. A separator inside quotes does not count.
fn cells(text: &str, row: Span, separator: char) -> Vec<Span> {
    let mut cells = Vec::new();
    let mut start = row.start;
    let mut open_quote = None;
    let mut is_cell_blank = true;
    for (offset, c) in text[row.clone()].char_indices() {
        if open_quote == Some(c) {
            open_quote = None;
        } else if is_cell_blank && matches!(c, '"' | '\'') {
            open_quote = Some(c);
        } else if c == separator && open_quote.is_none() {
            cells.push(trimmed(text, start..row.start + offset));
            start = row.start + offset + c.len_utf8();
            is_cell_blank = true;
            continue;
        }
        is_cell_blank &= c == ' ';
    }
    cells.push(trimmed(text, start..row.end));
    cells
}

fn trimmed(text: &str, cell: Span) -> Span {
    let around = [' ', '\r', '"', '\'', '`'];
    let from_start = text[cell.clone()].trim_start_matches(around);
    let start = cell.end - from_start.len();
    start..start + from_start.trim_end_matches(around).len()
}
