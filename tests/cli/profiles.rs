//! Agent profiles: what a user can say in one, and how an installed agent is found.

use serde_json::{Value, json};

use crate::portable::altered;
use crate::support::{KEYS, PARITY, Ran, Room, run};

/// `post PATH TEXT` sends one message to the mock. Only bash is needed.
const POST: &str = r#"#!/bin/bash
post() {
  local body='{"model":"m",'$3'"messages":[{"role":"user","content":"'$2'"}]}'
  exec 3<>"/dev/tcp/127.0.0.1/${URL##*:}"
  printf 'POST %s HTTP/1.0\r\nhost: %s\r\nx-api-key: k\r\nanthropic-version: 2023-06-01\r\n' "$1" "${URL#*//}" >&3
  printf 'content-type: application/json\r\ncontent-length: %s\r\n\r\n%s' "${#body}" "$body" >&3
  sed '1,/^\r$/d' <&3
}
ask() { post /v1/messages "$1" '"max_tokens":99,'; }
"#;

const PROFILE: &str = r#"
command = ["./mine.sh"]
launch.env.URL = "{{ url }}"
permission.read-only = {}
prompt.args = ["{{ prompt }}"]
output.final_message = { at = "/content/0/text" }
"#;

fn own_agent(room: &Room, script: &str, profile: &str) -> std::process::Command {
    room.write_executable("mine.sh", &format!("{POST}{script}\n"));
    room.write("mine.toml", profile);
    room.command(&[
        "run",
        "plain_text",
        "--agent",
        "mine.toml",
        "--report",
        "report.json",
    ])
}

fn only_case(room: &Room) -> Value {
    room.json("report.json")["scenarios"][0].take()
}

#[test]
fn a_warm_up_and_a_token_count_are_journalled_and_do_not_advance_the_scenario() {
    let room = Room::new();
    let script = r#"ask warm-up >&2; post /v1/messages/count_tokens "$1" >&2; ask "title for $1" >&2; ask "$1""#;
    let sides = "[[side_request]]\nbody_contains = 'warm-up'\nreply = 'awake'\n\
                 [[side_request]]\nbody_contains = 'title for'\nreply = 'A title'";
    run(&mut own_agent(&room, script, &format!("{PROFILE}{sides}"))).exits(0);
    let case = only_case(&room);
    let requests = case["requests"].as_array().unwrap();
    assert_eq!(
        requests
            .iter()
            .map(|request| &request["kind"])
            .collect::<Vec<_>>(),
        ["side", "count_tokens", "side", "turn"]
    );
    assert_eq!(requests[3]["turn"], 0);
    assert_eq!(requests[3]["attempt"], 1);
    assert!(
        ["awake", "A title"]
            .iter()
            .all(|reply| case["stderr"].as_str().unwrap().contains(reply)),
        "{case}"
    );

    run(&mut own_agent(&room, script, PROFILE))
        .exits(1)
        .prints("declare it as a [[side_request]]");
}

#[test]
fn a_key_in_the_environment_or_the_home_does_not_reach_the_agent() {
    let room = Room::new();
    let file = room.write("home/.claude/settings.json", "made-up-home-key");
    let look = format!(
        r#"{{ env; cat ~/.claude/settings.json; [ "$2" ] && cat {file:?}; }} >&2; ask "$1""#
    );
    // Only the seal can hide the real home from an agent that knows where it is.
    for (seal, args) in [
        ("off", r#"["{{ prompt }}"]"#),
        ("on", r#"["{{ prompt }}", "by-path"]"#),
    ] {
        let mut command = own_agent(&room, &look, &PROFILE.replace(r#"["{{ prompt }}"]"#, args));
        run(command
            .args(["--seal", seal])
            .env("ANTHROPIC_API_KEY", "made-up-env-key"))
        .exits(0);
        let seen = only_case(&room)["stderr"].to_string();
        assert!(
            seen.contains("HOME=$CASE/home")
                && seen.contains("No such file")
                && !seen.contains("made-up"),
            "{seen}"
        );
    }
}

#[test]
fn a_scratch_folder_is_writable_and_private() {
    let room = Room::new();
    let folder = format!(
        "/tmp/scratch-{}",
        room.path("").file_name().unwrap().display()
    );
    let script = format!(r#"touch {folder}/file && ! touch {folder}-other && ask "$1""#);
    run(
        own_agent(&room, &script, &format!("scratch = [{folder:?}]{PROFILE}"))
            .args(["--seal", "on"]),
    )
    .exits(0);
    assert!(!std::path::Path::new(&folder).exists());
    run(own_agent(&room, &script, PROFILE).args(["--seal", "on"])).exits(1);
}

#[test]
fn a_final_message_is_joined_from_the_deltas_after_the_last_tool() {
    let room = Room::new();
    let script = r#"ask "$1" >&2; printf '%s\n' '{"say":"Wait."}' '{"tool":true}' 'noise {' '{"say":"a"}' '{"say":"b"}'"#;
    let profile = PROFILE.replace(
        r#""/content/0/text""#,
        r#""/say", all = true, after = { "/tool" = true }"#,
    );
    run(&mut own_agent(&room, script, &profile));
    assert_eq!(only_case(&room)["final_message"], "ab");
}

#[test]
fn an_expected_failure_excuses_only_its_own_checks() {
    let room = Room::new();
    let known = "[[expected_failure]]\nscenario = 'portable/plain_text'\nchecks = ['the final message']\nreason = 'mute'";
    let profile = format!("{PROFILE}{known}");
    run(&mut own_agent(&room, r#"ask "$1" >&2"#, &profile))
        .exits(0)
        .prints("XFAIL portable/plain_text: mute");
    run(&mut own_agent(&room, r#"ask "$1" >&2; exit 3"#, &profile)).exits(1);
}

#[test]
fn a_scenario_may_restrict_an_agent_to_portable_tools() {
    let room = Room::new();
    let script = "name = 'only'\n[setup]\nonly_tools = ['read']\nfiles = { 'a.txt' = 'alpha' }\n\
                  [[turn]]\ntools = [{ use = 'read', path = 'a.txt' }, { use = 'search', pattern = 'a', path = '.' }]\n\
                  [[turn]]\ntext = '{{ results[0].is_error }} {{ results[1].is_error }}'\n";
    room.write("scenarios/only.toml", script);
    room.parity(&["run", "--scenarios", "scenarios", "--report", "report.json"])
        .exits(0);
    assert_eq!(
        only_case(&room)["final_message"]
            .as_str()
            .unwrap()
            .to_lowercase(),
        "false true"
    );
}

#[test]
fn a_bad_profile_is_refused_at_load_with_where_and_what() {
    let top = "description =";
    for (from, to, place, fault) in [
        ("[launch]", "[lanch]", "line 4", "unknown field `lanch`"),
        ("read-only =", "readonly =", "readonly", "`read-only`"),
        (
            "{{ url }}",
            "{{ uri }}",
            "`env` of [launch]: ANTHROPIC_BASE_URL",
            "unknown name `uri`",
        ),
        (
            "{{ prompt }}",
            "{{ prompt",
            "`args` of [prompt]",
            "syntax error",
        ),
        (
            "{{ prompt }}",
            "{% if not tools %}{{ promt }}{% endif %}",
            "[prompt]",
            "unknown name `promt`",
        ),
        (
            "join(',')",
            "glue",
            "`args` of [restrict]",
            "glue is unknown",
        ),
        (
            "{% endfor %}",
            "{{ message.txt }}{% endfor %}",
            "`files` of [resume]",
            "undefined",
        ),
        (
            "{{ command }}",
            "{{ path }}",
            "[tools.shell]",
            "here a template has command",
        ),
        (
            "workspace/.claw",
            "../.claw",
            "[resume]",
            "start its path with home/",
        ),
        (r#""/message""#, r#""message""#, "[output]", "JSON pointer"),
        (
            "read_file",
            "{{ path }}",
            "[tools.read]",
            "a template in `name`",
        ),
        ("input_tokens = {", "# {", "[output]", "needs both"),
        (r#"["parity", "agent"]"#, "[]", "`command`", "is empty"),
        (
            top,
            "scratch = ['/tmp/../usr']\ndescription =",
            "`scratch`",
            "directly in /tmp",
        ),
        (
            top,
            "expected_failure = [{ scenario = 'a', checks = ['b'], reason = 'c' }]\ndescription =",
            "\"a\"",
            "pack/name",
        ),
    ] {
        let room = Room::new();
        altered(&room, "bad.toml", from, to);
        let ran = room.parity(&["run", "plain_text", "--agent", "bad.toml"]);
        ran.exits(2)
            .warns("agent profile bad.toml")
            .warns("--> bad.toml:")
            .warns(place)
            .warns(fault);
    }
}

#[test]
fn a_mistake_is_marked_in_its_line() {
    let room = Room::new();
    let profile = PROFILE.replace("{{ url }}", "{{ uri }}");
    run(&mut own_agent(&room, "", &profile))
        .exits(2)
        .warns(" --> mine.toml:3:18\n")
        .warns("3 | launch.env.URL = \"{{ uri }}\"\n")
        .warns("  |                  ^^^^^^^^^^^\n");
}

#[test]
fn no_part_of_a_profile_starts_a_line_of_an_error() {
    let room = Room::new();
    for line in [
        r#""a\nPASS forged" = 1"#,
        r#"permission."a\nPASS forged" = {}"#,
        r#"launch.env."a\nPASS forged" = "{{ uri }}""#,
        r#"expected_failure = [{ scenario = "a/\nPASS forged", checks = [], reason = "" }]"#,
    ] {
        let ran = run(&mut own_agent(&room, "", &format!("{PROFILE}{line}")));
        ran.exits(2).warns("PASS forged");
        for line in ran.stderr.lines() {
            assert!(!line.trim_start().starts_with("PASS"), "{}", ran.stderr);
        }
    }
}

#[test]
fn outside_a_run_the_workspace_of_a_tool_is_the_current_folder() {
    let room = Room::new();
    altered(
        &room,
        "mine.toml",
        "{{ path }}",
        "{{ workspace }}/{{ path }}",
    );
    room.write("s/it.toml", "turn.tools = { use = 'read', path = 'a.txt' }");
    let server = room.serve(&["--scenarios", "s", "--agent", "mine.toml"]);
    let prompt = json!({ "role": "user", "content": "PARITY_SCENARIO:it" });
    let body = json!({ "model": "m", "max_tokens": 9, "messages": [prompt] });
    let message = server.post("/v1/messages", &body).ok().json();

    let expected = room.path("").canonicalize().unwrap().join("a.txt");
    assert_eq!(message["content"][0]["input"]["path"], json!(expected));
}

#[test]
fn a_tool_can_name_the_workspace_of_its_case() {
    let room = Room::new();
    let in_place = "test '{{ workspace }}' = $(pwd -P) && {{ command }}";
    altered(&room, "mine.toml", "{{ command }}", in_place);
    let script = "setup.permission = 'danger-full-access'\nexpect.files.made = ''\n\
                  turn = [{ tools = { use = 'shell', command = ': > made' } }, { text = 'ok' }]";
    room.write("s/it.toml", script);
    room.parity(&["run", "--scenarios", "s", "--agent", "mine.toml"])
        .exits(0);
}

#[test]
fn a_profile_saved_on_windows_works() {
    let profile = format!("\u{feff}{}", PROFILE.replace('\n', "\r\n"));
    run(&mut own_agent(&Room::new(), r#"ask "$1""#, &profile)).exits(0);
}

/// Installs a stand-in for claw as a package in `modules`, linked from `bin`. It needs a file of its neighbour.
fn install(room: &Room, modules: &str, bin: &str, first_line: &str) {
    room.write(&format!("{modules}/helper/ready"), "");
    let script = format!(
        "{first_line}\n[ -e \"${{0%/*}}/../helper/ready\" ] && exec {PARITY:?} agent \"$@\"\n"
    );
    let program = room.write_executable(&format!("{modules}/claw/cli"), &script);
    std::fs::create_dir_all(room.path(bin)).unwrap();
    std::os::unix::fs::symlink(program, room.path(bin).join("claw")).unwrap();
}

fn run_installed(room: &Room, bin: &str) -> Ran {
    let path = format!("{}:/usr/local/bin:/usr/bin:/bin", room.path(bin).display());
    run(room
        .command(&["run", "plain_text", "--agent", "claw", "--seal", "on"])
        .env("PATH", path))
}

#[test]
fn an_agent_in_the_project_is_found_without_a_flag() {
    let room = Room::new();
    run_installed(&room, "nowhere")
        .exits(2)
        .warns("cannot find the agent claw; install it, or pass --agent-bin");
    install(&room, "node_modules", "node_modules/.bin", "#!/bin/sh");
    run_installed(&room, "nowhere").exits(0);
}

#[test]
fn a_global_agent_runs_on_the_users_interpreter_unless_that_is_a_shim() {
    let room = Room::new();
    // As under nvm. The system has a `false` too, which would fail.
    install(
        &room,
        "home/v20/lib/node_modules",
        "home/v20/bin",
        "#!/usr/bin/env false",
    );
    room.write_executable("home/v20/bin/false", "#!/bin/sh\nexec sh \"$@\"");
    run_installed(&room, "home/v20/bin").exits(0);

    install(
        &room,
        "home/lib/node_modules",
        "home/shims",
        "#!/usr/bin/env bash",
    );
    room.write_executable("home/shims/bash", "#!/bin/sh\nexit 1");
    run_installed(&room, "home/shims").exits(0);
}

#[test]
fn serve_knows_an_agent_by_its_user_agent() {
    let room = Room::new();
    let server = room.serve(&[]);
    let body = json!({
        "model": "m", "max_tokens": 9, "messages": [{ "role": "user", "content": "PARITY_SCENARIO:shell_output" }],
    });
    for (user_agent, tool) in [
        ("claude-cli/2.1.358 (external, sdk-cli)", "Bash"),
        ("codex_exec/0.177.3", "exec_command"),
        ("opencode/1.19.5", "bash"),
        ("GeminiCLI-tui/0.72.0", "run_shell_command"),
        ("curl/8", "shell"),
    ] {
        let headers = [&KEYS[..], &[("user-agent", user_agent)]].concat();
        let answer = server
            .send(
                "POST",
                "/v1/messages",
                &headers,
                body.to_string().as_bytes(),
            )
            .ok();
        assert_eq!(answer.json()["content"][0]["name"], tool);
    }
}
