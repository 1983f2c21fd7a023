"""The browser pack against Playwright MCP, on the same Chromium: `python -m bench.browser [clicks|pages|form]`.

With `--wide`, each tool alone, on a page of the usual size and on one ten times that.
With `--rows 5000 50000`, the main tools on tables, lists and grids that long, and how long a trivial call waits.
"""

import base64
import json
import os
import re
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from bench.harness import Server, compare, configure, describe_machine, node_peer, packhost, report
from packhost_browser.programs import find_browser
from tests.plugins.browser.site import LOOPBACK_ONLY, Site, ref, table
from tests.support.wire import PACKHOST, Wire

PEER = "@playwright/mcp@0.0.88"
REPEATS = 5

COUNTER = "<button onclick='out.textContent = `Count ${++this.value}`'>Add</button><p id=out></p>"
FETCHER = """<button onclick="fetch('/data?delay=0.3').then(r => r.text()).then(t => out.append(t))">
Add</button><p id=out></p>"""
SVG = '<svg xmlns="http://www.w3.org/2000/svg"/>'
PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
MENU = f"<nav><ul>{''.join(f'<li><a href=/topic/{n}>Topic {n}</a>' for n in range(12))}</ul></nav>"
FORM = f"""<title>Order</title>{MENU}<main><h1>Order</h1><form action=/thanks>
{"".join(f"<p><label>{name} <input name={name}></label>" for name in ("Name", "Email", "Street", "City", "Phone"))}
<p><label>Country <select name=Country><option>Chile<option>Japan<option>Norway</select></label>
<p><label><input type=checkbox name=Terms> Terms</label> <label><input type=radio name=Express> Express</label>
<p><button>Send</button></form></main>"""


class Ours:
    target, select = "ref", "browser_select"

    def __init__(self, scratch: Path):
        settings = f'[packs.browser]\nuse = "playwright-browser"\nroots = ["."]\nbrowser_args = ["{LOOPBACK_ONLY}"]'
        self.server = packhost(scratch, settings)

    def call(self, tool: str, **arguments) -> str:
        return self.server.call(tool, **arguments)


class Theirs:
    target, select = "target", "browser_select_option"

    def __init__(self, scratch: Path, *options: str):
        config = scratch / "peer.json"
        config.write_text(json.dumps({"browser": {"launchOptions": {"args": [LOOPBACK_ONLY, "--disable-quic"]}}}))
        browser = ["--headless", "--isolated", "--no-sandbox", "--executable-path", find_browser(os.environ)]
        self.server = Server([node_peer(PEER) / "playwright-mcp", *browser, "--config", config, *options], cwd=scratch)
        self._scratch = scratch

    def call(self, tool: str, **arguments) -> str:
        """The reply, and the snapshot file that it points to."""
        reply = self.server.call(tool, **arguments)
        files = re.findall(r"\[Snapshot\]\((.+?)\)", reply)
        return reply + "".join((self._scratch / file).read_text(encoding="utf-8") for file in files)


def navigate(side, url: str, expected: str) -> None:
    assert expected in side.call("browser_navigate", url=url)


def click(side, button: str, expected: str) -> None:
    assert expected in side.call("browser_click", **{side.target: button})


def time_clicks(site: Site, sides: dict) -> None:
    site.add(" Count", "/data")
    for job, html, calls in [
        ("click, small page", COUNTER, 3),
        ("click, page with 200 rows", COUNTER + table(200), 1),
        ("click that starts a 300 ms fetch", FETCHER, 1),
    ]:
        url = site.add(html)
        buttons = {name: ref(side.call("browser_navigate", url=url), 'button "Add"') for name, side in sides.items()}
        jobs = {name: partial(click, side, buttons[name], "Count") for name, side in sides.items()}
        compare(job, jobs, rounds=6, calls=calls)


def time_pages(site: Site, sides: dict) -> None:
    def pictures(content: str | bytes, kind: str) -> str:
        return MENU + "".join(f"<img alt=Photo src={site.add(content, content_type=kind)}>" for _ in range(40))

    for job, html, expected, rounds in [
        ("navigate, a form", FORM, "Send", 30),
        ("navigate, 40 SVG pictures", pictures(SVG, "image/svg+xml"), "Photo", 12),
        ("navigate, 40 PNG pictures", pictures(PNG, "image/png"), "Photo", 12),
        ("navigate, 200 rows", table(200), "Item 9", 10),
        ("navigate, 2,000 rows", table(2000), "Item 9", 3),
    ]:
        jobs = {name: partial(navigate, sides[name], site.add(html), expected) for name in ("packhost", "peer")}
        compare(job, jobs, rounds=rounds, calls=1)


def fill_form(side, url: str) -> int:
    """Ten calls, and the bytes of their replies."""
    replies = [page := side.call("browser_navigate", url=url)]

    def act(tool: str, label: str, **arguments) -> None:
        replies.append(side.call(tool, **{side.target: ref(page, label)}, **arguments))

    for name in ("Name", "Email", "Street", "City", "Phone"):
        act("browser_type", f'textbox "{name}"', text=f"My{name}")
    act(side.select, "combobox", values=["Japan"])
    for label in ("checkbox", "radio", 'button "Send"'):
        act("browser_click", label)
    assert "Phone=MyPhone&Country=Japan&Terms=on&Express=on" in replies[-1]
    assert "Thank you" in replies[-1]
    return len("".join(replies).encode())


def weigh_form(site: Site, sides: dict) -> None:
    site.add(f"<title>Thanks</title>{MENU}<main><h1>Thank you</h1></main>", "/thanks")
    ours, theirs = (fill_form(sides[name], site.add(FORM)) for name in ("packhost", "peer"))
    report("ten-step form", {"packhost": ours, "peer": theirs}, "bytes")


def crowded_page(size: int) -> str:
    """Controls, then this many each of options, numbered items, table rows and console messages."""
    return f"""{COUNTER}<input aria-label=Name><input type=password value=dummy-pw><input type=file aria-label=File>
        <button onclick="out.append(prompt())">Ask</button><h1 draggable=true>Card</h1>
        <select>{"".join(f"<option>Choice {n}" for n in range(size))}</select>
        <ol>{"".join(f"<li>Step {n}" for n in range(size))}</ol>{table(size)}
        <script>for (let n = 0; n < {size}; n++) console.log("Message", n)</script>"""


def time_every_tool(side: Ours, site: Site, size: int) -> dict[str, float]:
    times = {}

    def step(tool: str, expected: str, label: str = "", **arguments) -> str:
        start = time.perf_counter()
        reply = side.call(f"browser_{tool}", **arguments)
        times[f"{tool} {label}"] = (time.perf_counter() - start) * 1000
        assert expected in reply, reply[:1000]
        return reply

    last = size - 1
    page = step("navigate", "Choice 0", url=site.add(crowded_page(size)))
    button, field, card = (ref(page, label) for label in ('button "Add"', "textbox", "heading"))
    step("snapshot", "Part 1 of")
    step("snapshot", "Part 2 of", "part 2", part=2)
    step("find", f"Open {last}", text=f"Item {last}")
    step("find", f"Matching lines: {size}.", "regex", text=r"\d kg", regex=True)
    step("read", "1. Step 0")
    step("read", "Part 2 of", "part 2", part=2)
    step("links", f"Links: {size}.")
    step("click", "Count 1", ref=button)
    step("type", ": Ann", ref=field, text="Ann")
    step("fill", ": Bob", fields=[{"ref": field, "value": "Bob"}])
    step("press", "focus is on", key="End")
    step("select", f'{last}" [selected]', ref=ref(page, "combobox"), values=[f"Choice {last}"])
    step("hover", "Nothing", ref=card)
    step("drag", "Nothing", ref=card, to=button)
    step("upload", "sample.txt", ref=ref(page, '"File"'), paths=["sample.txt"])
    side.call("browser_click", ref=ref(page, '"Ask"'))
    step("dialog", "Answer", accept=True, text="Answer")
    step("scroll", "Scrolled to 500", down=500)
    step("wait", "Nothing", text=f"Item {last}")
    step("evaluate", "Open 0", code="[...document.links].map(link => ({text: link.text, url: link.href}))")
    step("console", f"Message {last}")
    step("network", "GET 200")
    step("resize", "Nothing", width=1200 + len(str(size)), height=700)
    step("screenshot", "")
    step("screenshot", "stops at", "full page", full_page=True)
    step("save", "Saved to")
    step("tabs", "Stock")
    side.call("browser_navigate", url=site.add("Elsewhere"))
    step("back", "Choice 0")
    step("close", "No page")
    return times


def go_wide(scratch: Path) -> None:
    (scratch / "sample.txt").write_text("Sample")
    side = Ours(scratch)
    with Site() as site, side.server:
        side.call("browser_navigate", url=site.add("Warm"))
        usual, wide = (time_every_tool(side, site, size) for size in (500, 5000))
    for job, small in usual.items():
        print(f"{job:<24} 500 rows {small:6,.0f} ms   5,000 rows {wide[job]:6,.0f} ms ({wide[job] / small:.1f} times)")


def long_pages(rows: int) -> dict[str, str]:
    """The same rows, each with a link, a button and a field, in three kinds of markup."""
    cells = (
        "Item {0}",
        "{0} kg",
        "<a href=/item/{0}>Open {0}</a>",
        "<button onclick='this.after(`Sold {0}`)'>Sell</button>",
        "<input aria-label='Amount {0}' value={0}>",
    )
    shapes = {
        "table": ("<table>", f"<tr><td>{'<td>'.join(cells)}"),
        "list": ("<ul>", f"<li>{' '.join(cells)}"),
        "grid": (
            "<style>.row {display: grid; grid-template-columns: repeat(5, 1fr)}</style>",
            f"<div class=row><div>{'</div><div>'.join(cells)}</div></div>",
        ),
    }
    top = f"<!doctype html>{COUNTER}<select>{''.join(f'<option>Choice {n}' for n in range(REPEATS))}</select>"
    return {shape: top + start + "".join(map(row.format, range(rows))) for shape, (start, row) in shapes.items()}


def time_long_page(host: Wire, url: str, rows: int) -> None:
    def step(label: str, tool: str, turns: list[tuple[dict, str]]) -> str:
        """Make each call, with its arguments and expected text, and read a small file for as long as it runs."""
        times, waits = [], [0.0]
        for arguments, expected in turns:
            start = time.perf_counter()
            call = pool.submit(lambda given: (host.call(tool, **given), time.perf_counter()), arguments)
            while not wait([call], timeout=0.02).done:
                asked = time.perf_counter()
                host.call("fs_read", path="sample.txt")
                waits.append(time.perf_counter() - asked)
            reply, end = call.result()
            assert expected in reply, reply[:1000]
            times.append(end - start)
        print(f"  {label:<16} {statistics.median(times) * 1000:7,.0f} ms   a trivial call: {max(waits) * 1000:4.0f} ms")
        return reply

    turns, last = range(REPEATS), rows - 1
    host.call("navigate", url=url)
    while "complete" not in host.call("evaluate", code="document.readyState"):  # Loading may outlast navigate.
        time.sleep(1)
    with ThreadPoolExecutor(1) as pool:
        page = step("snapshot", "snapshot", [({}, "Part 1 of")] * REPEATS)
        add, choice, sell = ref(page, '"Add"'), ref(page, "combobox"), re.findall(r'"Sell" \[ref=(\w+)', page)
        step("click", "click", [({"ref": add}, f"Count {n + 1}") for n in turns])
        step("click in a row", "click", [({"ref": sell[n]}, f"Sold {n}") for n in turns])
        step("type", "type", [({"ref": ref(page, f'"Amount {n}"'), "text": "Ann"}, ": Ann") for n in turns])
        step("select", "select", [({"ref": choice, "values": [f"Choice {n}"]}, "[selected]") for n in reversed(turns)])
        step("scroll", "scroll", [({"down": 500}, "Scrolled to")] * REPEATS)
        step("find", "find", [({"text": f"Item {last}"}, f"Open {last}")] * REPEATS)
        step("read", "read", [({}, "[Open 9]")] * REPEATS)
        step("links", "links", [({}, f"Links: {rows}.")])


def go_long(scratch: Path, sizes: list[int]) -> None:
    settings = f'[packs.playwright-browser]\nprefix = false\nbrowser_args = ["{LOOPBACK_ONLY}"]\n'
    option, environment = configure(scratch, f'{settings}[packs.fs]\nuse = "filesystem"\nroots = ["."]')
    (scratch / "sample.txt").write_text("Sample")
    with Site() as site, Wire([*PACKHOST, "serve", *option], env=environment, cwd=scratch) as host:
        host.open().call("fs_read", path="sample.txt")
        for rows in sizes:
            for shape, html in long_pages(rows).items():
                print(f"A {shape} of {rows:,} rows")
                time_long_page(host, site.add(html), rows)
                host.call("close", tab="all")


def main(scratch: Path, chosen: list[str]) -> None:
    describe_machine()
    if "--wide" in chosen:
        go_wide(scratch)
        return
    if "--rows" in chosen:
        go_long(scratch, [int(size) for size in chosen[1:]] or [5000])
        return
    sides = {"packhost": Ours(scratch), "peer": Theirs(scratch), "no settle": Theirs(scratch, "--timeout-settle", "0")}
    with Site() as site, ExitStack() as servers:
        for side in sides.values():
            servers.enter_context(side.server)
        parts = {"clicks": time_clicks, "pages": time_pages, "form": weigh_form}
        for name in chosen or parts:
            parts[name](site, sides)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder), sys.argv[1:])
