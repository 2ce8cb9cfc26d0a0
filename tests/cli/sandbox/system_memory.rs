//! Under the system's limits on memory, components either work, or fail with an error that names the limit.

use std::process::Command;

use super::{HELLO, bad};
use crate::support::{Room, Serving, run};

/// Less address space than wasmtime would reserve for one memory, in KiB.
const ADDRESS_SPACE: &str = "-v 3072000";

/// Runs parity with these arguments under `ulimit`.
fn under_ulimit(room: &Room, limit: &str, args: &[&str]) -> Command {
    let mut command = room.shell(&format!("ulimit {limit} && exec parity {}", args.join(" ")));
    // Each of glibc's arenas takes 64 MiB of address space, and a machine with many cores has many.
    command.env("MALLOC_ARENA_MAX", "4");
    command
}

#[test]
fn a_run_passes_with_little_address_space() {
    let room = Room::new();
    room.write("packs/own.wasm", bad().bytes());
    let args = ["run", "bad", "--scenarios", "packs"];
    run(&mut under_ulimit(&room, ADDRESS_SPACE, &args))
        .exits(0)
        .prints("1 of 1 passed");
}

#[test]
fn memory_that_the_system_refuses_is_blamed_on_its_limit() {
    // Each guest wants 60,000 pages, which is 3,750 MiB.
    let grows = bad().first("(drop (memory.grow (i32.const 60000)))");
    let starts_large = bad().inner("(memory $large 60000)");
    let room = Room::new();
    let args = ["--component-memory", "4000"];

    room.write("packs/bad.wasm", grows.bytes());
    room.write("large.wasm", starts_large.bytes());
    for (limit, named) in [
        (
            ADDRESS_SPACE,
            "address space is limited to 3000 MiB, so raise `ulimit -v`",
        ),
        (
            "-d 2048000",
            "data is limited to 2000 MiB, so raise `ulimit -d`",
        ),
    ] {
        let serve = [&["serve", "--scenarios", "packs"][..], &args].concat();
        let server = Serving::start(&mut under_ulimit(&room, limit, &serve));
        server.ask("bad").refused(400, named);
        assert_eq!(server.ask("streaming_text").said(), HELLO);

        let inspect = [&["inspect", "large.wasm"][..], &args].concat();
        run(&mut under_ulimit(&room, limit, &inspect))
            .exits(2)
            .warns(named);
    }
}

#[test]
fn a_guest_cannot_reach_past_its_memory_when_little_is_reserved() {
    let room = Room::new();
    let reads_far_out = bad().first("(drop (i32.load (i32.const 100000000)))");
    room.write("packs/bad.wasm", reads_far_out.bytes());
    let args = ["serve", "--scenarios", "packs"];
    let server = Serving::start(&mut under_ulimit(&room, ADDRESS_SPACE, &args));
    server
        .ask("bad")
        .refused(400, "out of bounds memory access");
}
