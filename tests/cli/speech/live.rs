//! Deepgram over a WebSocket.

use std::time::Instant;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::*;

const EVERYTHING: &str = "interim_results=true&vad_events=true&utterance_end_ms=1000";

#[test]
fn a_live_stream_tells_of_each_utterance_and_ends_with_the_audios_hash() {
    let (_room, server) = dictation();
    let audio = wav(3000);
    let ended = Live::open(
        &server,
        &format!("{EVERYTHING}&punctuate=true&diarize=true"),
    )
    .audio(&audio)
    .finish();
    let expected = [
        "started 0.0",
        "interim 0.0+0.2 hel",
        "interim 0.0+0.4 hello wor",
        "final 0.0+0.6 Hello, world.",
        "paused 0.6",
        "final 0.6+1.0",
        "started 1.6",
        "final 1.6+0.4 Good morning.",
        "paused 2.0",
        "metadata 3.0",
    ];
    assert_eq!(ended.closed(1000, "").outline(), expected);
    assert_eq!(
        ended.messages[7]["channel"]["alternatives"][0]["words"][1],
        json!({ "word": "morning", "start": 1.8, "end": 2.0, "confidence": 0.99, "punctuated_word": "morning.", "speaker": 1 })
    );
    assert_eq!(ended.messages[9]["sha256"], sha256(&audio));

    let entry = &journal(&server)[0];
    assert_eq!(
        (&entry["status"], &entry["scenario"], &entry["body"]),
        (&json!(101), &json!("dictation"), &json!(""))
    );
    let heard = json!({
        "bytes": audio.len(), "sha256": sha256(&audio), "duration_ms": 3000, "channels": 1,
        "close_code": 1000, "close_reason": "",
    });
    assert_eq!(entry["audio"], heard);
}

#[test]
fn only_finals_come_unasked_and_a_short_silence_is_no_pause() {
    let (_room, server) = dictation();
    let finals = [
        "final 0.0+0.6 Hello, world.",
        "final 0.6+1.0",
        "final 1.6+0.4 Good morning.",
        "metadata 3.0",
    ];
    assert_eq!(
        Live::open(&server, RAW)
            .audio(&samples(3000))
            .finish()
            .outline(),
        finals
    );
    let patient = Live::open(&server, "interim_results=true&utterance_end_ms=1001")
        .audio(&wav(3000))
        .finish();
    assert_eq!(patient.outline()[2..], finals);
}

#[test]
fn a_result_comes_as_soon_as_its_audio_has() {
    let (_room, server) = dictation();
    let mut live = Live::open(&server, RAW)
        .audio(&samples(599))
        .control("Configure")
        .audio(&samples(1));
    for words in ["ConfigureSuccess", "Hello, world."] {
        assert!(live.0.read().unwrap().to_text().unwrap().contains(words));
    }
    assert_eq!(
        journal(&server)[0]["audio"]["duration_ms"],
        600,
        "an open live stream is in the journal"
    );
}

#[test]
fn results_do_not_depend_on_the_sizes_of_frames() {
    let (_room, server) = dictation();
    for seed in 0..24 {
        let mut random = StdRng::seed_from_u64(seed);
        let ms = random.random_range(1..3500);
        let is_wav = seed % 2 == 0;
        let audio = if is_wav { wav(ms) } else { samples(ms) };
        let format = if is_wav { "model=any" } else { RAW };
        let (before, after) = audio.split_at(random.random_range(1..audio.len()));
        let play = |size: &mut dyn FnMut() -> usize| {
            let mut live = Live::open(&server, &format!("{format}&{EVERYTHING}"));
            for (mut rest, control) in [
                (before, ["Finalize", "KeepAlive"][seed as usize / 2 % 2]),
                (after, "KeepAlive"),
            ] {
                while !rest.is_empty() {
                    live = live.audio(rest.split_off(..size().min(rest.len())).unwrap());
                }
                live = live.control(control);
            }
            live.finish()
        };
        let whole = play(&mut || usize::MAX);
        assert!(
            whole
                .outline()
                .iter()
                .any(|line| line.ends_with("Hello, world.")),
            "seed {seed}: {whole:?}"
        );
        let mut size = || {
            let bits = random.random_range(0..13);
            random.random_range(1..=1 << bits)
        };
        assert_eq!(play(&mut size), whole, "seed {seed}");
    }
}

#[test]
fn finalize_and_close_stream_flush_what_has_begun() {
    let (_room, server) = dictation();
    let live = Live::open(&server, RAW)
        .audio(&samples(100))
        .control("Finalize")
        .control("Finalize");
    let expected = [
        "flushed 0.0+0.1 Hello, world.",
        "final 0.1+1.0",
        "final 1.1+0.05 Good morning.",
        "metadata 1.15",
    ];
    assert_eq!(live.audio(&samples(1050)).finish().outline(), expected);

    let past_the_end = Live::open(&server, RAW)
        .audio(&samples(2500))
        .control("Finalize")
        .finish();
    assert_eq!(
        past_the_end.outline()[3..],
        ["flushed 2.0+0.5", "metadata 2.5"]
    );
    let by_empty_frame = Live::open(&server, RAW)
        .audio(&samples(100))
        .audio(b"")
        .rest();
    assert_eq!(
        by_empty_frame.closed(1000, "").outline(),
        ["final 0.0+0.1 Hello, world.", "metadata 0.1"]
    );
}

#[test]
fn no_audio_gives_no_transcript() {
    let (_room, server) = dictation();
    let ended = Live::open(&server, &format!("{RAW}&{EVERYTHING}"))
        .control("Finalize")
        .finish();
    assert_eq!(ended.closed(1000, "").outline(), ["metadata 0.0"]);
    assert_eq!(
        (&ended.messages[0]["sha256"], &ended.messages[0]["channels"]),
        (&json!(sha256(b"")), &json!(0))
    );
    assert_eq!(
        Live::open(&server, EVERYTHING)
            .audio(&wav(0))
            .finish()
            .outline(),
        ["metadata 0.0"]
    );
}

#[test]
fn the_length_of_bare_samples_follows_from_the_query() {
    let (_room, server) = dictation();
    for (format, seconds) in [
        ("encoding=mulaw&sample_rate=8000", 4.0),
        ("encoding=linear16&sample_rate=16000", 1.0),
        ("encoding=linear32&sample_rate=8000&channels=2", 0.5),
        ("encoding=opus", 2.0),
    ] {
        let ended = Live::open(&server, format).audio(&[0; 32_000]).finish();
        assert_eq!(
            ended.messages.last().unwrap()["duration"],
            seconds,
            "{format}"
        );
    }
}

#[test]
fn a_silent_client_is_closed_and_one_that_sends_keep_alive_is_not() {
    let (_room, server) = serve(&[], &["--scenario", "dictation", "--speech-idle", "3"]);
    let mut kept = Live::open(&server, RAW);
    let mut silent = Live::open(&server, RAW);
    // `kept` is the older, so without KeepAlive it would be closed first.
    silent
        .0
        .get_ref()
        .set_read_timeout(Some(Duration::from_millis(50)))
        .unwrap();
    let deadline = Instant::now() + Duration::from_secs(90);
    let close = loop {
        assert!(
            Instant::now() < deadline,
            "the silent live stream was never closed"
        );
        kept = kept.control("KeepAlive");
        silent = silent.send(Message::Ping("a ping is not a KeepAlive".into()));
        if let Some(Ok(Message::Close(frame))) = std::iter::repeat_with(|| silent.0.read())
            .find(|read| !matches!(read, Ok(Message::Pong(_))))
        {
            break frame.unwrap();
        }
    };
    assert!(
        u16::from(close.code) == 1011 && close.reason.starts_with("NET-0001"),
        "{close:?}"
    );
    assert!(close.reason.ends_with("/net0001"), "{close:?}");
    assert_eq!(kept.finish().closed(1000, "").outline(), ["metadata 0.0"]);
}

#[test]
fn a_handshake_is_refused_for_one_change() {
    let (_room, server) = dictation();
    for (bad, good, words) in [
        (
            "encoding=pcm&sample_rate=8000",
            RAW,
            "`encoding` must be one of linear16",
        ),
        ("encoding=linear16", RAW, "needs a `sample_rate`"),
        (
            "sample_rate=0",
            "sample_rate=1",
            "`sample_rate` must be a whole number above 0",
        ),
        ("channels=0", "channels=2", "`channels` must be"),
        (
            "interim_results=yes",
            "interim_results=True",
            "`interim_results` must be true or false",
        ),
        (
            "utterance_end_ms=1000",
            EVERYTHING,
            "needs `interim_results=true`",
        ),
        (
            "interim_results=true&utterance_end_ms=soon",
            EVERYTHING,
            "`utterance_end_ms` must be",
        ),
        ("callback=somewhere", "new_option=1", "calls nobody back"),
    ] {
        Live::open(&server, good).finish().closed(1000, "");
        let (status, message) = Live::handshake(&server, bad, &[KEY]).err().expect(bad);
        assert!(
            status == 400 && message.contains(words),
            "{bad}: {status} {message}"
        );
    }
    for headers in [&[][..], &[("authorization", "Token ")]] {
        assert_eq!(Live::handshake(&server, RAW, headers).err().unwrap().0, 401);
    }
    let (_, accepted) = Live::handshake(
        &server,
        RAW,
        &[("sec-websocket-protocol", "token, made-up-key")],
    )
    .unwrap();
    assert_eq!(accepted.headers()["sec-websocket-protocol"], "token");
    assert_eq!(accepted.headers()["dg-request-id"].len(), 36);
    assert_refused(
        &server.send("GET", "/v1/listen", &[KEY], b""),
        400,
        "needs a WebSocket handshake",
    );
    assert!(!server.get("/_parity/requests").body.contains("made-up-key"));
}

#[test]
fn an_unknown_control_is_an_error_that_the_live_stream_survives() {
    let (_room, server) = dictation();
    let ended = Live::open(&server, RAW)
        .control("Keepalive")
        .audio(&samples(600))
        .finish();
    assert_eq!(
        ended.outline(),
        ["Error", "final 0.0+0.6 Hello, world.", "metadata 0.6"]
    );
    assert_eq!(ended.messages[0]["variant"], "SchemaError");
}

#[test]
fn samples_without_an_encoding_close_the_live_stream() {
    let (_room, server) = dictation();
    assert_eq!(
        Live::open(&server, "")
            .audio(&samples(600))
            .rest()
            .closed(1008, "DATA-0000")
            .outline(),
        ["Error"]
    );
    Live::open(&server, "")
        .audio(&wav(0)[..30])
        .finish()
        .closed(1008, "before its header");
}

#[test]
fn a_live_stream_is_bounded() {
    let (_room, server) = dictation();
    Live::open(&server, RAW)
        .audio(&vec![0; 32_000_000])
        .finish()
        .closed(1000, "");
    Live::open(&server, RAW)
        .audio(&vec![0; 32_000_001])
        .rest()
        .closed(1009, "over 32 MB");
    let padded = |bytes: usize| {
        Message::text(format!(
            "{{\"type\":\"KeepAlive\"}}{}",
            " ".repeat(bytes - 20)
        ))
    };
    Live::open(&server, RAW)
        .send(padded(64 << 10))
        .finish()
        .closed(1000, "");
    Live::open(&server, RAW)
        .send(padded((64 << 10) + 1))
        .rest()
        .closed(1009, "over 64 KiB");
    let endless_header = [
        &b"RIFF\0\0\0\0WAVEJUNK\xff\xff\xff\xff"[..],
        &vec![0; 1 << 20],
    ]
    .concat();
    Live::open(&server, "")
        .audio(&endless_header)
        .rest()
        .closed(1008, "over 1 MiB");

    let (_room, brief) = serve(&[], &["--scenario", "dictation", "--speech-length", "0.1"]);
    Live::open(&brief, RAW)
        .rest()
        .closed(1008, "lasts at most 100ms");
}

#[test]
fn a_fault_strikes_when_the_audio_reaches_its_turn() {
    let kinds = ["error_event", "cut", "early_end", "malformed", "stall"];
    let scripts = kinds.map(|kind| {
        let stall = if kind == "stall" { ", stall_ms = 1" } else { "" };
        format!("[[turn]]\ntranscript = 'one'\n[[turn]]\ntranscript = 'two'\nfaults = [{{ kind = '{kind}'{stall} }}]")
    });
    let (_room, server) = serve(
        &std::array::from_fn::<_, 5, _>(|at| (kinds[at], scripts[at].as_str())),
        &[],
    );
    let play = |kind: &str, ms| {
        Live::open(&server, &format!("{RAW}&tag=PARITY_SCENARIO:{kind}")).audio(&samples(ms))
    };
    let one = "final 0.0+0.4 one";
    let two = "final 0.4+0.4 two";
    let end = "metadata 0.8";
    assert_eq!(
        play("cut", 400).finish().closed(1000, "").outline(),
        [one, "metadata 0.4"]
    );
    let cut = play("cut", 800).rest();
    assert_eq!((cut.outline(), cut.close), (vec![one.to_owned()], None));
    assert_eq!(
        play("error_event", 800).rest().closed(1011, "").outline(),
        [one, "Error"]
    );
    assert_eq!(
        play("early_end", 800).rest().closed(1000, "").outline(),
        [one]
    );
    assert_eq!(
        play("malformed", 800).finish().outline(),
        [one, "malformed", two, end]
    );
    assert_eq!(play("stall", 800).finish().outline(), [one, two, end]);
}

#[test]
fn an_inline_reply_is_used_only_by_a_stream_that_has_audio() {
    let room = Room::new();
    let server = room.serve(&[]);
    let open = || {
        let session = crate::sessions::Session::open(&server);
        session.reply(json!({ "transcript": "Hello" }));
        let path = format!("{}/v1/listen?{RAW}", session.prefix);
        let (live, _) = Live::handshake_at(&server, &path, &[KEY]).unwrap();
        (session, live)
    };

    let (session, live) = open();
    live.audio(&samples(100)).finish();
    session.passes();

    let (session, live) = open();
    live.finish();
    session.fails(&["reply 1 was left unused"]);
}
