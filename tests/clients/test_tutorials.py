"""The tutorials work as they are written, and a page that is wrong fails. tests/guests follows the third."""

import os
import sys
import sysconfig
from pathlib import Path

import pytest
from projects import DIST, Project
from tutorials import PAGES, Terminal, follow

SOUND_PAGE = """\
Start:

```console
$ mkdir notes && cd notes && export NAME=note.txt
```

Save this as `note.txt`:

```text
alpha
beta
```

Change `note.txt`:

```diff
-beta
+gamma
```

Read it:

```console
$ cat $NAME
al…
gamma
$ grep delta note.txt
$ echo $?
1
```
"""


def test_testing_an_application(tmp_path):
    """The page installs the wheel. With no network, pip finds the other packages among the pinned clients."""
    (tmp_path / "parity").mkdir()
    (tmp_path / "parity/dist").symlink_to(DIST)
    project = Project(tmp_path / "empty", commands=Path(sys.executable).resolve().parent)
    project.folder.mkdir()
    variables = project.environment(PIP_NO_INDEX="1", PYTHONPATH=sysconfig.get_path("purelib"))
    follow((PAGES / "application.md").read_text(), Terminal(project.folder, variables))


def test_testing_an_agent(python_project):
    follow((PAGES / "agent.md").read_text(), Terminal(python_project.folder, python_project.environment()))


def test_each_tutorial_has_a_test():
    assert sorted(page.stem for page in PAGES.iterdir()) == ["agent", "application", "component"]


def test_a_sound_page_passes(tmp_path):
    follow(SOUND_PAGE, Terminal(tmp_path, {"PATH": os.defpath}))


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("\ngamma\n", "\ndelta\n", "but the command printed"),
        ("al…\n", "", "but the command printed"),
        ("$?\n1", "$?\n0", "but the command printed"),
        ("$ echo $?\n1\n", "", "exited with 1"),
        ("-beta", "-delta", "does not have this"),
        ("as `note.txt`:", "somewhere:", "names no file"),
        ("$ mkdir", "mkdir", "does not start with a command"),
        ("```text", "```", "a block that is not one"),
    ],
)
def test_a_wrong_page_fails(tmp_path, old, new, problem):
    with pytest.raises(AssertionError, match=problem):
        follow(SOUND_PAGE.replace(old, new), Terminal(tmp_path, {"PATH": os.defpath}))
