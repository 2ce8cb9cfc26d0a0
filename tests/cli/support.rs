//! Runs the real binary in a folder of its own, with a cleared environment.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

pub const PARITY: &str = env!("CARGO_BIN_EXE_parity");

/// A path in the checkout.
pub fn repo(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Waits for something that happens by itself, and fails if it never does.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(90);
    while !holds() {
        assert!(Instant::now() < deadline, "never happened: {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// A working folder, with a `home` and a `tmp` inside.
pub struct Room(tempfile::TempDir);

impl Room {
    pub fn new() -> Self {
        let room = Self(tempfile::tempdir().unwrap());
        for folder in ["home", "tmp"] {
            std::fs::create_dir(room.path(folder)).unwrap();
        }
        room
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    pub fn write(&self, path: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, contents).unwrap();
        path
    }

    pub fn write_executable(&self, path: &str, contents: &str) -> PathBuf {
        let path = self.write(path, contents);
        std::fs::set_permissions(&path, std::fs::Permissions::from_mode(0o755)).unwrap();
        path
    }

    pub fn read(&self, path: &str) -> String {
        std::fs::read_to_string(self.path(path)).unwrap()
    }

    pub fn json(&self, path: &str) -> Value {
        serde_json::from_str(&self.read(path)).unwrap()
    }

    /// Tests share one compile cache, under the build folder.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(PARITY);
        command
            .args(args)
            .current_dir(self.0.path())
            .stdin(Stdio::null())
            .env_clear();
        command
            .env("PATH", "/usr/local/bin:/usr/bin:/bin")
            .env("HOME", self.path("home"));
        command
            .env("TMPDIR", self.path("tmp"))
            .env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
        command
    }

    pub fn parity(&self, args: &[&str]) -> Ran {
        run(&mut self.command(args))
    }

    /// Starts `parity serve` on a free port.
    pub fn serve(&self, args: &[&str]) -> Serving {
        Serving::start(self.command(&["serve", "--bind", "127.0.0.1:0"]).args(args))
    }
}

pub fn run(command: &mut Command) -> Ran {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran {
        code: output.status.code(),
        stdout: text(output.stdout),
        stderr: text(output.stderr),
    }
}

pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    #[track_caller]
    pub fn exits(&self, code: i32) -> &Self {
        assert_eq!(
            self.code,
            Some(code),
            "stdout:\n{}\nstderr:\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn prints(&self, words: &str) -> &Self {
        assert!(
            self.stdout.contains(words),
            "no {words:?} in stdout:\n{}\nstderr:\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn warns(&self, words: &str) -> &Self {
        assert!(
            self.stderr.contains(words),
            "no {words:?} in stderr:\n{}\nstdout:\n{}",
            self.stderr,
            self.stdout
        );
        self
    }
}

/// A command that listens. It is killed when this is dropped.
pub struct Serving {
    pub child: Child,
    pub url: String,
    stderr: tempfile::NamedTempFile,
}

impl Serving {
    /// Learns the port from the command's first line.
    pub fn start(command: &mut Command) -> Self {
        let stderr = tempfile::NamedTempFile::new().unwrap();
        let mut child = command
            .stdout(Stdio::piped())
            .stderr(stderr.reopen().unwrap())
            .spawn()
            .unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.as_mut().unwrap())
            .read_line(&mut line)
            .unwrap();
        let url = line
            .trim_end()
            .strip_prefix("MOCK_ANTHROPIC_BASE_URL=")
            .unwrap_or_default()
            .to_owned();
        let serving = Self { child, url, stderr };
        assert!(
            !serving.url.is_empty(),
            "first line {line:?}; stderr:\n{}",
            serving.stderr()
        );
        serving
    }

    pub fn stderr(&self) -> String {
        std::fs::read_to_string(self.stderr.path()).unwrap()
    }

    pub fn signal(&self, signal: rustix::process::Signal) {
        rustix::process::kill_process(rustix::process::Pid::from_child(&self.child), signal)
            .unwrap();
    }

    pub fn connect(&self) -> TcpStream {
        TcpStream::connect(self.url.trim_start_matches("http://")).unwrap()
    }

    /// One HTTP/1.0 request, so that the reply is neither chunked nor kept open.
    pub fn send(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &[u8]) -> Answer {
        let mut head = format!(
            "{method} {path} HTTP/1.0\r\ncontent-length: {}\r\n",
            body.len()
        );
        let host = [("host", self.url.trim_start_matches("http://"))];
        let own_host = headers.iter().any(|(name, _)| *name == "host");
        for (name, value) in headers.iter().chain(host.iter().filter(|_| !own_host)) {
            head += &format!("{name}: {value}\r\n");
        }
        let mut socket = self.connect();
        socket
            .write_all(&[head.as_bytes(), b"\r\n", body].concat())
            .unwrap();
        Answer::read(socket)
    }

    pub fn get(&self, path: &str) -> Answer {
        self.send("GET", path, &[], b"")
    }

    /// Posts JSON with a key and a version that suit every provider.
    pub fn post(&self, path: &str, body: &Value) -> Answer {
        self.send("POST", path, &KEYS, body.to_string().as_bytes())
    }
}

pub const KEYS: [(&str, &str); 4] = [
    ("content-type", "application/json"),
    ("authorization", "Bearer made-up-key"),
    ("x-goog-api-key", "made-up-key"),
    ("anthropic-version", "2023-06-01"),
];

impl Drop for Serving {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[derive(Debug, PartialEq)]
pub struct Answer {
    pub status: u16,
    pub head: String,
    pub body: String,
}

impl Answer {
    /// Reads until the server closes the connection.
    pub fn read(mut socket: TcpStream) -> Self {
        let mut text = String::new();
        socket.read_to_string(&mut text).unwrap();
        let (head, body) = text.split_once("\r\n\r\n").unwrap();
        Self {
            status: head[9..12].parse().unwrap(),
            head: head.to_owned(),
            body: body.to_owned(),
        }
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.head
            .lines()
            .find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_else(|_| panic!("not JSON: {self:?}"))
    }

    /// The JSON of each `data:` line.
    pub fn events(&self) -> Vec<Value> {
        self.body
            .lines()
            .filter_map(|line| serde_json::from_str(line.strip_prefix("data: ")?).ok())
            .collect()
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        assert_eq!(self.status, 200, "{}", self.body);
        self
    }

    /// The status is this, and `error.message` has these words.
    #[track_caller]
    pub fn refused(&self, status: u16, words: &str) -> &Self {
        let message = self.json()["error"]["message"]
            .as_str()
            .unwrap_or_default()
            .to_owned();
        assert!(
            self.status == status && message.contains(words),
            "wanted {status} {words:?}, got {self:?}"
        );
        self
    }
}

/// A text without the tags of its markers, which depend on the key that each room makes for itself.
pub fn untagged(text: &str) -> String {
    let tag = regex::Regex::new(r"(REDACTED_(?:EMAIL|PHONE))_\d{4}_\d{8}").unwrap();
    tag.replace_all(text, "$1").into_owned()
}
