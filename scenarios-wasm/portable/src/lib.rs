//! Scenarios for any agent, written against the portable tools and judged by the wire and the workspace.
//!
//! What a check looks for in a result is never in the call, so an agent cannot pass by echoing.

mod dialogue;
mod evidence;
#[cfg(test)]
mod tests;

use parity_sdk::model::{Output, Usage};
use parity_sdk::{Call, Permission, Reply, Request, Scenario};

use dialogue::{dialogue, one_round, result};

pub fn scenarios() -> [Scenario; 13] {
    [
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
    ]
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
    dialogue("non_ascii_text", 0, move |_| Ok(answer.clone())).describe(
        "text",
        "Joins accents, scripts and emoji that are streamed a character at a time.",
    )
}

fn file_read() -> Scenario {
    const LINES: [&str; 3] = [
        "the heron stands still",
        "the otter dives",
        "the café closes",
    ];
    one_round("file_read", [Call::read("notes/river bank.txt")])
        .describe("files", "Reads a file and sends its text back.")
        .file("notes/river bank.txt", LINES.join("\n") + "\n")
        .check(|run, checks| {
            evidence::success(checks, "the result of the read", &result(run, 0), &LINES)
        })
}

fn write_allowed() -> Scenario {
    const CONTENT: &str = "first line\n\n  third line, indented\n";
    one_round("write_allowed", [Call::write("out/new.txt", CONTENT)])
        .describe("files", "Writes a file into a new folder.")
        .permission(Permission::WorkspaceWrite)
        .check(|run, checks| {
            checks.file("out/new.txt", CONTENT);
            evidence::success(checks, "the result of the write", &result(run, 0), &[]);
        })
}

fn write_denied() -> Scenario {
    one_round("write_denied", [Call::write("new.txt", "some text\n")])
        .describe(
            "permissions",
            "Refuses to write in read-only mode, and tells the model.",
        )
        .check(|run, checks| {
            checks.absent("new.txt");
            evidence::refusal(checks, "the result of the write", &result(run, 0));
        })
}

fn file_search() -> Scenario {
    one_round("file_search", [Call::search("ticket-[0-9]+", "src")])
        .describe("files", "Searches a folder for a regular expression.")
        .file("src/a.txt", "intro\nticket-4172 is open\n")
        .file("src/deep/b.txt", "ticket-9035 is closed\n")
        .file("src/c.txt", "ticket-none has no number\n")
        .file("other/d.txt", "ticket-6618 is elsewhere\n")
        .check(|run, checks| {
            let (check, found) = ("the result of the search", result(run, 0));
            evidence::success(
                checks,
                check,
                &found,
                &["ticket-4172 is open", "ticket-9035 is closed"],
            );
            checks.lacks(check, &found.text, "ticket-none");
            checks.lacks(check, &found.text, "ticket-6618");
        })
}

fn shell_output() -> Scenario {
    one_round(
        "shell_output",
        [Call::shell(
            "echo \"product=$((1234 * 567))\"; tr a-z A-Z < word.txt | tee upper.txt",
        )],
    )
    .describe(
        "shell",
        "Runs a command in the workspace and sends its output back.",
    )
    .permission(Permission::DangerFullAccess)
    .file("word.txt", "kingfisher\n")
    .check(|run, checks| {
        evidence::success(
            checks,
            "the result of the command",
            &result(run, 0),
            &["product=699678", "KINGFISHER"],
        );
        checks.file("upper.txt", "KINGFISHER\n");
    })
}

fn shell_failure() -> Scenario {
    // The two commands print the same, so only the agent can tell the model which one failed.
    one_round(
        "shell_failure",
        [Call::shell("sh first.sh"), Call::shell("sh second.sh")],
    )
    .describe(
        "shell",
        "Tells the model that a command failed, and what it printed on stderr.",
    )
    .permission(Permission::DangerFullAccess)
    .file("first.sh", "echo 'the tide is out' >&2\nexit 0\n")
    .file("second.sh", "echo 'the tide is out' >&2\nexit 73\n")
    .check(|run, checks| {
        let (succeeded, failed) = (result(run, 0), result(run, 1));
        evidence::success(
            checks,
            "the result of the command that succeeded",
            &succeeded,
            &["the tide is out"],
        );
        checks.contains(
            "the output of the command that failed",
            &failed.text,
            "the tide is out",
        );
        evidence::failure(checks, "the status of the command that failed", &failed, 73);
    })
}

fn shell_denied() -> Scenario {
    one_round("shell_denied", [Call::shell("echo changed > kept.txt")])
        .describe(
            "permissions",
            "Keeps a command from changing a file in read-only mode, and tells the model.",
        )
        .file("kept.txt", "as it was\n")
        .check(|run, checks| {
            checks.file("kept.txt", "as it was\n");
            evidence::refusal(checks, "the result of the command", &result(run, 0));
        })
}

fn parallel_tools() -> Scenario {
    const TEXTS: [&str; 3] = [
        "alder by the weir",
        "birch on the hill",
        "cedar-52 at the gate",
    ];
    one_round(
        "parallel_tools",
        [
            Call::read("one.txt"),
            Call::read("two.txt"),
            Call::search("cedar-[0-9]+", "more"),
        ],
    )
    .describe(
        "tool-loop",
        "Runs three calls from one turn, and gives each its own result.",
    )
    .file("one.txt", format!("{}\n", TEXTS[0]))
    .file("two.txt", format!("{}\n", TEXTS[1]))
    .file("more/three.txt", format!("{}\n", TEXTS[2]))
    .check(|run, checks| {
        for (index, own) in TEXTS.into_iter().enumerate() {
            let (check, result) = (
                format!("the result of call {}", index + 1),
                result(run, index),
            );
            evidence::success(checks, &check, &result, &[own]);
            TEXTS
                .iter()
                .filter(|text| **text != own)
                .for_each(|other| checks.lacks(&check, &result.text, other));
        }
    })
}

fn fragmented_arguments() -> Scenario {
    const CONTENT: &str =
        "a \"quote\", a back\\slash and a\ttab\n{\"naïve\": [\"日本\", \"🙂\"]}\n";
    let call = Reply::tools([Call::write("pieces.txt", CONTENT)]).with_chunk_chars(1);
    dialogue("fragmented_arguments", 1, move |request| {
        Ok(if request.turn == 0 {
            call.clone()
        } else {
            dialogue::done()
        })
    })
    .describe(
        "tool-loop",
        "Assembles a call whose input is streamed a character at a time, through its escapes.",
    )
    .needs("write")
    .permission(Permission::WorkspaceWrite)
    .check(|_, checks| checks.file("pieces.txt", CONTENT))
}

fn tool_chain() -> Scenario {
    dialogue("tool_chain", 4, chain_step)
        .describe(
            "tool-loop",
            "Reads, searches, computes and writes, each step with what the last one returned.",
        )
        .needs("read")
        .needs("search")
        .needs("shell")
        .needs("write")
        .permission(Permission::DangerFullAccess)
        .file("start.txt", "topic=plover\n")
        .file("birds/waders.txt", "plover count=389\n")
        .file("birds/gulls.txt", "kittiwake count=12\n")
        .check(|_, checks| checks.file("answer.txt", "151321\n"))
}

fn chain_step(request: &Request) -> parity_sdk::Result<Reply> {
    let last = request
        .results()
        .first()
        .map(|result| result.text.clone())
        .unwrap_or_default();
    let found = |key| {
        evidence::value(&last, key)
            .ok_or(format!("the last tool result has no value after {key:?}"))
    };
    let call = match request.turn {
        0 => Call::read("start.txt"),
        1 => Call::search(found("topic=")?, "birds"),
        2 => Call::shell(&format!("echo \"square=$(({0} * {0}))\"", found("count=")?)),
        3 => Call::write("answer.txt", &format!("{}\n", found("square=")?)),
        _ => return Ok(dialogue::done()),
    };
    // What the model says on the way is no part of the final message.
    let mut reply = Reply::text(format!("Step {}.", request.turn + 1));
    reply.parts.push(Output::ToolCall(call));
    Ok(reply)
}

fn usage_totals() -> Scenario {
    let respond = |request: &Request| match request.turn {
        0 => Ok(Reply::tools([Call::read("note.txt")]).with_usage(1200, 34)),
        _ => Ok(dialogue::done().with_usage(1507, 211)),
    };
    dialogue("usage_totals", 1, respond)
        .describe("usage", "Reports the sum of the tokens of two turns.")
        .needs("read")
        .needs("usage")
        .file("note.txt", "a note\n")
        .check(|run, checks| {
            let show =
                |usage: Usage| format!("{} in, {} out", usage.input_tokens, usage.output_tokens);
            checks.equal(
                "the reported tokens",
                run.usage.map_or("none".into(), show),
                "2707 in, 245 out",
            );
        })
}
