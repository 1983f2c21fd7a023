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

from packhost import Call, Mount, files, hints
from packhost.hooks import Hooks
from packhost.testing import MountedPack
from packhost_commands.settings import Argument, Command, Settings
from tests.docs.pages import PROJECT, blocks, examples_in, page_text

PAGES_WITH_LISTINGS = ["guides/writing-packs.md", "guides/your-own-commands.md", "reference/packs/commands.md"]
PAGES = [*PAGES_WITH_LISTINGS, "reference/hooks.md"]
EXAMPLES = PROJECT / "examples"


@pytest.fixture
def installed_examples(install):
    install("todo", (EXAMPLES / "todo/todo.py").read_text())
    project = tomllib.loads((EXAMPLES / "hooks/pyproject.toml").read_text())["project"]
    for name, module in project["entry-points"]["packhost"].items():
        install(name, (EXAMPLES / f"hooks/{module}.py").read_text(), distribution=module)


@pytest.mark.parametrize("page", PAGES_WITH_LISTINGS)
def test_each_example_is_a_file(page):
    listings = [block for block in blocks(page) if block.language in ("python", "toml")]
    assert listings
    for block in listings:
        assert block.file, f"No link to a file comes before:\n{block.text}"
        assert block.text == block.file.read_text(encoding="utf-8")


@pytest.mark.parametrize("page", PAGES)
@pytest.mark.usefixtures("installed_examples")
def test_each_transcript_is_what_happens(page, packhost, tmp_path):
    """A command runs in a copy of the last example's folder, and `...` stands for any output."""
    steps = []
    for block in blocks(page):
        if block.language == "console":
            folder = shutil.copytree(block.file.parent, tmp_path / block.file.parent.name, dirs_exist_ok=True)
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
    (example,) = examples_in(rest.partition("\n## ")[0], "reference/hooks.md")
    assert f"@hookimpl\ndef {hook}(" in example.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("reference/hooks.md", [field.name for kind in (Mount, Call) for field in dataclasses.fields(kind)]),
        ("reference/packs/commands.md", [*Settings.model_fields, *Command.model_fields, *Argument.model_fields]),
    ],
)
def test_each_field_has_an_item(page, names):
    assert set(names) <= set(re.findall(r"(?m)^- `(\w+)", page_text(page)))


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("reference/pack-api.md", [*hints.__all__, *(name for name in vars(MountedPack) if name[0] != "_")]),
        ("reference/file-api.md", files.__all__),
    ],
)
def test_each_public_name_is_documented(page, names):
    code = " ".join(re.findall(r"`([^`\n]+)`", page_text(page)))
    assert set(names) <= set(re.findall(r"\w+", code))


def test_the_tool_reference_is_current():
    render = runpy.run_path(str(PROJECT / "scripts/tool_reference.py"))["render"]
    assert page_text("reference/tools.md") == render(), "Run `python scripts/tool_reference.py`."
