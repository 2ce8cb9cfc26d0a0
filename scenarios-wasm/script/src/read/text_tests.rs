//! Reads the tests of a text: `equals`, `contains` and `lacks`. One that would always hold is refused.

use crate::document::{Node, Read, Table};
use crate::program::Test;

pub const TEST_KEYS: [&str; 3] = ["equals", "contains", "lacks"];

pub fn one_or_more<'a>(node: &Node<'a>) -> Read<Vec<Node<'a>>> {
    let items = node.items();
    node.ensure(
        !items.is_empty(),
        "an empty list checks nothing; fill it in or remove it",
    )?;
    Ok(items)
}

/// The tests of one text, from the keys of `table` that start with `prefix`.
pub fn tests(table: &Table, prefix: &str) -> Read<Vec<Test>> {
    let mut tests = Vec::new();
    if let Some(node) = table.get(&format!("{prefix}equals")) {
        tests.push(Test::Equals(node.plain()?));
    }
    for node in table.or_default(&format!("{prefix}contains"), one_or_more)? {
        tests.push(Test::Contains(part_to_look_for(&node)?));
    }
    for node in table.or_default(&format!("{prefix}lacks"), one_or_more)? {
        tests.push(Test::Lacks(part_to_look_for(&node)?));
    }
    Ok(tests)
}

pub fn part_to_look_for(node: &Node) -> Read<String> {
    let part = node.plain()?;
    node.ensure(
        !part.is_empty(),
        "every text contains the empty string, so it checks nothing",
    )?;
    Ok(part)
}

/// A string that the text must equal, or a table of tests.
pub fn text_or_tests(node: &Node) -> Read<Vec<Test>> {
    if !node.is_table() {
        return Ok(vec![Test::Equals(node.plain()?)]);
    }
    let tests = tests(&node.table(&TEST_KEYS)?, "")?;
    node.ensure(
        !tests.is_empty(),
        "it checks nothing; give `equals`, `contains` or `lacks`",
    )?;
    Ok(tests)
}
