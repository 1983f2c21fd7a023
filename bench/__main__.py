"""Installs the peers, runs the same jobs on them and on packhost, checks the answers and prints the ratios.

A ratio above 1 is in packhost's favour. Each part also runs alone, as `python -m bench.PART`.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from bench.harness import PEERS, PROJECT, python_peer

PARTS = [
    "launch",
    "calls",
    "mounted",
    "network",
    "contention",
    "filesystem",
    "large_files",
    "git",
    "notes",
    "browser",
    "context",
    "store",
]


def main() -> int:
    parser = argparse.ArgumentParser("python -m bench", description=__doc__)
    parser.add_argument("--chart", type=Path, metavar="FILE", help="draw the ratios into this SVG or PNG file")
    chart = parser.parse_args().chart
    PEERS.mkdir(exist_ok=True)
    results, failed = PEERS / "results.jsonl", []
    results.unlink(missing_ok=True)
    for part in PARTS:
        print(f"\n== {part}", flush=True)
        environment = os.environ | {"BENCH_RESULTS": str(results)}
        if subprocess.call([sys.executable, "-m", f"bench.{part}"], cwd=PROJECT, env=environment):
            failed.append(part)
    if failed:
        print(f"\nFailed: {', '.join(failed)}", file=sys.stderr)
    elif chart:
        python = python_peer("matplotlib") / "python"
        subprocess.run([python, "-P", PROJECT / "bench/chart.py", results, chart], check=True)
    return bool(failed)


sys.exit(main())
