//! Checks on requests, on events and on the agent's home. Each passes where it holds, and fails where it does not.

use super::{play, play_with, shell_agent};

const NO_REQUEST: &str = "[expect]\nrequests = 0\n";

#[test]
fn each_check_on_a_request_can_fail() {
    let holding = "request_contains = 'my words'
        request_lacks = 'other words'
        system_lacks = 'my words'
        tools_offered = ['bash', 'read_file']
        tools_absent = 'browser'
        json = { '/stream' = true, '/messages/0/role' = 'user' }
        json_absent = '/temperature'
        headers = { X-API-Key = 'test-parity-key', user-agent.contains = 'parity-agent' }
        headers_absent = 'cookie'";
    let turn = |expect: &str| {
        play(
            &format!("setup.prompt = 'my words'\n[turn]\ntext = 'Hi'\n[turn.expect]\n{expect}"),
            &[],
        )
    };
    turn(holding).passes();

    let broken = [
        (
            "request_contains = 'other words'",
            "a text with \"other words\"",
        ),
        ("request_lacks = 'my words'", "it has \"my words"),
        ("system_contains = 'my words'", "a system prompt with"),
        ("tools_offered = 'browser'", "the tool \"browser\""),
        ("tools_absent = 'bash'", "no tool \"bash\""),
        (
            "json = { '/stream' = false, '/top_k' = 1 }",
            "nothing at /top_k",
        ),
        ("json_absent = '/model'", "nothing at /model"),
        (
            "headers = { x-api-key = 'another', cookie = 'a' }",
            "the header cookie",
        ),
        ("headers_absent = 'User-Agent'", "the header user-agent"),
        ("retry_wait_ms = 1", "a retry, whose wait is checked"),
    ];
    let played = turn(&broken.map(|(key, _)| key).join("\n"));
    for (_, words) in broken {
        played.ran.exits(1).prints(words);
    }
    assert_eq!(played.case()["failures"].as_array().unwrap().len(), 12);
}

#[test]
fn a_key_that_may_be_real_stays_masked() {
    let profile = "extends = 'reference'\nlaunch.env.ANTHROPIC_API_KEY = 'a-real-one'";
    let script = "turn = { text = 'Hi', expect.headers.x-api-key = '[masked]' }";
    play_with(profile, script, &[]).passes();
}

#[test]
fn the_wait_before_a_retry_is_measured() {
    let script = |seconds: u32| {
        let fault = format!("{{ status = 429, retry_after = {seconds}, attempts = [1] }}");
        format!("turn = {{ text = 'Hi', faults = {fault}, expect.retry_wait_ms = {seconds}000 }}")
    };
    play(&script(1), &[]).passes();
    let hasty = "extends = 'reference'\nprompt.args = ['--max-retry-wait', '0.01', '{{ prompt }}']";
    play_with(hasty, &script(60), &[]).fails(&["the request for turn 0"]);
}

#[test]
fn events_are_checked_in_order_and_by_number() {
    let agent = shell_agent(
        r#"echo '{"type": "start"} noise {"type": "error", "why": {"text": "no model"} }'; true"#,
    );
    let events = |list: &str| play_with(&agent, &format!("{NO_REQUEST}events = [{list}]"), &[]);
    let start = "{ where.'/type' = 'start' }";
    let error = "{ where.'/type' = 'error', contains = 'no model' }";
    events(&format!(
        "{start}, {error}, {{ count = 2 }}, {{ contains = 'why', count = 0 }}"
    ))
    .passes();

    for wrong in [
        &format!("{error}, {start}"),
        &format!("{start}, {start}"),
        "{ count = 1 }",
    ] {
        events(wrong).fails(&["the events"]);
    }
}

#[test]
fn files_in_the_home_are_checked_and_no_link_is_followed() {
    let agent = shell_agent(
        "cd; mkdir logs; echo one > logs/a.log; echo two > logs/b.log; ln -s /etc/hosts link; mkfifo pipe",
    );
    let home = |keys: &str| play_with(&agent, &format!("{NO_REQUEST}{keys}"), &[]);
    home("home_files = { 'logs/*.log'.contains = 'o', link = '', pipe = '' }\nhome_absent = 'cache*'").passes();
    home("home_files.'logs/*'.contains = 'one'").fails(&["the file logs/* in the home"]);
    home("home_files.'*.txt'.lacks = 'one'").fails(&["the file *.txt in the home"]);
    home("home_absent = 'logs'").fails(&["the file logs in the home"]);
}

#[test]
fn a_scenario_that_expects_no_request_fails_on_one() {
    let played = play(&format!("setup.any_exit = true\n{NO_REQUEST}"), &[]);
    played.fails(&["POST /v1/messages", "requests to the model"]);
}

#[test]
fn a_file_may_be_binary() {
    let script = format!(
        "setup.files.'a.bin'.base64 = '''/v8A\nQQ=='''\n{NO_REQUEST}stdout_contains = 'fe ff 00 41'"
    );
    play_with(&shell_agent("od -An -tx1 a.bin"), &script, &[]).passes();
    play(&script.replace("QQ==", "?"), &[]).is_refused("this is not base64");
}

#[test]
fn a_check_that_would_always_hold_is_refused() {
    for (expect, words) in [
        ("{}", "it checks nothing"),
        ("{ request_contains = '' }", "empty string"),
        ("{ json.model = 'a' }", "no JSON pointer"),
        ("{ json_absent = '/a~9' }", "`~0` for a tilde"),
        (
            "{ headers_absent = 'a b:' }",
            "no header can have this name",
        ),
        ("{ tools_offered = [] }", "an empty list checks nothing"),
    ] {
        play(&format!("turn = {{ text = 'a', expect = {expect} }}"), &[]).is_refused(words);
    }
    play("turn.text = 'a'\nexpect.events = [{}]", &[]).is_refused("it checks nothing");
}
