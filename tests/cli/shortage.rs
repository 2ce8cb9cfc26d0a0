//! Running short of descriptors, processes or memory: parity fails closed, says why and can be stopped.

use std::net::TcpStream;
use std::process::{Command, Stdio};

use rustix::process::Signal;

use crate::record::{CALL, counting, record, replay};
use crate::support::{Ran, Room, Serving, eventually, run};

/// The least limit under which the system can load a program at all.
const LEAST_LIMIT: usize = 4;
/// Limits under which a server starts, and then has room for only some connections.
const SERVING_LIMITS: [usize; 3] = [48, 57, 80];
/// A command that prints the server's URL as `serve` does, and then waits.
const ANNOUNCE_AND_WAIT: &str = "echo MOCK_ANTHROPIC_BASE_URL=$PARITY_URL; exec sleep 600";

/// The same command, with at most `limit` descriptors.
fn limited(command: &Command, limit: usize) -> Command {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", &format!(r#"ulimit -n {limit}; exec "$@""#), "sh"]);
    shell.arg(command.get_program()).args(command.get_args());
    shell.current_dir(command.get_current_dir().unwrap());
    shell.stdin(Stdio::null()).env_clear();
    for (name, value) in command.get_envs() {
        shell.env(name, value.unwrap());
    }
    shell
}

fn names_the_shortage(output: &str) -> bool {
    output.contains("ulimit -n") || output.contains("Too many open files")
}

/// Runs a command under each limit from the least, until it succeeds. Each failure must name its cause.
#[track_caller]
fn sweep(command: &Command, after_each: impl Fn(&Ran)) {
    for limit in LEAST_LIMIT..200 {
        let ran = run(&mut limited(command, limit));
        let output = format!("under {limit}:\n{}{}", ran.stdout, ran.stderr);
        assert!(!output.contains("without the seal"), "{output}");
        assert!(!output.contains("panicked"), "{output}");
        after_each(&ran);
        if ran.code == Some(0) {
            assert!(limit > LEAST_LIMIT, "it never ran short");
            return;
        }
        assert!(names_the_shortage(&output), "{output}");
    }
    panic!("it succeeded under no limit");
}

/// Connects until the server has no descriptor left and has said so. The connections stay open.
fn exhaust(url: &str, limit: usize, stderr: impl Fn() -> String) -> Vec<TcpStream> {
    let address = url.trim().trim_start_matches("http://");
    let connections = (0..limit).map(|_| TcpStream::connect(address).unwrap());
    let connections = connections.collect();
    eventually("it says that it has run short", || {
        names_the_shortage(&stderr())
    });
    connections
}

/// Sends SIGTERM, and returns the exit code.
fn terminate(server: &mut Serving) -> Option<i32> {
    server.signal(Signal::TERM);
    eventually("it obeys SIGTERM", || {
        server.child.try_wait().unwrap().is_some()
    });
    server.child.wait().unwrap().code()
}

#[test]
fn exec_runs_its_command_sealed_or_not_at_all() {
    let room = Room::new();
    let outside = std::fs::read_link("/proc/self/ns/net").unwrap();
    let command = room.command(&["exec", "--", "readlink", "/proc/self/ns/net"]);
    sweep(&command, |ran| {
        assert_ne!(ran.stdout.trim(), outside.to_str().unwrap());
        assert_eq!(ran.code == Some(0), ran.stdout.starts_with("net:"));
    });
}

#[test]
fn run_ends_by_itself_and_leaves_no_folder() {
    let room = Room::new();
    let args = ["run", "portable/file_*", "--jobs", "4", "--timeout", "20"];
    // This fills the cache of compiled components.
    room.parity(&args).exits(0);
    sweep(&room.command(&args), |ran| {
        let left = room.path("tmp").read_dir().unwrap().count();
        assert_eq!(left, 0, "{}", ran.stderr);
    });
}

#[test]
fn record_leaves_the_old_case_or_the_new_one() {
    let room = Room::new();
    let upstream = counting();
    let calling = |path| ["--replace", "--", "bash", "-c", CALL, path];
    run(&mut record(&room, &upstream, &calling("old"))).exits(0);
    sweep(&record(&room, &upstream, &calling("new")), |ran| {
        let kept = if ran.code == Some(0) { "new" } else { "old" };
        run(&mut replay(&room, &calling(kept)[1..])).exits(0);
    });
}

#[test]
fn serve_says_why_it_cannot_start() {
    let room = Room::new();
    for limit in LEAST_LIMIT..10 {
        let ran = run(&mut limited(&room.command(&["serve"]), limit));
        ran.exits(2).warns("ulimit -n");
    }
}

#[test]
fn serve_says_so_recovers_and_obeys_sigterm() {
    let room = Room::new();
    for limit in SERVING_LIMITS {
        let mut server = Serving::start(&mut limited(&room.command(&["serve"]), limit));
        drop(exhaust(&server.url, limit, || server.stderr()));
        server.get("/_parity/health").ok();

        let _open = exhaust(&server.url, limit, || server.stderr());
        assert_eq!(terminate(&mut server), Some(0));
    }
}

#[test]
fn exec_says_so_and_obeys_sigterm() {
    let room = Room::new();
    let args = ["exec", "--seal", "off", "--", "sh", "-c", ANNOUNCE_AND_WAIT];
    for limit in SERVING_LIMITS {
        let mut exec = Serving::start(&mut limited(&room.command(&args), limit));
        let _open = exhaust(&exec.url, limit, || exec.stderr());
        assert_eq!(terminate(&mut exec), Some(130));
    }
}

#[test]
fn run_says_so_and_obeys_sigterm() {
    for limit in SERVING_LIMITS {
        let room = Room::new();
        let url_file = room.write("url", "");
        let agent = format!(
            "#!/bin/sh\necho $ANTHROPIC_BASE_URL > {}\nexec sleep 600\n",
            url_file.display()
        );
        room.write_executable("agent", &agent);
        let mut command = room.command(&["run", "claw/streaming_text", "--seal", "off"]);
        command.args(["--agent-bin", "agent", "--timeout", "600"]);
        let stderr = std::fs::File::create(room.path("stderr")).unwrap();
        let mut parity = limited(&command, limit).stderr(stderr).spawn().unwrap();
        eventually("the agent starts", || room.read("url").ends_with('\n'));

        let _open = exhaust(&room.read("url"), limit, || room.read("stderr"));
        let pid = rustix::process::Pid::from_child(&parity);
        rustix::process::kill_process(pid, Signal::TERM).unwrap();
        eventually("it obeys SIGTERM", || parity.try_wait().unwrap().is_some());
        assert_eq!(parity.wait().unwrap().code(), Some(130));
        assert_eq!(room.path("tmp").read_dir().unwrap().count(), 0);
    }
}

#[test]
fn record_says_so_obeys_sigterm_and_keeps_what_it_has() {
    let upstream = counting();
    for limit in SERVING_LIMITS {
        let room = Room::new();
        let mut recorder = Serving::start(&mut limited(&record(&room, &upstream, &[]), limit));
        let answer = recorder.get("/early").ok();
        let _open = exhaust(&recorder.url, limit, || recorder.stderr());
        assert_eq!(terminate(&mut recorder), Some(0), "{}", recorder.stderr());

        let mut player = Serving::start(&mut replay(&room, &[]));
        assert_eq!(player.get("/early").ok().json(), answer.json());
        assert_eq!(terminate(&mut player), Some(0));
    }
}

/// Runs parity with a `bwrap` that is this shell script.
fn with_bubblewrap(room: &Room, script: &str, args: &[&str]) -> Ran {
    room.write_executable("fake/bwrap", &format!("#!/bin/sh\n{script}\n"));
    run(room.command(args).env("PATH", room.path("fake")))
}

#[test]
fn a_passing_error_never_drops_the_seal() {
    let room = Room::new();
    let complains = |words: &str| format!("echo 'bwrap: {words}' >&2; exit 1");
    for (script, cause) in [
        (complains("eventfd(): Too many open files"), "ulimit -n"),
        (
            complains("Creating new namespace failed: Resource temporarily unavailable"),
            "ulimit -u",
        ),
        (
            complains("Creating new namespace failed: Cannot allocate memory"),
            "memory is short",
        ),
        (complains("something unheard of"), "something unheard of"),
        ("kill -KILL $$".into(), "SIGKILL"),
        ("exit 137".into(), "137"),
    ] {
        for args in [
            &["exec", "--", "/bin/echo", "ran"][..],
            &["run", "claw/streaming_text"],
        ] {
            let ran = with_bubblewrap(&room, &script, args);
            ran.exits(2).warns("cannot seal just now").warns(cause);
            assert_eq!(ran.stdout, "");
        }
    }
}

#[test]
fn a_machine_that_cannot_seal_still_runs_with_a_warning() {
    let room = Room::new();
    for complaint in [
        "setting up uid map: Permission denied",
        "loopback: Failed RTM_NEWADDR: Operation not permitted",
    ] {
        let script = format!("echo 'bwrap: {complaint}' >&2; exit 1");
        with_bubblewrap(&room, &script, &["exec", "--", "/bin/echo", "ran"])
            .exits(0)
            .prints("ran")
            .warns("running without the seal");
    }
}
