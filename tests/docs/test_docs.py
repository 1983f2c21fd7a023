import dataclasses
import doctest
import re
import runpy
import shlex
import shutil
import subprocess
import sys
import tomllib

import pytest

from packhost import Call, Mount, hints
from packhost.hooks import Hooks
from packhost.testing import MountedPack
from packhost_commands.settings import Argument, Command, Settings
from tests.docs.pages import PROJECT, blocks, page_text

PAGES = ["guides/writing-packs.md", "reference/hooks.md", "reference/packs/commands.md"]
EXAMPLES = PROJECT / "examples"


@pytest.fixture
def installed_examples(install):
    install("todo", (EXAMPLES / "todo/todo.py").read_text())
    project = tomllib.loads((EXAMPLES / "hooks/pyproject.toml").read_text())["project"]
    for name, module in project["entry-points"]["packhost"].items():
        install(name, (EXAMPLES / f"hooks/{module}.py").read_text(), distribution=module)


@pytest.mark.parametrize("page", PAGES)
def test_each_example_is_a_file(page):
    listings = [block for block in blocks(page) if block.language in ("python", "toml")]
    assert listings
    for block in listings:
        assert block.file, f"No link to a file comes before:\n{block.text}"
        assert block.text == block.file.read_text(encoding="utf-8")


@pytest.mark.parametrize("page", PAGES)
@pytest.mark.usefixtures("installed_examples")
def test_each_transcript_is_what_happens(page, packhost, tmp_path):
    """A command runs in a copy of the last listing's folder, and `...` stands for any output."""
    steps = []
    for block in blocks(page):
        if block.file:
            folder = shutil.copytree(block.file.parent, tmp_path / block.file.parent.name, dirs_exist_ok=True)
        elif block.language == "console":
            steps += [(folder, *step.split("\n", 1)) for step in re.split(r"(?m)^\$ packhost ", block.text)[1:]]
    assert steps
    for folder, command, expected in steps:
        done = packhost(*shlex.split(command), cwd=folder)
        shown = (done.stdout or done.stderr).rstrip("\n") + "\n"
        pattern = expected.replace("...\n", "...")
        assert doctest.OutputChecker().check_output(pattern, shown, doctest.ELLIPSIS), f"{command} gave:\n{shown}"


@pytest.mark.usefixtures("installed_examples")
def test_the_tutorial_tests_pass(tmp_path):
    shutil.copy(EXAMPLES / "todo/test_pack.py", tmp_path)
    subprocess.run([sys.executable, "-m", "pytest", "-p", "packhost.testing"], cwd=tmp_path, check=True)


@pytest.mark.parametrize("hook", [name for name in vars(Hooks) if name.startswith("packhost_")])
def test_each_hook_has_a_section_with_an_example(hook):
    _, heading, rest = page_text("reference/hooks.md").partition(f"\n## {hook}\n")
    assert heading
    assert f"@hookimpl\ndef {hook}(" in rest.partition("\n## ")[0]


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("guides/writing-packs.md", [*hints.__all__, *(name for name in vars(MountedPack) if name[0] != "_")]),
        ("reference/hooks.md", [field.name for kind in (Mount, Call) for field in dataclasses.fields(kind)]),
        ("reference/packs/commands.md", [*Settings.model_fields, *Command.model_fields, *Argument.model_fields]),
    ],
)
def test_each_public_name_has_a_row(page, names):
    assert set(names) <= set(re.findall(r"(?m)^\| `(\w+)", page_text(page)))


def test_the_tool_reference_is_current():
    render = runpy.run_path(str(PROJECT / "scripts/tool_reference.py"))["render"]
    assert page_text("reference/tools.md") == render(), "Run `python scripts/tool_reference.py`."
