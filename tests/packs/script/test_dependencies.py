"""A script's inline dependencies, installed from local wheels."""

import importlib.util
import shutil
import sys

import pytest
from uv import find_uv_bin

from packhost.errors import PackhostError
from packhost.packs.script.metadata import read_metadata
from tests.fixtures import unruly
from tests.support.wheels import forget_indexes, write_wheel
from tests.support.wire import eventually

TOML = "[packs.s]\nscript = 'tools.py'\n"
BODY = "import greeting\ndef version() -> str:\n    return greeting.VERSION\n"


def block(*lines):
    return "".join(f"# {line}\n" for line in ("/// script", *lines, "///"))


def write_module(folder, name, version, source=""):
    write_wheel(folder, name, version, {f"{name}.py": f"VERSION = '{version}'\n{source}"})


@pytest.fixture(params=["uv", "pip"])
def wheels(request, tmp_path, home, monkeypatch):
    """The only source of packages, which is configured for pip alone, with or without a uv on PATH."""
    forget_indexes(monkeypatch)
    wheels, programs = tmp_path / "wheels", tmp_path / "bin"
    wheels.mkdir()
    programs.mkdir()
    if request.param == "uv":
        (programs / "uv").symlink_to(find_uv_bin())
    (home / "pip.conf").write_text(f"[global]\nno-index = true\nfind-links = {wheels}\n")
    monkeypatch.setenv("PIP_CONFIG_FILE", str(home / "pip.conf"))
    monkeypatch.setenv("UV_OFFLINE", "1")
    monkeypatch.setenv("PATH", str(programs))
    monkeypatch.setenv("PACKHOST_HOME", str(home / "with a space"))
    for version in ("1.0", "2.0"):
        write_module(wheels, "greeting", version)
    return wheels


def test_dependencies_are_installed_once_and_follow_the_block(serve, config, wheels):
    script = config.parent / "tools.py"
    script.write_text(block('dependencies = ["greeting<2", "mcp", "absent; python_version < \'3\'"]') + BODY)
    first, second = serve(TOML), serve(TOML)
    assert first.call("s_version") == second.call("s_version") == "1.0"
    assert importlib.util.find_spec("greeting") is None
    second.leave()

    script.write_text(block('dependencies = ["greeting>=2"]') + BODY)
    eventually(lambda: first.call("s_version") == "2.0")
    shutil.rmtree(wheels)
    (wheels.parent / "bin/uv").unlink(missing_ok=True)
    assert serve(TOML).call("s_version") == "2.0"


def test_pips_main_index_supplies_a_version_that_its_extra_one_lacks(packhost, config, wheels, home):
    for index, version in (("main", "2.0"), ("extra", "1.0")):
        (page := home / index / "greeting").mkdir(parents=True)
        write_module(page, "greeting", version)
        (page / "index.html").write_text("<a href='{0}'>{0}</a>".format(f"greeting-{version}-py3-none-any.whl"))
    main, extra = ((home / index).as_uri() for index in ("main", "extra"))
    (home / "pip.conf").write_text(f"[global]\nindex-url = {main}\nextra-index-url = {extra}\n")
    (config.parent / "tools.py").write_text(block('dependencies = ["greeting>=2"]') + BODY)
    assert packhost("call", "s_version", toml=TOML).stdout.strip() == "2.0"


def test_a_failure_names_its_cause_and_is_not_cached(packhost, config, wheels):
    (config.parent / "tools.py").write_text(block('dependencies = ["greeting>=3"]') + BODY)
    done = packhost("call", "s_version", toml=TOML)
    assert "could not be installed" in done.stderr
    assert "greeting>=3" in done.stderr.partition("said:")[2]
    write_module(wheels, "greeting", "3.0")
    assert packhost("call", "s_version", toml=TOML).stdout.strip() == "3.0"


def test_a_python_that_cannot_be_had_is_named(packhost, config, wheels):
    (config.parent / "tools.py").write_text(block('requires-python = ">=3.99"') + BODY)
    assert ">=3.99" in packhost("call", "s_version", toml=TOML).stderr


@pytest.mark.parametrize("wheels", ["uv"], indirect=True)
def test_a_script_with_another_sdk_serves_itself(packhost, config, wheels):
    run = f"import runpy, sys; sys.argv[1:] = ['old']; runpy.run_path({unruly.__file__!r}, run_name='__main__')"
    write_module(wheels, "mcp", "1.9", f"class Server:\n    def run(self):\n        {run}\n")
    (config.parent / "tools.py").write_text(block('dependencies = ["mcp<2"]') + "import mcp\nserver = mcp.Server()\n")
    assert "hello" in packhost("call", "s_echo", "text=hello", toml=TOML).stdout


def test_a_source_under_tool_uv_is_followed_or_refused(packhost, config, wheels):
    write_module(config.parent, "greeting", "0.5")
    source = "greeting = { path = 'greeting-0.5-py3-none-any.whl' }"
    (config.parent / "tools.py").write_text(block('dependencies = ["greeting"]', "[tool.uv.sources]", source) + BODY)
    done = packhost("call", "s_version", toml=TOML)
    assert ("0.5" if shutil.which("uv") else "only uv can follow") in done.stdout + done.stderr


def test_what_the_host_has_needs_no_installer(packhost, config, home, monkeypatch):
    monkeypatch.setenv("PATH", "")
    lines = ('requires-python = ">=3.9"', 'dependencies = ["pydantic>=2", "pyjwt[crypto]"]')
    (config.parent / "tools.py").write_text(block(*lines) + "import sys\ndef prefix() -> str:\n    return sys.prefix")
    assert packhost("call", "s_prefix", toml=TOML).stdout.strip() == sys.prefix


@pytest.mark.parametrize("save", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n"), "#!/bin/x\n{}# Hi\n".format])
def test_a_block_is_read_however_it_was_saved(tmp_path, save):
    text = block("dependencies = [", '  "a>1",  # é', "]", "", 'requires-python = ">=3.9"')
    (script := tmp_path / "s.py").write_bytes(save(text).encode())
    metadata = read_metadata(script)
    assert (list(map(str, metadata.dependencies)), str(metadata.python)) == (["a>1"], ">=3.9")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (block("dependencies = ["), "not valid"),
        (block('dependencies = "a"'), "list of strings"),
        (block('dependencies = ["--index-url=x"]'), "Expected package name"),
        (block('requires-python = "3.12"'), "Invalid specifier"),
        (block("") + "\n" + block(""), "only one"),
        ("# /// script\n# dependencies = []\nimport os\n", "end with"),
    ],
)
def test_a_broken_block_is_explained(tmp_path, text, cause):
    (script := tmp_path / "s.py").write_text(text)
    with pytest.raises(PackhostError, match=cause):
        read_metadata(script)
