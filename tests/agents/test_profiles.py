"""The built-in profiles with the real agents: four driven live, and three more with one prompt."""

import pytest
from running import ROOT

EDIT = """
setup = { permission = "workspace-write", files = { "a.txt" = "one\\ntwo\\n" } }
turn = [
    { tools = { use = "read", path = "a.txt" } },
    { tools = { use = "edit", path = "a.txt", old = "two", new = "three" } },
    { text = "Edited." },
]
expect.files = { "a.txt" = "one\\nthree\\n" }
"""


@pytest.mark.parametrize(
    ("agent", "expected"),
    [
        ("claude-code", {}),
        ("codex", {"interrupted_command": "fail", "subagent": "skip"}),
        ("opencode", {}),
        ("gemini", {"interrupted_command": "fail"}),
    ],
)
def test_the_live_pack_and_the_example(not_passed, agent, expected):
    assert not_passed(agent, "live", "session", "--scenarios", ROOT / "examples/live") == (14, expected)


@pytest.mark.parametrize(
    ("agent", "expected"),
    [
        ("qwen-code", {}),
        ("pi", {}),
        ("cline", dict.fromkeys(["file_search", "parallel_tools", "tool_chain"], "fail")),
    ],
)
def test_the_portable_pack_and_an_edit(not_passed, tmp_path, agent, expected):
    (tmp_path / "one_edit.toml").write_text(EDIT)
    assert not_passed(agent, "portable", "one_edit", "--scenarios", ".") == (14, expected)
