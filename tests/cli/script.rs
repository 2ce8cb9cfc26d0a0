//! TOML scripts: what they answer here, what they refuse in `errors`, what they check in `checks`.

mod checks;
mod errors;

use serde_json::{Value, json};

use crate::support::{Answer, Room, Serving, repo};

fn serve(script: &str) -> (Room, Serving) {
    let room = Room::new();
    room.write("s/it.toml", script);
    let server = room.serve(&["--scenarios", "s", "--scenario", "it"]);
    (room, server)
}

fn ask(server: &Serving, messages: &[Value], stream: bool) -> Answer {
    server.post(
        "/v1/messages",
        &json!({ "model": "m-1", "max_tokens": 99, "stream": stream, "messages": messages }),
    )
}

fn user(text: &str) -> Value {
    json!({ "role": "user", "content": text })
}

/// Asks, and adds the answer to the conversation.
#[track_caller]
fn next(server: &Serving, messages: &mut Vec<Value>) -> Value {
    let content = ask(server, messages, false).ok().json()["content"].take();
    messages.push(json!({ "role": "assistant", "content": content }));
    content
}

/// Answers the tool calls in reverse order, and marks the second result as an error.
fn results(calls: &Value, texts: &[&str]) -> Value {
    let mut blocks = Vec::new();
    for (index, text) in texts.iter().enumerate().rev() {
        blocks.push(json!({
            "type": "tool_result",
            "tool_use_id": calls[index]["id"],
            "content": text,
            "is_error": index == 1,
        }));
    }
    json!({ "role": "user", "content": blocks })
}

#[test]
fn the_examples_pass() {
    let folder = repo("examples/scenarios");
    let ran = Room::new().parity(&["run", "--scenarios", folder.to_str().unwrap()]);
    ran.exits(0)
        .prints("3 of 4 passed, 0 failed, 1 skipped")
        .prints("dictation: reference lacks speech");
}

#[test]
fn a_script_is_the_same_however_and_wherever_it_is_saved() {
    let clean = "name = 'it'\n[setup]\nfiles.'a.txt' = '''\nuno\ndós\n'''\n\n[[turn]]\ntext = \"\"\"\nx\ny\"\"\"\n\
                 [expect]\nfinal_equals = \"x\\ny\"\nfiles.'a.txt' = \"uno\\ndós\\n\"\n";
    let crlf = clean.replace('\n', "\r\n");
    let room = Room::new();
    for (path, text) in [
        ("crlf/it.toml", &crlf),
        ("bom/it.toml", &format!("\u{feff}{clean}")),
        ("mes scénarios 日本/Ça va.TOML", &format!("\u{feff}{crlf}")),
    ] {
        let folder = path.split('/').next().unwrap();
        room.write(path, text);
        room.parity(&["run", "it", "--scenarios", folder])
            .exits(0)
            .prints("1 of 1 passed");
        room.write(path, format!("{text}oops = 1"));
        room.parity(&["list", "--scenarios", folder])
            .exits(2)
            .warns(&format!("{path}:15: `expect.oops`"));
    }
}

#[test]
fn a_turn_is_sent_as_written() {
    let (_room, server) = serve(
        r#"[[turn]]
        thinking = "hm"
        text = ["a", "b {c}"]
        model = "other"
        stop = "max_tokens"
        usage = { input_tokens = 7, output_tokens = 3 }
        tools = [
            { name = "One", id = "toolu_mine", input = { z = 1, a = [true, 0.5, "{{ model }}"] } },
            { name = "Two", fragments = ['{"k"', ':"{{ v }}"}'] },
            { use = "search", pattern = "p", path = "." },
        ]"#,
    );
    let message = ask(&server, &[user("go")], false).ok().json();
    let content = &message["content"];
    assert_eq!(
        [&message["model"], &message["stop_reason"]],
        ["other", "max_tokens"]
    );
    assert_eq!(
        [
            &message["usage"]["input_tokens"],
            &message["usage"]["output_tokens"]
        ],
        [7, 3]
    );
    assert_eq!(
        [&content[1]["text"], &content[2]["id"], &content[4]["name"]],
        ["ab {c}", "toolu_mine", "search"]
    );
    assert_eq!(content[0]["thinking"], "hm");
    assert_eq!(
        content[2]["input"].to_string(),
        r#"{"z":1,"a":[true,0.5,"m-1"]}"#
    );

    let events = ask(&server, &[user("go")], true).ok().events();
    let deltas = |index: usize, member: &str| -> Vec<_> {
        let of_block = events.iter().filter(|event| event["index"] == index);
        of_block
            .filter_map(|event| event["delta"][member].as_str())
            .filter(|delta| !delta.is_empty())
            .collect()
    };
    assert_eq!(deltas(1, "text"), ["a", "b {c}"]);
    assert_eq!(deltas(3, "partial_json"), [r#"{"k""#, r#":"{{ v }}"}"#]);
}

#[test]
fn a_tools_name_is_a_template() {
    let (_room, server) = serve("turn.tools = { name = '{{ prompt }}', id = 'toolu_{{ turn }}' }");
    let content = next(&server, &mut vec![user("lookup")]);
    assert_eq!(content[0]["name"], "lookup");
    assert_eq!(content[0]["id"], "toolu_0");
}

#[test]
fn a_string_input_is_free_text() {
    let (_room, server) =
        serve("[[turn]]\ntools = [{ name = 'apply_patch', input = '*** {{ prompt }}' }]");
    let call = &server
        .post("/v1/responses", &json!({ "model": "m", "input": "go" }))
        .ok()
        .json()["output"][0];
    assert_eq!(
        [&call["type"], &call["input"]],
        ["custom_tool_call", "*** go"]
    );
}

#[test]
fn chunking_pacing_and_faults_reach_the_wire() {
    let (_room, server) = serve(
        "[[turn]]\ntext = 'é{{ attempt }}c'\nchunk_chars = 2\npacing = { first_token_ms = 200 }\n\
         faults = [{ status = 429, attempts = [1], retry_after = 3 }]",
    );
    let refused = ask(&server, &[user("go")], true);
    assert_eq!(refused.status, 429);
    assert_eq!(refused.header("retry-after"), Some("3"));
    let started = std::time::Instant::now();
    let events = ask(&server, &[user("go")], true).ok().events();
    assert!(started.elapsed().as_millis() >= 200);
    assert_eq!(
        events
            .iter()
            .filter_map(|event| event["delta"]["text"].as_str())
            .collect::<Vec<_>>(),
        ["é2", "c"]
    );
}

#[test]
fn templates_see_the_request_and_insert_text() {
    let (_room, server) = serve(
        r#"[[turn]]
        tools = [{ name = "a" }, { name = "b" }]
        [[turn]]
        text = [
            "{{ results[0].json.n[1] }}|{{ results[1].text }}|{% for r in results if r.is_error %}!{% endfor %}|",
            '{{ results[1].text | match("<(\\w+)>") }}|{{ prompt }}|{{ turn }}|{{ attempt }}|{{ model }}',
            "{% raw %}{{ x }}{% endraw %}\n",
        ]"#,
    );
    let mut messages = vec![user("{{ 1 + 1 }}")];
    let calls = next(&server, &mut messages);
    let miss = [&messages[..], &[results(&calls, &["not JSON", ""])]].concat();
    ask(&server, &miss, false)
        .refused(400, "the turn at line 3: undefined value")
        .refused(400, "\"not JSON\"");
    let miss = [
        &messages[..],
        &[results(&calls, &[r#"{"n":[4,5]}"#, "plain"])],
    ]
    .concat();
    ask(&server, &miss, false).refused(400, "nothing matches");

    messages.push(results(&calls, &[r#"{"n":[4,5]}"#, "<b>&{{ turn }}"]));
    assert_eq!(
        next(&server, &mut messages)[0]["text"],
        "5|<b>&{{ turn }}|!|b|{{ 1 + 1 }}|1|1|m-1{{ x }}\n"
    );
}

#[test]
fn a_template_cannot_loop_for_long() {
    let (_room, server) = serve(
        "[[turn]]\ntext = '{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}'",
    );
    ask(&server, &[user("go")], false).refused(400, "step limit");
}

#[test]
fn a_new_prompt_after_the_last_turn_starts_again() {
    let (_room, server) =
        serve("[[turn]]\ntext = 'first {{ prompt }}'\n[[turn]]\ntext = 'second {{ turn }}'");
    let mut messages = Vec::new();
    for (prompt, answer) in [
        ("a", "first a"),
        ("b", "second 1"),
        ("c", "first c"),
        ("d", "second 1"),
    ] {
        messages.push(user(prompt));
        assert_eq!(next(&server, &mut messages)[0]["text"], answer);
    }
}

#[test]
fn results_after_the_last_turn_are_refused() {
    let (_room, server) = serve("[[turn]]\ntools = [{ name = 'a' }]");
    let mut messages = vec![user("go")];
    let calls = next(&server, &mut messages);
    messages.push(results(&calls, &["done"]));
    ask(&server, &messages, false).refused(400, "tool results after the script's last turn");
}

#[test]
fn when_picks_a_script_by_prompt_and_model() {
    let room = Room::new();
    room.write(
        "s/a.toml",
        "when = { prompt_contains = 'apple', model = 'm-*' }\n[[turn]]\ntext = 'A'",
    );
    room.write(
        "s/b.toml",
        "when = { prompt_contains = 'pear', model = 'x-*' }\n[[turn]]\ntext = 'B'",
    );
    let server = room.serve(&["--scenarios", "s"]);
    assert_eq!(next(&server, &mut vec![user("an apple")])[0]["text"], "A");
    ask(&server, &[user("a pear")], false).refused(400, "names no scenario");
}
