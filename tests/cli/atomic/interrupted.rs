//! Each writer is killed, signalled or given a full disk at many points. The pack must then verify and replay.
//!
//! strace makes the mishap happen at a chosen system call, so a point is the same in every run.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use rand::SeedableRng;
use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, SliceRandom};
use serde_json::json;

use super::*;
use crate::vectors::{PRINCIPAL, open_gate, room_with_pack};

const SEED: u64 = 7;
/// The system calls that change a folder or a file's durability. Those with `?` are not on every processor.
const CHANGES: &str = "?rename,?renameat,renameat2,linkat,unlinkat,mkdirat,fsync";
const KILL: &str = "signal=KILL";
const FULL_DISK: &str = "error=ENOSPC";
const MISHAPS: [&str; 6] = [
    KILL,
    FULL_DISK,
    "error=EMFILE",
    "signal=TERM",
    "signal=INT",
    "signal=HUP",
];
/// How many points the seed picks for each writer, besides all of its renames.
const SEEDED_POINTS: usize = 12;

/// The `nth` time that a thread makes a system call.
struct Point {
    system_call: String,
    nth: usize,
}

impl Point {
    fn injection(&self, mishap: &str) -> String {
        format!("--inject={}:{mishap}:when={}", self.system_call, self.nth)
    }
}

/// A command that takes some stored data from the old state to the new one.
struct Writer<'a> {
    room: &'a Room,
    command: Command,
    /// Puts the old state back.
    reset: &'a dyn Fn(),
    /// Checks that the data is whole, and says which state it is in.
    state: &'a dyn Fn() -> Take,
    /// Whether the exit code tells of this write. That of a background export does not.
    reports_failure: bool,
}

impl Writer<'_> {
    fn survives_every_mishap(&mut self) {
        let mut states = BTreeSet::new();
        for injection in self.injections() {
            println!("{injection}");
            (self.reset)();
            let ran = self.traced(&[&injection]);
            let state = (self.state)();
            states.insert(state);

            if self.reports_failure && injection.contains("error=") {
                assert_eq!(ran.code == Some(0), state == Take::New, "{}", ran.stderr);
            }
            if injection.contains(KILL) {
                // Nothing that the dead process left gets in the way of the next.
                run(&mut self.command).exits(0);
            }
        }
        assert!(states.contains(&Take::Old), "no mishap came early enough");

        (self.reset)();
        run(&mut self.command).exits(0);
        assert_eq!((self.state)(), Take::New);
    }

    /// A kill and a full disk at each rename, and a mishap that the seed picks at some of the other points.
    fn injections(&self) -> Vec<String> {
        let mut random = StdRng::seed_from_u64(SEED);
        let mut injections = Vec::new();
        let mut other_points = Vec::new();
        for point in self.points() {
            if point.system_call.starts_with("rename") {
                injections.push(point.injection(KILL));
                injections.push(point.injection(FULL_DISK));
            } else {
                other_points.push(point);
            }
        }

        other_points.shuffle(&mut random);
        for point in other_points.iter().take(SEEDED_POINTS) {
            injections.push(point.injection(MISHAPS.choose(&mut random).unwrap()));
        }
        injections
    }

    /// The points that an undisturbed run goes through.
    fn points(&self) -> Vec<Point> {
        (self.reset)();
        self.traced(&[]).exits(0);

        // A line starts like `1234  fsync(`.
        let log = self.room.read("strace.log");
        let mut counts_by_thread = BTreeMap::<&str, usize>::new();
        for (start, _) in log.lines().filter_map(|line| line.split_once('(')) {
            *counts_by_thread.entry(start).or_default() += 1;
        }
        let mut counts = BTreeMap::<&str, usize>::new();
        for (start, count) in counts_by_thread {
            if let [_thread, system_call] = start.split_whitespace().collect::<Vec<_>>()[..] {
                let highest = counts.entry(system_call).or_default();
                *highest = count.max(*highest);
            }
        }

        let mut points = Vec::new();
        for (system_call, count) in counts {
            points.extend((1..=count).map(|nth| Point {
                system_call: system_call.into(),
                nth,
            }));
        }
        points
    }

    fn traced(&self, flags: &[&str]) -> Ran {
        let trace = format!("--trace={CHANGES}");
        let mut strace = vec!["strace", "-f", "-qq", "-o", "strace.log", &trace];
        strace.extend(flags);
        run(&mut under(&strace, &self.command))
    }
}

#[test]
fn a_replacement_leaves_the_old_case_or_the_new_one() {
    let room = room_with_takes();
    let mut writer = Writer {
        room: &room,
        command: recorder(&room, "pack", Take::New),
        reset: &|| copy(&room, "old", "pack"),
        state: &|| take_in(&room, "pack"),
        reports_failure: true,
    };
    writer.survives_every_mishap();
}

#[test]
fn a_first_recording_is_whole_or_absent() {
    let room = Room::new();
    let state = || {
        if room.path("pack/manifest.json").exists() {
            take_in(&room, "pack")
        } else {
            Take::Old
        }
    };
    let mut writer = Writer {
        room: &room,
        command: recorder(&room, "pack", Take::New),
        reset: &|| remove(&room, "pack"),
        state: &state,
        reports_failure: true,
    };
    writer.survives_every_mishap();
}

#[test]
fn an_export_leaves_the_old_case_or_the_new_one() {
    let room = room_with_takes();
    let store = folder_store(&room);
    let mut writer = Writer {
        room: &room,
        command: pack_command(&room, &store, &["export", "new"]),
        reset: &|| copy(&room, "old", "stored"),
        // The store is read as it lies, as another reader of the format would read it.
        state: &|| take_in(&room, "stored"),
        reports_failure: true,
    };
    writer.survives_every_mishap();
}

#[test]
fn a_background_export_leaves_the_old_case_or_the_new_one() {
    let room = room_with_takes();
    let store = folder_store(&room);
    let mut command = recorder(&room, "pack", Take::New);
    command.envs(store.clone());
    let reset = || {
        copy(&room, "old", "pack");
        copy(&room, "old", "stored");
    };
    let mut writer = Writer {
        room: &room,
        command,
        reset: &reset,
        state: &|| take_stored(&room, &store),
        reports_failure: false,
    };
    writer.survives_every_mishap();
}

#[test]
fn a_pull_leaves_the_old_case_or_the_new_one() {
    let room = room_with_takes();
    copy(&room, "new", "stored");
    let mut writer = Writer {
        room: &room,
        command: pack_command(&room, &folder_store(&room), &["pull", "pack", "--replace"]),
        reset: &|| copy(&room, "old", "pack"),
        state: &|| take_in(&room, "pack"),
        reports_failure: true,
    };
    writer.survives_every_mishap();
}

#[test]
fn writing_gold_leaves_the_old_gold_or_the_new() {
    let room = room_with_pack();
    let new_manifest = room.read("pack/manifest.json");
    let old_manifest = new_manifest.replace("\"events\": 4", "\"events\": 0");
    let reset = || {
        room.write("pack/manifest.json", &old_manifest);
    };
    let state = || {
        room.parity(&["pack", "verify", "pack"]).exits(0);
        let manifest = room.read("pack/manifest.json");
        if manifest == old_manifest {
            return Take::Old;
        }
        assert_eq!(manifest, new_manifest);
        Take::New
    };
    let mut writer = Writer {
        room: &room,
        command: room.command(&["pack", "gold", "pack", "--write-gold"]),
        reset: &reset,
        state: &state,
        reports_failure: true,
    };
    writer.survives_every_mishap();
}

#[test]
fn a_case_of_captured_cassettes_is_whole_or_absent() {
    /// Bash that posts its argument to the route that adds a case, and fails unless the answer is a 200.
    const ADD_CASE: &str = r#"exec 3<>/dev/tcp/127.0.0.1/${PARITY_URL##*:}
        printf 'POST /_parity/capture/case HTTP/1.0\r\nhost: 127.0.0.1\r\ncontent-length: %s\r\n\r\n%s' ${#0} "$0" >&3
        grep -q -e '200 OK' -e 'already has a case' <&3"#;

    let room = room_with_pack();
    let (cassette, _) = files(&room.path("pack")).remove(0);
    let body = json!({ "principal": PRINCIPAL, "case": "added", "cassettes": [cassette] });
    let mut command = room.command(&["exec", "--seal", "off", "--", "bash", "-c", ADD_CASE]);
    command.arg(body.to_string()).envs(open_gate(&room));

    let state = || {
        let verified = room.parity(&["pack", "verify", "root"]);
        if verified.exits(0).stdout.contains("cases: 5") {
            Take::New
        } else {
            Take::Old
        }
    };
    let mut writer = Writer {
        room: &room,
        command,
        reset: &|| copy(&room, "pack", "root"),
        state: &state,
        reports_failure: true,
    };
    writer.survives_every_mishap();
}
