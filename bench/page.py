"""The page's screens with 100 packs, 5,000 tools and a full call log: `python -m bench.page`."""

import json
import random
import statistics
import subprocess
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx2

from bench.harness import PACKHOST, configure, describe_machine, mounted, packhost
from bench.wide import SERVER, tools
from packhost.state.call_log import OLD_FILES, ROTATE_BYTES
from tests.support.page import Served
from tests.support.wire import eventually

SERVERS = 100
REPEATS = 9
SCREENS = {
    "packs": "5,000",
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
                times = [answer.elapsed.total_seconds() * 1000 for answer in answers]
                print(f"{screen:<58}{statistics.median(times):6.0f} ms, at worst {max(times):.0f} ms")


if __name__ == "__main__":
    describe_machine()
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
