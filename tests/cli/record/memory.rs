//! A stream takes at most ten times its bytes in memory, when it is recorded and when it is replayed.

use super::*;
use crate::support::run;

/// Runs its arguments as a command, and prints the most memory that the command held, in KiB.
const MEASURE: &str = "import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)";
/// How long each stream is. Much less would be lost in what any run takes.
const STREAM_BYTES: usize = 1_500_000;

/// The peak memory of one parity that records or replays a call, in bytes.
fn peak(parity: Command) -> usize {
    let mut measured = Command::new("python3");
    measured.env_clear();
    for (name, value) in parity.get_envs() {
        measured.envs(value.map(|value| (name, value)));
    }
    measured.current_dir(parity.get_current_dir().unwrap());
    measured.args(["-c", MEASURE]).arg(parity.get_program());
    measured.args(parity.get_args());
    measured.args(["--", "bash", "-c", CALL, "stream"]);

    let ran = run(&mut measured);
    let kibibytes: usize = ran.exits(0).stdout.trim().parse().unwrap();
    kibibytes << 10
}

struct Peaks {
    recording: usize,
    replaying: usize,
}

fn peaks(media_type: &'static str, body: &str) -> Peaks {
    let room = Room::new();
    Peaks {
        recording: peak(record(&room, &fixed(media_type, body), &[])),
        replaying: peak(replay(&room, &[])),
    }
}

fn assert_takes_little_memory(media_type: &'static str, stream: &str) {
    // The first run may have to compile the redactor.
    peaks(SSE, "data: short\n\n");
    let short = peaks(SSE, "data: short\n\n");
    let long = peaks(media_type, stream);

    let recording = long.recording.saturating_sub(short.recording) as f64 / stream.len() as f64;
    let replaying = long.replaying.saturating_sub(short.replaying) as f64 / stream.len() as f64;
    let figures = format!("{recording:.1} times its bytes to record, {replaying:.1} to replay");
    println!("{figures}");
    assert!(recording <= 10.0 && replaying <= 10.0, "{figures}");
}

/// Frames that `frame` makes of the numbers from 0 on, until they are a long stream.
fn stream_of(frame: impl Fn(usize) -> String) -> String {
    let mut stream = String::new();
    for number in 0.. {
        stream += &frame(number);
        if stream.len() >= STREAM_BYTES {
            break;
        }
    }
    stream
}

#[test]
fn many_tiny_events_take_little_memory() {
    let stream = stream_of(|number| format!("data: {{\"t\": \"w{number} \"}}\n\n"));
    assert_takes_little_memory(SSE, &stream);
}

#[test]
fn a_few_large_events_take_little_memory() {
    let words = "some words ".repeat(STREAM_BYTES / 40);
    let stream = stream_of(|number| format!("data: {{\"t\": \"{number} {words}\"}}\n\n"));
    assert_takes_little_memory(SSE, &stream);
}

#[test]
fn a_streamed_array_takes_little_memory() {
    let elements =
        stream_of(|number| format!("{{\"parts\": [{{\"text\": \"w{number} \"}}]}},\r\n"));
    assert_takes_little_memory(JSON, &format!("[{elements}{{}}]"));
}
