"""The page's screens with 100 packs, 5,000 tools and a full call log: `python -m bench.page`."""

import json
import random
import re
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx2

from bench.harness import PACKHOST, configure, describe_machine, mounted, packhost
from bench.wide import SERVER, tools
from packhost.state.call_log import OLD_FILES, ROTATE_BYTES
from packhost.ui.forms import Field
from tests.support.page import Served
from tests.support.wire import eventually

SERVERS = 100
REPEATS = 9
SCREENS = {
    "packs": f"s{SERVERS - 1}",
    "packs?q=s4": "s49",
    "pack?name=s50": "create_invoice",
    "settings?name=s50": "command",
    "grants?name=s50": "Confine",
    "tool?name=s50&tool=create_invoice": "owner",
    "setup": "Folders",
    "store": "filesystem",
    "approvals": "Nothing is waiting",
    "activity?span=Last+30+days": "Older",
    "activity?span=Last+30+days&tool=invoice&outcome=Failed": "_invoice",
    "changes": "No file",
}
"""Each screen, with a text that shows that it is whole."""


def fill_log(folder: Path) -> int:
    """Write as many calls as the log holds, spread over four weeks, and return their number."""
    chance, names, lines, size = random.Random(1), [tool["name"] for tool in tools()], [], 0
    start = datetime.now(UTC) - timedelta(days=28)
    while size < (OLD_FILES + 1) * ROTATE_BYTES * 0.99:
        pack = f"s{chance.randrange(SERVERS)}"
        record = {
            "time": (start + timedelta(seconds=12 * len(lines))).isoformat(timespec="milliseconds"),
            "caller": f"local/{chance.randrange(500):016x}",
            "client": "bench",
            "method": "tools/call",
            "pack": pack,
            "tool": f"{pack}_{chance.choice(names)}",
            "arguments": {"id": str(len(lines))},
            "decision": "allowed",
            "ms": round(chance.expovariate(0.05), 1),
            "outcome": "error" if chance.random() < 0.05 else "ok",
        }
        lines.append(json.dumps(record, separators=(",", ":")) + "\n")
        size += len(lines[-1])
    folder.mkdir(parents=True, exist_ok=True)
    share = len(lines) // (OLD_FILES + 1) + 1
    for number, name in enumerate([*(f"calls.{old:08}.jsonl" for old in range(1, OLD_FILES + 1)), "calls.jsonl"]):
        (folder / name).write_text("".join(lines[number * share : (number + 1) * share]))
    return len(lines)


def report(job: str, answers: list[httpx2.Response]) -> None:
    times = [answer.elapsed.total_seconds() * 1000 for answer in answers]
    print(f"{job:<58}{statistics.median(times):6.0f} ms, at worst {max(times):.0f} ms")


def measure_changes(http: httpx2.Client, home: httpx2.URL, origin: str, config: Path) -> None:
    """Time a switch, a save and an edit by hand, with the first screen after each."""
    form = http.get(home.join("settings?name=s50")).text
    headers = {"Origin": origin, "X-CSRF-Token": re.findall(r'csrf-token" content="(.*?)"', form)[0]}
    # A field with no controls and this stamp counts as untouched.
    untouched = {f"{name} was": Field(name, "pairs").stamp for name in re.findall(r'data-field="(\w+)"', form)}
    untouched |= {"command is": "-", "command was": Field("command", value="-").stamp}
    answers = defaultdict[str, list[httpx2.Response]](list)

    def post(job: str, address: str, data: dict[str, str] | None = None) -> None:
        answers[job].append(answer := http.post(home.join(address), headers=headers, data=data))
        assert answer.json()["outcome"] == "done", answer.text
        answers["The first screen after a change"].append(http.get(home))

    for turn in range(REPEATS + 1):
        post("Switching a pack", f"switch?name=s49&to={'on' if turn % 2 else 'off'}")
        typed = {key: text for key, text in untouched.items() if key != "timeout was"} | {"timeout is": f"{turn + 40}"}
        post("Saving a form", "settings?name=s50", typed)
        text = config.read_text()
        assert f"timeout = {turn + 40}" in text
        config.write_text(f"{text}\n[packs.off{turn}]\nenabled = false\n")
        answers["The first screen after an edit by hand"].append(answer := http.get(home))
        assert f"off{turn}" in answer.text
    for job, each in answers.items():
        report(job, each)


def main(scratch: Path) -> None:
    (scratch / "tools.json").write_text(json.dumps(tools()))
    option, env = configure(scratch, toml := "".join(mounted(f"s{n}", SERVER) for n in range(SERVERS)))
    env |= dict.fromkeys(("HOME", "USERPROFILE"), str(scratch))
    subprocess.run([*PACKHOST, "list", *option], env=env, capture_output=True, check=True)
    print(f"{fill_log(scratch / 'packhost/state/log'):,} calls in the log")
    began = time.perf_counter()
    with (
        Served("--no-open", *option, env=env) as served,
        httpx2.Client(follow_redirects=True, timeout=60, trust_env=False) as http,
    ):
        home = http.get(served.link).url
        print(f"{'From the launch to a first screen':<58}{time.perf_counter() - began:6.2f} s")
        eventually(lambda: "Reading the call log" not in http.get(home.join("activity")).text)
        print(f"{'From the launch until the log is read':<58}{time.perf_counter() - began:6.2f} s")
        with packhost(scratch, toml):  # A client's host, whose state the screens show.
            for screen, expected in SCREENS.items():
                answers = [http.get(home.join(screen)) for _ in range(REPEATS)]
                assert all(expected in answer.text for answer in answers), screen
                report(screen, answers)
            assert int(re.findall(r"Tools</dt><dd>([\d,]+)", http.get(home).text)[0].replace(",", "")) >= 5000
            measure_changes(http, home, served.origin, Path(option[-1]))


if __name__ == "__main__":
    describe_machine()
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
