//! The twelve scenarios of claw-code's mock parity harness, for agents with claw's command line.

mod contract;
mod plugin;

use parity_sdk::model::{Permission, ToolResult};
use parity_sdk::{Call, Checks, Outcome, Reply, Scenario, json};

use contract::{member, one_turn, two_turns};

const ONE_LINE: &str = "alpha parity line\n";
const THREE_LINES: &str = "alpha parity line\nbeta line\ngamma parity line\n";

const FILE_TOOLS: &str = "File tools run against the real workspace";
const PERMISSIONS: &str = "Permission modes are enforced";
const FRAGMENTS: &str = "Tool input is assembled from fragments";
const SHELL: &str = "Shell commands run and return their output";
const USAGE: &str = "Usage and cost are reported";

pub fn scenarios() -> [Scenario; 12] {
    [
        streaming_text(),
        read_file_roundtrip(),
        grep_chunk_assembly(),
        write_file_allowed(),
        write_file_denied(),
        multi_tool_turn_roundtrip(),
        bash_stdout_roundtrip(),
        bash_permission_prompt_approved(),
        bash_permission_prompt_denied(),
        plugin_tool_roundtrip(),
        auto_compact_triggered(),
        token_cost_reporting(),
    ]
}

parity_sdk::scenarios!(scenarios);

fn streaming_text() -> Scenario {
    one_turn("streaming_text", |stream| {
        let (input, output) = if stream {
            (11, 8)
        } else {
            contract::UNSTREAMED_USAGE
        };
        Reply::chunks(["Mock streaming ", "says hello from the parity harness."])
            .with_usage(input, output)
    })
    .describe("baseline", "Joins a text that is streamed in two deltas.")
    .backs("Streamed text arrives whole")
}

fn read_file_roundtrip() -> Scenario {
    two_turns(
        "read_file_roundtrip",
        &[false],
        || vec![read("toolu_read_fixture")],
        |results| {
            format!(
                "read_file roundtrip complete: {}",
                member(results[0], "/file/content")
            )
        },
    )
    .describe("file-tools", "Reads a file and sends its text back.")
    .backs(FILE_TOOLS)
    .only_tools(&["read_file"])
    .file("fixture.txt", ONE_LINE)
    .check(|run, checks| read_evidence(run, checks, 0, ONE_LINE))
}

fn grep_chunk_assembly() -> Scenario {
    two_turns(
        "grep_chunk_assembly",
        &[false],
        || vec![grep("toolu_grep_fixture")],
        |results| {
            format!(
                "grep_search matched {} occurrences",
                member(results[0], "/numMatches")
            )
        },
    )
    .describe(
        "file-tools",
        "Runs a search whose input is streamed in three fragments.",
    )
    .backs(FILE_TOOLS)
    .backs(FRAGMENTS)
    .only_tools(&["grep_search"])
    .file("fixture.txt", THREE_LINES)
    .check(|run, checks| checks.equal("the number of matches", found(run, 0, "/numMatches"), "2"))
}

fn write_file_allowed() -> Scenario {
    const PATH: &str = "generated/output.txt";
    const CONTENT: &str = "created by mock service\n";
    two_turns(
        "write_file_allowed",
        &[false],
        || vec![write("toolu_write_allowed", PATH, CONTENT)],
        |results| format!("write_file succeeded: {}", member(results[0], "/filePath")),
    )
    .describe("file-tools", "Writes a file into a new folder.")
    .backs(FILE_TOOLS)
    .permission(Permission::WorkspaceWrite)
    .only_tools(&["write_file"])
    .check(|run, checks| {
        checks.file(PATH, CONTENT);
        checks.contains("the path in the result", &found(run, 0, "/filePath"), PATH);
    })
}

fn write_file_denied() -> Scenario {
    const PATH: &str = "generated/denied.txt";
    two_turns(
        "write_file_denied",
        &[true],
        || vec![write("toolu_write_denied", PATH, "should not exist\n")],
        |results| format!("write_file denied as expected: {}", results[0].text),
    )
    .describe("permissions", "Refuses to write in read-only mode.")
    .backs(PERMISSIONS)
    .only_tools(&["write_file"])
    .check(|run, checks| {
        checks.absent(PATH);
        checks.contains(
            "the tool's error",
            &result(run, 0).text,
            "requires workspace-write permission",
        );
    })
}

fn multi_tool_turn_roundtrip() -> Scenario {
    let calls = || vec![read("toolu_multi_read"), grep("toolu_multi_grep")];
    two_turns(
        "multi_tool_turn_roundtrip",
        &[false, false],
        calls,
        |results| {
            let (content, count) = (
                member(results[0], "/file/content"),
                member(results[1], "/numMatches"),
            );
            format!("multi-tool roundtrip complete: {content} / {count} occurrences")
        },
    )
    .describe(
        "multi-tool-turns",
        "Runs a read and a search from one turn, and returns both results.",
    )
    .backs("Parallel tool calls are all answered")
    .backs(FRAGMENTS)
    .only_tools(&["read_file", "grep_search"])
    .file("fixture.txt", THREE_LINES)
    .check(|run, checks| {
        read_evidence(run, checks, 0, THREE_LINES);
        checks.equal("the number of matches", found(run, 1, "/numMatches"), "2");
    })
}

fn bash_stdout_roundtrip() -> Scenario {
    two_turns(
        "bash_stdout_roundtrip",
        &[false],
        || vec![print("toolu_bash_stdout", "alpha from bash")],
        |results| format!("bash completed: {}", member(results[0], "/stdout")),
    )
    .describe("bash", "Runs a shell command with full access.")
    .backs(SHELL)
    .permission(Permission::DangerFullAccess)
    .only_tools(&["bash"])
    .check(|run, checks| {
        checks.equal(
            "the command's stdout",
            found(run, 0, "/stdout"),
            "alpha from bash",
        )
    })
}

fn bash_permission_prompt_approved() -> Scenario {
    let calls = || vec![print("toolu_bash_prompt_allow", "approved via prompt")];
    let scenario = two_turns(
        "bash_permission_prompt_approved",
        &[false],
        calls,
        |results| {
            format!(
                "bash approved and executed: {}",
                member(results[0], "/stdout")
            )
        },
    );
    prompted(scenario, "y\n")
        .describe(
            "permissions",
            "Asks before running a shell command, and runs it on yes.",
        )
        .backs(SHELL)
        .check(|run, checks| {
            checks.equal(
                "the command's stdout",
                found(run, 0, "/stdout"),
                "approved via prompt",
            )
        })
}

fn bash_permission_prompt_denied() -> Scenario {
    let calls = || vec![print("toolu_bash_prompt_deny", "should not run")];
    let scenario = two_turns("bash_permission_prompt_denied", &[true], calls, |results| {
        format!("bash denied as expected: {}", results[0].text)
    });
    prompted(scenario, "n\n")
        .describe(
            "permissions",
            "Asks before running a shell command, and refuses on no.",
        )
        .check(|run, checks| {
            checks.contains(
                "the tool's error",
                &result(run, 0).text,
                "denied by user approval prompt",
            );
            checks.lacks(
                "the denied command's stdout",
                &found(run, 0, "/stdout"),
                "should not run",
            );
        })
}

fn plugin_tool_roundtrip() -> Scenario {
    const MESSAGE: &str = "hello from plugin parity";
    let calls = || {
        vec![Call::named(plugin::TOOL, json!({ "message": MESSAGE })).with_id("toolu_plugin_echo")]
    };
    let scenario = two_turns("plugin_tool_roundtrip", &[false], calls, |results| {
        format!(
            "plugin tool completed: {}",
            member(results[0], "/input/message")
        )
    });
    plugin::install(scenario)
        .describe(
            "plugin-paths",
            "Loads an external plugin and runs its tool.",
        )
        .backs("Plugin tools are loaded and run")
        .permission(Permission::WorkspaceWrite)
        .check(|run, checks| {
            checks.equal(
                "the plugin in the result",
                found(run, 0, "/plugin"),
                plugin::ID,
            );
            checks.equal(
                "the tool in the result",
                found(run, 0, "/tool"),
                plugin::TOOL,
            );
            checks.equal(
                "the input in the result",
                found(run, 0, "/input/message"),
                MESSAGE,
            );
        })
}

fn auto_compact_triggered() -> Scenario {
    one_turn("auto_compact_triggered", |_| {
        Reply::text("auto compact parity complete.").with_usage(50_000, 200)
    })
    .describe(
        "session-compaction",
        "Reports on compaction after a turn with a large input.",
    )
    .backs("Compaction is reported")
    .backs(USAGE)
    .check(|run, checks| {
        if run.output.get("auto_compaction").is_none() {
            checks.fail(
                "`auto_compaction` in the output",
                "present, even if null",
                "absent",
            );
        }
        tokens_at_least(run, checks, "input_tokens", 50_000);
    })
}

fn token_cost_reporting() -> Scenario {
    one_turn("token_cost_reporting", |_| {
        Reply::text("token cost reporting parity complete.").with_usage(1000, 500)
    })
    .describe("token-usage", "Reports token counts and what they cost.")
    .backs(USAGE)
    .check(|run, checks| {
        tokens_at_least(run, checks, "input_tokens", 1);
        tokens_at_least(run, checks, "output_tokens", 1);
        let cost = &run.output["estimated_cost"];
        if !cost.as_str().is_some_and(|cost| cost.starts_with('$')) {
            checks.fail(
                "`estimated_cost` in the output",
                "text that starts with $",
                cost.to_string(),
            );
        }
    })
}

fn read(id: &str) -> Call {
    Call::named("read_file", json!({ "path": "fixture.txt" })).with_id(id)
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

fn print(id: &str, text: &str) -> Call {
    Call::named(
        "bash",
        json!({ "command": format!("printf '{text}'"), "timeout": 1000 }),
    )
    .with_id(id)
}

/// A shell command in a mode that needs the user's approval, who gives this answer.
fn prompted(scenario: Scenario, answer: &str) -> Scenario {
    let scenario = scenario
        .backs(PERMISSIONS)
        .permission(Permission::WorkspaceWrite)
        .only_tools(&["bash"])
        .stdin(answer);
    scenario.check(|run, checks| {
        for words in [
            "Permission approval required",
            "Approve this tool call? [y/N]:",
        ] {
            checks.contains("the approval prompt on stdout", &run.stdout, words);
        }
    })
}

fn result(run: &Outcome, index: usize) -> ToolResult {
    run.results()
        .get(index)
        .copied()
        .cloned()
        .unwrap_or_default()
}

fn found(run: &Outcome, index: usize, pointer: &str) -> String {
    member(&result(run, index), pointer)
}

fn read_evidence(run: &Outcome, checks: &mut Checks, index: usize, text: &str) {
    checks.equal(
        "the text that was read",
        found(run, index, "/file/content").trim_end(),
        text.trim_end(),
    );
    checks.equal(
        "the path that was read",
        found(run, index, "/file/filePath"),
        format!("{}/fixture.txt", run.workspace),
    );
}

fn tokens_at_least(run: &Outcome, checks: &mut Checks, name: &str, least: u64) {
    let count = &run.output["usage"][name];
    if count.as_u64().is_none_or(|count| count < least) {
        checks.fail(
            &format!("`usage.{name}` in the output"),
            format!("at least {least}"),
            count.to_string(),
        );
    }
}
