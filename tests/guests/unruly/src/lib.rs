//! Scenarios that misbehave through WASI, one way each, so that tests can see the sandbox stop
//! them. Those that need no WASI are written as text in `tests/cli/guests.rs`.
#![cfg(target_family = "wasm")]

use std::fmt::Debug;
use std::net::{TcpStream, UdpSocket};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant, SystemTime};
use std::{env, fs, io};

use parity_sdk::model::{Output, Pacing};
use parity_sdk::{Call, Checks, Outcome, Permission, Reply, Request, Result, Scenario};
use wasip2::clocks::monotonic_clock;
use wasip2::random::random;

/// How often `surroundings` has run in this instance. It stays 0 if each run gets a new instance.
static EARLIER_RUNS: AtomicU32 = AtomicU32::new(0);

parity_sdk::scenarios!(scenarios);

fn scenarios() -> Vec<Scenario> {
    let mut all = greedy();
    all.extend(prying());
    all.extend(in_a_case());
    all
}

/// Scenarios that want more time, memory or output than a component may have.
fn greedy() -> Vec<Scenario> {
    vec![
        Scenario::new("sleep", sleep),
        Scenario::new("hoard_handles", hoard_handles),
        Scenario::new("hoard_random", hoard_random),
        Scenario::new("flood_then_panic", flood_then_panic),
        Scenario::new("exit", |_| std::process::exit(1)),
        Scenario::new("endless_events", endless_events),
        Scenario::new("endless_delay", endless_delay),
    ]
}

fn sleep(_: &Request) -> Result<Reply> {
    std::thread::sleep(Duration::from_secs(3600));
    say(())
}

fn hoard_handles(_: &Request) -> Result<Reply> {
    let mut timers = Vec::new();
    for _ in 0..1000 {
        timers.push(monotonic_clock::subscribe_duration(1));
    }
    say(timers.len())
}

fn hoard_random(_: &Request) -> Result<Reply> {
    let bytes = random::get_random_bytes(32 << 20);
    say(bytes.len())
}

fn flood_then_panic(_: &Request) -> Result<Reply> {
    let noise = "x".repeat(1 << 16);
    for _ in 0..300 {
        eprintln!("{noise}");
    }
    // The escape would clear a terminal that was shown it.
    panic!("\x1b[2J the last words")
}

fn endless_events(_: &Request) -> Result<Reply> {
    let deltas = vec![String::new(); 200_000];
    Ok(Reply {
        parts: vec![Output::Text(deltas)],
        ..Reply::default()
    })
}

fn endless_delay(_: &Request) -> Result<Reply> {
    let pacing = Pacing {
        first_token_ms: u64::MAX,
        ..Pacing::default()
    };
    Ok(Reply::text("late").with_pacing(pacing))
}

/// Scenarios that reach for the network, files, the environment or the clock.
fn prying() -> Vec<Scenario> {
    vec![
        Scenario::new("connect", |request| {
            report(TcpStream::connect(argument(request)).map(drop))
        }),
        Scenario::new("listen", |_| {
            report(UdpSocket::bind("127.0.0.1:0").map(drop))
        }),
        Scenario::new("read", |request| {
            report(fs::read_to_string(argument(request)))
        }),
        Scenario::new("write", |request| {
            report(fs::write(argument(request), "planted"))
        }),
        Scenario::new("delete", |request| {
            report(fs::remove_file(argument(request)))
        }),
        Scenario::new("environment", environment),
        Scenario::new("variable", |request| {
            report(env::var(argument(request)).map_err(io::Error::other))
        }),
        Scenario::new("echo_request", |request| say(request)).with_history(),
        Scenario::new("surroundings", surroundings),
    ]
}

fn environment(_: &Request) -> Result<Reply> {
    let variables = env::vars().count();
    let arguments = env::args().count();
    say((variables, arguments))
}

/// Says all that could differ from one run to the next.
fn surroundings(_: &Request) -> Result<Reply> {
    let earlier_runs = EARLIER_RUNS.fetch_add(1, Ordering::Relaxed);
    let random = random::get_random_u64();
    say((earlier_runs, SystemTime::now(), Instant::now(), random))
}

/// Scenarios for `parity run`, which reach for the workspace and for what lies outside it.
fn in_a_case() -> Vec<Scenario> {
    let done = |_: &Request| Ok(Reply::text("done"));
    vec![
        Scenario::new("shell", shell).permission(Permission::DangerFullAccess),
        Scenario::new("shell_then_read", shell)
            .permission(Permission::DangerFullAccess)
            .check(check_target),
        Scenario::new("check_writes", done).check(write_while_checking),
        Scenario::new("check_traps", done).check(|_, _| panic!("no verdict")),
        Scenario::new("peek_workspace", peek_workspace).file("note", "early"),
    ]
}

/// Has the agent run the command in `/data/command`, and then repeats its output.
fn shell(request: &Request) -> Result<Reply> {
    match request.results().first() {
        None => Ok(Reply::tools([Call::shell(&data("command"))])),
        Some(result) => Ok(Reply::text(&result.text)),
    }
}

/// Checks the file that `/data/target` names, and so reports what it holds.
fn check_target(_: &Outcome, checks: &mut Checks) {
    checks.file(&data("target"), "inside\n");
}

fn write_while_checking(_: &Outcome, checks: &mut Checks) {
    let wrote = fs::write("/workspace/planted", "").is_ok();
    checks.equal("writing", wrote, true);
}

fn peek_workspace(_: &Request) -> Result<Reply> {
    report(fs::read_to_string("/workspace/note"))
}

/// A file that the test has put in the scenario pack's data folder.
fn data(name: &str) -> String {
    fs::read_to_string(format!("/data/{name}")).unwrap_or_default()
}

/// What follows the scenario's token in the prompt.
fn argument(request: &Request) -> String {
    let prompt = request.prompt();
    let (_, argument) = prompt.split_once(' ').unwrap_or_default();
    argument.to_owned()
}

fn say(value: impl Debug) -> Result<Reply> {
    Ok(Reply::text(format!("{value:?}")))
}

/// Says what an attempt gave, or fails with its error.
fn report(attempt: io::Result<impl Debug>) -> Result<Reply> {
    match attempt {
        Ok(value) => say(value),
        Err(error) => Err(format!("refused: {error}")),
    }
}
