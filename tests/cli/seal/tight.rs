//! The seccomp filter of a case's seal, and its limits on processes, memory and file size.

use nix::libc;
use serde_json::{Value, json};

use super::{Printed, both_ways, shell};
use crate::sandbox::unruly;
use crate::support::{Ran, Room};

/// A command that runs a Python program.
fn python(program: &str) -> String {
    format!("python3 - <<'END'\nimport ctypes, errno, os, threading, time\n{program}\nEND")
}

/// A command that makes each system call, and prints the name of its error.
fn calling(calls: &Value) -> String {
    python(&format!(
        "libc = ctypes.CDLL(None, use_errno=True)\n\
         for call in {calls}:\n\
         \tlibc.syscall(*map(ctypes.c_long, call + [0] * (7 - len(call))))\n\
         \tprint(errno.errorcode.get(ctypes.get_errno()))\n\
         \tctypes.set_errno(0)"
    ))
}

fn sealed(room: &Room, command: &str) -> Ran {
    shell(room, "unruly/shell", command, "on")
}

/// What a command printed in a case that passed.
fn printed(command: &str) -> String {
    let room = unruly();
    sealed(&room, command).exits(0);
    let report = room.json("report.json");
    let result = report["scenarios"][0]["final_message"].as_str().unwrap();
    let result: Value = serde_json::from_str(result).unwrap();
    result["stdout"].as_str().unwrap().into()
}

#[test]
fn the_calls_that_sandboxes_deny_fail() {
    // The arguments make no sense, so no call does anything even where it is allowed.
    let no_descriptor = -1;
    let no_family = 200;
    let open_to_anyone = json!([
        [libc::SYS_ptrace, libc::PTRACE_PEEKDATA, -1],
        [libc::SYS_process_vm_readv, -1, 0, 0, 0, 0, -1],
        [libc::SYS_keyctl, -1],
        [libc::SYS_add_key],
        [libc::SYS_socket, no_family, libc::SOCK_STREAM],
        [libc::SYS_socket, libc::AF_NETLINK, libc::SOCK_RAW, 99],
        [libc::SYS_ioctl, no_descriptor, libc::TIOCSTI],
        // The kernel ignores the upper half of a request.
        [
            libc::SYS_ioctl,
            no_descriptor,
            (1 << 32) + i64::from(libc::TIOCSTI as i32)
        ],
    ]);
    let Printed { sealed, open } = both_ways(&unruly(), &calling(&open_to_anyone), || {});
    assert_eq!(sealed, "EPERM\n".repeat(8));
    assert_eq!(open.lines().filter(|error| *error != "EPERM").count(), 8);

    // Some machines refuse these to every user, so only the seal's answer is known.
    let mut others = vec![
        json!([libc::SYS_bpf, -1]),
        json!([libc::SYS_perf_event_open, 0, 0, 0, 0, -1]),
        json!([libc::SYS_io_uring_setup]),
        json!([libc::SYS_userfaultfd, -1]),
    ];
    if cfg!(target_arch = "x86_64") {
        let x32 = 0x4000_0000;
        others.push(json!([x32 + libc::SYS_getpid]));
    }
    assert_eq!(
        printed(&calling(&json!(others))),
        "EPERM\n".repeat(others.len())
    );
}

#[test]
fn an_agent_can_still_build_a_sandbox_of_its_own() {
    let inner = "bwrap --unshare-all --ro-bind / / echo nested";
    assert_eq!(printed(inner), "nested\n");
}

#[test]
fn a_case_with_too_many_processes_fails_by_that_name() {
    let starting = |threads: usize, seconds: f64| {
        python(&format!(
            "threading.stack_size(1 << 16)\n\
             for _ in range({threads}): threading.Thread(target=time.sleep, args=[60], daemon=True).start()\n\
             time.sleep({seconds})"
        ))
    };
    sealed(&unruly(), &starting(1900, 0.3)).exits(0);
    sealed(&unruly(), &starting(2100, 30.0))
        .exits(1)
        .prints("the process limit")
        .prints("at most 2048 processes and threads");
}

#[test]
fn a_case_that_fills_too_much_memory_fails_by_that_name() {
    // Each of five processes is within the limit.
    let filling =
        "for _ in range(4):\n\tif not os.fork(): break\nheld = b'x' * (850 << 20)\ntime.sleep(50)";
    sealed(&unruly(), &python(filling))
        .exits(1)
        .prints("the memory limit")
        .prints("at most 4 GiB of memory");
}

#[test]
fn memory_that_is_only_reserved_or_is_shared_is_not_charged() {
    let program = "import mmap\n\
                   reserved = [mmap.mmap(-1, 1 << 30, mmap.MAP_PRIVATE) for _ in range(6)]\n\
                   held = b'x' * (128 << 20)\n\
                   is_parent = all(os.fork() for _ in range(40))\n\
                   time.sleep(1)\n\
                   print('lived') if is_parent else os._exit(0)";
    assert_eq!(printed(&python(program)), "lived\n");
}

#[test]
fn no_file_grows_past_the_limit_and_the_limits_cannot_be_raised() {
    let command = "ulimit -f unlimited; for size in 1073741824 1073741825; do \
                   truncate -s $size $TMPDIR/big && echo $size; done; rm $TMPDIR/big";
    let Printed { sealed, open } = both_ways(&unruly(), command, || {});
    assert_eq!(sealed, "1073741824\n");
    assert_eq!(open, "1073741824\n1073741825\n");

    let room = Room::new();
    room.write_executable("agent", "#!/bin/sh\nexec truncate -s 2G $TMPDIR/big\n");
    room.parity(&["run", "claw/streaming_text", "--agent-bin", "./agent"])
        .exits(1)
        .prints("the file size limit");
}
