//! Export to a bucket that fails, lacks conditional writes or may not be read, and to a store that holds something newer.

use std::process::Stdio;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;

use super::bucket::{Bucket, Objects, Treatment};
use super::*;

fn objects_of(room: &Room, pack: &str) -> Objects {
    let files = files(&room.path(pack)).into_iter();
    files.map(|(name, text)| (name, text.into())).collect()
}

#[test]
fn a_kill_at_any_request_leaves_the_old_case_or_the_new_one() {
    let room = room_with_takes();
    for fatal_request in 0.. {
        let bucket = Bucket::holding(objects_of(&room, "old"));
        let (reached, wait_for_request) = mpsc::channel();
        let (killed, wait_for_kill) = mpsc::channel::<()>();
        let wait_for_kill = Mutex::new(wait_for_kill);
        let count = AtomicUsize::new(0);
        bucket.interfere(move |request| {
            if count.fetch_add(1, Ordering::SeqCst) == fatal_request {
                reached.send(request.is("PUT", "manifest.json")).unwrap();
                let _ = wait_for_kill.lock().unwrap().recv();
            }
            Treatment::Serve
        });

        let mut export = pack_command(&room, &bucket.variables, &["export", "new"]);
        let mut export = export.stdout(Stdio::null()).spawn().unwrap();
        let patience = std::time::Duration::from_secs(90);
        let is_last_request = wait_for_request.recv_timeout(patience).unwrap();
        export.kill().unwrap();
        export.wait().unwrap();
        assert_eq!(take_stored(&room, &bucket.variables), Take::Old);

        // The request that was in flight still arrives.
        drop(killed);
        if is_last_request {
            let old_manifest = room.read("old/manifest.json").into_bytes();
            crate::support::eventually("the manifest is stored", || {
                bucket.objects()["manifest.json"] != old_manifest
            });
            assert_eq!(take_stored(&room, &bucket.variables), Take::New);
            break;
        }
    }
}

#[test]
fn a_store_that_fails_keeps_its_case_and_the_export_says_so() {
    let room = room_with_takes();
    for (method, key_ending) in [
        ("GET", "manifest.json"),
        ("GET", "c.json"),
        ("PUT", "c.json"),
        ("PUT", "manifest.json"),
    ] {
        let bucket = Bucket::holding(objects_of(&room, "old"));
        bucket.interfere(move |request| {
            if request.method == method && request.key.ends_with(key_ending) {
                Treatment::Refuse(503)
            } else {
                Treatment::Serve
            }
        });
        let export = pack(&room, &bucket.variables, &["export", "new"]);
        export.exits(2).warns("503");

        bucket.stop_interfering();
        assert_eq!(take_stored(&room, &bucket.variables), Take::Old);
    }
}

#[test]
fn a_write_whose_answer_was_lost_still_counts() {
    let room = room_with_takes();
    let bucket = Bucket::holding(objects_of(&room, "old"));
    bucket.interfere(|request| {
        if request.is("PUT", "manifest.json") {
            Treatment::ServeButReport(500)
        } else {
            Treatment::Serve
        }
    });
    pack(&room, &bucket.variables, &["export", "new"]).exits(0);
    assert_eq!(take_stored(&room, &bucket.variables), Take::New);
}

#[test]
fn a_bucket_keeps_every_object_and_a_pull_gives_the_usual_names() {
    let room = room_with_takes();
    let bucket = Bucket::holding(objects_of(&room, "old"));
    pack(&room, &bucket.variables, &["export", "new"]).exits(0);

    let objects = bucket.objects();
    let old_inputs = room.read("old/inputs/c.json");
    assert_eq!(objects["inputs/c.json"], old_inputs.as_bytes());
    for (name, bytes) in objects {
        room.write(&format!("downloaded/{name}"), bytes);
    }
    assert_eq!(take_in(&room, "downloaded"), Take::New);

    pack(&room, &bucket.variables, &["pull", "pulled"]).exits(0);
    for name in ["manifest.json", "inputs/c.json"] {
        let pulled = room.read(&format!("pulled/{name}"));
        assert_eq!(pulled, room.read(&format!("new/{name}")));
    }
    pack(&room, &bucket.variables, &["export", "pulled"]).exits(0);
}

#[test]
fn a_store_without_conditional_writes_is_used_with_a_warning() {
    let room = room_with_takes();
    let refusing = Bucket::holding(objects_of(&room, "old"));
    refusing.interfere(|request| {
        if request.is_conditional() {
            Treatment::Refuse(501)
        } else {
            Treatment::Serve
        }
    });
    let mut declared = Bucket::holding(objects_of(&room, "old"));
    let setting = ("AWS_CONDITIONAL_PUT", "disabled".into());
    declared.variables.push(setting);

    for bucket in [refusing, declared] {
        let export = pack(&room, &bucket.variables, &["export", "new"]);
        export.exits(0).warns("lacks conditional writes");
        assert_eq!(take_stored(&room, &bucket.variables), Take::New);
    }
}

#[test]
fn an_account_that_may_only_write_still_exports() {
    let room = room_with_takes();
    let bucket = Bucket::empty();
    bucket.interfere(|request| {
        if request.method == "GET" {
            Treatment::Refuse(403)
        } else {
            Treatment::Serve
        }
    });
    let first = pack(&room, &bucket.variables, &["export", "old"]);
    assert_eq!(first.exits(0).stderr, "");
    let second = pack(&room, &bucket.variables, &["export", "new"]);
    second.exits(0).warns("overwritten unchecked");

    bucket.stop_interfering();
    assert_eq!(take_stored(&room, &bucket.variables), Take::New);
}

#[test]
fn an_export_undoes_no_later_recording_unasked() {
    let room = room_with_takes();
    let store = folder_store(&room);
    pack(&room, &store, &["export", "old"]).exits(0);
    pack(&room, &store, &["export", "new"]).exits(0);

    record_take(&room, "unrelated", Take::Old);
    for stale in ["old", "unrelated"] {
        let export = pack(&room, &store, &["export", stale]);
        export.exits(2).warns("may be newer: \"c\";");
    }
    assert_eq!(take_stored(&room, &store), Take::New);

    pack(&room, &store, &["export", "old", "--replace"]).exits(0);
    assert_eq!(take_stored(&room, &store), Take::Old);
}

#[test]
fn an_export_may_add_gold_but_undoes_none_unasked() {
    let room = room_with_takes();
    let store = folder_store(&room);
    copy(&room, "old", "gilded");
    let mut manifest = room.json("old/manifest.json");
    manifest["cases"][0]["expected_outcomes"]["status"] = "finalized".into();
    room.write("gilded/manifest.json", manifest.to_string());

    pack(&room, &store, &["export", "old"]).exits(0);
    pack(&room, &store, &["export", "gilded"]).exits(0);
    let export = pack(&room, &store, &["export", "old"]);
    export.exits(2).warns("other gold");
    assert_eq!(room.json("stored/manifest.json"), manifest);
}

#[test]
fn a_stored_manifest_that_cannot_be_read_is_overwritten_only_when_asked() {
    let room = room_with_takes();
    let store = folder_store(&room);
    for damaged in [
        "",
        "{\"cases\": [",
        "[]",
        "{\"schema_version\": 2, \"cases\": []}",
    ] {
        room.write("stored/manifest.json", damaged);
        let export = pack(&room, &store, &["export", "new"]);
        export.exits(2).warns("the stored manifest cannot be read");
        assert_eq!(files(&room.path("stored")).len(), 1);
        assert_eq!(room.read("stored/manifest.json"), damaged);
    }
    pack(&room, &store, &["export", "new", "--replace"]).exits(0);
    assert_eq!(take_stored(&room, &store), Take::New);
}

#[test]
fn a_cassette_without_a_manifest_damages_no_case() {
    let room = room_with_takes();
    let store = folder_store(&room);
    let (name, text) = files(&room.path("old")).remove(0);
    room.write(&format!("loose/{name}"), text.replace("\"n\":", "\"m\":"));

    copy(&room, "old", "stored");
    let export = pack(&room, &store, &["export", "loose", "--replace"]);
    export.exits(2).warns("a case needs it");
    assert_eq!(take_stored(&room, &store), Take::Old);

    copy(&room, "loose", "stored");
    let pull = pack(&room, &store, &["pull", "old", "--replace"]);
    pull.exits(2).warns("a case needs it");
    assert_eq!(take_in(&room, "old"), Take::Old);
}
