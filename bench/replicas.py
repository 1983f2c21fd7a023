"""Two replicas behind nginx, one of them killed under load: `python -m bench.replicas`. It needs `nginx` on PATH."""

import asyncio
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from bench.harness import NEW, OLD, PACKHOST, PROJECT, configure, describe_machine
from bench.network import free_port, listening, start_packhost
from tests.support.crowd import Refused, connect

TOKENS = 10
CLIENTS = 40
SECONDS = 4
CONFIG = "[packs.e]"


def start_nginx(stack: ExitStack, scratch: Path, replicas: list[int]) -> int:
    port, site = free_port(), (PROJECT / "examples/nginx.conf").read_text()
    for documented, actual in zip((8765, 8766, 8767), (port, *replicas), strict=True):
        site = site.replace(f":{documented};", f":{actual};")
    folders = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (scratch / "nginx.conf").write_text(f"daemon off; pid pid; events {{}} http {{ {folders}\n{site} }}")
    stack.enter_context(listening(["nginx", "-p", scratch, "-c", "nginx.conf", "-e", "stderr"], port))
    return port


async def keep_calling(port: int, era: str, token: str, name: str, until: float, counts: Counter) -> None:
    """As a real client does, it opens a new session when its own has gone."""
    while time.monotonic() < until:
        try:
            async with connect(port, era, token) as client:
                while time.monotonic() < until:
                    text = f"{name} at {time.monotonic()}"
                    assert await client.call("e_echo", text=text) == text
                    counts[era, "answered"] += 1
        except Refused as refusal:
            counts[era, f"HTTP {refusal.args[0]}"] += 1
        except ConnectionResetError:  # The replica died between a reply's head and its body.
            counts[era, "cut off"] += 1
    async with connect(port, era, token) as client:
        assert await client.call("e_echo", text=name) == name


async def load(port: int, tokens: list[str], victim: subprocess.Popen) -> Counter:
    counts, until = Counter(), time.monotonic() + SECONDS
    asyncio.get_running_loop().call_later(SECONDS / 2, victim.kill)
    callers = [((OLD, NEW)[n % 2], tokens[n // 2 % TOKENS], f"client {n}") for n in range(CLIENTS)]
    await asyncio.gather(*(keep_calling(port, *caller, until, counts) for caller in callers))
    return counts


def main(scratch: Path) -> None:
    describe_machine()
    with ExitStack() as stack:
        (victim, first), (_, second) = (start_packhost(stack, scratch, CONFIG) for _ in range(2))
        _, env = configure(scratch, CONFIG)
        create = [*PACKHOST, "token", "create"]
        tokens = [
            subprocess.check_output([*create, f"t{n}"], env=env, text=True, stderr=subprocess.DEVNULL).strip()
            for n in range(TOKENS)
        ]
        counts = asyncio.run(load(start_nginx(stack, scratch, [first.port, second.port]), tokens, victim))
    for (era, outcome), count in sorted(counts.items()):
        print(f"{era}  {outcome:<10} {count:,}")
    print(f"All {CLIENTS} clients were served after the kill, and no reply was crossed")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder).resolve())
