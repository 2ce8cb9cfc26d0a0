//! How long a case of 10,000 cassettes takes to open, and what a call costs beside one in a case of 100.
//!
//! `cargo bench --bench replay` records both cases through the real binary, and exits with 1 if a target is missed.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, ExitCode, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

const TARGET_OPEN: Duration = Duration::from_secs(2);
const TARGET_GROWTH: f64 = 2.0;

/// Reads one HTTP message that has a length, and returns its head.
fn read_message(reader: &mut impl BufRead) -> Option<String> {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        reader.read_line(&mut head).ok().filter(|read| *read > 0)?;
    }
    let length = head
        .lines()
        .find_map(|line| line.strip_prefix("content-length: "))?
        .parse()
        .ok()?;
    std::io::copy(&mut reader.take(length), &mut std::io::sink())
        .ok()
        .map(|_| head)
}

fn upstream() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let body = json!({ "content": [{ "type": "text", "text": "An answer. ".repeat(40) }], "usage": { "output_tokens": 9 } });
    let body = body.to_string();
    let answer = format!(
        "HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    );
    std::thread::spawn(move || {
        for mut socket in listener.incoming().flatten().map(BufReader::new) {
            while read_message(&mut socket).is_some() {
                socket.get_mut().write_all(answer.as_bytes()).unwrap();
            }
        }
    });
    url
}

struct Server(Child, BufReader<TcpStream>);

impl Server {
    fn start(pack: &Path, args: &[&str]) -> Self {
        let mut command = Command::new(env!("CARGO_BIN_EXE_parity"));
        command
            .args(args)
            .args(["--case", "c"])
            .current_dir(pack)
            .env_clear()
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        command.envs([
            ("PARITY_STAGE", "dev"),
            ("PARITY_CAPTURE", "1"),
            ("PARITY_ALLOWED_PRINCIPALS", "bench"),
        ]);
        command
            .env("PARITY_PACK_ROOT", pack)
            .env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
        let mut child = command.spawn().unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.as_mut().unwrap())
            .read_line(&mut line)
            .unwrap();
        let socket =
            TcpStream::connect(line.trim_end().split_once("http://").expect("it listens").1)
                .unwrap();
        socket.set_nodelay(true).unwrap();
        Self(child, BufReader::new(socket))
    }

    /// Makes each call, ends the server, and returns the median time of a call.
    fn play(mut self, numbers: impl Iterator<Item = usize>) -> Duration {
        let call = |number| {
            let prompt = format!("Question {number}. {}", "Some context. ".repeat(70));
            let body = json!({ "model": "m", "max_tokens": 64, "messages": [{ "role": "user", "content": prompt }] })
                .to_string();
            let request = format!(
                "POST /v1/messages HTTP/1.1\r\nhost: x\r\ncontent-length: {}\r\n\r\n{body}",
                body.len()
            );
            let started = Instant::now();
            self.1.get_mut().write_all(request.as_bytes()).unwrap();
            assert!(
                read_message(&mut self.1)
                    .unwrap()
                    .starts_with("HTTP/1.1 200")
            );
            started.elapsed()
        };
        let mut times: Vec<_> = numbers.map(call).collect();
        kill_process(Pid::from_child(&self.0), Signal::TERM).unwrap();
        assert!(self.0.wait().unwrap().success());
        times.sort();
        times[times.len() / 2]
    }
}

fn main() -> ExitCode {
    println!(
        "host profile: {}",
        if cfg!(debug_assertions) {
            "dev"
        } else {
            "release"
        }
    );
    let [small, large] = [100, 10_000].map(|count| {
        let pack = tempfile::tempdir().unwrap();
        Server::start(pack.path(), &["record", "--principal", "bench", "--upstream", &upstream()]).play(0..count);
        ["strict", "any"].map(|order| {
            let started = Instant::now();
            let server = Server::start(pack.path(), &["replay", "--pack", ".", "--order", order]);
            let open = started.elapsed();
            let call = server.play((0..count).map(|number| if order == "any" { count - 1 - number } else { number }));
            println!("{count:>6} cassettes, --order {order:<6}: opens in {open:.2?}, a call takes {call:.2?}");
            (open, call)
        })
    });
    let mut met = true;
    for ((_, few), (open, many)) in small.into_iter().zip(large) {
        met &= open < TARGET_OPEN && many.div_duration_f64(few) <= TARGET_GROWTH;
    }
    println!(
        "under {TARGET_OPEN:?} to open, and at most {TARGET_GROWTH} times the cost: {}",
        if met { "met" } else { "MISSED" }
    );
    if met {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}
