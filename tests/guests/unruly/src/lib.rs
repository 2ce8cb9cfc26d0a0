//! Scenarios that misbehave through WASI, one way each. Those that need no WASI are written as
//! text in `tests/cli/guests.rs`.
#![cfg(target_family = "wasm")]

use std::fmt::Debug;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant, SystemTime};

use parity_sdk::model::{Output, Pacing};
use parity_sdk::{Call, Permission, Reply, Request, Result, Scenario};

static CALLS: AtomicU32 = AtomicU32::new(0);

/// Says what an attempt gave, or fails with its error.
fn tell<T: Debug>(attempt: std::io::Result<T>) -> Result<Reply> {
    attempt
        .map(|value| Reply::text(format!("{value:?}")))
        .map_err(|error| format!("refused: {error}"))
}

/// What follows the scenario's token in the prompt.
fn argument(request: &Request) -> String {
    request
        .prompt()
        .split_once(' ')
        .map(|(_, rest)| rest.to_owned())
        .unwrap_or_default()
}

fn scenarios() -> Vec<Scenario> {
    let mut all = greedy();
    all.extend(prying());
    all.extend(in_a_case());
    all
}

fn greedy() -> Vec<Scenario> {
    vec![
        Scenario::new("sleep", |_| {
            tell(Ok(std::thread::sleep(Duration::from_secs(3600))))
        }),
        Scenario::new("hoard_handles", |_| {
            let timers = (0..1000).map(|_| wasip2::clocks::monotonic_clock::subscribe_duration(1));
            tell(Ok(timers.collect::<Vec<_>>().len()))
        }),
        Scenario::new("hoard_random", |_| {
            tell(Ok(wasip2::random::random::get_random_bytes(32 << 20).len()))
        }),
        Scenario::new("flood_then_panic", |_| {
            let noise = "x".repeat(1 << 16);
            (0..300).for_each(|_| eprintln!("{noise}"));
            panic!("\x1b[2J the last words")
        }),
        Scenario::new("exit", |_| std::process::exit(1)),
        Scenario::new("endless_events", |_| {
            Ok(Reply {
                parts: vec![Output::Text(vec![String::new(); 200_000])],
                ..Reply::default()
            })
        }),
        Scenario::new("endless_delay", |_| {
            Ok(Reply::text("late").with_pacing(Pacing {
                first_token_ms: u64::MAX,
                ..Pacing::default()
            }))
        }),
    ]
}

fn prying() -> Vec<Scenario> {
    vec![
        Scenario::new("connect", |request| {
            tell(std::net::TcpStream::connect(argument(request)).map(drop))
        }),
        Scenario::new("listen", |_| {
            tell(std::net::UdpSocket::bind("127.0.0.1:0").map(drop))
        }),
        Scenario::new("read", |request| {
            tell(std::fs::read_to_string(argument(request)))
        }),
        Scenario::new("write", |request| {
            tell(std::fs::write(argument(request), "planted"))
        }),
        Scenario::new("delete", |request| {
            tell(std::fs::remove_file(argument(request)))
        }),
        Scenario::new("environment", |_| {
            tell(Ok((std::env::vars().count(), std::env::args().count())))
        }),
        Scenario::new("variable", |request| {
            tell(std::env::var(argument(request)).map_err(std::io::Error::other))
        }),
        Scenario::new("echo_request", |request| tell(Ok(request))).with_history(),
        Scenario::new("surroundings", |_| {
            let (random, started) = (wasip2::random::random::get_random_u64(), Instant::now());
            tell(Ok((
                CALLS.fetch_add(1, Ordering::Relaxed),
                SystemTime::now(),
                started,
                random,
            )))
        }),
    ]
}

fn in_a_case() -> Vec<Scenario> {
    // The agent runs `/data/command`; the check reports the file that `/data/target` names.
    let shell = |request: &Request| match request.results().first() {
        None => Ok(Reply::tools([Call::shell(
            &std::fs::read_to_string("/data/command").unwrap_or_default(),
        )])),
        Some(result) => Ok(Reply::text(&result.text)),
    };
    vec![
        Scenario::new("shell", shell).permission(Permission::DangerFullAccess),
        Scenario::new("shell_then_read", shell)
            .permission(Permission::DangerFullAccess)
            .check(|_, checks| {
                checks.file(
                    &std::fs::read_to_string("/data/target").unwrap_or_default(),
                    "inside\n",
                );
            }),
        Scenario::new("check_writes", |_| Ok(Reply::text("done"))).check(|_, checks| {
            checks.equal(
                "writing",
                std::fs::write("/workspace/planted", "").is_ok(),
                true,
            );
        }),
        Scenario::new("check_traps", |_| Ok(Reply::text("done")))
            .check(|_, _| panic!("no verdict")),
        Scenario::new("peek_workspace", |_| {
            tell(std::fs::read_to_string("/workspace/note"))
        })
        .file("note", "early"),
    ]
}

parity_sdk::scenarios!(scenarios);
