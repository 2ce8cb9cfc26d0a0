//! Every string of a script is a template, or is refused if it looks like one.

use parity_sdk::{Call, Reply, json};

use crate::{assert_refused, first_reply, script};

/// A script for each string that is never rendered, with `@` in its place.
fn scripts_with_a_plain_string() -> Vec<String> {
    let beside_turns = [
        "category = '@'",
        "parity_refs = ['@']",
        "needs = ['@']",
        "when.prompt_contains = '@'",
        "when.model = '@'",
        "when.system_contains = '@'",
        "when.tool_offered = '@'",
        "setup.prompt = '@'",
        "setup.stdin = '@'",
        "setup.only_tools = ['@']",
        "setup.resume = [{ role = 'user', text = '@' }]",
        "setup.files.'@' = ''",
        "setup.files.'a.txt' = '@'",
        "setup.files.'a.txt'.text = '@'",
        "setup.files.'a.txt' = { text = '@', expand = true }",
        "expect.final_equals = '@'",
        "expect.final_lacks = '@'",
        "expect.stdout_contains = ['@']",
        "expect.stderr_lacks = '@'",
        "expect.model_lacks = '@'",
        "expect.files.'@' = ''",
        "expect.files.'a.txt' = '@'",
        "expect.files.'a.txt'.lacks = '@'",
        "expect.results = [{ lacks = '@' }]",
    ];
    let turns = [
        "transcript = '@'",
        "transcript = 'a'\ninterim = ['@']",
        "tools = { name = 'a', input.'@' = 1 }",
        r#"tools = { name = 'a', fragments = ['{"k":"', '@', '"}'] }"#,
        "tools = { name = 'a', input = '@', fragments = ['@'] }",
    ];

    let two_turns = "turn = [{ tools.name = 'a' }, { text = '' }]";
    let mut scripts = Vec::new();
    scripts.extend(beside_turns.map(|line| format!("{two_turns}\n{line}")));
    scripts.extend(turns.map(|lines| format!("[[turn]]\n{lines}")));
    scripts
}

/// All that the scenario holds, as one text.
#[track_caller]
fn content_of(text: &str) -> String {
    let scenario = script(text).unwrap_or_else(|error| panic!("{error}"));
    json!(scenario).to_string()
}

#[test]
fn a_template_is_refused_where_it_would_not_be_rendered() {
    let templates = [
        "{{ prompt }}",
        "a {{results[0].text | trim}} b",
        "{% if attempt > 1 %}again{% endif %}",
        "{{ broken {{ model }}",
        "{{ workspace }}",
    ];
    for text in scripts_with_a_plain_string() {
        for template in templates {
            let result = script(&text.replace('@', template));
            assert_refused(result, "it looks like a template");
        }
    }
    for key in ["name", "when.prompt_matches", "expect.absent"] {
        let result = script(&format!("turn.text = ''\n{key} = '{{{{ prompt }}}}'"));
        assert_refused(result, "it looks like a template that uses `prompt`");
    }
}

#[test]
fn other_braces_stay_as_they_are() {
    let literals = [
        "Hello {{ name }}",
        "${{ matrix.model }}",
        "${#prompt}",
        "return {{1, 2}, {3, 4}}",
        "{% for model in all %}{{ model }}{% endfor %}",
        "a {% raw %}{{ x }}{% endraw %}",
    ];
    for text in scripts_with_a_plain_string() {
        for literal in literals {
            let content = content_of(&text.replace('@', literal));
            assert!(content.contains(literal), "{content}");
        }
    }
}

#[test]
fn a_raw_block_around_a_string_keeps_what_is_inside() {
    for text in scripts_with_a_plain_string() {
        let content = content_of(&text.replace('@', "{% raw %}{{ prompt }}{% endraw %}"));
        assert!(content.contains("{{ prompt }}"), "{content}");
        assert!(!content.contains("raw"), "{content}");
    }
}

#[test]
fn a_description_may_speak_of_templates() {
    let scenario = script("description = 'Echoes {{ prompt }}'\nturn.text = ''").unwrap();
    assert_eq!(scenario.description, "Echoes {{ prompt }}");
}

#[test]
fn the_workspace_tag_needs_a_word_on_expanding() {
    let with_file = |file: &str| script(&format!("turn.text = ''\nsetup.files.'a.txt' = {file}"));
    assert_refused(with_file("'{{workspace}}'"), "`expand = true`");
    for expand in [true, false] {
        let file = format!("{{ text = '{{{{workspace}}}}', expand = {expand} }}");
        let scenario = with_file(&file).unwrap();
        assert_eq!(scenario.setup.files["a.txt"].text, "{{workspace}}");
    }
}

#[test]
fn a_tools_name_and_id_and_the_model_are_rendered() {
    let text = "[[turn]]\nmodel = '{{ model }}-new'\n\
                tools = { name = '{{ tools[0] }}', id = 'call_{{ attempt }}' }";
    let mut expected = Reply::tools([Call::named("lookup", json!(null)).with_id("call_1")]);
    expected.model = Some("m-1-new".into());
    assert_eq!(first_reply(&script(text).unwrap()), Ok(expected));

    let misspelt = script("turn.tools.name = '{{ tool }}'");
    assert_refused(misspelt, "unknown variable `tool`");
}

#[test]
fn a_name_that_renders_empty_or_an_id_that_renders_twice_fails_the_request() {
    let empty = script("turn.tools.name = '{# nothing #}'").unwrap();
    assert_refused(first_reply(&empty), "`name` gives an empty text");

    let text = "turn.tools = [{ name = 'a', id = '1' }, { name = 'b', id = '{{ attempt }}' }]";
    let twice = script(text).unwrap();
    assert_refused(first_reply(&twice), "two tool calls have the `id` \"1\"");
}
