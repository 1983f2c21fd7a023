"""A snapshot that reuses the last one's work says what a snapshot from scratch would."""

import json
import os
import random

import pytest
from playwright.sync_api import sync_playwright

from packhost_browser import scripts
from packhost_browser.programs import find_browser
from packhost_browser.text.snapshot import patched
from tests.plugins.browser.site import LOOPBACK_ONLY, ref, table

PAGE = """<!doctype html><style id=sheet></style><base id=base href=/one/>
<main><ul id=list><li id=item><b id=word>Word</b> <a href=page>Link</a><li>Second</ul>
<section id=shelf><div id=box><header>Head</header><p id=deep>9<span id=cents>99</span></div></section></main>
<aside id=side></aside><div id=other></div>
<form id=form><fieldset id=group><input name=parentNode id=field><input type=checkbox id=tick>
<textarea id=area></textarea><select id=menu><option>A<option id=choice>B</select><button id=icon></button>
</fieldset></form>
<p><label id=label for=field>Name</label></p><p><label for=unseen>Styled</label></p><input type=radio id=unseen hidden>
<p><button aria-labelledby=caption>x</button></p><i id=caption hidden>Caption</i>
<details id=more><summary>More</summary><p>Inside</p></details>
<table><tr><th>Head<th id=corner>Corner</table><p><input list=towns><input id=code value=1234></p>
<div id=empty></div><canvas id=pad></canvas>
<div id=host><u id=slotted>Light</u></div><p><x-late id=late>Early</x-late></p>
<div style="position: relative"><p style="position: absolute; top: 0">Up
<p id=row style="position: absolute; top: 9px">Down</div><script>
host.attachShadow({mode: "open"}).innerHTML = "<p><slot>Fallback</slot></p><h2>Shadow</h2>";
const $ = Object.fromEntries(Array.from(document.querySelectorAll("[id]"), element => [element.id, element]));
function toggleRule(rule) {
    const { sheet } = $.sheet, index = (sheet.texts ??= []).indexOf(rule);
    if (index < 0) sheet.insertRule(rule, sheet.texts.push(rule) - 1);
    else sheet.deleteRule(index), sheet.texts.splice(index, 1);
}</script>"""
RULES = [
    "#word {display: none}",
    "#word {display: block}",
    "#item {visibility: hidden}",
    "#list {cursor: pointer}",
    "#box {content-visibility: hidden}",
    "#cents {vertical-align: super}",
    "#code {-webkit-text-security: disc}",
    "#icon::before {content: '+'}",
    "#empty {height: 50px}",
    "#pad {width: 10px}",
    "#row {margin-top: -90px}",
    "#unseen {display: block}",
]
CHANGES = [
    *(f"toggleRule({rule!r})" for rule in RULES),
    "$.word.firstChild.data += '!'",
    "$.list.prepend($.list.lastChild)",
    "$.list.append(Object.assign(document.createElement('li'), {innerText: 'New'}))",
    "($.box.parentNode === $.shelf ? $.other : $.shelf).append($.box)",
    "const link = $.list.appendChild(document.createElement('a')); link.href = '/'; link.replaceWith('!')",
    "$.word.ariaLabel += '!'",
    "$.field.value += '!'",
    "$.area.value += '!'",
    "$.tick.checked = !$.tick.checked",
    "$.unseen.checked = !$.unseen.checked",
    "$.choice.selected = !$.choice.selected",
    "$.group.disabled = !$.group.disabled",
    "$.label.append('!')",
    "$.caption.append('!')",
    "$.more.open = !$.more.open",
    "$.corner.before($.corner.previousSibling.localName === 'th' ? document.createElement('td') : '')",
    "$.side.innerHTML = $.side.innerHTML ? '' : '<datalist id=towns></datalist>'",
    "$.slotted.slot = $.slotted.slot ? '' : 'none'",
    "$.host.append('!')",
    "$.host.shadowRoot.lastChild.append('!')",
    "$.late.shadowRoot ?? $.late.attachShadow({mode: 'open'})",
    "$.base.href += 'deeper/'",
    "document.designMode = document.designMode === 'on' ? 'off' : 'on'",
]


class Library:
    """The scripts, in an isolated world of this name."""

    def __init__(self, page, name):
        self._devtools, self._lines, self._version = page.context.new_cdp_session(page), [], 0
        frame = self._devtools.send("Page.getFrameTree")["frameTree"]["frame"]["id"]
        self._world = self._devtools.send("Page.createIsolatedWorld", {"frameId": frame, "worldName": name})

    def run(self, code):
        request = {"expression": code, "contextId": self._world["executionContextId"], "returnByValue": True}
        reply = self._devtools.send("Runtime.evaluate", request)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def snapshot(self, *, afresh=False):
        """The lines without their refs, which depend on the snapshots before."""
        if afresh:
            self.run("delete globalThis[Symbol.for('packhost')]")
        self._version += 1
        request = {"nextRef": 1, "mask": "*", "depth": 0, "held": self._version - 1, "version": self._version}
        self.patch = self.run(f"({scripts.LIBRARY}).snapshot({json.dumps(request)})")["patch"]
        self._lines = patched(self._lines, self.patch)
        return [(depth, text.replace(f" [ref={ref}]", "")) for depth, ref, text in self._lines]


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_browser(os.environ), args=[LOOPBACK_ONLY]).new_page()


def test_no_change_is_missed(page, site):
    page.goto(site.add(PAGE))
    reusing, reference = Library(page, "reusing"), Library(page, "reference")
    before = reusing.snapshot()
    for change in CHANGES:
        page.evaluate(f"() => {{ {change} }}")
        assert before != reusing.snapshot() == reference.snapshot(afresh=True), change
        page.evaluate(f"() => {{ {change} }}")
        before = reusing.snapshot()
    chance = random.Random(1)
    for _ in range(40):
        changes = ";".join(chance.sample(CHANGES, 3))
        page.evaluate(f"() => {{ {changes} }}")
        assert reusing.snapshot() == reference.snapshot(afresh=True), changes


def test_the_work_and_the_patch_for_a_small_change_are_small(page, site):
    page.goto(site.add(table(200)))
    library = Library(page, "counted")
    library.run("var count = 0; const real = getComputedStyle; getComputedStyle = (...all) => (count++, real(...all))")
    library.snapshot()
    assert library.run("count") > 1000
    library.run("count = 0")
    page.evaluate("for (const row of [10, 190]) document.querySelectorAll('button')[row].click()")
    assert {"text: Sold 10", "text: Sold 190"} < {text for _, text in library.snapshot()}
    assert library.run("count") < 20
    assert len(library.patch) < 10


def test_a_menu_that_only_a_style_opens_is_reported(browser, show):
    page = show("<style>nav:not(:hover) a {display: none}</style><h1>Top</h1><nav>Menu <a href=/a>Entry</a></nav>")
    browser.call("hover", ref=ref(page, "heading"))
    assert 'link "Entry"' in browser.call("hover", ref=ref(page, "navigation"))
    assert 'Gone:\n- text: Menu\n- link "Entry"' in browser.call("hover", ref=ref(page, "heading"))


def test_a_line_that_has_not_changed_is_masked_once_it_is_known_for_a_password(browser, show):
    page = show("<p>Try tulip-season-9</p><input type=password value=first-guess-1>")
    assert "tulip" in page
    browser.call("type", ref=ref(page, "textbox"), text="tulip-season-9")
    assert "tulip" not in browser.call("snapshot")
