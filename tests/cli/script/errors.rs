//! Scripts that must not load.

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::support::{Room, repo};

/// A whole script, and its error after `FILE:`.
const SCRIPTS: &[(&str, &str)] = &[
    ("", "1: a script needs at least one [[turn]]"),
    ("name = 'a'\n[[turn]\n", "2: not valid TOML"),
    (
        "\n[[turns]]\ntext = 'a'",
        "2: `turns`: unknown key; the nearest is `turn`",
    ),
    (
        "Name = 'a'",
        "1: `Name`: unknown key; the nearest is `name`",
    ),
    (
        "name = 'a b'\n[[turn]]\ntext = ''",
        "1: `name`: \"a b\" cannot name a scenario",
    ),
    (
        "when = {}\n[[turn]]\ntext = ''",
        "1: `when`: it has no condition",
    ),
    (
        "when.prompt_contains = ''\n[[turn]]\ntext = ''",
        "1: `when.prompt_contains`: it is empty",
    ),
    (
        "when.prompt_matches = 'a('\n[[turn]]\ntext = ''",
        "1: `when.prompt_matches`: it is not a valid regular expression",
    ),
    (
        "[setup]\npermission = 'readonly'",
        "2: `setup.permission`: unknown value \"readonly\"; the nearest is `read-only`",
    ),
    (
        "[setup]\nfiles.'../x' = ''",
        "2: `setup.files.\"../x\"`: \"../x\" is not inside the workspace",
    ),
    (
        "[setup]\nfiles.note.txt = ''",
        "2: `setup.files.note.txt`: unknown key",
    ),
    (
        "[setup.files]\na = ''\n'./a' = ''",
        "3: `setup.files.\"./a\"`: this file is listed twice",
    ),
    (
        "[[turn]]\ntext = ''\n[[turn]]\ntools = { name = 'a' }\n[expect]\nrequests = 2",
        "3: `turn[1]`: the last turn calls a tool",
    ),
    (
        "[setup]\nonly_tools = []",
        "2: `setup.only_tools`: an empty list would allow every tool",
    ),
];

/// A line of the second turn, and its error after `FILE:4: `turn[1]`.
const TURNS: &[(&str, &str)] = &[
    ("txt = 'a'", ".txt`: unknown key; the nearest is `text`"),
    (
        "text = 1",
        ".text`: expected a string, but found this integer",
    ),
    ("text = []", ".text`: the list is empty"),
    ("text = ['a', '{{ a']", ".text[1]`: syntax error"),
    (
        "text = '{{ result[0] }}'",
        ".text`: unknown variable `result`; the nearest is `results`",
    ),
    (
        "text = '{% if turn > 5 %}{{ prompt | uper }}{% endif %}'",
        ".text`: unknown filter `uper`",
    ),
    ("text = '{{ turn is evn }}'", ".text`: unknown test `evn`"),
    (
        "stop = 'max-tokens'",
        ".stop`: unknown value \"max-tokens\"; the nearest is `max_tokens`",
    ),
    ("chunk_chars = 0", ".chunk_chars`: it must be from 1"),
    (
        "chunk_chars = 1\ntext = ['a', 'b']",
        ".chunk_chars`: it would replace the deltas",
    ),
    (
        "usage = { input_tokens = 1 }",
        ".usage`: the key `output_tokens` is missing",
    ),
    (
        "pacing = { jitter = 2 }",
        ".pacing.jitter`: it must be from 0 to 1",
    ),
    (
        "tools = [{ use = 'reed' }]",
        ".tools[0].use`: unknown value \"reed\"; the nearest is `read`",
    ),
    (
        "tools = [{ use = 'write', path = 'a' }]",
        ".tools[0]`: the key `content` is missing",
    ),
    (
        "tools = [{ use = 'read', path = 'a', content = '' }]",
        ".tools[0].content`: unknown key",
    ),
    (
        "tools = [{ use = 'shell', command = 'echo ${#a}' }]",
        ".tools[0].command`: syntax error",
    ),
    (
        "tools = [{ use = 'read', name = 'a' }]",
        ".tools[0]`: a tool call has either",
    ),
    (
        "tools = [{ name = 'a', input = [] }]",
        ".tools[0].input`: expected a table, or a string",
    ),
    (
        "tools = [{ name = 'a', input.on = 2026-01-01 }]",
        ".tools[0].input.on`: JSON has no dates",
    ),
    (
        "tools = [{ name = 'a', fragments = ['{'] }]",
        ".tools[0].fragments`: they do not join into a JSON object",
    ),
    (
        "tools = [{ name = 'a', input = 'x', fragments = ['y'] }]",
        ".tools[0].fragments`: they do not join into the call's",
    ),
    (
        "tools = [{ name = 'a', id = 'x' }, { name = 'b', id = 'x' }]",
        ".tools[1]`: an earlier call",
    ),
    (
        "faults = [{ kind = 'cut', status = 500 }]",
        ".faults[0].status`: unknown key",
    ),
    (
        "faults = [{ status = 200 }]",
        ".faults[0].status`: it must be from 400 to 599",
    ),
    (
        "faults = [{ status = 500, attempts = [0] }]",
        ".faults[0].attempts[0]`: it must be from 1",
    ),
];

/// An expectation of a script with two turns and one call, and its error after `FILE:6: `expect.`.
const EXPECTATIONS: &[(&str, &str)] = &[
    (
        "final_contain = 'a'",
        "final_contain`: unknown key; the nearest is `final_contains`",
    ),
    (
        "final_contains = ['a', '']",
        "final_contains[1]`: every text contains the empty string",
    ),
    (
        "stderr_lacks = []",
        "stderr_lacks`: an empty list checks nothing",
    ),
    (
        "absent = ['/etc/none']",
        "absent[0]`: \"/etc/none\" is not inside the workspace",
    ),
    (
        "absent = '*.txt'",
        "absent`: this is no pattern and nothing in it is expanded, so it would always hold",
    ),
    (
        "absent = 'a/../../b'",
        "absent`: \"a/../../b\" is not inside the workspace",
    ),
    (
        "absent = 'a'\nfiles.a = ''",
        "absent`: `expect.files` wants this file to exist",
    ),
    ("files.'a.txt' = {}", "files.\"a.txt\"`: it checks nothing"),
    (
        "results = [{ index = 1, contains = 'a' }]",
        "results[0].index`: there is no result 1",
    ),
    (
        "results = [{ contains = 'a' }, { contains = 'b' }]",
        "results[1]`: there is no result 1",
    ),
    (
        "results = [{ index = 0 }]",
        "results[0]`: it checks nothing",
    ),
    (
        "requests = 1",
        "requests`: each of the script's turns takes a request",
    ),
    (
        "final_lacks = '{{ results[0].text }}'",
        "final_lacks`: it looks like a template that uses `results`",
    ),
    ("attempts = [1]", "attempts`: give one count for each turn"),
    ("exit_code = 127", "exit_code`: 126 and 127 mean"),
];

#[test]
fn each_mistake_is_located_and_explained() {
    let first = "[[turn]]\ntools = [{ name = 'a' }]\n[[turn]]\n";
    let whole = SCRIPTS
        .iter()
        .map(|(script, error)| (script.to_string(), error.to_string()));
    let turns = TURNS
        .iter()
        .map(|(line, error)| (format!("{first}{line}"), format!("4: `turn[1]{error}")));
    let expectations = EXPECTATIONS.iter().map(|(line, error)| {
        (
            format!("{first}text = ''\n[expect]\n{line}"),
            format!("6: `expect.{error}"),
        )
    });
    let silent = (
        first.to_owned(),
        "3: `turn[1]`: the turn says nothing".to_owned(),
    );
    let cases: Vec<_> = whole
        .chain(turns)
        .chain(expectations)
        .chain([silent])
        .collect();

    let room = Room::new();
    for (index, (script, _)) in cases.iter().enumerate() {
        room.write(&format!("s/{index}.toml"), script);
    }
    let ran = room.parity(&["list", "--scenarios", "s"]);
    for (index, (_, error)) in cases.iter().enumerate() {
        ran.exits(2).warns(&format!("s/{index}.toml:{error}"));
    }
}

#[test]
fn damage_and_deep_nesting_are_located_errors_and_never_traps() {
    let example = std::fs::read_to_string(repo("examples/scenarios/bump_version.toml")).unwrap();
    let unnamed = example.split_once('\n').unwrap().1;
    let room = Room::new();
    let mut random = StdRng::seed_from_u64(1);
    for index in 0..300 {
        let mut text: Vec<char> = unnamed.chars().collect();
        let at = random.random_range(0..text.len());
        let from = random.random_range(0..text.len());
        text[at] = if index % 10 == 0 { 'é' } else { text[from] };
        room.write(&format!("s/{index}.toml"), String::from_iter(text));
    }
    room.write("s/deep.toml", format!("name = {}", "[".repeat(100_000)));
    room.write(
        "s/deeper.toml",
        format!("[[turn]]\ntext = '{{{{ {}'", "(".repeat(100_000)),
    );
    let ran = room.parity(&["list", "--scenarios", "s"]);
    ran.exits(2)
        .warns("s/deep.toml:1: ")
        .warns("s/deeper.toml:2: ");
    let located = regex::Regex::new(r"^(error: | *)s/\w+\.toml:\d+: ").unwrap();
    let drawing = regex::Regex::new(r"^ *(--> s/\w+\.toml:\d+:\d+$|\d* \|)").unwrap();
    for line in ran.stderr.lines() {
        assert!(located.is_match(line) || drawing.is_match(line), "{line}");
    }
}

#[test]
fn a_mistake_is_marked_in_its_line() {
    let room = Room::new();
    room.write("s/it.toml", "[[turn]]\ntext = ['é', 12]\n");
    let ran = room.parity(&["list", "--scenarios", "s"]);
    ran.exits(2)
        .warns("error: s/it.toml:2: `turn[0].text[1]`: expected a string")
        .warns(" --> s/it.toml:2:14\n")
        .warns("2 | text = ['é', 12]\n")
        .warns("  |              ^^\n");
}

#[test]
fn no_part_of_a_script_starts_a_line_of_the_output() {
    let room = Room::new();
    room.write("broken/key.toml", r#""a\nPASS forged" = 1"#);
    room.write("broken/value.toml", r#"turn.stop = "a\nPASS forged""#);
    room.write("broken/syntax.toml", "name = 'a'\nPASS forged");
    room.write("broken/a\nPASS forged.toml", "");
    room.write(
        "sound/a\nPASS forged.toml",
        "name = 'a'\ndescription = \"a\\rPASS forged\"\nturn.text = ''",
    );
    for (folder, code) in [("broken", 2), ("sound", 0)] {
        let ran = room.parity(&["list", "--scenarios", folder]);
        ran.exits(code);
        let output = ran.stdout + &ran.stderr;
        assert!(output.contains("PASS forged"), "{output}");
        for line in output.split(['\n', '\r']) {
            assert!(!line.trim_start().starts_with("PASS"), "{output}");
        }
    }
}
