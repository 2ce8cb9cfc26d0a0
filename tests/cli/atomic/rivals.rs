//! Two writers at once. Each is either refused or has its work stored, and the pack stays whole.

use std::process::Stdio;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use super::bucket::{Bucket, Treatment};
use super::*;
use crate::support::eventually;

/// A room with the packs `old` and `new`, which know nothing of each other.
fn room_with_rivals() -> Room {
    let room = Room::new();
    record_take(&room, "old", Take::Old);
    record_take(&room, "new", Take::New);
    room
}

/// Exports `old`, with a whole export of `new` just before each of its requests in turn, and lets `judge` see each outcome.
fn overtake_at_each_request(flags: &[&str], judge: impl Fn(&Ran, &Ran, Take)) {
    let room = room_with_rivals();
    for overtaken_request in 0.. {
        let bucket = Bucket::empty();
        let rival = Mutex::new(pack_command(&room, &bucket.variables, &["export", "new"]));
        let rival_outcome = Arc::new(Mutex::new(None));
        let outcome = rival_outcome.clone();
        let count = AtomicUsize::new(0);
        bucket.interfere(move |_| {
            if count.fetch_add(1, Ordering::SeqCst) == overtaken_request {
                *outcome.lock().unwrap() = Some(run(&mut rival.lock().unwrap()));
            }
            Treatment::Serve
        });

        let first = run(pack_command(&room, &bucket.variables, &["export", "old"]).args(flags));
        bucket.stop_interfering();
        let Some(second) = rival_outcome.lock().unwrap().take() else {
            assert!(overtaken_request > 0, "no request came");
            break;
        };
        judge(&first, &second, take_stored(&room, &bucket.variables));
    }
}

#[test]
fn an_export_to_a_bucket_that_is_overtaken_is_refused() {
    overtake_at_each_request(&[], |first, second, stored| {
        second.exits(0);
        first.exits(2).warns("may be newer");
        assert_eq!(stored, Take::New);
    });
}

#[test]
fn an_overtaken_export_that_may_replace_comes_second_and_is_whole() {
    overtake_at_each_request(&["--replace"], |first, second, stored| {
        second.exits(0);
        first.exits(0);
        assert_eq!(stored, Take::Old);
    });
}

#[test]
fn exports_to_a_folder_take_turns() {
    let room = room_with_rivals();
    let store = folder_store(&room);
    std::fs::create_dir(room.path("stored")).unwrap();
    let lock = std::fs::File::open(room.path("stored")).unwrap();
    lock.lock().unwrap();

    let [mut old, mut new] = ["old", "new"].map(|name| {
        let log = format!("{name}.log");
        let mut export = pack_command(&room, &store, &["export", name]);
        export.stderr(std::fs::File::create(room.path(&log)).unwrap());
        export.stdout(Stdio::null()).spawn().unwrap()
    });
    for log in ["old.log", "new.log"] {
        eventually("the export waits", || room.read(log).contains("waiting"));
    }
    assert_eq!(files(&room.path("stored")), []);
    lock.unlock().unwrap();

    let old_won = old.wait().unwrap().success();
    let new_won = new.wait().unwrap().success();
    assert_ne!(old_won, new_won);
    assert_eq!(take_stored(&room, &store) == Take::Old, old_won);
}
