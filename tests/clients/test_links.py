"""The link check of `make lint` passes sound links, and names each broken one."""

import sys

import pytest
from projects import ROOT, Project

GUIDE = """\
    # `parity.toml`, a test's file

    ## Limits

    ```sh
    # Not a heading
    echo '[not a link](nowhere.md)'
    ```

    ## Limits
"""


def check(folder, readme):
    project = Project(folder, commands=folder)
    project.write("docs/guide.md", GUIDE)
    project.write("README.md", f"# Top\n\n{readme}\n")
    project.run("git", "init").expect(0)
    project.run("git", "add", "README.md", "docs").expect(0)
    project.write("untracked.md", "")
    return project.run(sys.executable, ROOT / "scripts/check_links.py")


def test_sound_links_pass(tmp_path):
    targets = ["#top", "docs", "docs/guide.md#paritytoml-a-tests-file", "docs/guide.md#limits-1", "https://example.com"]
    check(tmp_path, " ".join(f"[a]({target})" for target in targets) + " `[code](nowhere.md)`").expect(0)


@pytest.mark.parametrize(
    ("link", "problem"),
    [
        ("[a](guide.md)", "guide.md: git tracks no guide.md"),
        ("[a](untracked.md)", "untracked.md: git tracks no untracked.md"),
        ("![a](docs/a.png)", "docs/a.png: git tracks no docs/a.png"),
        ("[a]: docs/gone.md", "docs/gone.md: git tracks no docs/gone.md"),
        ("[`a`](#limits)", "#limits: README.md has no such heading"),
        ("[a](docs/guide.md#not-a-heading)", "docs/guide.md#not-a-heading: docs/guide.md has no such heading"),
    ],
)
def test_a_broken_link_is_named(tmp_path, link, problem):
    check(tmp_path, link).expect(1, f"README.md:3: {problem}")
