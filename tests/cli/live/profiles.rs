//! `extends`, options, side requests and selectors.

use super::{play, play_in, play_with, shell_agent};
use crate::support::Room;

const HI: &str = "turn.text = 'Hi'\n";

/// An agent that sends each of these bodies, in which `$0` is the prompt, and prints the last answer.
fn posting(bodies: &[&str]) -> String {
    let program = "import json, os, sys, urllib.request as u
for body in sys.argv[2:]:
    body = {'model': 'm', **json.loads(body.replace('$0', sys.argv[1]))}
    headers = {'authorization': 'Bearer k', 'x-purpose': body.get('user', 'main')}
    answer = u.urlopen(u.Request(os.environ['URL'] + '/v1/chat/completions', json.dumps(body).encode(), headers)).read()
print(answer.decode())";
    format!(
        "command = ['python3', '-S', '-c', {program:?}]
        launch.env.URL = '{{{{ url }}}}'
        permission.read-only = {{}}
        prompt.args = {:?}\n",
        [&["{{ prompt }}"], bodies].concat()
    )
}

#[test]
fn an_option_is_the_profiles_and_a_scenario_only_names_it() {
    let profile = "extends = 'reference'\noption.brief.args = ['--allowedTools', 'bash']";
    let script = |options: &str| {
        format!(
            "setup.options = [{options}]\nturn = {{ text = 'Hi', expect.tools_absent = 'read_file' }}"
        )
    };
    play_with(profile, &script("'brief'"), &[]).passes();
    play_with(profile, &script(""), &[]).fails(&["the request for turn 0"]);
    let misspelt = play_with(profile, &script("'breif'"), &[]);
    misspelt
        .ran
        .exits(2)
        .prints("has no [option.breif]")
        .prints("\"brief\"");
    play_with(profile, &script("'--model=x'"), &[]).is_refused("cannot name");
    play("setup.args = ['--model']\nturn.text = 'Hi'", &[]).is_refused("unknown key");
}

#[test]
fn a_base_keeps_its_own_paths_and_whatever_is_not_replaced() {
    let room = Room::new();
    room.write("base/agent.sh", "echo $ONE $TWO");
    let base = "command = ['bash', 'agent.sh']\nprompt = {}\npermission.read-only = {}\nlaunch.env = { ONE = 'a', TWO = 'b' }";
    room.write(
        "base/first.toml",
        format!("\u{feff}{}", base.replace('\n', "\r\n")),
    );
    room.write("base/second.toml", "extends = 'first.toml'");
    room.write(
        "mine.toml",
        "extends = 'base/second.toml'\nlaunch.env.TWO = 'c'",
    );
    let script = "expect = { requests = 0, final_equals = 'a c' }";
    play_in(room, script, &["--agent", "mine.toml"]).passes();
}

#[test]
fn a_mistake_in_an_extending_profile_is_shown_at_its_line() {
    for (profile, words) in [
        ("extends = 'codx'", "\"codex\""),
        ("extends = 'mine.toml'", "goes in a circle"),
        ("extends = ['codex']", "one name or path"),
        ("extends = 'codex'\nlaunch.arguments = []", "mine.toml:2:"),
        (
            "extends = 'codex'\n\noption.a.args = ['{{ nope }}']",
            "mine.toml:3:",
        ),
        (
            "extends = 'codex'\n[[side_request]]\nreply = 'a'",
            "would match every request",
        ),
        (
            "extends = 'codex'\n[[side_request]]\nreply = 'a'\nprompt_matches = '('",
            "mine.toml:4:",
        ),
        (
            "extends = 'codex'\noutput.final_message = {}",
            "a selector needs `at`",
        ),
    ] {
        play_with(profile, HI, &[]).is_refused(words);
    }
}

#[test]
fn a_side_request_is_picked_by_pattern_or_header_with_or_without_tools() {
    let side = r#"{"user": "title", "tools": [{"type": "function", "function": {"name": "t"} }],
        "messages": [{"role": "system", "content": "Name it."}, {"role": "user", "content": "About $0"}]}"#;
    let agent = posting(&[side, r#"{"messages": [{"role": "user", "content": "$0"}]}"#])
        + "output.final_message.at = '/choices/0/message/content'\n";
    let picking = |keys: &str| {
        play_with(
            &format!("{agent}side_request = [{{ reply = 'A title', {keys} }}]"),
            HI,
            &[],
        )
    };
    for keys in [
        "with_tools = true, system_matches = '^Name'",
        "with_tools = true, prompt_matches = '^About'",
        "with_tools = true, header_matches.X-Purpose = '^title$'",
        "tool_offered = 't'",
    ] {
        picking(keys).passes();
    }
    for keys in [
        "system_matches = '^Name'",
        "tool_offered = 't', prompt_matches = '^Name'",
    ] {
        picking(keys).fails(&["the attempts at each turn"]);
    }
}

#[test]
fn an_agent_may_finish_by_calling_a_tool_and_a_pattern_finds_its_answer() {
    let agent = posting(&[r#"{"messages": [{"role": "user", "content": "$0"}]}"#])
        + r#"output.final_message = { at = '/choices/0/message/tool_calls/0/function/arguments', matches = '"answer":"(.*)"' }"#;
    let finishing =
        format!("{agent}\nfinish = {{ name = 'done', input.answer = '{{{{ text }}}}' }}");
    play_with(&finishing, HI, &[]).passes();
    play_with(&agent, HI, &[]).fails(&["the final message"]);
}

#[test]
fn a_pattern_alone_reads_plain_output() {
    let agent = shell_agent("echo '> one (3 in, 1 out)'; echo '> two (4 in, 2 out)'; true")
        + "[output]
        final_message.matches = '> ([a-z]+)'
        input_tokens = { matches = '([0-9]+) in', all = true }
        output_tokens.matches = '([0-9]+) out'";
    let script = "expect = { requests = 0, final_equals = 'two', usage = { input_tokens = 7, output_tokens = 2 } }";
    play_with(&agent, script, &[]).passes();
}
