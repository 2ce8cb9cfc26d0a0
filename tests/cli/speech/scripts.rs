//! Which scenario transcribes, and what a script may say.

use super::*;
use crate::wire::{TEXT, kinds};

#[test]
fn speech_picks_its_scenario_by_word_header_or_model() {
    let (_room, server) = serve(
        &[(
            "medical",
            "when = { model = '*-medical' }\n[[turn]]\ntranscript = 'aspirin'",
        )],
        &[],
    );
    let audio = wav(100);
    let word = "PARITY_SCENARIO:dictation";
    assert!(
        prerecorded(&server, "model=nova-3-medical", &audio)
            .ok()
            .body
            .contains("aspirin")
    );
    assert!(
        prerecorded(
            &server,
            &format!("model=nova-3-medical&keyterm={word}"),
            &audio
        )
        .body
        .contains(DICTATION)
    );
    assert_eq!(
        transcription(&server, &[("model", "any"), ("prompt", word)], Some(&audio)).json()["text"],
        DICTATION
    );
    let (live, _) = Live::handshake(&server, "", &[KEY, ("x-parity-scenario", "medical")]).unwrap();
    assert_eq!(
        live.audio(&audio).finish().outline()[0],
        "final 0.0+0.1 aspirin"
    );

    for (query, words) in [
        ("model=nova-3", "any query parameter"),
        ("tag=PARITY_SCENARIO:dictaton", "dictation"),
    ] {
        let (status, message) = Live::handshake(&server, query, &[KEY]).err().unwrap();
        assert!(
            status == 400 && message.contains(words),
            "{status} {message}"
        );
        assert_refused(&prerecorded(&server, query, &audio), 400, words);
    }
}

#[test]
fn chat_and_speech_do_not_answer_for_each_other() {
    let (_room, server) = serve(&[], &[]);
    let query = format!("tag={TEXT}");
    let words = "was sent audio, but answers with a chat reply";
    let (status, message) = Live::handshake(&server, &query, &[KEY]).err().unwrap();
    assert!(
        status == 400 && message.contains(words),
        "{status} {message}"
    );
    assert_refused(&prerecorded(&server, &query, &wav(100)), 400, words);
    transcription(
        &server,
        &[("model", "any"), ("prompt", TEXT)],
        Some(&wav(100)),
    )
    .refused(400, words);
    let chat = json!({ "model": "any", "messages": [{ "role": "user", "content": "PARITY_SCENARIO:dictation" }] });
    server
        .post("/v1/chat/completions", &chat)
        .refused(400, "answers with a transcript");
    assert_eq!(kinds(&server), ["miss"; 4]);
}

#[test]
fn a_status_fault_refuses_the_attempts_that_it_names() {
    let script = "[[turn]]\ntranscript = 'at last'\nfaults = [{ status = 429, retry_after = 2, attempts = [1] }]";
    let (_room, server) = serve(&[("busy", script)], &["--scenario", "busy"]);
    assert_eq!(Live::handshake(&server, "", &[KEY]).err().unwrap().0, 429);
    assert_eq!(
        Live::open(&server, "").audio(&wav(800)).finish().outline()[0],
        "final 0.0+0.8 at last"
    );

    let first = prerecorded(&server, "", &wav(1));
    assert_eq!(
        (first.status, first.header("retry-after")),
        (429, Some("2"))
    );
    assert!(
        prerecorded(&server, "", &wav(1))
            .ok()
            .body
            .contains("at last")
    );
    assert_eq!(
        transcription(&server, &[("model", "any")], Some(&wav(2))).status,
        429
    );
    assert_eq!(
        transcription(&server, &[("model", "any")], Some(&wav(2))).json()["text"],
        "at last"
    );
}

#[test]
fn the_fault_flag_reaches_speech() {
    let (_room, server) = serve(
        &[],
        &[
            "--scenario",
            "dictation",
            "--fault",
            "503,on=1",
            "--fault",
            "cut,on=2",
        ],
    );
    assert_eq!(prerecorded(&server, "", &wav(1)).status, 503);
    assert_eq!(journal(&server)[0]["fault"], "status");
    let cut = prerecorded(&server, "", &wav(1));
    assert_eq!(cut.status, 200);
    let announced: usize = cut.header("content-length").unwrap().parse().unwrap();
    assert_eq!(cut.body.len(), announced / 2);
    assert!(
        prerecorded(&server, "", &wav(1))
            .ok()
            .body
            .contains(DICTATION)
    );
}

#[test]
fn a_file_has_a_limit_on_utterances() {
    let turn = "[[turn]]\ntranscript = 'a'\n";
    let (_room, server) = serve(
        &[("most", &turn.repeat(1000)), ("over", &turn.repeat(1001))],
        &[],
    );
    prerecorded(&server, "tag=PARITY_SCENARIO:most", &wav(1)).ok();
    assert_refused(
        &prerecorded(&server, "tag=PARITY_SCENARIO:over", &wav(1)),
        400,
        "at most 1000 utterances",
    );
}

#[test]
fn a_script_that_cannot_be_spoken_does_not_load() {
    let room = Room::new();
    let list = |turns: &str| {
        room.write("s/a.toml", format!("[[turn]]\n{turns}"));
        room.parity(&["list", "--scenarios", "s"])
    };
    list("transcript = 'a'\ninterim = 'a'\naudio_ms = 1\n[[turn]]\ntranscript = ''").exits(0);
    for (turns, words) in [
        (
            "transcript = 'a'\n[[turn]]\ntext = 'b'",
            "every turn of a script has a `transcript`",
        ),
        ("transcript = 'a'\ntext = 'b'", "text"),
        ("interim = ['a']", "transcript"),
        ("transcript = 'a'\naudio_ms = 0", "audio_ms"),
        (
            "transcript = ''\ninterim = ['a']",
            "a silence has no `interim`",
        ),
    ] {
        list(turns).exits(2).warns(words);
    }
}

#[test]
fn a_streamed_transcript_is_struck_between_its_words() {
    let script = "[[turn]]\ntranscript = 'One two three'\nfaults = [{ kind = 'error_event', after_deltas = 2 }]";
    let (_room, server) = serve(&[("struck", script)], &["--scenario", "struck"]);
    let fields = [("model", "m"), ("stream", "true")];
    let events = transcription(&server, &fields, Some(&wav(1))).ok().events();
    assert_eq!(events.len(), 3);
    assert_eq!(events[1]["delta"], "two ");
    assert_eq!(events[2]["error"]["type"], "server_error");
}

#[test]
fn pacing_holds_back_the_transcript_of_a_file_and_of_a_live_stream() {
    let wait = Duration::from_secs(1);
    let script = "[[turn]]\ntranscript = 'One'\npacing.first_token_ms = 1000";
    let (_room, server) = serve(&[("slow", script)], &["--scenario", "slow"]);
    // The first request also waits for the provider to be compiled.
    prerecorded(&server, "", &wav(1)).ok();

    let started = std::time::Instant::now();
    prerecorded(&server, "", &wav(1)).ok();
    assert!(started.elapsed() >= wait);

    let started = std::time::Instant::now();
    let ended = Live::open(&server, RAW).audio(&samples(400)).finish();
    assert!(started.elapsed() >= wait);
    assert_eq!(ended.outline()[0], "final 0.0+0.4 One");
}
