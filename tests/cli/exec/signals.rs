//! Signals for parity reach the command of `exec`, `record` and `replay`, once each.

use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdout, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use crate::record::{CALL, counting, record, replay, stored};
use crate::support::{Room, run};

/// Prints the number of each signal, and exits with its argument after one that asks it to end.
const LISTENER: &str = r#"
import os, signal, sys, urllib.request
caught = {signal.Signals["SIG" + name] for name in "INT TERM HUP QUIT USR1 USR2 ALRM WINCH".split()}
signal.pthread_sigmask(signal.SIG_BLOCK, caught)
urllib.request.urlopen(os.environ["PARITY_URL"] + sys.argv[2]).read()
print("ready", flush=True)
while True:
    number = signal.sigwait(caught)
    print(int(number), flush=True)
    if number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        sys.exit(int(sys.argv[1]))
"#;
const HARMLESS: [Signal; 5] = [
    Signal::QUIT,
    Signal::USR1,
    Signal::USR2,
    Signal::ALARM,
    Signal::WINCH,
];
const HEALTH: &str = "/_parity/health";

/// A parity in a process group of its own, whose command has printed `ready`.
struct Wrapper {
    parity: Child,
    stdout: BufReader<ChildStdout>,
}

impl Wrapper {
    fn start(command: &mut Command) -> Self {
        command.process_group(0);
        command.stdout(Stdio::piped()).stderr(Stdio::null());
        let mut parity = command.spawn().unwrap();
        let stdout = BufReader::new(parity.stdout.take().unwrap());
        let mut wrapper = Self { parity, stdout };
        assert_eq!(wrapper.next_line(), "ready");
        wrapper
    }

    /// Wraps [`LISTENER`], which gets `path` and later exits with `code`.
    fn listening(mut command: Command, code: &str, path: &str) -> Self {
        Self::start(command.args(["--", "python3", "-c", LISTENER, code, path]))
    }

    fn next_line(&mut self) -> String {
        let mut line = String::new();
        self.stdout.read_line(&mut line).unwrap();
        line.trim_end().to_owned()
    }

    fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.parity), signal).unwrap();
    }

    fn signal_group(&self, signal: Signal) {
        kill_process_group(Pid::from_child(&self.parity), signal).unwrap();
    }

    #[track_caller]
    fn command_gets(&mut self, signal: Signal) {
        assert_eq!(self.next_line(), signal.as_raw().to_string());
    }

    fn exit_code(mut self) -> Option<i32> {
        self.parity.wait().unwrap().code()
    }
}

impl Drop for Wrapper {
    fn drop(&mut self) {
        let _ = self.parity.kill();
        let _ = self.parity.wait();
    }
}

#[test]
fn each_signal_reaches_the_command_whose_exit_code_is_passed_on() {
    let room = Room::new();
    let upstream = counting();
    for (ending, seal) in [
        (Signal::TERM, "on"),
        (Signal::HUP, "off"),
        (Signal::INT, "on"),
    ] {
        let _ = std::fs::remove_dir_all(room.path("pack"));
        for (command, path) in [
            (room.command(&["exec", "--seal", seal]), HEALTH),
            (record(&room, &upstream, &["--seal", seal]), "/a"),
            (replay(&room, &["--seal", seal]), "/a"),
        ] {
            let mut wrapper = Wrapper::listening(command, "7", path);
            for signal in HARMLESS.into_iter().chain([ending]) {
                wrapper.signal(signal);
                wrapper.command_gets(signal);
            }
            assert_eq!(wrapper.exit_code(), Some(7));
        }
    }
}

#[test]
fn a_signal_to_the_whole_group_reaches_the_command_once() {
    let room = Room::new();
    for seal in ["on", "off"] {
        let exec = room.command(&["exec", "--seal", seal]);
        let mut wrapper = Wrapper::listening(exec, "7", HEALTH);
        for _ in 0..20 {
            wrapper.signal_group(Signal::USR1);
            wrapper.command_gets(Signal::USR1);
            // A second USR1 would be printed before one of these.
            for marker in [Signal::USR2, Signal::WINCH] {
                wrapper.signal(marker);
                wrapper.command_gets(marker);
            }
        }
        wrapper.signal_group(Signal::TERM);
        wrapper.command_gets(Signal::TERM);
        assert_eq!(wrapper.exit_code(), Some(7));
    }
}

#[test]
fn a_command_that_dies_of_sigterm_or_ignores_it_is_interrupted_and_not_recorded() {
    let room = Room::new();
    let upstream = counting();
    for trap in ["", "trap '' TERM;"] {
        let script = format!("{trap} ({CALL}) >/dev/null; echo ready; exec sleep 600");
        let mut command = record(&room, &upstream, &["--", "bash", "-c", &script]);
        let wrapper = Wrapper::start(&mut command);
        wrapper.signal(Signal::TERM);
        assert_eq!(wrapper.exit_code(), Some(130));
        assert_eq!(stored(&room), "");
    }
}

#[test]
fn an_interrupted_command_replaces_no_case_even_if_it_exits_with_0() {
    let room = Room::new();
    let upstream = counting();
    let old_call = ["--", "bash", "-c", CALL, "old"];
    run(&mut record(&room, &upstream, &old_call)).exits(0);
    for send in [Wrapper::signal, Wrapper::signal_group] {
        for signal in [Signal::INT, Signal::TERM, Signal::HUP] {
            let command = record(&room, &upstream, &["--replace"]);
            let wrapper = Wrapper::listening(command, "0", "/new");
            send(&wrapper, signal);
            assert_eq!(wrapper.exit_code(), Some(130));
        }
    }
    run(&mut replay(&room, &old_call)).exits(0);
}
