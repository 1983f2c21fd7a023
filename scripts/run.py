"""Sets up .venv with all that a task needs, then runs the task. It needs only Python, pip and git.

python scripts/run.py demo     edit a file, commit it, write a note and read a web page, over one connection
python scripts/run.py test     lint, check types, layers and wheels, and run the tests; further words go to pytest
python scripts/run.py windows  run the tests marked `windows` under Wine; any further words go to pytest instead
python scripts/run.py bench    install the peers and time packhost against them; further words go to `python -m bench`
python scripts/run.py lock     write requirements.lock again from pyproject.toml; further words go to uv
"""

import hashlib
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

PROJECT = Path(__file__).resolve().parent.parent
VENV = PROJECT / ".venv"
BIN = VENV / ("Scripts" if os.name == "nt" else "bin")

# Each program, with the Debian package that provides it.
PRODUCT_PROGRAMS = {"chromium": "chromium"}
TEST_PROGRAMS = {
    "bwrap": "bubblewrap",
    "git-lfs": "git-lfs",
    "ssh-keygen": "openssh-client",
    "npm": "npm",
    "/usr/bin/rg": "ripgrep",
}
WINE_PROGRAMS = {
    "wine": "wine",
    "/usr/lib/wine/wine64": "wine64",
    "x86_64-w64-mingw32-gcc": "gcc-mingw-w64-x86-64-win32",
    "/bin/ip": "iproute2",
}
# The official conformance suite, a published MCP App, a server to install, two web apps' widgets, axe and Node.
NODE_PACKAGES = [
    "@modelcontextprotocol/conformance@0.2.0-alpha.12",
    "@modelcontextprotocol/server-basic-vanillajs@2.0.3",
    "@modelcontextprotocol/server-memory@2026.8.31",
    "ag-grid-community@36.3.0",
    "axe-core@4.14.1",
    "monaco-editor@0.58.0",
    "node@22",
]
# The store's tests serve these, with all that they need, from an index on loopback.
SERVER_WHEELS = ["mcp-server-time==2026.8.18"]


def run(program: str, *arguments: str) -> None:
    print("+", program, *arguments, flush=True)
    if status := subprocess.call(
        [shutil.which(program, path=BIN) or shutil.which(program) or program, *arguments], cwd=PROJECT
    ):
        sys.exit(status)


def install_packages() -> None:
    wanted = hashlib.sha256(b"".join((PROJECT / name).read_bytes() for name in ("pyproject.toml", "requirements.lock")))
    stamp = VENV / "installed"
    if not stamp.exists() or stamp.read_text() != wanted.hexdigest():
        if not BIN.exists():
            run(sys.executable, "-m", "venv", str(VENV))
        run("python", "-m", "pip", "install", "--quiet", "--requirement", "requirements.lock", "--editable", ".")
        stamp.write_text(wanted.hexdigest())


def install_programs(debian_packages: dict[str, str], *apt_options: str) -> None:
    """As root on Debian. Anywhere else the browser pack fetches a Chromium of its own if it finds none."""
    missing = [package for program, package in debian_packages.items() if not shutil.which(program)]
    if missing and shutil.which("apt-get") and os.geteuid() == 0:
        run("apt-get", "update", "-qq")
        run("apt-get", "install", "-qq", "--yes", *apt_options, *missing)


def install_node_packages() -> None:
    stamp = VENV / "node" / "installed"
    if not stamp.exists() or stamp.read_text() != " ".join(NODE_PACKAGES):
        run("npm", "install", "--silent", "--prefix", str(stamp.parent), *NODE_PACKAGES)
        stamp.write_text(" ".join(NODE_PACKAGES))


def download_server_wheels() -> None:
    stamp = VENV / "wheels" / "downloaded"
    if not stamp.exists() or stamp.read_text() != " ".join(SERVER_WHEELS):
        run(
            "python",
            "-m",
            "pip",
            "download",
            "--quiet",
            "--only-binary=:all:",
            f"--dest={stamp.parent}",
            *SERVER_WHEELS,
        )
        stamp.write_text(" ".join(SERVER_WHEELS))


def check_workflows() -> None:
    """With the actionlint on PATH, or else conda-forge's."""
    actionlint = shutil.which("actionlint") or str(VENV / "actionlint/bin/actionlint")
    if not shutil.which(actionlint) and shutil.which("micromamba"):
        options = ["--quiet", "--yes", "--override-channels", "--channel=conda-forge"]
        run("micromamba", "create", *options, f"--prefix={VENV / 'actionlint'}", "actionlint=1.7")
    if shutil.which(actionlint):
        run(actionlint, *map(str, PROJECT.glob(".github/workflows/*.yml")))
    else:
        print("The GitHub workflows are not checked, since neither actionlint nor micromamba is on PATH.")


def demo() -> None:
    install_packages()
    install_programs(PRODUCT_PROGRAMS)
    run("python", "examples/main_job.py")


def test(*pytest_arguments: str) -> None:
    install_packages()
    install_programs(PRODUCT_PROGRAMS | TEST_PROGRAMS)
    install_node_packages()
    download_server_wheels()
    run("ruff", "check", ".")
    run("ruff", "format", "--check", ".")
    run("mypy", "--strict")
    run("mypy", "--strict", "--platform=win32", "--cache-dir=.mypy_cache/win32")
    run("lint-imports", "--no-logo")
    check_workflows()
    run("python", "scripts/wheels.py")
    run("pytest", "--numprocesses=auto", *pytest_arguments)


def windows(*pytest_arguments: str) -> None:
    install_packages()
    install_programs(PRODUCT_PROGRAMS)
    install_programs(WINE_PROGRAMS, "--no-install-recommends")
    pytest = ["scripts/wine.py", "-m", "pytest", "-p", "no:cacheprovider"]
    if pytest_arguments:
        run("python", *pytest, *pytest_arguments)
        return
    # Collecting is slow under Wine, and xdist would do all of it in each worker. So two runs share the marked files.
    tests = sorted(PROJECT.glob("tests/**/test_*.py"))
    files = [file.relative_to(PROJECT).as_posix() for file in tests if b"mark.windows" in file.read_bytes()]
    commands = [[BIN / "python", *pytest, "-m", "windows", *half] for half in (files[::2], files[1::2])]
    print(f"+ the tests marked `windows` in {len(files)} files, under Wine", flush=True)
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(partial(subprocess.run, cwd=PROJECT, stdout=subprocess.PIPE), commands))
    sys.stdout.buffer.writelines(done.stdout for done in runs)
    sys.exit(any(done.returncode for done in runs))


def bench(*arguments: str) -> None:
    install_packages()
    install_programs(PRODUCT_PROGRAMS | TEST_PROGRAMS)
    run("python", "-m", "bench", *arguments)


def lock(*uv_arguments: str) -> None:
    options = ["--universal", "--python-version=3.11", "--no-header", "--no-annotate", "--quiet"]
    options += ["--group=dev", "--all-extras"]
    run("uv", "pip", "compile", "pyproject.toml", "--output-file=requirements.lock", *options, *uv_arguments)


if __name__ == "__main__":
    tasks = {task.__name__: task for task in (demo, test, windows, bench, lock)}
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("packhost needs Python 3.11 or later.")
    if len(sys.argv) < 2 or sys.argv[1] not in tasks:
        sys.exit(__doc__)
    tasks[sys.argv[1]](*sys.argv[2:])
