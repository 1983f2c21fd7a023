import shlex
import subprocess
import sys
import sysconfig
import tomllib
from pathlib import Path

import pytest

from tests.docs.pages import PROJECT, blocks

UV = [sys.executable, "-m", "uv", "--quiet"]


def output(*command, **options):
    done = subprocess.run(command, stdout=subprocess.PIPE, encoding="utf-8", timeout=600, **options)
    assert done.returncode == 0, done.stdout
    return done.stdout


def test_the_tutorial_makes_a_pack_that_installs_passes_its_tests_and_answers(tmp_path, monkeypatch):
    environment = tmp_path / "environment"
    output(*UV, "venv", "--seed", "--python", sys.executable, environment)
    output(*UV, "pip", "install", "--python", environment, "--constraint", PROJECT / "requirements.lock", PROJECT)
    scripts = Path(sysconfig.get_path("scripts", "venv", {"base": environment}))

    (steps,) = (block.text for block in blocks("guides/writing-packs.md") if block.language == "sh")
    printed = []
    for program, *words in map(shlex.split, steps.splitlines()):
        if program == "cd":
            monkeypatch.chdir(*words)
        else:
            printed.append(output(scripts / program, *words))
    _, _, tested, called = printed
    assert "3 passed" in tested
    assert called.strip() == "Hello, Ada!"
    assert Path(".gitignore").exists()


@pytest.mark.parametrize(("name", "module"), [("team-wiki", "packhost_team_wiki"), ("My_2", "packhost_my_2")])
def test_a_name_is_spelt_to_suit_each_place(packhost, install, name, module):
    assert f"packhost call {name}_greet" in packhost("new", name).stdout
    project = tomllib.loads(Path(name, "pyproject.toml").read_text())["project"]
    assert project["entry-points"] == {"packhost": {name: module}}
    assert project["optional-dependencies"]["host"] == ["packhost>=0.1,<0.2"]
    assert not any("packhost" in requirement for requirement in project["dependencies"])
    install(name, Path(name, "src", module, "__init__.py").read_text(), distribution=module)
    assert "3 passed" in output(sys.executable, "-m", "pytest", cwd=name)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        *((name, "cannot name a pack") for name in ["", "../out", "my pack", "2go", "a-", "笔记", "a" * 33]),
        *((name, "is taken") for name in ["host", "playwright-browser", "browser"]),
    ],
)
def test_an_unusable_name_writes_nothing(packhost, name, message):
    done = packhost("new", name)
    assert done.returncode == 2
    assert message in done.stderr
    assert not list(Path().iterdir())


def test_an_existing_folder_is_left_alone(packhost):
    Path("mine").mkdir()
    Path("mine/README.md").write_text("Mine")
    assert "already exists" in packhost("new", "mine").stderr
    assert [file.read_text() for file in Path("mine").iterdir()] == ["Mine"]


def test_the_last_step_enables_the_pack_in_the_named_config(packhost, config):
    assert packhost("new", "mine", "--config", config).stdout.endswith(f"packhost add mine --config {config}\n")
