//! Players, gold with a closure, fake hits and cleanup hooks, through the library.

use std::sync::Mutex;

use anyhow::{anyhow, bail};
use parity_harness::canonical::Json;
use parity_harness::capture::{Call, Tap};
use parity_harness::pack::{Cassette, Cleanup, FakeHits, Identity, Pack, Topology};
use parity_harness::redact::{Choice, Redactor, Redactors};

use crate::support::Room;
use crate::vectors::{
    self, PRINCIPAL, UNRULY, built_in, fails, gate, json, open_gate, room_with_pack, sha256,
};

fn identity(lane: &str, ordinal: u64) -> Identity {
    Identity::new("it's\u{a0}é", lane, "m", ordinal, 0, "p").unwrap()
}

async fn record(room: &Room, redactor: Redactor, identity: Identity, request: &Json) -> Cassette {
    let tap = Tap::new(gate(&open_gate(room)), redactor).storing_requests(true);
    let mut invocation = tap
        .start(Some(PRINCIPAL), Call::new(identity, request))
        .await
        .unwrap();
    invocation
        .observe_audio("client".parse().unwrap(), b"abc")
        .await
        .unwrap();
    Cassette::read(&invocation.persist().await.unwrap().path).unwrap()
}

#[tokio::test]
async fn players_share_a_cursor_and_give_the_formats_messages() {
    let room = Room::new();
    let v0 = built_in("v0").await;
    let request = json(r#"{"messages":[{"content":"tea for ana@example.com"}],"token":"FAKE-1"}"#);
    let [stt, llm, memory] = [
        identity("stt", 0),
        identity("llm", 1),
        identity("memory", 2),
    ];
    let mut cassettes = Vec::new();
    for identity in [&stt, &llm, &memory] {
        cassettes.push(record(&room, v0.clone(), identity.clone(), &request).await);
    }
    let topology = Topology::new(cassettes.clone(), &v0.into()).await.unwrap();
    let miss = async |lane, identity, request| {
        topology
            .player(lane)
            .play(identity, request)
            .await
            .unwrap_err()
    };

    assert_eq!(
        miss("llm", &stt, &request).await.to_string(),
        "llm player cannot play stt"
    );
    assert_eq!(
        miss("llm", &llm, &request).await.to_string(),
        "out-of-order cassette: expected={'anon_session': \"it's\\xa0é\", 'call_ordinal': 0, 'parent_event_anon': 'p', \
         'provider_lane': 'stt', 'retry_attempt': 0, 'route_or_model': 'm'}, actual={'anon_session': \"it's\\xa0é\", \
         'provider_lane': 'llm', 'route_or_model': 'm', 'call_ordinal': 1, 'retry_attempt': 0, 'parent_event_anon': 'p'}"
    );
    let changed = json(&request.canonical().replace("tea", "coffee"));
    let mismatch = miss("stt", &stt, &changed).await;
    assert_eq!(
        mismatch.to_string(),
        "cassette request fingerprint mismatch"
    );
    let difference = r#"$.messages[0].content: recorded "tea for [REDACTED_EMAIL]", got "coffee for [REDACTED_EMAIL]""#;
    assert!(mismatch.explain().ends_with(&format!(
        "call 1 of 3, {}: {difference}",
        cassettes[0].reference()
    )));

    let other_token = json(&request.canonical().replace("FAKE-1", "FAKE-2"));
    assert_eq!(
        topology.stt().play(&stt, &other_token).await.unwrap(),
        cassettes[0].events
    );
    assert_eq!(
        topology.complete().await.unwrap_err().to_string(),
        "unused cassettes: 2"
    );
    topology.llm().play(&llm, &request).await.unwrap();
    topology.play(&memory, &request).await.unwrap();
    assert_eq!(
        miss("stt", &stt, &request).await.to_string(),
        format!("extra invocation: {}", stt.key())
    );
    topology.complete().await.unwrap();
    fails(
        topology.finish().await,
        "missed calls: 4; the first: llm player cannot play stt",
    );
}

#[tokio::test]
async fn a_cassette_needs_its_own_redactor_and_policy() {
    let room = Room::new();
    let under = |name, policy| Choice::named(UNRULY).with_policy(room.write(name, policy));
    let [bare, one, other] = [
        Choice::named(UNRULY),
        under("one.toml", "a = 1"),
        under("other.toml", "a = 2"),
    ];
    let with_policy = record(
        &room,
        Redactor::load(&one).await.unwrap(),
        identity("llm", 0),
        &Json::Null,
    )
    .await;
    let without = record(
        &room,
        Redactor::load(&bare).await.unwrap(),
        identity("llm", 1),
        &Json::Null,
    )
    .await;
    let open = async |cassette: &Cassette, choice| {
        Topology::new(vec![cassette.clone()], &Redactors::load(choice).await?).await
    };
    open(&with_policy, &one)
        .await
        .unwrap()
        .play(&identity("llm", 0), &Json::Null)
        .await
        .unwrap();
    fails(
        open(&with_policy, &other).await,
        "was made under another redaction policy",
    );
    fails(
        open(&with_policy, &bare).await,
        "give the same one with --policy",
    );
    fails(
        open(&without, &one).await,
        "was made with no redaction policy",
    );
    fails(
        open(&without, &Choice::default()).await,
        "\"unruly-1\", which no loaded redactor has",
    );
}

#[tokio::test]
async fn gold_runs_each_case_twice_and_writes_only_when_asked() {
    let room = Room::new();
    let redactor = built_in("v0").await;
    let original = r#"{"cases":[{"case_id":"a","note":1e2},{"case_id":"b","expected_outcomes":{"id":"b"}}],"x":NaN}"#;
    room.write("pack/manifest.json", original);
    let mut pack = Pack::open(&room.path("pack")).unwrap();
    let mut runs = String::new();
    let report = pack
        .gold(None, async |_, id| {
            Ok(Json::object([("id", id.into())])).inspect(|_| runs += id)
        })
        .await
        .unwrap();
    let expected = sha256("{}");
    let actual = sha256(r#"{"id":"a"}"#);
    let drifts =
        format!(r#"[{{"case_id":"a","expected_digest":"{expected}","actual_digest":"{actual}"}}]"#);
    let wanted = format!(
        r#"{{"status":"warn","drift_count":1,"drifts":{drifts},"enforcement":"warn-only"}}"#
    );
    assert_eq!((runs.as_str(), report.to_json()), ("aabb", json(&wanted)));

    let mut count = 0;
    let unstable = async |_: &Pack, id: &str| {
        Ok(json(&format!("{{\"n\":{count}}}"))).inspect(|_| count += u8::from(id == "b"))
    };
    fails(
        pack.gold(Some(&redactor), unstable).await,
        "non-deterministic replay for b",
    );
    fails(
        pack.gold(Some(&redactor), async |_, _| {
            Ok(json(r#"{"to":"ana@example.com"}"#))
        })
        .await,
        "of \"a\", at $.to",
    );
    fails(
        pack.gold(Some(&redactor), async |_, _| Ok(json("[]")))
            .await,
        "must be an object",
    );
    assert_eq!(room.read("pack/manifest.json"), original);

    let report = pack
        .gold(Some(&redactor), async |_, id| {
            Ok(Json::object([("id", id.into())]))
        })
        .await
        .unwrap();
    let written =
        json(&original.replace("\"note\"", "\"expected_outcomes\":{\"id\":\"a\"},\"note\""));
    assert_eq!(
        (report.drifts.len(), room.read("pack/manifest.json")),
        (1, written.indented() + "\n")
    );
}

#[tokio::test]
async fn a_player_refuses_an_edited_cassette() {
    let room = room_with_pack();
    let pack = Pack::open(&room.path("pack")).unwrap();
    let case = pack.case("stt-listen").unwrap();
    let file = format!("pack/{}", case.cassette_refs[0]);
    room.write(&file, room.read(&file).replace("SPEAKER_0", "SPEAKER_1"));
    fails(
        pack.topology(&case, &Redactors::default()).await,
        "it or the manifest was edited",
    );
    fails(pack.case("stt-lisen"), "the nearest is \"stt-listen\"");
    let renamed = room.write("copy.json", std::fs::read(vectors::path(&file)).unwrap());
    fails(
        Topology::load(&[renamed], &Redactors::default()).await,
        "copy.json: it is misnamed",
    );
}

#[test]
fn fake_hits_are_exact() {
    let hits = FakeHits::default();
    hits.hit("llm");
    hits.require(&[("stt", 0), ("llm", 1)]).unwrap();
    fails(
        hits.require(&[("stt", 1), ("llm", 1)]),
        "fake hits mismatch: expected={'stt': 1, 'llm': 1}, actual={'stt': 0, 'llm': 1}",
    );
    fails(
        hits.require(&[("stt", 0)]),
        "expected={'stt': 0, 'llm': 0}, actual={'stt': 0, 'llm': 1}",
    );
    hits.require_listed(&[("stt", 0)]).unwrap();
}

#[test]
fn cleanup_hooks_all_run_in_reverse() {
    let ran = &Mutex::new(String::new());
    let hooks = || {
        let mut cleanup = Cleanup::default();
        for name in ['a', 'b', 'c', 'd'] {
            cleanup.push(move || {
                ran.lock().unwrap().push(name);
                assert_ne!(name, 'b');
                if name == 'd' {
                    Ok(())
                } else {
                    bail!("hook {name}")
                }
            });
        }
        cleanup
    };
    fails(hooks().finish(Ok(())), "hook c");
    fails(hooks().finish::<()>(Err(anyhow!("the body"))), "the body");
    drop(hooks());
    assert_eq!(*ran.lock().unwrap(), "dcba".repeat(3));
}
