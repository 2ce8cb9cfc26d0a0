//! Reads a turn's `expect`: what each request for the turn must hold.

use parity_sdk::model::is_header_name;

use super::text_tests::{one_or_more, tests, text_or_tests};
use super::values::{by_pointer, pointer, positive_count};
use crate::document::{Node, Read, Table};
use crate::program::RequestFact;

const KEYS: [&str; 12] = [
    "request_contains",
    "request_lacks",
    "system_equals",
    "system_contains",
    "system_lacks",
    "tools_offered",
    "tools_absent",
    "json",
    "json_absent",
    "headers",
    "headers_absent",
    "retry_wait_ms",
];

pub fn read(node: &Node) -> Read<Vec<RequestFact>> {
    let table = node.table(&KEYS)?;
    let mut facts = Vec::new();
    add_texts(&table, &mut facts)?;
    add_tools(&table, &mut facts)?;
    add_json(&table, &mut facts)?;
    add_headers(&table, &mut facts)?;
    if let Some(node) = table.get("retry_wait_ms") {
        facts.push(RequestFact::WaitedMs(positive_count(node)?));
    }
    node.ensure(
        !facts.is_empty(),
        "it checks nothing; fill it in or remove it",
    )?;
    Ok(facts)
}

fn add_texts(table: &Table, facts: &mut Vec<RequestFact>) -> Read<()> {
    let of_request = tests(table, "request_")?;
    if !of_request.is_empty() {
        facts.push(RequestFact::Text(of_request));
    }
    let of_system = tests(table, "system_")?;
    if !of_system.is_empty() {
        facts.push(RequestFact::System(of_system));
    }
    Ok(())
}

fn add_tools(table: &Table, facts: &mut Vec<RequestFact>) -> Read<()> {
    for (key, is_offered) in [("tools_offered", true), ("tools_absent", false)] {
        for node in table.or_default(key, one_or_more)? {
            let name = node.filled()?;
            facts.push(RequestFact::Tool { name, is_offered });
        }
    }
    Ok(())
}

fn add_json(table: &Table, facts: &mut Vec<RequestFact>) -> Read<()> {
    for (pointer, value) in table.or_default("json", by_pointer)? {
        let value = vec![value];
        facts.push(RequestFact::Json { pointer, value });
    }
    for node in table.or_default("json_absent", one_or_more)? {
        facts.push(RequestFact::Json {
            pointer: pointer(&node, &node.plain()?)?,
            value: Vec::new(),
        });
    }
    Ok(())
}

fn add_headers(table: &Table, facts: &mut Vec<RequestFact>) -> Read<()> {
    for member in table.or_default("headers", Node::members)? {
        facts.push(RequestFact::Header {
            name: header_name(&member.node, member.plain_name()?)?,
            tests: Some(text_or_tests(&member.node)?),
        });
    }
    for node in table.or_default("headers_absent", one_or_more)? {
        facts.push(RequestFact::Header {
            name: header_name(&node, &node.filled()?)?,
            tests: None,
        });
    }
    Ok(())
}

fn header_name(node: &Node, name: &str) -> Read<String> {
    node.ensure(
        is_header_name(name),
        "no header can have this name; leave out spaces and the colon",
    )?;
    Ok(name.to_lowercase())
}
