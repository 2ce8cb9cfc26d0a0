//! A stream takes at most ten times its bytes in memory, when it is recorded and when it is replayed.

use tokio_tungstenite::tungstenite::{self, Message};

use super::*;
use crate::support::run;

/// Runs its arguments as a command, and prints the most memory that the command held, in KiB.
const MEASURE: &str = "import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)";
/// Bash that opens a WebSocket, and reads until the connection ends.
const LISTEN: &str = r#"exec 3<>/dev/tcp/127.0.0.1/${PARITY_URL##*:}
printf '%s\r\n' 'GET / HTTP/1.1' 'host: x' 'connection: upgrade' 'upgrade: websocket' \
    'sec-websocket-version: 13' 'sec-websocket-key: AAAAAAAAAAAAAAAAAAAAAA==' '' >&3
cat <&3"#;
/// How long each stream is. Much less would be lost in what any run takes.
const STREAM_BYTES: usize = 1_500_000;

/// The peak memory of one parity that records or replays a client in bash, in bytes.
fn peak(parity: Command, client: &str) -> usize {
    let mut measured = Command::new("python3");
    measured.env_clear();
    for (name, value) in parity.get_envs() {
        measured.envs(value.map(|value| (name, value)));
    }
    measured.current_dir(parity.get_current_dir().unwrap());
    measured.args(["-c", MEASURE]).arg(parity.get_program());
    measured.args(parity.get_args());
    measured.args(["--", "bash", "-c", client, "stream"]);

    let ran = run(&mut measured);
    let kibibytes: usize = ran.exits(0).stdout.trim().parse().unwrap();
    kibibytes << 10
}

struct Peaks {
    recording: usize,
    replaying: usize,
}

fn peaks(upstream: &str, client: &str) -> Peaks {
    let room = Room::new();
    let recording = peak(record(&room, upstream, &[]), client);
    assert!(stored(&room).contains("the end"));
    let replaying = peak(replay(&room, &[]), client);
    Peaks {
        recording,
        replaying,
    }
}

/// The upstream sends a stream of `bytes` that ends in the words "the end".
fn assert_takes_little_memory(upstream: &str, client: &str, bytes: usize) {
    let short_stream = fixed(SSE, "data: the end\n\n");
    // The first run may have to compile the redactor.
    peaks(&short_stream, CALL);
    let short = peaks(&short_stream, CALL);
    let long = peaks(upstream, client);

    let recording = long.recording.saturating_sub(short.recording) as f64 / bytes as f64;
    let replaying = long.replaying.saturating_sub(short.replaying) as f64 / bytes as f64;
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
    let upstream = fixed(SSE, stream + "data: the end\n\n");
    assert_takes_little_memory(&upstream, CALL, STREAM_BYTES);
}

#[test]
fn a_few_large_events_take_little_memory() {
    let words = "some words ".repeat(STREAM_BYTES / 10);
    let event = |number| format!("data: {{\"t\": \"{number} {words}\"}}\n\n");
    let stream = [1, 2, 3, 4].map(event).concat() + "data: the end\n\n";
    assert_takes_little_memory(&fixed(SSE, stream.as_str()), CALL, stream.len());
}

#[test]
fn a_streamed_array_takes_little_memory() {
    let elements =
        stream_of(|number| format!("{{\"parts\": [{{\"text\": \"w{number} \"}}]}},\r\n"));
    let upstream = fixed(JSON, format!("[{elements}\"the end\"]"));
    assert_takes_little_memory(&upstream, CALL, STREAM_BYTES);
}

#[test]
fn many_websocket_messages_take_little_memory() {
    let upstream = listen(|stream| {
        let mut socket = tungstenite::accept(stream).unwrap();
        let lines =
            stream_of(|number| format!("{{\"type\": \"Results\", \"t\": \"w{number} \"}}\n"));
        for line in lines.split_inclusive('\n') {
            socket.write(Message::text(line)).unwrap();
        }
        socket.send(Message::text("the end")).unwrap();
    });
    assert_takes_little_memory(&upstream, LISTEN, STREAM_BYTES);
}
