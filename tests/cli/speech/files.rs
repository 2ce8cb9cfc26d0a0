//! Deepgram's prerecorded audio, and OpenAI's transcription.

use super::*;
use crate::wire::strings;

const MODEL: (&str, &str) = ("model", "gpt-transcribe");
const WORDS: &str = "timestamp_granularities[]";

fn times(list: &Value) -> Vec<(f64, f64)> {
    let pair = |item: &Value| {
        (
            item["start"].as_f64().unwrap(),
            item["end"].as_f64().unwrap(),
        )
    };
    list.as_array().unwrap().iter().map(pair).collect()
}

fn best(answer: Answer) -> Value {
    answer.ok().json()["results"]["channels"][0]["alternatives"][0].take()
}

#[test]
fn a_file_has_all_utterances_and_is_journalled_by_its_hash() {
    let (_room, server) = dictation();
    let audio = wav(5000);
    let answer = prerecorded(&server, "utterances=true", &audio).ok();
    assert_eq!(answer, prerecorded(&server, "utterances=true", &audio));
    let body = answer.json();
    assert_eq!(
        (&body["metadata"]["sha256"], &body["metadata"]["duration"]),
        (&json!(sha256(&audio)), &json!(5.0))
    );
    assert_eq!(
        times(&body["results"]["utterances"]),
        [(0.0, 0.6), (1.6, 2.0)]
    );
    assert_eq!(best(answer)["transcript"], DICTATION);

    transcription(&server, &[MODEL], Some(&audio)).ok();
    let heard = json!({ "bytes": audio.len(), "sha256": sha256(&audio), "duration_ms": 5000, "channels": 1 });
    let entries: Vec<_> = journal(&server)
        .iter()
        .map(|entry| json!([entry["audio"], entry["body"]]))
        .collect();
    assert_eq!(entries, vec![json!([heard, ""]); 3]);
}

#[test]
fn words_fit_a_short_file_and_an_empty_one_has_none() {
    let (_room, server) = dictation();
    let words = best(prerecorded(&server, RAW, &samples(1000)))["words"].take();
    assert_eq!(
        times(&words),
        [(0.0, 0.15), (0.15, 0.3), (0.8, 0.9), (0.9, 1.0)]
    );
    assert_eq!(
        strings(words.as_array().unwrap(), "/word"),
        ["hello", "world", "good", "morning"]
    );
    assert_eq!(
        best(prerecorded(&server, "", &wav(0))),
        json!({ "transcript": "", "confidence": 0.0, "words": [] })
    );
    assert_eq!(
        transcription(&server, &[MODEL], Some(&wav(0))).ok().json()["text"],
        ""
    );
}

#[test]
fn only_audio_is_transcribed() {
    let (_room, server) = dictation();
    for magic in [
        &b"OggS"[..],
        b"ID3",
        b"\xff\xf3",
        b"fLaC",
        b"\x1a\x45\xdf\xa3",
        b"\0\0\0\x20ftypM4A ",
    ] {
        assert_eq!(
            best(prerecorded(&server, "", &[magic, &[0; 1000]].concat()))["transcript"],
            DICTATION
        );
    }
    for (bytes, words) in [
        (&b""[..], "it is empty"),
        (&samples(100), "no known container"),
        (&wav(100)[..40], "ends before its header"),
        (b"RIFF\0\0\0\0WAVEdata\0\0\0\0", "no byte rate"),
    ] {
        assert_refused(&prerecorded(&server, "", bytes), 400, words);
        transcription(&server, &[MODEL], Some(bytes)).refused(400, words);
    }
    assert_refused(
        &server.send("POST", "/v1/listen", &[], &wav(100)),
        401,
        "Invalid credentials",
    );
}

#[test]
fn a_link_is_as_long_as_its_scenario() {
    let (_room, server) = dictation();
    let linked = server.post(
        "/v1/listen",
        &json!({ "url": "https://audio.invalid/a.wav" }),
    );
    assert_eq!(linked.json()["metadata"]["duration"], 2.0);
    assert_eq!(best(linked)["transcript"], DICTATION);
    assert_refused(
        &server.post("/v1/listen", &json!({ "uri": "a.wav" })),
        400,
        "`url`",
    );
}

#[test]
fn openai_writes_every_format() {
    let (_room, server) = dictation();
    let ask = |fields: &[(&str, &str)]| {
        transcription(&server, &[&[MODEL], fields].concat(), Some(&wav(2500))).ok()
    };
    let format = |name| ("response_format", name);
    assert_eq!(
        ask(&[]).json(),
        json!({ "text": DICTATION, "usage": { "type": "duration", "seconds": 3 } })
    );
    assert_eq!(ask(&[format("text")]).body, format!("{DICTATION}\n"));
    let cues = "1\n00:00:00,000 --> 00:00:00,600\nHello, world.\n\n2\n00:00:01,600 --> 00:00:02,000\nGood morning.\n\n";
    assert_eq!(ask(&[format("srt")]).body, cues);
    assert!(
        ask(&[format("vtt")])
            .body
            .starts_with("WEBVTT\n\n1\n00:00:00.000 --> 00:00:00.600\n")
    );

    let verbose = ask(&[format("verbose_json")]).json();
    assert_eq!(
        (times(&verbose["segments"]), &verbose["duration"]),
        (vec![(0.0, 0.6), (1.6, 2.0)], &json!(2.5))
    );
    let by_word = ask(&[format("verbose_json"), (WORDS, "word")]).json();
    assert_eq!(
        by_word["words"][0],
        json!({ "word": "Hello", "start": 0.0, "end": 0.3 })
    );
    assert!(verbose["words"].is_null() && by_word["segments"].is_null());
    assert_eq!(
        strings(
            ask(&[format("diarized_json")]).json()["segments"]
                .as_array()
                .unwrap(),
            "/speaker"
        ),
        ["A", "B"]
    );

    let events = ask(&[("stream", "true")]).events();
    assert_eq!(
        strings(&events, "/delta"),
        ["Hello, ", "world. ", "Good ", "morning."]
    );
    assert_eq!(strings(&events, "/text"), [DICTATION]);
    assert_eq!(
        ask(&[("stream", "true"), ("model", "whisper-1")]).json()["text"],
        DICTATION
    );
}

#[test]
fn openai_refuses_a_form_for_one_change() {
    // The limit on size is tested here, and a busy machine must not turn that into the limit on time.
    let (_room, server) = serve(
        &[],
        &["--scenario", "dictation", "--component-timeout", "60"],
    );
    let audio = wav(100);
    let verbose = ("response_format", "verbose_json");
    transcription(
        &server,
        &[MODEL, verbose, (WORDS, "segment"), ("stream", "false")],
        Some(&audio),
    )
    .ok();
    for (fields, words) in [
        (&[verbose][..], "parameter: 'model'"),
        (
            &[MODEL, ("response_format", "xml")],
            "response_format must be one of",
        ),
        (
            &[MODEL, (WORDS, "segment")],
            "needs the response_format verbose_json",
        ),
        (
            &[MODEL, verbose, (WORDS, "letter")],
            "must be word or segment",
        ),
        (&[MODEL, ("stream", "yes")], "true or false"),
    ] {
        transcription(&server, fields, Some(&audio)).refused(400, words);
    }
    transcription(&server, &[MODEL, ("file", "a.wav")], None).refused(400, "parameter: 'file'");
    server
        .post("/v1/audio/transcriptions", &json!({ "model": "any" }))
        .refused(400, "multipart");
    let form = [KEY, ("content-type", "multipart/form-data; boundary=edge")];
    server
        .send(
            "POST",
            "/v1/audio/transcriptions",
            &form,
            b"--edge\r\nConte",
        )
        .refused(400, "multipart");

    let mut large = audio;
    large.resize(25 << 20, 0);
    transcription(&server, &[MODEL], Some(&large)).ok();
    large.push(0);
    transcription(&server, &[MODEL], Some(&large)).refused(413, "size limit");
}

#[test]
fn paragraphs_end_at_a_new_speaker_and_hold_sentences() {
    let script = "[[turn]]\ntranscript = 'One. Two'\n[[turn]]\ntranscript = 'three?'\n[[turn]]\ntranscript = 'Four'\nspeaker = 1";
    let (_room, server) = serve(&[("talk", script)], &["--scenario", "talk"]);
    let ask = |query: &str| best(prerecorded(&server, query, &wav(1600)))["paragraphs"].take();

    assert!(ask("punctuate=true").is_null());
    assert_eq!(
        ask("smart_format=true")["transcript"],
        "\nOne. Two three?\n\nFour"
    );
    let paragraphs = ask("paragraphs=true&diarize=true")["paragraphs"].take();
    assert_eq!(times(&paragraphs), [(0.0, 1.2), (1.2, 1.6)]);
    assert_eq!(
        paragraphs[0]["sentences"][1],
        json!({ "text": "Two three?", "start": 0.4, "end": 1.2 })
    );
    assert_eq!(paragraphs[1]["speaker"], 1);
}

#[test]
fn only_nova_3_refuses_keywords() {
    let (_room, server) = dictation();
    let ask = |query: &str| prerecorded(&server, query, &wav(1));
    assert_refused(
        &ask("model=nova-3-medical&keywords=a"),
        400,
        "use `keyterm` instead",
    );
    ask("model=nova-3&keyterm=a").ok();
    ask("model=nova-2&keywords=a").ok();
}
