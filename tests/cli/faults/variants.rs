//! Variants on the wire.

use serde_json::{Value, json};

use super::client::{APIS, Api, CHAT, GEMINI, MESSAGES, RESPONSES, Reply, serve};
use super::{WORDS, journal};
use crate::wire::strings;

const ACCENTS: &str = "[[turn]]\ntext = 'Grüße, 世界 🦀'";
const CALLS: &str = "[[turn]]
    tools = [{ name = 'first', input = { path = 'a.txt' } }, { name = 'second', input = { path = 'b.txt' } }]
    [[turn]]
    text = 'Done'";

fn under(script: &str, variant: &str, api: Api) -> Reply {
    api.ask(&serve(script, &["--variant", variant]).1, true)
}

fn plain(script: &str, api: Api) -> Reply {
    api.ask(&serve(script, &[]).1, true)
}

#[test]
fn an_event_of_two_lines_comes_in_crlf_cut_after_each_cr_or_in_cr_alone() {
    let expected = plain(ACCENTS, CHAT).events();
    let crlf = under(ACCENTS, "crlf,multiline,split=crlf", CHAT);
    assert_eq!(
        (&crlf.writes[0][..], crlf.events()),
        (&b"data: {\r"[..], expected.clone())
    );
    assert_eq!(crlf.writes.len(), crlf.text().matches('\r').count() + 1);
    assert!(
        crlf.writes[1..]
            .iter()
            .all(|write| write.starts_with(b"\n"))
    );
    let cr = under(ACCENTS, "cr", CHAT);
    assert!(!cr.text().contains('\n') && cr.events() == expected);
}

#[test]
fn a_bare_comment_comes_before_and_between_deltas() {
    let reply = under(WORDS, "comments", MESSAGES);
    assert!(
        reply.text().starts_with(":\n\n")
            && reply
                .text()
                .contains("six.\"}}\n\n:\n\nevent: content_block_delta")
    );
    assert_eq!(reply.events(), plain(WORDS, MESSAGES).events());
}

#[test]
fn a_call_without_arguments_can_have_one_empty_fragment() {
    let events = plain(
        "[[turn]]\ntools = [{ name = 'now', fragments = [''] }]\n[[turn]]\ntext = 'Done'",
        MESSAGES,
    )
    .events();
    assert_eq!(strings(&events, "/delta/partial_json"), [""]);
    assert_eq!(
        (
            &events[1]["content_block"]["name"],
            &events[1]["content_block"]["input"]
        ),
        (&json!("now"), &json!({}))
    );
}

#[test]
fn fragments_of_parallel_calls_alternate_and_have_no_ids() {
    let events = under(CALLS, "interleave", CHAT).events();
    let pieces = events
        .iter()
        .filter_map(|event| event.pointer("/choices/0/delta/tool_calls/0"));
    let pieces = pieces
        .filter(|piece| piece["id"].is_null())
        .map(|it| (&it["index"], &it["function"]["arguments"]));
    assert_alternate(pieces.collect());

    let events = under(CALLS, "interleave", RESPONSES).events();
    let pieces = events.iter().filter(|event| event["delta"].is_string());
    assert_alternate(
        pieces
            .map(|event| (&event["output_index"], &event["delta"]))
            .collect(),
    );
    assert!(
        events
            .iter()
            .enumerate()
            .all(|(number, event)| event["sequence_number"] == number)
    );
}

#[track_caller]
fn assert_alternate(pieces: Vec<(&Value, &Value)>) {
    assert_eq!(
        Vec::from_iter(pieces.iter().map(|(index, _)| index.as_u64().unwrap())),
        [0, 1, 0, 1, 0, 1]
    );
    let joined = |call| {
        pieces
            .iter()
            .skip(call)
            .step_by(2)
            .map(|(_, text)| text.as_str().unwrap())
            .collect::<String>()
    };
    assert_eq!(
        [0, 1].map(joined),
        [r#"{"path":"a.txt"}"#, r#"{"path":"b.txt"}"#]
    );
}

#[test]
fn chat_has_a_usage_only_chunk_if_and_only_if_it_is_asked_for() {
    let (_room, server) = serve(WORDS, &["--variant", "usage-only"]);
    let unasked = CHAT.ask(&server, true).events();
    assert!(!unasked.is_empty());
    assert!(unasked.iter().all(|chunk| chunk["choices"] != json!([])));
    let messages = json!([{ "role": "user", "content": "Hello" }]);
    let options = json!({ "include_usage": true });
    let request =
        json!({ "model": "m", "messages": messages, "stream": true, "stream_options": options });
    let answer = server.post("/v1/chat/completions", &request).ok();
    let events = answer.events();
    assert_eq!(
        events
            .iter()
            .position(|chunk| chunk["choices"] == json!([])),
        Some(events.len() - 1)
    );
    assert!(answer.body.ends_with("data: [DONE]\n\n"));

    let last = GEMINI.ask(&server, true).events().pop().unwrap();
    assert_eq!(
        last["candidates"][0]["content"]["parts"],
        json!([{ "text": "" }])
    );
    assert_eq!(last["usageMetadata"]["candidatesTokenCount"], 4);
}

#[test]
fn deltas_shrink_to_a_character_or_to_nothing() {
    let events = under(
        "[[turn]]\ntext = 'né'",
        "tiny-deltas,empty-deltas",
        MESSAGES,
    )
    .events();
    assert_eq!(strings(&events, "/delta/text"), ["", "n", "", "é", ""]);
    let long = "x".repeat(5000);
    let events = under(
        &format!("[[turn]]\ntext = '{long}'"),
        "tiny-deltas",
        MESSAGES,
    )
    .events();
    let deltas = strings(&events, "/delta/text");
    assert_eq!((deltas.len(), deltas.concat()), (2001, long));
}

#[test]
fn only_what_the_provider_allows_is_applied_and_journalled() {
    let (_room, server) = serve(
        CALLS,
        &[
            "--variant",
            "CRLF, comments,pings,unknown_events,usage-only,interleave",
        ],
    );
    APIS.iter().for_each(|api| drop(api.ask(&server, true)));
    MESSAGES.ask(&server, false);
    let applied: Vec<_> = journal(&server)
        .iter()
        .map(|entry| entry["variant"].clone())
        .collect();
    let expected = json!([
        "crlf,comments,pings,unknown-events,usage-only",
        "crlf,comments,interleave",
        "crlf,comments,unknown-events,interleave",
        "crlf,usage-only",
        "usage-only",
        null
    ]);
    assert_eq!(json!(applied), expected);
}

#[test]
fn no_variant_moves_a_fault() {
    let (_room, server) = serve(
        WORDS,
        &[
            "--fault",
            "early-end,after=2",
            "--variant",
            "crlf,tiny-deltas,empty-deltas",
        ],
    );
    let reply = MESSAGES.ask(&server, true);
    assert!(reply.text().ends_with("two.\"}}\r\n\r\n"));
    assert_eq!(strings(&journal(&server), "/variant"), ["crlf"]);
}

#[test]
fn splits_change_no_byte_and_the_seed_decides_where_they_fall() {
    let split = |seed| {
        MESSAGES.ask(
            &serve(ACCENTS, &["--variant", "split", "--seed", seed]).1,
            true,
        )
    };
    let first = split("1");
    let again = split("1");
    let other = split("2");
    assert!(first.writes == again.writes && first.writes != other.writes);
    assert!(first.body() == other.body() && first.body() == plain(ACCENTS, MESSAGES).body());
    let inside_characters = first.writes.iter().filter(|write| write[0] & 0xc0 == 0x80);
    assert_eq!(inside_characters.count(), 1 + 1 + 2 + 2 + 3);
    let sizes: Vec<_> = under(ACCENTS, "split=3+10+999999", GEMINI)
        .writes
        .iter()
        .map(Vec::len)
        .collect();
    assert!(matches!(sizes[..], [3, 7, _]), "{sizes:?}");
}
