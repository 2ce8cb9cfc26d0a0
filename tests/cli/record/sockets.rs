//! Audio, over a WebSocket and in uploads.

use base64::prelude::{BASE64_STANDARD, Engine};
use tokio_tungstenite::tungstenite::protocol::CloseFrame;
use tokio_tungstenite::tungstenite::{self, Message, WebSocket};

use super::*;
use crate::support::untagged;

const CLOSE_STREAM: &str = r#"{"type": "CloseStream"}"#;
const KEEP_ALIVE: &str = r#"{"type": "KeepAlive"}"#;

/// Bytes that a redactor would take for a phone number once they are base64.
fn audio(seed: u8) -> Vec<u8> {
    [
        BASE64_STANDARD.decode("+12125550113/AAA").unwrap(),
        (0..=255).map(|byte| byte ^ seed).collect(),
    ]
    .concat()
}

/// Answers each piece of audio, and closes with a code of its own.
fn transcriber() -> String {
    listen(|stream| {
        let mut socket = tungstenite::accept(stream).unwrap();
        while let Ok(message) = socket.read() {
            let answer = match &message {
                Message::Binary(bytes) => Message::text(json!({ "heard": bytes[12] }).to_string()),
                Message::Text(text) if *text == CLOSE_STREAM => Message::Close(Some(CloseFrame {
                    code: 4321.into(),
                    reason: "done".into(),
                })),
                _ => continue,
            };
            socket.send(answer).unwrap();
        }
    })
}

fn connect(server: &Serving) -> WebSocket<TcpStream> {
    tungstenite::client(
        format!("{}/v1/listen?model=m", server.url.replace("http", "ws")),
        server.connect(),
    )
    .unwrap()
    .0
}

/// Sends each message, reads one answer to each but a keep-alive, and returns the answers.
fn converse(server: &Serving, messages: &[Message]) -> Vec<String> {
    let mut socket = connect(server);
    let mut answers = Vec::new();
    for message in messages {
        socket.send(message.clone()).unwrap();
        if *message != Message::text(KEEP_ALIVE) {
            answers.push(match socket.read().unwrap() {
                Message::Close(frame) => frame
                    .map(|frame| format!("{} {}", frame.code, frame.reason))
                    .unwrap(),
                answer => answer.to_string(),
            });
        }
    }
    answers
}

fn dictation() -> (Room, [Message; 4]) {
    let messages = [
        audio(1).into(),
        KEEP_ALIVE.into(),
        audio(2).into(),
        CLOSE_STREAM.into(),
    ];
    let room = recorded(&transcriber(), &["--redactor", "v0"], |server| {
        converse(server, &messages);
    });
    (room, messages)
}

#[test]
fn a_socket_keeps_its_audio_its_order_and_its_close() {
    let (room, messages) = dictation();
    let cassette = &cassettes(&room)[0];
    let expected = "outbound request, inbound response, outbound audio, inbound message, outbound message, \
                    outbound audio, inbound message, outbound message, inbound close";
    assert_eq!(outline(cassette).join(", "), expected);
    assert_eq!(
        cassette["events"][5]["payload"]["audio_b64"],
        BASE64_STANDARD.encode(audio(2))
    );
    assert_eq!(cassette["identity"]["provider_lane"], "stt");
    let answers = [r#"{"heard":1}"#, r#"{"heard":2}"#, "4321 done"];
    while_serving(replay(&room, &[]), |server| {
        assert_eq!(converse(server, &messages), answers)
    })
    .exits(0);

    let chatty = |server: &Serving| {
        let mut socket = connect(server);
        for message in [&[r#"{"ping":1}"#.into()], &messages[..]].concat() {
            let _ = socket.send(message);
        }
        while socket.read().is_ok() {}
    };
    while_serving(
        replay(&room, &["--ignore-message", r#"{"ping": 1}"#]),
        chatty,
    )
    .exits(0);
    while_serving(replay(&room, &[]), chatty).exits(1);
}

#[test]
fn a_socket_that_differs_or_stops_short_is_a_miss() {
    let (room, [first, keep_alive, second, close]) = dictation();
    for (messages, words) in [
        (vec![second.clone()], "message 1 differs at $.audio.sha256"),
        (
            vec![first.clone(), keep_alive.clone(), close],
            "differs at $.type: recorded \"audio\", got \"message\"",
        ),
        (
            vec![
                first.clone(),
                keep_alive.clone(),
                second.clone(),
                "{\"type\":\"x\"}".into(),
            ],
            "differs at $.body.type",
        ),
    ] {
        let call = |server: &Serving| {
            assert!(
                converse(server, &messages)
                    .last()
                    .unwrap()
                    .starts_with("1008 parity")
            )
        };
        while_serving(replay(&room, &[]), call)
            .exits(1)
            .warns(words);
    }
    while_serving(replay(&room, &[]), |server| {
        _ = converse(server, std::slice::from_ref(&first))
    })
    .exits(1)
    .warns("left before its message");
    let mut idle = None;
    while_serving(replay(&room, &[]), |server| idle = Some(connect(server)))
        .exits(1)
        .warns("left before its message 1");
    let one_more = |server: &Serving| {
        let mut socket = connect(server);
        for message in [
            first.clone(),
            keep_alive,
            second,
            CLOSE_STREAM.into(),
            first,
        ] {
            socket.send(message).unwrap();
        }
        while socket.read().is_ok() {}
    };
    while_serving(replay(&room, &[]), one_more)
        .exits(1)
        .warns("one more than was recorded");
}

#[test]
fn a_socket_that_the_upstream_cut_replays_as_cut() {
    let url = listen(|stream| {
        tungstenite::accept(stream)
            .unwrap()
            .send("to ana@example.com".into())
            .unwrap()
    });
    let call = |server: &Serving, text: &str| {
        let mut socket = connect(server);
        assert_eq!(untagged(socket.read().unwrap().to_text().unwrap()), text);
        assert!(matches!(
            socket.read(),
            Err(tungstenite::Error::Protocol(_) | tungstenite::Error::Io(_))
        ));
    };
    let room = recorded(&url, &[], |server| call(server, "to ana@example.com"));
    while_serving(replay(&room, &[]), |server| {
        call(server, "to [REDACTED_EMAIL]")
    })
    .exits(0);
}

#[test]
fn an_upload_matches_by_its_parts_whatever_the_boundary() {
    let upload = |server: &Serving, edge: &str, model: &str, audio: &[u8]| {
        let part =
            |name: &str| format!("--{edge}\r\nContent-Disposition: form-data; name={name}\r\n\r\n");
        let fields = format!(
            "{}{model}\r\n{}hunter{edge}\r\n",
            part("\"model\""),
            part("\"password\"")
        );
        let file = part("\"file\"; filename=\"a.wav\"\r\nContent-Type: audio/wav");
        let body = [
            (fields + &file).as_bytes(),
            audio,
            format!("\r\n--{edge}--\r\n").as_bytes(),
        ]
        .concat();
        let media_type = format!("multipart/form-data; boundary={edge}");
        server.send(
            "POST",
            "/v1/audio/transcriptions",
            &[("content-type", &media_type)],
            &body,
        )
    };
    let room = recorded(&counting(), &[], |server| {
        _ = upload(server, "one1", "m", &audio(1)).ok()
    });
    assert_eq!(
        cassettes(&room)[0]["events"][1]["payload"]["audio_b64"],
        BASE64_STANDARD.encode(audio(1))
    );
    assert!(!stored(&room).contains("hunter"));
    let ran = while_serving(replay(&room, &[]), |server| {
        upload(server, "two2", "n", &audio(1)).refused(400, "$.parts[0].model");
        upload(server, "two2", "m", &audio(2)).refused(400, "$.parts[2].file.binary.sha256");
        upload(server, "two2", "m", &audio(1)).ok();
    });
    ran.exits(1).warns("missed calls: 2");
}

#[test]
fn an_idle_close_replays_and_keep_alives_may_come_at_any_time() {
    let room = Room::new();
    let scenarios = crate::support::repo("examples/scenarios");
    let mock = room.serve(&[
        "--scenarios",
        scenarios.to_str().unwrap(),
        "--scenario",
        "dictation",
        "--speech-idle",
        "0.2",
    ]);
    let silent = |server: &Serving| {
        let url = format!("{}/v1/listen", server.url.replace("http", "ws"));
        let request = tungstenite::ClientRequestBuilder::new(url.parse().unwrap());
        let request = request
            .with_sub_protocol("token")
            .with_sub_protocol("key-in-a-subprotocol");
        let (mut socket, _) = tungstenite::client(request, server.connect()).unwrap();
        let close = std::iter::from_fn(|| socket.read().ok()).last();
        let Some(Message::Close(Some(CloseFrame { code, reason }))) = close else {
            panic!("{close:?}")
        };
        assert!(
            u16::from(code) == 1011 && reason.contains("NET-0001"),
            "{code} {reason}"
        );
    };
    let room = recorded(&mock.url, &[], silent);
    assert!(!stored(&room).contains("key-in-a"));
    while_serving(replay(&room, &[]), silent).exits(0);

    let (room, [first, keep_alive, second, close]) = dictation();
    let moved = [keep_alive.clone(), keep_alive, first, second, close];
    while_serving(replay(&room, &[]), |server| {
        assert_eq!(converse(server, &moved).len(), 3)
    })
    .exits(0);
}
