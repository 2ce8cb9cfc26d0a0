//! `parity replay --stress`, around a client whose reading of a stream is sound or has one bug.

use crate::record::{record, replay};
use crate::support::{Ran, Room, run};

/// Prints the text of a streamed reply. Its argument names its bug.
const CLIENT: &str = r#"
import json, os, re, sys, time, urllib.request
bug = sys.argv[1]
body = {"model": "m", "max_tokens": 64, "stream": True, "messages": [{"role": "user", "content": "hi"}]}
headers = {"content-type": "application/json", "x-api-key": "made-up", "anthropic-version": "2023-06-01"}
request = urllib.request.Request(os.environ["PARITY_URL"] + "/v1/messages", json.dumps(body).encode(), headers)
stream = urllib.request.urlopen(request).read().decode()
if bug != "only_lf":
    stream = re.sub("\r\n?", "\n", stream)
for event in stream.split("\n\n")[:-1]:
    data = "\n".join(line[5:] for line in event.split("\n") if line.startswith("data:"))
    print(json.loads(data or "{}").get("delta", {}).get("text", ""), end="")
if bug == "unsteady":
    print(time.time_ns())
sys.exit(3 if bug == "fails" else 0)
"#;

fn recorded(client: &[&str]) -> Room {
    let room = Room::new();
    room.write("s/s.toml", "[[turn]]\ntext = ['Hola, ', 'señor']\n");
    let mock = room.serve(&["--scenarios", "s", "--scenario", "s"]);
    run(&mut record(&room, &mock.url, client)).exits(0);
    room
}

fn python(bug: &str) -> [&str; 5] {
    ["--", "python3", "-c", CLIENT, bug]
}

fn stress(room: &Room, client: &[&str]) -> Ran {
    run(replay(room, &["--stress"]).args(client))
}

#[test]
fn a_sound_client_passes_and_one_that_misreads_line_ends_fails() {
    let room = recorded(&python("none"));
    stress(&room, &python("none"))
        .exits(0)
        .prints("PASS  plain\nPASS  --variant split\nPASS  --variant crlf\n")
        .prints(" 0 failed");
    stress(&room, &python("only_lf"))
        .exits(1)
        .prints("PASS  --variant split\n")
        .prints(r#"FAIL  --variant crlf: it printed "", and in the plain run "Hola, señor""#);
}

#[test]
fn no_variant_is_blamed_for_a_client_that_fails_or_wavers_without_one() {
    let room = recorded(&python("none"));
    stress(&room, &python("fails"))
        .exits(1)
        .prints("FAIL  plain: it exited with 3\n\n0 passed, 1 failed");
    let ran = stress(&room, &python("unsteady"));
    ran.exits(2).warns("needs a steady program");
    assert!(!ran.stdout.contains("FAIL"), "{}", ran.stdout);

    stress(&room, &[]).exits(2).warns("needs a command");
    stress(&room, &["--variant", "crlf", "--", "true"])
        .exits(2)
        .warns("cannot be used with");
}

#[test]
fn an_agent_is_held_to_its_final_message() {
    let agent = ["--agent", "reference", "--prompt", "hi", "--workspace", "s"];
    let room = recorded(&agent);
    stress(&room, &agent)
        .exits(0)
        .prints("PASS  --variant crlf\n");
}
