//! Recording and pulling when something is in the way: another file, a signal, or a lack of descriptors.

use std::path::Path;
use std::sync::{Mutex, mpsc};

use rustix::process::Signal;

use super::*;
use crate::record::{JSON, end, respond, upstream};
use crate::support::{Serving, eventually};

#[test]
fn a_finished_replacement_leaves_only_the_usual_files() {
    let room = room_with_takes();
    let names: Vec<_> = files(&room.path("new"))
        .into_iter()
        .map(|(name, _)| name)
        .collect();
    assert!(names[0].starts_with("cassettes/"), "{names:?}");
    assert_eq!(names[1..], ["inputs/c.json", "manifest.json"]);
}

#[test]
fn a_file_in_the_place_of_the_inputs_is_kept_and_costs_no_recording() {
    for obstacle in ["pack/inputs/c.json", "pack/inputs/c.json/note"] {
        let room = Room::new();
        room.write(obstacle, "mine");
        for take in [Take::Old, Take::New] {
            record_take(&room, "pack", take);
            assert_eq!(take_in(&room, "pack"), take);
            assert_eq!(room.read(obstacle), "mine");
        }
    }
}

#[test]
fn a_pack_that_could_not_take_the_case_is_refused_before_any_call() {
    for (obstacle, content, cause) in [
        ("pack", "", "cannot write to"),
        ("pack/inputs", "", "it is not a folder"),
        (
            "pack/manifest.json",
            r#"{"cases": []}"#,
            "`artifact_hashes`",
        ),
    ] {
        let room = Room::new();
        room.write(obstacle, content);
        let ran = run(&mut recorder(&room, "pack", Take::New));
        assert_eq!(ran.exits(2).warns(cause).stdout, "");
    }
}

#[test]
fn a_pull_that_cannot_write_one_file_changes_none() {
    let room = room_with_takes();
    copy(&room, "new", "stored");
    room.write("stored/notes/about.txt", "");
    let mut manifest = room.json("stored/manifest.json");
    manifest["artifact_hashes"]["notes/about.txt"] = crate::vectors::sha256("").into();
    room.write("stored/manifest.json", manifest.to_string());

    room.write("old/notes", "A file, and not a folder.");
    let before = files(&room.path("old"));
    let pull = pack(&room, &folder_store(&room), &["pull", "old", "--replace"]);
    pull.exits(2).warns("notes/about.txt");
    assert_eq!(files(&room.path("old")), before);
}

#[test]
fn a_recorder_that_is_killed_between_calls_leaves_no_trace() {
    let room = room_with_takes();
    copy(&room, "old", "pack");
    let server = Serving::start(&mut record(&room, &counting(), &["--replace"]));
    for path in ["/one", "/two", "/three"] {
        server.get(path).ok();
    }
    end(server, Signal::KILL);
    assert_eq!(files(&room.path("pack")), files(&room.path("old")));
}

#[test]
fn an_interrupted_command_replaces_nothing_even_if_it_exits_with_0() {
    let room = room_with_takes();
    copy(&room, "old", "pack");
    let script = format!("trap 'exit 0' TERM\n{CLIENT}\ntouch called\nwhile sleep 0.1; do :; done");
    let flags = ["--replace", "--", "bash", "-c", &script, "client", "three"];
    let mut command = record(&room, &counting(), &flags);
    let mut recorder = command.stdout(std::process::Stdio::null()).spawn().unwrap();

    eventually("the call is made", || room.path("called").exists());
    let pid = rustix::process::Pid::from_child(&recorder);
    rustix::process::kill_process(pid, Signal::TERM).unwrap();
    assert_eq!(recorder.wait().unwrap().code(), Some(130));
    assert_eq!(files(&room.path("pack")), files(&room.path("old")));
}

#[test]
fn a_call_that_ends_with_no_descriptors_left_is_still_recorded() {
    const LIMIT: usize = 48;
    let (arrived, wait_for_arrival) = mpsc::channel();
    let (release, wait_for_release) = mpsc::channel::<()>();
    let wait_for_release = Mutex::new(wait_for_release);
    let url = upstream(move |_, socket| {
        arrived.send(()).unwrap();
        let _ = wait_for_release.lock().unwrap().recv();
        respond(socket, 200, JSON, "", b"{}");
    });

    let room = Room::new();
    let limited = format!("ulimit -n {LIMIT}; exec \"$@\"");
    let mut command = under(&["bash", "-c", &limited, "bash"], &record(&room, &url, &[]));
    let server = Serving::start(&mut command);
    let descriptors = format!("/proc/{}/fd", server.child.id());

    let _idle_clients = std::thread::scope(|scope| {
        scope.spawn(|| server.get("/three").ok());
        wait_for_arrival.recv().unwrap();
        let idle_clients: Vec<_> = (0..2 * LIMIT).map(|_| server.connect()).collect();
        eventually("descriptors run out", || {
            (0..LIMIT).all(|number| Path::new(&format!("{descriptors}/{number}")).is_symlink())
        });
        drop(release);
        idle_clients
    });

    end(server, Signal::TERM).warns("recorded \"c\"");
    assert_eq!(take_in(&room, "pack"), Take::New);
}
