//! Faults, pacing and variants on a replayed recording.

use std::io::Read;
use std::time::{Duration, Instant};

use super::client::{APIS, Api, MESSAGES, serve};
use crate::record::{JSON, fixed, recorded, replay, while_serving};
use crate::support::{Room, Serving};

const TURN: &str = "[[turn]]\ntext = ['Alpha ', 'Beta ', 'Gamma']";

/// A pack with one streamed call, and the body that its client got.
fn recording(api: Api) -> (Room, String) {
    let (_scripts, mock) = serve(TURN, &[]);
    let mut body = String::new();
    let room = recorded(&mock.url, &[], |server| body = api.ask(server, true).text());
    (room, body)
}

#[test]
fn each_fault_strikes_after_its_deltas_and_the_retry_gets_the_recording() {
    let faults = [
        "--fault=429,retry-after=2,on=1",
        "--fault=cut,after=2,on=2",
        "--fault=early-end,after=2,on=3",
        "--fault=error-event,status=529,after=2,on=4",
        "--fault=malformed,on=5",
    ];
    for api in APIS {
        let (room, body) = recording(api);
        let ran = while_serving(replay(&room, &faults), |server| {
            let refused = api.ask(server, true);
            assert_eq!(refused.status, 429);
            assert!(refused.head.contains("retry-after: 2"));
            assert_ne!(refused.json()["error"]["type"], "parity_error");

            for (is_complete, has_error) in [(false, false), (true, false), (true, true)] {
                let reply = api.ask(server, true);
                let text = reply.text();
                assert_eq!(reply.complete, is_complete, "{text}");
                assert_eq!(text.contains("Overloaded"), has_error, "{text}");
                assert!(text.contains("Beta") && !text.contains("Gamma"), "{text}");
                assert!(!text.contains(api.ending), "{text}");
            }

            let garbled = api.ask(server, true).text();
            assert_eq!(garbled.len(), body.len());
            assert_ne!(garbled, body);
            assert_eq!(api.ask(server, true).text(), body);
        });
        ran.exits(0).warns("calls: 1");
    }
}

#[test]
fn a_program_may_give_up_only_on_a_fault_that_never_ends() {
    let (room, _) = recording(MESSAGES);
    let ask_once = |server: &Serving| assert_eq!(MESSAGES.ask(server, true).status, 500);
    while_serving(replay(&room, &["--fault=500"]), ask_once).exits(0);
    while_serving(replay(&room, &["--fault=500,on=1"]), ask_once)
        .exits(1)
        .warns("unused cassettes: 1");
}

#[test]
fn a_fault_or_a_variant_that_changes_nothing_is_an_error() {
    let (room, _) = recording(MESSAGES);
    let ask = |server: &Serving| assert_eq!(MESSAGES.ask(server, true).status, 200);
    while_serving(replay(&room, &["--fault=500,on=2"]), ask)
        .exits(2)
        .warns("never struck");
    while_serving(replay(&room, &["--variant=pings"]), ask)
        .exits(2)
        .warns("changed nothing");
}

#[test]
fn a_client_that_gives_up_on_a_stall_may_ask_again() {
    let (room, body) = recording(MESSAGES);
    let ran = while_serving(replay(&room, &["--fault=stall,for=600s,on=1"]), |server| {
        let mut stalled = MESSAGES.send(server, true);
        stalled.read_exact(&mut [0; 4]).unwrap();
        drop(stalled);
        assert_eq!(MESSAGES.ask(server, true).text(), body);
    });
    ran.exits(0);
}

#[test]
fn pacing_holds_back_each_delta() {
    let (room, body) = recording(MESSAGES);
    let flags = ["--first-token=200ms", "--tokens-per-second=20"];
    let ran = while_serving(replay(&room, &flags), |server| {
        let started = Instant::now();
        let reply = MESSAGES.ask(server, true);
        assert!(started.elapsed() >= Duration::from_millis(300));
        assert_eq!(reply.text(), body);
        // The opening events go out at once, and then each of the three deltas.
        assert_eq!(reply.writes.len(), 4);
    });
    ran.exits(0);
}

#[test]
fn a_variant_spells_the_same_events_another_way() {
    let (room, body) = recording(MESSAGES);
    let ran = while_serving(replay(&room, &["--variant=crlf,split=crlf"]), |server| {
        let reply = MESSAGES.ask(server, true);
        assert_eq!(reply.text(), body.replace('\n', "\r\n"));
        assert!(reply.writes[0].ends_with(b"\r"));
    });
    ran.exits(0);
}

#[test]
fn an_api_that_no_provider_knows_takes_faults_too() {
    let ask = |server: &Serving| server.get("/v9/unknown");
    let room = recorded(&fixed(JSON, r#"{"a":12}"#), &[], |server| drop(ask(server)));
    let faults = ["--fault=503,on=1", "--fault=early-end,on=2"];
    let ran = while_serving(replay(&room, &faults), |server| {
        ask(server).refused(503, "a fault that parity was asked for");
        assert_eq!(ask(server).body, r#"{"a""#);
        assert_eq!(ask(server).body, r#"{"a":12}"#);
    });
    ran.exits(0);
}
