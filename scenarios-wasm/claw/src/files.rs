//! The scenarios that read, search and write files.

use parity_sdk::model::{Permission, ToolResult};
use parity_sdk::{Call, Checks, Outcome, Scenario, json};

use crate::contract::{PERMISSIONS, Step, two_turns};
use crate::evidence::{member, result, result_member};

const FIXTURE: &str = "fixture.txt";
const ONE_LINE: &str = "alpha parity line\n";
const THREE_LINES: &str = "alpha parity line\nbeta line\ngamma parity line\n";

// These are lines of PARITY.md.
const FILE_TOOLS: &str = "File tools run against the real workspace";
const FRAGMENTS: &str = "Tool input is assembled from fragments";

pub fn read_file_roundtrip() -> Scenario {
    let steps = [Step::succeeds(read("toolu_read_fixture"))];
    let answer = |results: &[&ToolResult]| {
        let content = member(results[0], "/file/content");
        format!("read_file roundtrip complete: {content}")
    };
    two_turns("read_file_roundtrip", steps, answer)
        .describe("file-tools", "Reads a file and sends its text back.")
        .backs(FILE_TOOLS)
        .only_tools(&["read_file"])
        .file(FIXTURE, ONE_LINE)
        .check(|run, checks| check_read(run, checks, 0, ONE_LINE))
}

pub fn grep_chunk_assembly() -> Scenario {
    let steps = [Step::succeeds(grep("toolu_grep_fixture"))];
    let answer = |results: &[&ToolResult]| {
        let count = member(results[0], "/numMatches");
        format!("grep_search matched {count} occurrences")
    };
    let description = "Runs a search whose input is streamed in three fragments.";
    two_turns("grep_chunk_assembly", steps, answer)
        .describe("file-tools", description)
        .backs(FILE_TOOLS)
        .backs(FRAGMENTS)
        .only_tools(&["grep_search"])
        .file(FIXTURE, THREE_LINES)
        .check(|run, checks| check_grep(run, checks, 0))
}

pub fn write_file_allowed() -> Scenario {
    const PATH: &str = "generated/output.txt";
    const CONTENT: &str = "created by mock service\n";

    let steps = [Step::succeeds(write("toolu_write_allowed", PATH, CONTENT))];
    let answer = |results: &[&ToolResult]| {
        format!("write_file succeeded: {}", member(results[0], "/filePath"))
    };
    two_turns("write_file_allowed", steps, answer)
        .describe("file-tools", "Writes a file into a new folder.")
        .backs(FILE_TOOLS)
        .permission(Permission::WorkspaceWrite)
        .only_tools(&["write_file"])
        .check(|run, checks| {
            checks.file(PATH, CONTENT);
            let path = result_member(run, 0, "/filePath");
            checks.contains("the path in the result", &path, PATH);
        })
}

pub fn write_file_denied() -> Scenario {
    const PATH: &str = "generated/denied.txt";

    let tool_call = write("toolu_write_denied", PATH, "should not exist\n");
    let answer =
        |results: &[&ToolResult]| format!("write_file denied as expected: {}", results[0].text);
    two_turns("write_file_denied", [Step::fails(tool_call)], answer)
        .describe("permissions", "Refuses to write in read-only mode.")
        .backs(PERMISSIONS)
        .only_tools(&["write_file"])
        .check(|run, checks| {
            checks.absent(PATH);
            let error = result(run, 0).text;
            let reason = "requires workspace-write permission";
            checks.contains("the tool's error", &error, reason);
        })
}

pub fn multi_tool_turn_roundtrip() -> Scenario {
    let steps = [
        Step::succeeds(read("toolu_multi_read")),
        Step::succeeds(grep("toolu_multi_grep")),
    ];
    let answer = |results: &[&ToolResult]| {
        let content = member(results[0], "/file/content");
        let count = member(results[1], "/numMatches");
        format!("multi-tool roundtrip complete: {content} / {count} occurrences")
    };
    let description = "Runs a read and a search from one turn, and returns both results.";
    two_turns("multi_tool_turn_roundtrip", steps, answer)
        .describe("multi-tool-turns", description)
        .backs("Parallel tool calls are all answered")
        .backs(FRAGMENTS)
        .only_tools(&["read_file", "grep_search"])
        .file(FIXTURE, THREE_LINES)
        .check(|run, checks| {
            check_read(run, checks, 0, THREE_LINES);
            check_grep(run, checks, 1);
        })
}

fn read(id: &str) -> Call {
    Call::named("read_file", json!({ "path": FIXTURE })).with_id(id)
}

fn grep(id: &str) -> Call {
    let fragments = [
        r#"{"pattern":"par"#,
        r#"ity","path":"fixture.txt""#,
        r#","output_mode":"count"}"#,
    ];
    Call::fragmented("grep_search", fragments).with_id(id)
}

fn write(id: &str, path: &str, content: &str) -> Call {
    Call::named("write_file", json!({ "path": path, "content": content })).with_id(id)
}

/// The result at `index` has the fixture's absolute path and this text.
fn check_read(run: &Outcome, checks: &mut Checks, index: usize, text: &str) {
    let content = result_member(run, index, "/file/content");
    checks.equal(
        "the text that was read",
        content.trim_end(),
        text.trim_end(),
    );

    let path = result_member(run, index, "/file/filePath");
    let expected = format!("{}/{FIXTURE}", run.workspace);
    checks.equal("the path that was read", path, expected);
}

/// The result at `index` counts the two lines of [`THREE_LINES`] that have the pattern.
fn check_grep(run: &Outcome, checks: &mut Checks, index: usize) {
    let count = result_member(run, index, "/numMatches");
    checks.equal("the number of matches", count, "2");
}
