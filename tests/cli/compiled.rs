//! The cache of compiled code: who fills it, with what, and what happens when it is damaged.

use std::path::PathBuf;
use std::process::Command;

use serde_json::json;

use crate::support::{Room, Serving, eventually, run};

/// A command whose cache starts empty.
fn command(room: &Room, args: &[&str]) -> Command {
    let mut command = room.command(args);
    command.env("XDG_CACHE_HOME", room.path("cache"));
    command
}

fn cached(room: &Room) -> Vec<PathBuf> {
    let entries = room
        .path("cache/parity/compiled/modules")
        .read_dir()
        .unwrap();
    let paths = entries.map(|entry| entry.unwrap().path());
    paths
        .filter(|path| path.extension() == Some("cwasm".as_ref()))
        .collect()
}

fn list(room: &Room) -> Command {
    command(room, &["list", "claw"])
}

#[test]
fn a_damaged_file_is_replaced() {
    let room = Room::new();
    run(&mut list(&room)).exits(0);
    for path in cached(&room) {
        let code = std::fs::read(&path).unwrap();
        std::fs::write(&path, &code[..code.len() / 2]).unwrap();
    }
    let sizes = || {
        Vec::from_iter(
            cached(&room)
                .iter()
                .map(|path| path.metadata().unwrap().len()),
        )
    };
    let halved: u64 = sizes().iter().sum();

    run(&mut list(&room)).exits(0).prints("streaming_text");
    assert!(sizes().iter().sum::<u64>() > halved);
}

#[test]
fn a_process_waits_for_the_one_that_is_compiling_and_takes_its_code() {
    let room = Room::new();
    run(&mut list(&room)).exits(0);
    let file = cached(&room).remove(0);
    let aside = room.path("aside");
    std::fs::rename(&file, &aside).unwrap();
    let written = aside.metadata().unwrap().modified().unwrap();

    // The test plays the process that is compiling.
    let lock = std::fs::File::open(file.with_extension("lock")).unwrap();
    lock.lock().unwrap();
    let mut waiting = list(&room)
        .stdout(std::process::Stdio::null())
        .spawn()
        .unwrap();
    let waits = format!("-> FLOCK  ADVISORY  WRITE {} ", waiting.id());
    eventually("it waits for the lock", || {
        std::fs::read_to_string("/proc/locks")
            .unwrap()
            .contains(&waits)
    });
    std::fs::rename(&aside, &file).unwrap();
    drop(lock);

    assert!(waiting.wait().unwrap().success());
    assert_eq!(file.metadata().unwrap().modified().unwrap(), written);
}

#[test]
fn busy_built_ins_are_optimised_and_answer_as_before() {
    let room = Room::new();
    let server = Serving::start(&mut command(&room, &["serve"]));
    let prompt = json!({ "role": "user", "content": "PARITY_SCENARIO:streaming_text" });
    let request = json!({ "model": "m", "max_tokens": 9, "messages": [prompt] });
    let first = server.post("/v1/messages", &request).ok();
    let quickly_compiled = cached(&room).len();

    eventually("the provider and the pack are compiled again", || {
        assert_eq!(server.post("/v1/messages", &request), first);
        cached(&room).len() == quickly_compiled + 2
    });
    for _ in 0..10 {
        assert_eq!(server.post("/v1/messages", &request), first);
    }
}

#[test]
fn compiled_code_is_not_accepted_as_a_component() {
    let room = Room::new();
    run(&mut list(&room)).exits(0);
    room.write("s/native.wasm", std::fs::read(&cached(&room)[0]).unwrap());
    let ran = run(&mut command(&room, &["list", "--scenarios", "s"]));
    ran.exits(2).warns("it is not a WebAssembly file");
}
