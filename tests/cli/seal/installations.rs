//! An agent that starts outside the seal starts inside it, however its files are linked.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use crate::support::{PARITY, Ran, Room, run};

fn link(room: &Room, place: &str, target: impl AsRef<Path>) {
    let place = room.path(place);
    std::fs::create_dir_all(place.parent().unwrap()).unwrap();
    symlink(target, place).unwrap();
}

fn system_python() -> PathBuf {
    Path::new("/usr/bin/python3").canonicalize().unwrap()
}

/// Makes the virtual environment `store/venv`, which alone has the module `agent`. Its `python3` is
/// behind links to files and to folders, absolute and relative, and `venv` is a link to it.
fn linked_environment() -> Room {
    let room = Room::new();
    let python = system_python();
    link(&room, "versions/3/python", &python);
    link(&room, "current", "versions/3");
    room.write("aside/secret", "");
    link(&room, "links/python", "../aside/../current/python");
    link(&room, "store/venv/bin/python", room.path("links/python"));
    link(&room, "store/venv/bin/python3", "python");
    link(&room, "venv", "store/venv");
    room.write("store/venv/pyvenv.cfg", "home = /usr/bin\r\n");

    let version = python.file_name().unwrap().to_str().unwrap();
    let secret = room.path("aside/secret");
    room.write(
        &format!("store/venv/lib/{version}/site-packages/agent.py"),
        format!(
            "import os, sys\nassert not os.path.exists({secret:?})\n\
             os.execv({PARITY:?}, ['parity', 'agent', *sys.argv[1:]])\n"
        ),
    );
    room
}

/// Runs a scenario against the program `agent`, sealed, with these folders first on the PATH.
fn run_sealed(room: &Room, first_on_path: &str) -> Ran {
    let mut command = room.command(&["run", "claw/streaming_text", "--seal", "on"]);
    command.args(["--agent-bin", "agent"]);
    let path = format!("{}:/usr/bin:/bin", room.path(first_on_path).display());
    run(command.env("PATH", path))
}

#[test]
fn a_virtual_environment_behind_a_chain_of_links_is_found_by_a_first_line() {
    let room = linked_environment();
    let python = room.path("venv/bin/python3");
    let script = format!("#!{}\nimport agent\n", python.display());
    room.write_executable("agent", &script);
    run_sealed(&room, "nothing").exits(0);
}

#[test]
fn a_virtual_environment_on_the_path_is_found_by_env() {
    let room = linked_environment();
    room.write_executable("agent", "#!/usr/bin/env python3\nimport agent\n");
    run_sealed(&room, "venv/bin").exits(0);
    run_sealed(&room, "nothing")
        .exits(1)
        .prints("No module named 'agent'");
}

#[test]
fn an_interpreter_and_a_mount_are_reached_by_their_links() {
    let room = Room::new();
    link(&room, "links/second", "/bin/sh");
    link(&room, "links/first", "second");
    room.write("real/inner", format!("exec {PARITY} agent \"$@\"\n"));
    link(&room, "opt", "real");
    let script = format!(
        "#!{}\n. {}\n",
        room.path("links/first").display(),
        room.path("opt/inner").display()
    );
    room.write_executable("agent", &script);
    let args = ["run", "claw/streaming_text", "--agent-bin", "agent"];
    let mut command = room.command(&args);
    run(command.args(["--seal", "on", "--mount", "opt"])).exits(0);
}

#[test]
fn an_agent_that_cannot_start_is_named() {
    let room = Room::new();
    room.write_executable("agent", "\x7fELF but no program");
    let program = room.path("agent").canonicalize().unwrap();
    run_sealed(&room, "nothing")
        .exits(1)
        .prints(&format!("cannot run {}: ", program.display()));
}
