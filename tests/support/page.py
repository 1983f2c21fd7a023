"""The real `packhost ui`, and a user who works it in real Chromium."""

import json
import re
import subprocess
import sys
import tomllib
from pathlib import Path

from playwright.sync_api import expect

from tests.support.wire import PACKHOST, TIMEOUT, Log, eventually

GALLERY = Path(__file__).parent.parent / "fixtures" / "gallery.py"
AXE = Path(sys.prefix, "node/node_modules/axe-core/axe.min.js")


def gallery_table(name="art", more=""):
    return f"[packs.{name}]\ncommand = {json.dumps(sys.executable)}\nargs = [{json.dumps(str(GALLERY))}]\n{more}\n"


def tables_of(file):
    return tomllib.loads(file.read_text(encoding="utf-8"))["packs"]


class Served:
    """One `packhost ui` process, with the link that it printed."""

    def __init__(self, *options, **popen):
        self._log = Log()
        streams = {"stdin": subprocess.DEVNULL, "stdout": self._log.file, "stderr": self._log.file}
        self.process = subprocess.Popen([*PACKHOST, "ui", *map(str, options)], **streams, **popen)

    def __enter__(self):
        found = eventually(lambda: re.search(r"is at ((http://[^/]+)\S+)\s", self.output()) or self.process.poll())
        assert isinstance(found, re.Match), self.output()
        self.link, self.origin = found.groups()
        return self

    def __exit__(self, *_):
        said = self.output()
        self.process.terminate()
        try:
            self.process.wait(TIMEOUT)
        finally:
            self.process.kill()
            self._log.close()
        assert "Traceback" not in said, said

    def output(self):
        return self._log.read()


class Visitor:
    """A tab, with short ways to do what a person does. It finds things by their roles and names, as a reader would."""

    def __init__(self, tab, served):
        self.tab, self.served, self.faults = tab, served, []
        self.main, self.dialog = tab.get_by_role("main"), tab.get_by_role("dialog")
        tab.set_default_timeout(TIMEOUT * 1000)
        expect.set_options(timeout=TIMEOUT * 1000)
        tab.on("pageerror", lambda error: self.faults.append(error.message))
        tab.on("console", lambda message: "Content Security" in message.text and self.faults.append(message.text))
        # A toast stays, so that a slow test cannot miss it. No timer has the id 0, so axe can safely clear that.
        tab.add_init_script("const wait = setTimeout; setTimeout = (work, ms) => ms > 5000 ? 0 : wait(work, ms);")
        answer = tab.goto(served.link)
        assert answer.status not in (401, 403), answer.text()

    def go(self, screen):
        self.tab.goto(f"{self.tab.url.partition('?')[0].rpartition('/')[0]}/{screen}")

    def follow(self, name, within=None):
        with self.tab.expect_navigation():
            (within or self.tab).get_by_role("link", name=name, exact=True).click()

    def press(self, name, within=None):
        (within or self.main).get_by_role("button", name=name, exact=True).click()

    def field(self, name):
        return self.tab.locator(f'[data-field="{name}"]')

    def fill(self, name, text):
        self.field(name).locator("input:not([type=hidden]), textarea").fill(text)

    def sees(self, text, within=None):
        expect(within or self.main).to_contain_text(text)

    def is_told(self, text):
        self.sees(text, self.tab.locator("#toasts, dialog[open]").filter(has_text=text))
        if self.dialog.is_visible():  # On a slow machine, even a quick task gets a dialog.
            self.press("Done", self.dialog)
        expect(self.tab.locator("[aria-busy]")).to_have_count(0)

    def agrees(self, question, button="Go on"):
        self.sees(question, self.dialog.locator(".question"))
        self.press(button, self.dialog)

    def finishes(self, text):
        """Close the dialog of a task that then leads to another screen."""
        self.sees(text, self.dialog)
        with self.tab.expect_navigation():
            self.press("Done", self.dialog)

    def row(self, pack):
        return self.tab.locator(f"#pack-{pack}")

    def choose(self, pack, action):
        self.row(pack).get_by_label(f"Actions for {pack}").click()
        self.press(action, self.row(pack))

    def check_accessibility(self):
        """Run axe-core in both themes, and see that a narrow window does not scroll sideways."""
        self.tab.evaluate(AXE.read_text(encoding="utf-8"))
        for theme, width in (("light", 1280), ("dark", 360)):
            self.tab.emulate_media(color_scheme=theme, reduced_motion="reduce")
            self.tab.set_viewport_size({"width": width, "height": 800})
            found = self.tab.evaluate("axe.run({resultTypes: ['violations']}).then((report) => report.violations)")
            faults = [(fault["id"], fault["nodes"][0]["html"]) for fault in found if fault["impact"] != "minor"]
            assert not faults, faults
            assert self.tab.evaluate("document.documentElement.scrollWidth") <= width, "It scrolls sideways."
        self.tab.set_viewport_size({"width": 1280, "height": 800})
