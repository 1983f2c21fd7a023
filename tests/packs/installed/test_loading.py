"""Finding, importing and starting installed packs."""

import json
import os

import pytest

from tests.support.wire import eventually

pytestmark = pytest.mark.usefixtures("sample")

HEADER = "from mcp.server.mcpserver import MCPServer\nfrom packhost import hookimpl\n"
FAILING_LIFESPAN = f"""{HEADER}
from contextlib import asynccontextmanager

@asynccontextmanager
async def lifespan(server):
    raise OSError("no database")
    yield

@hookimpl
def packhost_server():
    return MCPServer(lifespan=lifespan)
"""
BROKEN = {
    "No module named 'absent'": "import absent",
    "SystemExit": "raise SystemExit(1)",
    "has no function packhost_server": "nothing = 0",
    "packhost_sever": f"{HEADER}@hookimpl\ndef packhost_sever(): ...",
    "setings": f"{HEADER}@hookimpl\ndef packhost_server(setings): ...",
    "hooks are synchronous": f"{HEADER}@hookimpl\nasync def packhost_server(): ...",
    "must return an MCPServer": f"{HEADER}@hookimpl\ndef packhost_server(): return 1",
    "no database": FAILING_LIFESPAN,
}


def test_broken_packs_are_reported_by_name_and_the_rest_work(serve, install, packhost):
    causes = {f"bad{number}": cause for number, cause in enumerate(BROKEN)}
    for name, cause in causes.items():
        install(name, BROKEN[cause])
    toml = "".join(f"[packs.{name}]\n" for name in [*causes, "sample"])

    wire = serve(toml)
    assert wire.call("sample_echo", text="fine") == "fine"
    report = json.loads(packhost("doctor", "--json", toml=toml).stdout)
    for pack, (name, cause) in zip(report["packs"], causes.items(), strict=False):
        message = wire.error("tools/call", name=f"{name}_anything")["message"]
        assert f'"{name}" is not available' in message
        assert cause in message
        assert f"[{name}] ERROR" in wire.stderr()
        assert (pack["namespace"], pack["status"]) == (name, "failed")
        assert cause in pack["problems"][0]
    assert report["packs"][-1]["status"] == "ok"


def test_a_pack_that_hangs_holds_up_no_other(serve, install):
    install("stuck", "import time; time.sleep(600)")
    wire = serve("[packs.stuck]\ntimeout = 3\n[packs.sample]")
    assert wire.call("sample_echo", text="fine") == "fine"
    eventually(lambda: "[stuck] ERROR: It did not start within 3 s" in wire.stderr())
    assert wire.leave() == 0


def test_two_distributions_with_one_name_are_both_reported(packhost, install):
    install("sample", "raise AssertionError('imported')", distribution="rival")
    doctor = packhost("doctor", toml="[packs.sample]")
    assert 'rival 1.0 and sample_pack 1.0 both claim the name "sample"' in doctor.stdout
    assert "noise at import" not in doctor.stderr


@pytest.mark.parametrize(("specifier", "status"), [(">=0.1", 0), (">=99", 1)])
def test_a_pack_for_another_host_version_is_refused_before_import(packhost, sample, specifier, status):
    with (sample.parent / "sample_pack-1.0.dist-info/METADATA").open("a") as metadata:
        metadata.write(f"Requires-Dist: packhost{specifier}; extra == 'host'\n")
    doctor = packhost("doctor", toml="[packs.sample]")
    assert doctor.returncode == status
    assert ("sample_pack 1.0 is made for packhost>=99" in doctor.stdout) == bool(status)
    assert ("noise at import" in doctor.stderr) != bool(status)


def test_a_name_that_a_pack_defines_twice_is_reported(packhost):
    assert "Tool already exists: echo" in packhost("doctor", toml="[packs.sample]\nextra_tools = ['echo']").stdout


def test_a_misspelt_pack_gets_a_suggestion(packhost):
    assert 'Did you mean "filesystem"?' in packhost("doctor", toml="[packs.fs]\nuse = 'filesytem'").stdout


def test_only_enabled_packs_are_imported(packhost, install):
    for name in ("disabled", "unnamed"):
        install(name, "print('imported after all')")
    doctor = packhost("doctor", toml="[packs.sample]\n[packs.disabled]\nenabled = false")
    assert doctor.returncode == 0
    assert "imported after all" not in doctor.stderr


def test_a_cached_pack_is_imported_on_first_use(serve):
    first = serve("[packs.sample]").tools()
    wire = serve("[packs.sample]")
    assert wire.tools() == first
    assert "Say hello." in wire.greeting["instructions"]
    assert "noise at import" not in wire.stderr()
    wire.call("sample_echo", text="")
    assert "noise at import" in wire.stderr()


def test_the_cache_never_outlives_an_edit(serve, sample):
    serve("[packs.sample]").tools()
    assert "sample_added" in serve("[packs.sample]\nextra_tools = ['added']").tools()
    sample.write_text(sample.read_text().replace("def echo(", "def repeat("))
    assert "sample_repeat" in serve("[packs.sample]").tools()


def test_a_damaged_or_unwritable_cache_is_harmless(serve, home, monkeypatch):
    expected = serve("[packs.sample]").tools()
    for listing in (home / "packhost/cache/listings").iterdir():
        listing.write_text('{"tools": [')
    assert serve("[packs.sample]").tools() == expected
    monkeypatch.setenv("PACKHOST_HOME", os.fspath(listing))
    assert serve("[packs.sample]").tools() == expected


def test_no_tool_can_change_the_code_of_an_enabled_pack(serve, install):
    site = install("sample").parent
    wire = serve(f"[packs.fs]\nuse = 'filesystem'\nroots = ['{site}']\n[packs.sample]")
    for name in ("sample_pack.py", "sitecustomize.py"):
        assert "protected" in wire.refused("fs_write", path=name, content="")
    wire.call("fs_write", path="other.py", content="")
