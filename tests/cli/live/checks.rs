//! Checks on requests, on events and on the agent's home. Each passes where it holds, and fails where it does not.

use super::{flawed, play, play_with, shell_agent};

const NO_REQUEST: &str = "[expect]\nrequests = 0\n";

#[test]
fn each_check_on_a_request_can_fail() {
    let holding = "request_contains = 'my words'
        request_lacks = 'other words'
        system_lacks = 'my words'
        tools_offered = ['bash', 'read_file', 'write']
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
    home("home_files.'logs/*.log'.contains = 'o'\nhome_absent = 'cache*'").passes();
    home("home_files.logs.lacks = 'two'").fails(&["the file logs in the home"]);
    for unread in ["link", "pipe"] {
        home(&format!("home_files.{unread}.lacks = 'a'"))
            .ran
            .exits(1)
            .prints("is a link or a special file");
    }
    for pattern in ["**/a.log", "[a].log", "{a,b}.log"] {
        home(&format!("home_absent = '{pattern}'")).is_refused("the only wildcards");
    }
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

#[test]
fn a_tool_that_is_offered_is_not_absent_under_its_portable_name() {
    play("turn = { text = 'Hi', expect.tools_absent = 'shell' }", &[])
        .fails(&["the request for turn 0"])
        .prints("no tool \"shell\"");
}

#[test]
fn a_request_is_searched_for_a_calls_name_and_its_arguments_as_they_were_meant() {
    let after_call = |expect: &str| {
        let call = r#"{ use = 'write', path = 'a', content = 'key="k"' }"#;
        let turns = format!("turn = [{{ tools = {call} }}, {{ text = 'Hi', expect.{expect} }}]");
        play(
            &format!("setup.permission = 'workspace-write'\n{turns}"),
            &[],
        )
    };
    for text in [r#"key="k""#, "write_file"] {
        after_call(&format!("request_contains = '{text}'")).passes();
        after_call(&format!("request_lacks = '{text}'")).fails(&["the request for turn 1"]);
    }
}

#[test]
fn a_number_is_the_same_with_a_point_and_without() {
    let sending = |number: &str| {
        let turn = format!("{{ text = 'Hi', expect.json.'/max_tokens' = {number} }}");
        play_with(&flawed("sound"), &format!("step.turn = {turn}"), &[])
    };
    sending("9.0").passes();
    sending("9.5").fails(&["step 1: the request for turn 0"]);
}
