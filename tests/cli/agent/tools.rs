//! The tools, and what each permission mode lets them do.

use std::fs::File;
use std::os::unix::fs::symlink;
use std::process::Stdio;

use serde_json::{Value, json};

use super::model::{Model, Output, answer, tool_call};
use crate::support::{Room, eventually, run};

const FULL: &str = "danger-full-access";

/// What the model is told about one tool call: an error's text, or a result's JSON.
fn use_tool(room: &Room, mode: &str, name: &str, input: Value) -> Result<Value, String> {
    let model = Model::start([tool_call(name, input), answer("done")]);
    model.ask(room, &["--permission-mode", mode]).exits(0);
    let result = &model.turns()[1]["messages"][2]["content"][0];
    let text = result["content"].as_str().unwrap();
    if result["is_error"] == true {
        Err(text.to_owned())
    } else {
        Ok(serde_json::from_str(text).unwrap())
    }
}

#[track_caller]
fn refused(result: Result<Value, String>, words: &str) {
    assert!(
        result.as_ref().is_err_and(|error| error.contains(words)),
        "no {words:?} in {result:?}"
    );
}

#[test]
fn writes_reads_and_searches() {
    let room = Room::new();
    let tool = |name, input| use_tool(&room, "workspace-write", name, input);
    let written = tool(
        "write_file",
        json!({ "path": "new/a.txt", "content": "one\ntwo two\nthree\n" }),
    )
    .unwrap();
    let path = room.path("new/a.txt").canonicalize().unwrap();
    assert_eq!(written, json!({ "type": "create", "filePath": path }));
    let read = tool(
        "read_file",
        json!({ "path": path, "offset": 1, "limit": 1 }),
    )
    .unwrap();
    assert_eq!(
        [&read["file"]["content"], &read["file"]["totalLines"]],
        [&json!("two two"), &json!(3)]
    );

    room.write("binary", b"two\xff");
    let found = tool("grep_search", json!({ "pattern": "tw." })).unwrap();
    assert_eq!([&found["numMatches"], &found["numFiles"]], [2, 1]);
    assert_eq!(found["content"], format!("{}:2:two two", path.display()));

    refused(
        tool("read_file", json!({ "path": "gone.txt" })),
        "gone.txt: No such file",
    );
    refused(
        tool("read_file", json!({ "path": 1 })),
        "invalid input for read_file: path",
    );
    refused(
        tool("grep_search", json!({ "pattern": "(" })),
        "unclosed group",
    );
    refused(
        tool("grep_search", json!({ "pattern": "a", "path": "gone" })),
        "does not exist",
    );
}

#[test]
fn read_only_mode_and_the_allowed_list_refuse_without_asking() {
    let room = Room::new();
    let write = json!({ "path": "out.txt", "content": "x" });
    refused(
        use_tool(&room, "read-only", "write_file", write.clone()),
        "requires workspace-write permission",
    );
    refused(
        use_tool(&room, "read-only", "bash", json!({ "command": ">out.txt" })),
        "requires danger-full-access",
    );
    let model = Model::start([tool_call("write_file", write), answer("done")]);
    model
        .ask(
            &room,
            &["--permission-mode", FULL, "--allowedTools", "read_file"],
        )
        .exits(0)
        .prints("no tool");
    assert!(!room.path("out.txt").exists());
}

#[test]
fn file_tools_leave_the_workspace_only_with_full_access() {
    let room = Room::new();
    let outside = Room::new();
    let kept = outside.write("kept.txt", "kept");
    symlink(outside.path(""), room.path("link")).unwrap();
    symlink(outside.path("new.txt"), room.path("dangling")).unwrap();
    let sibling = format!(
        "none/../../{}/kept.txt",
        kept.parent().unwrap().file_name().unwrap().display()
    );
    let tool = |mode, name, path: &str| {
        use_tool(
            &room,
            mode,
            name,
            json!({ "path": path, "content": "changed", "pattern": "kept" }),
        )
    };
    for path in [kept.to_str().unwrap(), &sibling, "link/kept.txt"] {
        for name in ["read_file", "write_file", "grep_search"] {
            refused(tool("workspace-write", name, path), "outside the workspace");
        }
        assert_eq!(
            tool(FULL, "read_file", path).unwrap()["file"]["content"],
            "kept"
        );
    }
    refused(
        tool("workspace-write", "write_file", "dangling"),
        "cannot follow the link",
    );
    assert_eq!(
        tool("read-only", "grep_search", ".").unwrap()["numMatches"],
        0
    );
}

#[test]
fn a_command_needs_approval_in_workspace_write_mode() {
    for (typed, approved) in [
        ("y\n", true),
        ("YES\r\n", true),
        ("n\n", false),
        ("\n", false),
        ("", false),
    ] {
        let room = Room::new();
        let model = Model::start([
            tool_call("bash", json!({ "command": ">ran" })),
            answer("done"),
        ]);
        let mut command = model.command(
            &room,
            &[
                "--permission-mode",
                "workspace-write",
                "--output-format=json",
            ],
        );
        let ran = run(command.stdin(File::open(room.write("typed", typed)).unwrap()));
        ran.exits(0)
            .prints("Permission approval required")
            .prints("Approve this tool call? [y/N]:");
        assert_eq!(room.path("ran").exists(), approved, "{typed:?}");
        assert_eq!(
            ran.stdout.contains("denied by user approval prompt"),
            !approved
        );
        assert_eq!(ran.output()["tool_results"][0]["is_error"], !approved);
    }
}

#[test]
fn bash_reports_failures_time_limits_and_floods() {
    let bash = |input| use_tool(&Room::new(), FULL, "bash", input);
    let failure = |input| serde_json::from_str::<Value>(&bash(input).unwrap_err()).unwrap();
    let failed = failure(json!({ "command": "echo out$ANTHROPIC_API_KEY; echo err >&2; exit 3" }));
    assert_eq!(
        json!([failed["stdout"], failed["stderr"], failed["exitCode"]]),
        json!(["out\n", "err\n", 3])
    );
    assert_eq!(
        failure(json!({ "command": "sleep 600", "timeout": 50 }))["interrupted"],
        true
    );
    let flood = bash(json!({ "command": "yes | head -c 3000000" })).unwrap();
    assert_eq!(
        (flood["stdout"].as_str().unwrap().len(), &flood["truncated"]),
        (1 << 20, &json!(true))
    );
}

#[test]
fn no_process_outlives_its_tool_call_or_a_killed_agent() {
    for (ending, kill) in [("", false), ("wait", true)] {
        let room = Room::new();
        let command = format!(
            "mkfifo alive; exec 3<>alive; sleep 600 & >started; until [ -e go ]; do sleep 0.02; done; {ending}"
        );
        let model = Model::start([
            tool_call("bash", json!({ "command": command })),
            answer("done"),
        ]);
        let mut agent = model
            .command(&room, &["--permission-mode", FULL])
            .stdout(Stdio::null())
            .spawn()
            .unwrap();
        eventually("the command starts", || room.path("started").exists());
        let mut alive = File::open(room.path("alive")).unwrap();
        room.write("go", "");
        if kill {
            agent.kill().unwrap();
        }
        assert_eq!(agent.wait().unwrap().success(), !kill);
        // The pipe ends when the last process that holds it does.
        let reader = std::thread::spawn(move || std::io::copy(&mut alive, &mut std::io::sink()));
        eventually("the command's processes end", || reader.is_finished());
    }
}

#[test]
fn plugin_tools_run_only_when_enabled_and_permitted() {
    let room = Room::new();
    let tool = json!({
        "name": "echo", "description": "Echoes", "inputSchema": { "type": "object" },
        "command": "sh", "args": [room.path("echo.sh")], "requiredPermission": "workspace-write",
    });
    room.write(
        "plugins/one/.claude-plugin/plugin.json",
        json!({ "name": "one", "tools": [tool] }).to_string(),
    );
    room.write(
        "echo.sh",
        r#"printf '["%s","%s",%s]' "$CLAWD_PLUGIN_ID" "$CLAWD_TOOL_NAME" "$(cat)""#,
    );
    let echo = |enabled, mode| {
        let plugins = json!({ "externalDirectories": [room.path("plugins")] });
        let settings = json!({ "enabledPlugins": { "one@external": enabled }, "plugins": plugins });
        room.write("config/settings.json", format!("\u{feff}{settings}\r\n"));
        use_tool(&room, mode, "echo", json!({ "a": 1 }))
    };
    assert_eq!(
        echo(true, "workspace-write"),
        Ok(json!(["one@external", "echo", { "a": 1 }]))
    );
    refused(
        echo(true, "read-only"),
        "requires workspace-write permission",
    );
    refused(echo(false, FULL), "no tool \"echo\"");
}
