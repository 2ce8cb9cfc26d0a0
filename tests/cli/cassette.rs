//! A test's cassette, under `parity exec`. The helpers here are shared with the tests of its other ways in.

mod bare;
mod file;
mod import;
mod library;
mod sessions;

use std::process::Command;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::record::{JSON, respond, upstream};
use crate::support::{Ran, Room, repo, run};

const OPENAI_KEY: &str = "made-up-for-openai";
const ANTHROPIC_KEY: &str = "made-up-for-anthropic";

/// Stands in for an API. It echoes each prompt, under a new date and request id.
pub struct StandIn {
    pub url: String,
    heads: Arc<Mutex<Vec<String>>>,
}

impl StandIn {
    pub fn start() -> Self {
        let heads = Arc::new(Mutex::new(Vec::new()));
        let noted = heads.clone();
        let url = upstream(move |got, socket| {
            let mut heads = noted.lock().unwrap();
            heads.push(got.head);
            let request: Value = serde_json::from_slice(&got.body).unwrap();
            let prompt = &request["messages"].as_array().unwrap().last().unwrap()["content"];
            let body = json!({ "role": "assistant", "content": format!("You said {}", prompt.as_str().unwrap()) });
            let headers = format!("date: day {0}\r\nx-request-id: req_{0}\r\n", heads.len());
            respond(socket, 200, JSON, &headers, body.to_string().as_bytes());
        });
        Self { url, heads }
    }

    /// The heads of the requests that it has had.
    pub fn heads(&self) -> Vec<String> {
        self.heads.lock().unwrap().clone()
    }

    pub fn calls(&self) -> usize {
        self.heads().len()
    }
}

/// A project with the cassette `c.json`, whose two APIs are stand-ins.
struct Project {
    room: Room,
    openai: StandIn,
    anthropic: StandIn,
}

impl Project {
    fn new() -> Self {
        Self {
            room: Room::new(),
            openai: StandIn::start(),
            anthropic: StandIn::start(),
        }
    }

    fn recorded(prompts: &[&str]) -> Self {
        let project = Self::new();
        project
            .exec(&["--record", "missing"], prompts)
            .exits(0)
            .warns("recorded c.json");
        project
    }

    fn parity(&self, args: &[&str]) -> Command {
        let mut command = self.room.command(args);
        command.env(
            "OPENAI_BASE_URL",
            format!("{}/api/paas/v4", self.openai.url),
        );
        command.env("OPENAI_API_KEY", OPENAI_KEY);
        command.env("ANTHROPIC_BASE_URL", &self.anthropic.url);
        command.env("ANTHROPIC_API_KEY", ANTHROPIC_KEY);
        command
    }

    fn command(&self, flags: &[&str], prompts: &[&str]) -> Command {
        self.room.write("prompts.txt", prompts.join("\n"));
        let mut command = self.parity(&["exec", "--cassette", "c.json"]);
        command
            .args(flags)
            .args(["--", "python3"])
            .arg(repo("tests/cli/cassette/client.py"));
        command
    }

    fn exec(&self, flags: &[&str], prompts: &[&str]) -> Ran {
        run(&mut self.command(flags, prompts))
    }

    fn text(&self) -> String {
        self.room.read("c.json")
    }
}

#[test]
fn each_api_gets_its_own_calls_and_key_and_a_replay_forwards_nothing() {
    let prompts = ["openai Lima?", "anthropic Quito?"];
    let project = Project::recorded(&prompts);
    let [to_openai] = &project.openai.heads()[..] else {
        panic!("not one call")
    };
    let [to_anthropic] = &project.anthropic.heads()[..] else {
        panic!("not one call")
    };
    assert!(
        to_openai.starts_with("POST /api/paas/v4/chat/completions "),
        "{to_openai}"
    );
    assert!(to_openai.contains(OPENAI_KEY) && !to_openai.contains(ANTHROPIC_KEY));
    assert!(
        to_anthropic.starts_with("POST /v1/messages "),
        "{to_anthropic}"
    );
    assert!(to_anthropic.contains(ANTHROPIC_KEY) && !to_anthropic.contains(OPENAI_KEY));
    assert!(!project.text().contains("made-up-for"));

    let replayed = project.exec(&[], &[prompts[1], prompts[0]]);
    replayed
        .exits(0)
        .prints("You said Lima?")
        .prints("You said Quito?");
    assert_eq!(project.openai.calls() + project.anthropic.calls(), 2);
}

#[test]
fn a_token_is_sent_as_a_bearer_token() {
    let project = Project::new();
    let mut command = project.command(&["--record", "all"], &["anthropic Hi"]);
    command
        .env_remove("ANTHROPIC_API_KEY")
        .env("ANTHROPIC_AUTH_TOKEN", "made-up-token");
    run(&mut command).exits(0);
    let head = &project.anthropic.heads()[0];
    assert!(
        head.contains("authorization: Bearer made-up-token") && !head.contains("x-api-key"),
        "{head}"
    );
}

#[test]
fn a_swallowed_miss_fails_with_a_diff_and_the_command_that_records() {
    let project = Project::recorded(&["openai Lima?"]);
    let before = project.text();

    let missed = project.exec(&[], &["openai Quito?"]);
    missed
        .exits(1)
        .prints("400")
        .warns("is not in c.json; the nearest call, at line 5");
    let has_line = |sign: &str, word: &str| {
        missed
            .stderr
            .lines()
            .any(|line| line.trim_start().starts_with(sign) && line.contains(word))
    };
    assert!(
        has_line("-", "Lima?") && has_line("+", "Quito?"),
        "{}",
        missed.stderr
    );
    missed.warns("to record it: parity exec --record missing --cassette c.json -- python3");

    project
        .exec(&[], &[])
        .exits(1)
        .warns("that were not made: 1");
    project
        .exec(&[], &["openai Lima?"; 2])
        .exits(1)
        .warns("came more often than");
    assert_eq!(project.openai.calls(), 1);
    assert_eq!(project.text(), before);
}

#[test]
fn a_cassette_that_does_not_exist_fails_with_or_without_a_call() {
    let project = Project::new();
    project
        .exec(&[], &["openai Hi"])
        .exits(1)
        .warns("c.json does not exist");
    project
        .exec(&[], &[])
        .exits(1)
        .warns("c.json does not exist");
    assert_eq!(project.openai.calls(), 0);
    assert!(!project.room.path("c.json").exists());
}

#[test]
fn missing_pays_only_for_what_changed_and_drops_what_is_no_longer_made() {
    let project = Project::recorded(&["openai one", "openai two", "openai three", "openai four"]);
    let before = project.room.json("c.json");

    let prompts = ["openai one", "openai new", "openai four"];
    project.exec(&["--record", "missing"], &prompts).exits(0);
    assert_eq!(project.openai.calls(), 5);
    let after = project.room.json("c.json");
    assert_eq!(after["calls"].as_array().unwrap().len(), 3);
    assert_eq!(after["calls"][0], before["calls"][0]);
    assert_eq!(after["calls"][1]["reply"], json!(["You said new"]));
    assert_eq!(after["calls"][2], before["calls"][3]);
    project.exec(&[], &prompts).exits(0);
}

#[test]
fn recording_all_again_in_another_order_with_new_dates_and_ids_makes_no_diff() {
    let project = Project::recorded(&["openai one", "openai two"]);
    let before = project.text();
    let again = project.exec(&["--record", "all"], &["openai two", "openai one"]);
    again.exits(0).warns("nothing changed in c.json");
    assert_eq!(project.openai.calls(), 4);
    assert_eq!(project.text(), before);
}

#[test]
fn nothing_is_written_unless_the_run_passes() {
    let project = Project::recorded(&["openai one"]);
    let before = project.text();

    let mut failing = project.command(&["--record", "all"], &["openai two"]);
    run(failing.env("EXIT", "7"))
        .exits(7)
        .warns("c.json was not written");

    // A socket that is bound and does not listen refuses every connection.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let mut unreachable = project.command(&["--record", "all"], &["openai two"]);
    unreachable.env(
        "OPENAI_BASE_URL",
        format!("http://{}", closed.local_addr().unwrap()),
    );
    run(&mut unreachable)
        .exits(1)
        .warns("did not reach its API");
    assert_eq!(project.text(), before);
}

#[test]
fn no_settings_file_records_and_no_other_file_is_overwritten() {
    let project = Project::new();
    project.room.write("c.json", r#"{"my": "data"}"#);
    let refused = project.exec(&["--record", "all"], &["openai Hi"]);
    refused.exits(2).warns("is not one of parity's cassettes");
    assert_eq!(project.text(), r#"{"my": "data"}"#);

    run(&mut project.parity(&["exec", "--record", "all", "--", "true"]))
        .exits(2)
        .warns("--record needs");
    project.room.write("parity.toml", "record = 'all'");
    project
        .exec(&[], &["openai Hi"])
        .exits(2)
        .warns("can set only");
    assert_eq!(project.openai.calls(), 0);
}

#[test]
fn volatile_values_are_stored_and_more_can_be_declared_later() {
    let project = Project::new();
    let recording = ["--record", "missing", "--ignore-pattern", r"day \d+"];
    project.exec(&recording, &["openai day 1 run a"]).exits(0);
    project.exec(&[], &["openai day 2 run a"]).exits(0);
    project.exec(&[], &["openai day 2 run b"]).exits(1);

    let late = ["--record", "missing", "--ignore-pattern", "run [a-z]"];
    project.exec(&late[2..], &["openai day 2 run b"]).exits(0);
    project.exec(&late, &["openai day 2 run b"]).exits(0);
    project.exec(&[], &["openai day 3 run c"]).exits(0);
    assert_eq!(project.openai.calls(), 1);
}

#[test]
fn a_fault_strikes_a_replay() {
    let project = Project::recorded(&["openai Hi"]);
    let replayed = project.exec(&["--fault", "429,on=1"], &["openai Hi"; 2]);
    replayed.exits(0).prints("429").prints("You said Hi");
}

#[test]
fn an_example_address_stays_and_any_other_is_masked_but_still_counts() {
    let prompt = "openai Write to ana@example.com and bo@gmail.com";
    let project = Project::recorded(&[prompt]);
    assert!(project.text().contains("ana@example.com"));
    assert!(!project.text().contains("bo@gmail.com"));

    project.exec(&[], &[prompt]).exits(0);
    project.exec(&[], &[&prompt.replace("ana", "eva")]).exits(1);
    let other_address = prompt.replace("bo@", "cy@");
    project.exec(&[], &[&other_address]).exits(1);

    let mut with_another_key = project.command(&[], &[&other_address]);
    with_another_key.env("PARITY_TAG_KEY", "the key of some other team");
    run(&mut with_another_key).exits(0).warns("PARITY_TAG_KEY");
}

#[test]
fn a_recording_that_got_no_call_fails_and_leaves_the_cassette() {
    let project = Project::recorded(&["openai Lima?"]);
    let before = project.text();
    for mode in ["missing", "all"] {
        let ran = project.exec(&["--record", mode], &[]);
        ran.exits(1).warns("no call came");
        assert_eq!(project.text(), before);
    }
}

#[test]
fn a_secret_that_a_new_call_gives_away_is_hidden_in_the_played_calls() {
    let early = "openai try Zq8Vw3Kd7Rt2 first";
    let project = Project::recorded(&[early]);
    assert!(project.text().contains("Zq8Vw3Kd7Rt2"));

    let prompts = [early, "openai DB_PASSWORD=Zq8Vw3Kd7Rt2"];
    let again = project.exec(&["--record", "missing"], &prompts);
    again.exits(0).warns("the call at line 5 held a secret");
    assert_eq!(project.openai.calls(), 2);
    assert!(!project.text().contains("Zq8Vw3"), "{}", project.text());
    project.exec(&[], &prompts).exits(0);

    // Only the marker in the played call says now that the word is a secret.
    let prompts = [early, "openai was Zq8Vw3Kd7Rt2 right"];
    project.exec(&["--record", "missing"], &prompts).exits(0);
    assert!(!project.text().contains("Zq8Vw3"), "{}", project.text());
    project.exec(&[], &prompts).exits(0);
}

#[test]
fn an_ordinary_word_does_not_pass_for_a_secret_that_recurs() {
    let named = "openai DB_PASSWORD=Zq8Vw3Kd7Rt2";
    let project = Project::recorded(&["openai try Zq8Vw3Kd7Rt2 first", named]);
    let another_key = ["openai try Other7Key9 first", named];
    project.exec(&[], &another_key).exits(0);
    let no_key = project.exec(&[], &["openai try undefined first", named]);
    no_key.exits(1).warns("try undefined first");

    let prompts = ["openai try swordfish first", "openai DB_PASSWORD=swordfish"];
    let project = Project::recorded(&prompts);
    assert!(!project.text().contains("swordfish"));
    let replayed = project.exec(&[], &prompts);
    replayed.exits(0).warns("any other word would have passed");
}

#[test]
fn a_refused_key_or_a_busy_api_is_recorded_with_a_warning() {
    for (status, is_doubtful) in [(401, true), (429, true), (503, true), (400, false)] {
        let url = upstream(move |_, socket| respond(socket, status, JSON, "", b"{}"));
        let project = Project::new();
        let mut command = project.command(&["--record", "missing"], &["openai Hi"]);
        let ran = run(command.env("OPENAI_BASE_URL", url));
        ran.exits(0).warns("recorded c.json");
        let warning = format!("answered POST /v1/chat/completions with {status}");
        assert_eq!(ran.stderr.contains(&warning), is_doubtful, "{}", ran.stderr);
    }
}

#[test]
fn a_damaged_cassette_shows_the_command_that_records_it_anew() {
    let project = Project::recorded(&["openai Hi"]);
    project.room.write("c.json", &project.text()[..100]);
    for flags in [&[][..], &["--record", "missing"], &["--record=missing"]] {
        let ran = project.exec(flags, &["openai Hi"]);
        ran.exits(2)
            .warns("to record it: parity exec --record all --cassette c.json -- python3");
    }
    project.exec(&["--record", "all"], &["openai Hi"]).exits(0);
}
