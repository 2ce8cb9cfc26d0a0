//! The gate, the root, the tap and the adapters, through the library.

use std::collections::HashMap;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::sync::{Arc, Mutex};

use parity_harness::canonical::Json;
use parity_harness::capture::{
    Bounds, Call, Gate, Invocation, Listen, Session, Surface, Tap, narrow_memory,
};
use parity_harness::pack::Direction::{Client, Inbound, Outbound};
use parity_harness::pack::{Case, Cassette, Identity, Pack, anon};
use parity_harness::redact::{Choice, Redactor};

use crate::support::Room;
use crate::vectors::{
    self, PRINCIPAL, UNRULY, at, built_in, fails, files, gate, items, json, open_gate, text,
};

const SESSION: Session = Session {
    principal: PRINCIPAL,
    id: "session-2",
    call_ordinal: 0,
};

async fn tap(room: &Room, redactor: &str) -> Tap {
    Tap::new(gate(&open_gate(room)), built_in(redactor).await).with_clock(|| 0.0)
}

fn call(ordinal: u64) -> Call<'static> {
    Call::new(
        Identity::new("s", "llm", "m", ordinal, 0, "p").unwrap(),
        &Json::Null,
    )
}

async fn start(tap: &Tap, ordinal: u64) -> Invocation {
    tap.start(Some(PRINCIPAL), call(ordinal)).await.unwrap()
}

#[test]
fn identities_anonymous_ids_and_the_gate_match_the_vectors() {
    for vector in vectors::lines("identity.jsonl") {
        assert_eq!(
            Identity::from_json(at(&vector, "identity").clone())
                .unwrap()
                .key(),
            text(&vector, "key")
        );
    }
    for vector in vectors::lines("anon_id.jsonl") {
        let parts: Vec<_> = items(&vector, "parts")
            .iter()
            .map(|part| part.as_str().unwrap())
            .collect();
        assert_eq!(anon(&parts), text(&vector, "id"));
    }
    for vector in vectors::lines("gate.jsonl") {
        let gate = Gate::new(|name| at(&vector, "env").get(name)?.as_str().map(Into::into));
        assert_eq!(
            &Json::from(gate.check(at(&vector, "principal").as_str()).is_ok()),
            at(&vector, "allowed"),
            "{vector}"
        );
    }
}

#[test]
fn an_identity_is_checked() {
    fails(
        Identity::new("s", " \x1c", "m", 0, 0, "p"),
        "cassette identity fields must be non-empty strings",
    );
    let edited = |from, to| {
        Identity::from_json(json(
            &call(0).identity.as_json().canonical().replace(from, to),
        ))
    };
    fails(
        edited("attempt\":0", "attempt\":-1"),
        "call_ordinal and retry_attempt must be non-negative",
    );
    fails(edited("attempt\":0", "attempt\":1.0"), "must be integers");
    fails(edited("{", "{\"more\":1,"), "unknown member `more`");
}

#[test]
fn the_gate_gives_the_first_reason_and_denies_a_pair_that_disagrees() {
    let room = Room::new();
    let reason = |name, value: &str, principal| {
        let mut variables = open_gate(&room);
        variables.insert(name, value.into());
        gate(&variables)
            .check(principal)
            .err()
            .map(|denial| denial.reason)
    };
    assert_eq!(
        Gate::new(|_| None).check(None).unwrap_err().reason,
        "capture_disabled"
    );
    assert_eq!(reason("PARITY_STAGE", "prod", None), Some("stage_not_dev"));
    assert_eq!(
        reason("PARITY_STAGE", " DEV ", Some("")),
        Some("principal_missing")
    );
    assert_eq!(
        reason("PARITY_ALLOWED_PRINCIPALS", "*", Some(PRINCIPAL)),
        Some("allowlist_miss")
    );
    for (name, agrees, disagrees, expected) in [
        ("OMI_PARITY_PACK_CAPTURE", "Yes", "0", "capture_disabled"),
        ("OMI_ENV_STAGE", "Dev", "prod", "stage_not_dev"),
        (
            "OMI_PARITY_PACK_ALLOWED_PRINCIPALS",
            " synthetic-user-1,",
            "synthetic-user-1,other",
            "allowlist_miss",
        ),
    ] {
        assert_eq!(reason(name, agrees, Some(PRINCIPAL)), None);
        assert_eq!(reason(name, disagrees, Some(PRINCIPAL)), Some(expected));
    }
}

#[test]
fn the_root_is_absolute_and_outside_every_work_tree() {
    let room = Room::new();
    let base = room.path("").canonicalize().unwrap();
    room.write("repo/.git/HEAD", "");
    room.write("linked/.git", "gitdir: elsewhere");
    symlink(room.path("repo/not/yet"), room.path("link")).unwrap();
    symlink("loop", room.path("loop")).unwrap();
    let with = |variables: &[(&'static str, &str)]| {
        let variables = variables.iter().chain(&[("HOME", "BASE/home")]);
        let variables =
            variables.map(|(name, value)| (*name, value.replace("BASE", base.to_str().unwrap())));
        gate(&variables.collect::<HashMap<_, _>>())
            .root()
            .map_err(anyhow::Error::from)
    };
    let root = |text| with(&[("PARITY_PACK_ROOT", text)]);
    assert_eq!(root(" ~/packs ").unwrap().path(), base.join("home/packs"));
    assert_eq!(
        root("BASE/repo/../repo-2").unwrap().path(),
        base.join("repo-2")
    );
    for inside in [
        "BASE/repo",
        "BASE/new/../repo/a",
        "BASE/link/b",
        "BASE/linked/a",
    ] {
        fails(root(inside), "is in the git work tree");
    }
    fails(root(" "), "has no default");
    fails(root("packs"), "must be an absolute path");
    fails(root("~no-such-user/packs"), "must be an absolute path");
    fails(root("BASE/loop"), "loop of links");
    fails(
        with(&[
            ("PARITY_PACK_ROOT", "BASE/a"),
            ("OMI_PARITY_PACK_ROOT", "BASE/b"),
        ]),
        "disagree",
    );
}

#[tokio::test]
async fn the_pack_is_rebuilt_byte_for_byte() {
    let room = Room::new();
    let clock = Arc::new(Mutex::new(0.0));
    let set = |value: &Json, name| *clock.lock().unwrap() = at(value, name).as_f64().unwrap();
    let reading = clock.clone();
    let tap = tap(&room, "v0")
        .await
        .with_clock(move || *reading.lock().unwrap());
    let original = Pack::open(&vectors::path("pack")).unwrap();
    let mut pack = Pack::open_or_create(&room.path("root"), original.id()).unwrap();
    for case in original.cases().unwrap() {
        let mut cassettes = Vec::new();
        for input in items(&original.inputs(&case).unwrap(), "calls") {
            let optional = |name| input.get(name).and_then(Json::as_str).unwrap_or_default();
            let mut call = Call::new(
                Identity::from_json(at(input, "identity").clone()).unwrap(),
                at(input, "request"),
            );
            set(input, "start_clock_s");
            call.surface = optional("surface");
            call.source = optional("source");
            let mut invocation = tap.start(Some(PRINCIPAL), call).await.unwrap();
            for seen in items(input, "observations") {
                set(seen, "clock_s");
                invocation
                    .observe(
                        text(seen, "direction").parse().unwrap(),
                        at(seen, "payload").clone(),
                    )
                    .await
                    .unwrap();
            }
            cassettes.push(invocation.persist().await.unwrap().cassette);
        }
        let inputs = std::fs::read(vectors::path("pack").join(&case.inputs_ref)).unwrap();
        let mut rebuilt = Case::new(&case.id, &cassettes).unwrap();
        rebuilt.expected_outcomes = case.expected_outcomes;
        rebuilt.invariant_ids = case.invariant_ids;
        pack.add_case(&rebuilt, &inputs).unwrap();
        fails(pack.add_case(&rebuilt, &inputs), "already has a case");
    }
    assert_eq!(files(&room.path("root")), files(&vectors::path("pack")));
}

#[tokio::test]
async fn a_refusal_writes_nothing_and_remembers_only_the_last_lanes() {
    let room = Room::new();
    let tap = tap(&room, "v0").await;
    for index in 0..101 {
        let identity = Identity::new("s", &format!("lane-{index}"), "m", 0, 0, "p").unwrap();
        // This request cannot be fingerprinted, so trying would give another reason.
        let refusal = tap
            .start(
                Some("stranger"),
                Call::new(identity, &Json::Float(f64::NAN)),
            )
            .await
            .err()
            .unwrap();
        assert_eq!(refusal.reason(), "allowlist_miss");
    }
    assert_eq!(
        (tap.denials().len(), &tap.denials()[0]),
        (
            100,
            &json(r#"{"provider_lane":"lane-1","reason":"whitelist_miss"}"#)
        )
    );
    assert!(!room.path("root").exists());
    room.write("root/.git", "");
    assert_eq!(
        tap.start(Some(PRINCIPAL), call(0))
            .await
            .err()
            .unwrap()
            .reason(),
        "root_invalid"
    );
}

#[tokio::test]
async fn a_cassette_is_private_and_is_never_replaced() {
    let room = Room::new();
    let tap = tap(&room, "v0").await;
    let saved = start(&tap, 0).await.persist().await.unwrap();
    let mode = |path: &std::path::Path| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!(
        [
            mode(&saved.path),
            mode(&room.path("root/cassettes")),
            mode(&saved.root)
        ],
        [0o600, 0o700, 0o700]
    );
    let mut second = start(&tap, 0).await;
    second.observe(Inbound, json("{}")).await.unwrap();
    fails(second.persist().await, "already exists and is kept");
    let target = room.write("target", "untouched");
    symlink(
        &target,
        room.path(&format!("root/cassettes/{}.json", call(1).identity.key())),
    )
    .unwrap();
    fails(start(&tap, 1).await.persist().await, "already exists");
    assert_eq!(
        files(&room.path("root")),
        [(saved.cassette.reference(), saved.cassette.to_text())]
    );
    std::fs::rename(room.path("root/cassettes"), room.path("outside")).unwrap();
    symlink(room.path("outside"), room.path("root/cassettes")).unwrap();
    fails(start(&tap, 2).await.persist().await, "cannot write");
    assert_eq!(
        (
            room.read("target").as_str(),
            files(&room.path("outside")).len()
        ),
        ("untouched", 1)
    );
}

#[tokio::test]
async fn a_bad_observation_is_dropped_and_extensions_are_masked() {
    let room = Room::new();
    let mut invocation = start(&tap(&room, "v0").await, 0).await;
    fails(
        invocation.observe_at(-0.001, Client, json("{}")).await,
        "dt_ms must be non-negative",
    );
    fails(
        invocation.observe(Client, json("[]")).await,
        "must be an object",
    );
    fails(invocation.extend("events", json("[]")).await, "own members");
    invocation
        .extend("http", json(r#"{"status":200,"cookie":"FAKE"}"#))
        .await
        .unwrap();
    let payload = r#"{"audio_b64":"a@b.c","in":{"audio_b64":"a@b.c"},"n":NaN}"#;
    invocation
        .observe_at(0.1875, Client, json(payload))
        .await
        .unwrap();
    let cassette = Cassette::read(&invocation.persist().await.unwrap().path).unwrap();
    let [event] = &cassette.events[..] else {
        panic!("{cassette:?}")
    };
    assert_eq!(
        (event.dt_ms, &event.payload),
        (
            188,
            &json(&payload.replace("a@b.c\"}", "[REDACTED_EMAIL]\"}"))
        )
    );
    assert_eq!(
        cassette.member("http"),
        Some(&json(r#"{"status":200,"cookie":"[REDACTED]"}"#))
    );
}

#[tokio::test]
async fn nothing_is_written_after_the_redactor_fails() {
    let room = Room::new();
    let tap = Tap::new(
        gate(&open_gate(&room)),
        Redactor::load(&Choice::named(UNRULY)).await.unwrap(),
    );
    for (what, words) in [
        ("trap", "trap"),
        ("quote", "not shown"),
        ("garble", "not JSON"),
        ("scalar", "something else"),
    ] {
        let mut invocation = start(&tap, 0).await;
        invocation.observe(Client, json("{}")).await.unwrap();
        fails(
            invocation
                .observe(Client, json(&format!(r#"{{"a":"DO:{what} FAKE"}}"#)))
                .await,
            words,
        );
        fails(
            invocation.observe(Client, json("{}")).await,
            "nothing is written",
        );
        let error = format!("{:?}", invocation.persist().await.unwrap_err());
        assert!(error.contains(words) && !error.contains("FAKE"), "{error}");
    }
    assert!(!room.path("root").exists());
}

#[tokio::test]
async fn listen_stops_at_its_bounds_and_says_so() {
    let room = Room::new();
    let tap = tap(&room, "v0").await;
    let mut live = tap
        .listen(
            SESSION,
            Listen {
                model: "",
                provider: "demo",
            },
            &Json::Null,
        )
        .await;
    for _ in 0..1002 {
        live.transcript(Vec::new()).await;
    }
    let cassette = live.persist().await.unwrap().cassette;
    let identity = Identity::new(
        &anon(&[PRINCIPAL, "session-2"]),
        "stt",
        "demo",
        0,
        0,
        &anon(&["session-2", "listen-stt"]),
    );
    assert_eq!(
        (&cassette.identity, cassette.events.len()),
        (&identity.unwrap(), 1000)
    );
    assert_eq!(
        cassette.truncated(),
        Some(&json(r#"{"bound":"events","dropped_events":2}"#))
    );

    assert_eq!(Bounds::ADAPTER.audio_bytes, 8_388_608);
    let mut bounds = Bounds::ADAPTER;
    bounds.audio_bytes = 8;
    let tap = tap.with_bounds(bounds);
    let mut live = tap.listen(SESSION, Listen::default(), &Json::Null).await;
    live.audio(Client, &[1; 5]).await;
    live.audio(Outbound, &[2; 3]).await;
    live.observe(Client, json(r#"{"audio_b64":"AA=="}"#)).await;
    live.transcript(Vec::new()).await;
    let cassette = live.persist().await.unwrap().cassette;
    assert_eq!(
        (cassette.identity.route(), cassette.events.len()),
        ("live", 2)
    );
    assert_eq!(
        cassette.events[1].payload,
        json(r#"{"type":"audio","audio_b64":"AgIC"}"#)
    );
    assert_eq!(
        cassette.truncated(),
        Some(&json(r#"{"bound":"audio_bytes","dropped_events":2}"#))
    );
}

#[tokio::test]
async fn a_surface_cuts_long_values_and_only_v0_cuts_before_it_redacts() {
    for (redactor, leaks) in [("v0", true), ("strict", false)] {
        let room = Room::new();
        let mut live = tap(&room, redactor)
            .await
            .surface(SESSION, Surface::new("screen", " sync "), &Json::Null)
            .await;
        let long = format!("{} ana@example.com", "é".repeat(16_371));
        let list = std::iter::repeat_n(true, 1001).collect();
        live.observe(
            Client,
            Json::object([
                ("text", long.into()),
                ("list", list),
                ("audio_b64", "ana@example.com".into()),
            ]),
        )
        .await;
        let cassette = live.persist().await.unwrap().cassette;
        let payload = &cassette.events[0].payload;
        assert_eq!(
            (
                text(payload, "text").chars().count(),
                items(payload, "list").len()
            ),
            (16_384, 1000)
        );
        assert_eq!(
            [
                text(payload, "text").contains("ana@"),
                text(payload, "audio_b64").contains("ana@")
            ],
            [leaks; 2]
        );
        assert_eq!(cassette.truncated(), Some(&json(r#"{"cut_values":2}"#)));
        assert_eq!(
            (cassette.identity.route(), cassette.member("source")),
            ("screen-activity-sync", Some(&"sync".into()))
        );
    }
}

#[test]
fn the_five_surfaces_have_their_lanes_and_routes() {
    for [name, source, lane, route] in [
        ["ptt", "desktop_ptt_http", "stt", "prerecorded"],
        [
            "screen",
            "desktop_screen_activity_sync",
            "screen",
            "screen-activity-sync",
        ],
        [
            "conversation_finalization",
            "conversation_omi",
            "memory",
            "memory-extraction",
        ],
        ["memory_write", "v3_memory_create", "memory", "memory-write"],
        [
            "memory_write",
            "integration_notes",
            "memory",
            "external-memory-write",
        ],
        [
            "memory_import",
            "v3_memory_import_batch",
            "memory",
            "memory-import",
        ],
    ] {
        let surface = Surface::new(name, source);
        assert_eq!((surface.lane, surface.route), (lane, route));
    }
}

#[tokio::test]
async fn a_memory_write_is_narrowed() {
    let memories = json(
        r#"[{"id":"mem-1","content":"Likes tea; call 212-555-0110","category":"interesting","visibility":"private",
             "evidence":[{"source_type":"manual","quote":"private"}],"uid":"private"},
            {"id":"mem-2","content":0,"evidence":[{"source_type":""}]}]"#,
    );
    let room = Room::new();
    let tap = tap(&room, "v0").await;
    let saved = tap
        .memory_write(
            SESSION,
            "v3_memory_batch_create",
            memories.as_array().unwrap(),
        )
        .await
        .unwrap();
    let mut original =
        Cassette::read(&vectors::path("pack").join(saved.cassette.reference())).unwrap();
    original.events.iter_mut().for_each(|event| event.dt_ms = 0);
    assert_eq!(saved.cassette, original);
    assert_eq!(
        narrow_memory(&json(r#"[null,true,"it's"]"#)),
        json(r#"{"content":"[None, True, \"it's\"]"}"#)
    );
    let many = tap
        .memory_write(SESSION, "many", &vec![Json::Null; 101])
        .await
        .unwrap()
        .cassette;
    assert!(items(&many.events[1].payload, "memories").len() == 100 && many.truncated().is_some());
}

#[tokio::test]
async fn export_follows_each_persist_and_labels_are_closed() {
    let room = Room::new();
    let tap = tap(&room, "v0").await.with_export(|saved, telemetry| {
        telemetry.emit(
            "export",
            if saved.path.exists() {
                "succeeded"
            } else {
                "failed"
            },
            "FAKE-reason",
        );
    });
    start(&tap, 0).await.persist().await.unwrap();
    let metrics = tap.telemetry().metrics();
    assert!(
        metrics.contains(r#"{stage="export",outcome="succeeded",reason_class="other"} 1"#),
        "{metrics}"
    );
}
