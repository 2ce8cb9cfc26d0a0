//! The MCP servers that the host plays. `tests/clients/test_mcp.py` has the official client.

use serde_json::{Value, json};

use super::{flawed, play, play_with};
use crate::support::{Room, Serving};

const CALLING: &str = "setup.permission = 'danger-full-access'
    setup.mcp.calc.add = { result = '5' }
    [[step]]
    turn = [{ tools = { use = 'mcp', server = 'calc', tool = 'add', input = { a = 2 } } }, { text = 'Done.' }]\n";

fn serve(room: &Room, scripts: &[(&str, &str)]) -> Serving {
    for (name, tool) in scripts {
        room.write(
            &format!("s/{name}.toml"),
            format!("setup.mcp.calc.add = {{ {tool} }}"),
        );
    }
    room.serve(&["--scenarios", "s"])
}

fn call(tool: &str) -> Value {
    json!({ "jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": { "name": tool, "arguments": { "a": 1 } } })
}

#[test]
fn the_calls_that_arrive_are_checked() {
    let expecting = |calls: &str| format!("{CALLING}[expect]\nmcp_calls = [{calls}]");
    let exact = expecting("{ server = 'calc', tool = 'add', input = { a = 2 } }");
    play(&exact, &[]).passes();
    play_with(&flawed("drops_mcp_arguments"), &exact, &[]).fails(&["the MCP calls"]);
    play(&expecting(""), &[]).fails(&["the MCP calls"]);
}

#[test]
fn a_call_that_never_arrives_fails_with_no_expectation() {
    let misnamed = "extends = 'reference'\ntools.mcp.name = '{{ tool }}'";
    play_with(misnamed, CALLING, &[]).fails(&["the number of MCP calls"]);
}

#[test]
fn a_profile_can_find_the_servers_text_in_a_result() {
    let profile =
        "extends = 'reference'\ntools.mcp = { name = 'mcp__calc__add', result = 'is ([0-9]+)' }";
    let script = CALLING.replace("'5'", "'The sum is 5.'") + "[expect]\nresults = { equals = '5' }";
    play_with(profile, &script, &[]).passes();
    play(&script, &[]).fails(&["tool result 0"]);
}

#[test]
fn a_server_journals_its_calls_and_refuses_what_is_no_message() {
    let room = Room::new();
    let server = serve(&room, &[("a", "error = 'down', error_code = -32000")]);
    let error = |request: &Value| server.post("/mcp/calc", request).json()["error"].take();
    assert_eq!(
        error(&call("add")),
        json!({ "code": -32000, "message": "down" })
    );
    assert_eq!(error(&call("mul"))["code"], -32602);
    assert_eq!(
        error(&json!({ "id": 1, "method": "prompts/list" }))["code"],
        -32601
    );
    assert_eq!(error(&json!([]))["code"], -32600);
    assert_eq!(server.get("/mcp/calc").status, 405);
    server
        .post("/mcp/other", &call("add"))
        .refused(404, "no provider serves");

    let first = &server.get("/_parity/requests").json()["requests"][0];
    assert_eq!(first["kind"], "mcp");
    assert_eq!(
        first["mcp_call"],
        json!({ "server": "calc", "tool": "add", "input": { "a": 1 } })
    );
}

#[test]
fn two_servers_of_one_name_are_told_apart_and_never_guessed() {
    let room = Room::new();
    let server = serve(&room, &[("a", "result = 'A'"), ("b", "result = 'B'")]);
    server
        .post("/mcp/calc", &call("add"))
        .refused(400, "each have an MCP server calc");
    let body = call("add").to_string();
    let answer = server.send(
        "POST",
        "/mcp/calc",
        &[("x-parity-scenario", "b")],
        body.as_bytes(),
    );
    assert_eq!(answer.json()["result"]["content"][0]["text"], "B");
}

#[test]
fn a_server_that_cannot_work_is_refused() {
    for (server, words) in [
        ("calc.add = {}", "either a `result` or an `error`"),
        (
            "calc.add = { result = 'a', error_code = 1 }",
            "needs an `error`",
        ),
        ("'a/b'.add = { result = 'a' }", "cannot name an MCP server"),
        (
            "calc.add = { result = 'a', delay_ms = 900001 }",
            "`delay_ms` over 900000",
        ),
    ] {
        play(&format!("setup.mcp.{server}"), &[]).is_refused(words);
    }
}
