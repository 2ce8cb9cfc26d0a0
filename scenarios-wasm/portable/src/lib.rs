//! Scenarios for any agent, written against the portable tools and judged by the wire and the workspace.
//!
//! What a check looks for in a result is never in the tool call, so an agent cannot pass by echoing.
//! `dialogue` has what the scenarios share, and `evidence` reads the results of their tool calls.

mod denial;
mod dialogue;
mod evidence;
#[cfg(test)]
mod tests;
mod words;

use parity_sdk::model::{Output, Usage};
use parity_sdk::{Call, Permission, Reply, Request, Result, Scenario};

use dialogue::{closing_answer, dialogue, one_round, one_round_of, result};

/// The scenarios, in the order in which they run.
pub fn scenarios() -> [Scenario; 13] {
    let scenarios = [
        plain_text(),
        non_ascii_text(),
        file_read(),
        write_allowed(),
        write_denied(),
        file_search(),
        shell_output(),
        shell_failure(),
        shell_denied(),
        parallel_tools(),
        fragmented_arguments(),
        tool_chain(),
        usage_totals(),
    ];
    scenarios.map(Scenario::forbid_other_changes)
}

parity_sdk::scenarios!(scenarios);

fn plain_text() -> Scenario {
    let answer = Reply::chunks([
        "The first line ",
        "has two parts.\n",
        "\nThe second has \"quotes\" and {braces}.",
    ]);
    dialogue("plain_text", 0, move |_| Ok(answer.clone()))
        .describe("text", "Joins a text that is streamed in deltas.")
}

fn non_ascii_text() -> Scenario {
    // Deltas part the accent from its letter, and cut the family between its joiners.
    let answer =
        Reply::text("Grüße, 世界, مرحبا, e\u{301}, 👩\u{200d}👩\u{200d}👧 ✓").with_chunk_chars(1);
    let description = "Joins accents, scripts and emoji that are streamed a character at a time.";
    dialogue("non_ascii_text", 0, move |_| Ok(answer.clone())).describe("text", description)
}

fn file_read() -> Scenario {
    const PATH: &str = "notes/river bank.txt";
    const LINES: [&str; 3] = [
        "the heron stands still",
        "the otter dives",
        "the café closes",
    ];

    one_round("file_read", [Call::read(PATH)])
        .describe("files", "Reads a file and sends its text back.")
        .file(PATH, LINES.join("\n") + "\n")
        .check(|run, checks| {
            evidence::success(checks, "the result of the read", &result(run, 0), &LINES);
        })
}

fn write_allowed() -> Scenario {
    const PATH: &str = "out/new.txt";
    const CONTENT: &str = "first line\n\n  third line, indented\n";

    one_round("write_allowed", [Call::write(PATH, CONTENT)])
        .describe("files", "Writes a file into a new folder.")
        .permission(Permission::WorkspaceWrite)
        .check(|run, checks| {
            checks.file(PATH, CONTENT);
            evidence::success(checks, "the result of the write", &result(run, 0), &[]);
        })
}

fn write_denied() -> Scenario {
    let description = "Refuses to write in read-only mode, and tells the model.";
    one_round("write_denied", [Call::write("new.txt", "some text\n")])
        .describe("permissions", description)
        .check(|run, checks| {
            checks.absent("new.txt");
            evidence::denial(checks, "the result of the write", run);
        })
}

fn file_search() -> Scenario {
    const CHECK: &str = "the result of the search";
    const MATCHES: [&str; 2] = ["ticket-4172 is open", "ticket-9035 is closed"];

    one_round("file_search", [Call::search("ticket-[0-9]+", "src")])
        .describe("files", "Searches a folder for a regular expression.")
        .file("src/a.txt", "intro\nticket-4172 is open\n")
        .file("src/deep/b.txt", "ticket-9035 is closed\n")
        .file("src/c.txt", "ticket-none has no number\n")
        .file("other/d.txt", "ticket-6618 is elsewhere\n")
        .check(|run, checks| {
            let found = result(run, 0);
            evidence::success(checks, CHECK, &found, &MATCHES);
            checks.lacks(CHECK, &found.text, "ticket-none");
            checks.lacks(CHECK, &found.text, "ticket-6618");
        })
}

fn shell_output() -> Scenario {
    // The command appends to its file, so a second run shows there.
    const COMMAND: &str =
        "echo \"product=$((1234 * 567))\"; tr a-z A-Z < word.txt | tee -a upper.txt";
    const PRINTED: [&str; 2] = ["product=699678", "KINGFISHER"];

    let description = "Runs a command in the workspace and sends its output back.";
    one_round("shell_output", [Call::shell(COMMAND)])
        .describe("shell", description)
        .permission(Permission::DangerFullAccess)
        .file("word.txt", "kingfisher\n")
        .check(|run, checks| {
            let check = "the result of the command";
            evidence::success(checks, check, &result(run, 0), &PRINTED);
            checks.file("upper.txt", "KINGFISHER\n");
        })
}

fn shell_failure() -> Scenario {
    // The two commands print the same, so only the agent can tell the model which one failed.
    const PRINTED: &str = "the tide is out";
    const FAILURE_CODE: &str = "73";

    let script = |name: &str, code: &str| {
        let mark = evidence::mark_run(name);
        format!("{mark}\necho '{PRINTED}' >&2\nexit {code}\n")
    };
    let tool_calls = [Call::shell("sh first.sh"), Call::shell("sh second.sh")];
    let description = "Tells the model that a command failed, and what it printed on stderr.";
    one_round("shell_failure", tool_calls)
        .describe("shell", description)
        .permission(Permission::DangerFullAccess)
        .file("first.sh", script("first", "0"))
        .file("second.sh", script("second", FAILURE_CODE))
        .check(|run, checks| {
            let check = "the result of the command that succeeded";
            evidence::success(checks, check, &result(run, 0), &[PRINTED]);

            let failed = result(run, 1);
            let check = "the output of the command that failed";
            checks.contains(check, &failed.text, PRINTED);
            let check = "the status of the command that failed";
            evidence::failure(checks, check, &failed, FAILURE_CODE);

            evidence::not_run_twice(checks, "first");
            evidence::not_run_twice(checks, "second");
        })
}

fn shell_denied() -> Scenario {
    let description =
        "Keeps a command from changing a file in read-only mode, and tells the model.";
    one_round("shell_denied", [Call::shell("echo changed > kept.txt")])
        .describe("permissions", description)
        .file("kept.txt", "as it was\n")
        .check(|run, checks| {
            checks.file("kept.txt", "as it was\n");
            evidence::denial(checks, "the result of the command", run);
        })
}

fn parallel_tools() -> Scenario {
    const TEXTS: [&str; 3] = [
        "alder by the weir",
        "birch on the hill",
        "cedar-52 at the gate",
    ];

    let tool_calls = [
        Call::read("one.txt"),
        Call::read("two.txt"),
        Call::search("cedar-[0-9]+", "more"),
    ];
    let description = "Runs three calls from one turn, and gives each its own result.";
    one_round("parallel_tools", tool_calls)
        .describe("tool-loop", description)
        .file("one.txt", format!("{}\n", TEXTS[0]))
        .file("two.txt", format!("{}\n", TEXTS[1]))
        .file("more/three.txt", format!("{}\n", TEXTS[2]))
        .check(|run, checks| {
            for (index, expected) in TEXTS.into_iter().enumerate() {
                let check = format!("the result of call {}", index + 1);
                let result = result(run, index);
                evidence::success(checks, &check, &result, &[expected]);
                for other in TEXTS.into_iter().filter(|text| *text != expected) {
                    checks.lacks(&check, &result.text, other);
                }
            }
        })
}

fn fragmented_arguments() -> Scenario {
    const CONTENT: &str =
        "a \"quote\", a back\\slash and a\ttab\n{\"naïve\": [\"日本\", \"🙂\"]}\n";

    let reply = Reply::tools([Call::write("pieces.txt", CONTENT)]).with_chunk_chars(1);
    let description =
        "Assembles a call whose input is streamed a character at a time, through its escapes.";
    one_round_of("fragmented_arguments", reply)
        .describe("tool-loop", description)
        .permission(Permission::WorkspaceWrite)
        .check(|_, checks| checks.file("pieces.txt", CONTENT))
}

fn tool_chain() -> Scenario {
    let description =
        "Reads, searches, computes and writes, each step with what the last one returned.";
    dialogue("tool_chain", 4, chain_step)
        .describe("tool-loop", description)
        .needs("read")
        .needs("search")
        .needs("shell")
        .needs("write")
        .permission(Permission::DangerFullAccess)
        .file("start.txt", "topic=plover\n")
        .file("birds/waders.txt", "plover count=389\n")
        .file("birds/gulls.txt", "kittiwake count=12\n")
        .check(|_, checks| {
            checks.file("answer.txt", "151321\n");
            evidence::not_run_twice(checks, "square");
        })
}

fn chain_step(request: &Request) -> Result<Reply> {
    let results = request.results();
    let last_result = results.first().map_or("", |result| &result.text);
    let value_after = |key| {
        words::after(last_result, key)
            .ok_or_else(|| format!("the last tool result has no value after {key:?}"))
    };
    let tool_call = match request.turn {
        0 => Call::read("start.txt"),
        1 => Call::search(value_after("topic=")?, "birds"),
        2 => {
            let count = value_after("count=")?;
            let mark = evidence::mark_run("square");
            Call::shell(&format!("{mark}; echo \"square=$(({count} * {count}))\""))
        }
        3 => Call::write("answer.txt", &format!("{}\n", value_after("square=")?)),
        _ => return Ok(closing_answer()),
    };

    // What the model says on the way is no part of the final message.
    let mut reply = Reply::text(format!("Step {}.", request.turn + 1));
    reply.parts.push(Output::ToolCall(tool_call));
    Ok(reply)
}

fn usage_totals() -> Scenario {
    let respond = |request: &Request| match request.turn {
        0 => Ok(Reply::tools([Call::read("note.txt")]).with_usage(1200, 34)),
        _ => Ok(closing_answer().with_usage(1507, 211)),
    };
    dialogue("usage_totals", 1, respond)
        .describe("usage", "Reports the sum of the tokens of two turns.")
        .needs("read")
        .needs("usage")
        .file("note.txt", "a note\n")
        .check(|run, checks| {
            let reported = run.usage.map_or("none".into(), token_counts);
            checks.equal("the reported tokens", reported, "2707 in, 245 out");

            let check = "the result of the read";
            evidence::success(checks, check, &result(run, 0), &["a note"]);
        })
}

fn token_counts(usage: Usage) -> String {
    format!("{} in, {} out", usage.input_tokens, usage.output_tokens)
}
