"""The tools work the same on a page that redefines what scripts rely on."""

import pytest

from tests.plugins.browser.site import ref
from tests.support.wire import eventually

PAGE = """<!doctype html><title>Shop</title><form><label>Name <input id=who></label>{fields}
<label><input type=checkbox> News</label><select aria-label=Size><option>S<option>L</select>
<button type=button id=go>Go</button></form><p id=out>Nothing</p><a href=/next>Next</a>
<table><tr><th>A<th>B<tr><td>1<td>2</table><div style="height: 3000px"></div>
<script>{{
    const later = setTimeout, out = document.getElementById("out"), who = document.getElementById("who");
    document.getElementById("go").onclick = () => later(() => out.innerText = "Hello " + who.value, 200);
}}</script><script>{script}</script>"""
GLOBALS = "Map Set WeakMap Promise Symbol JSON Array Object Reflect Proxy URL Node Element RegExp Math Number Error"
GLOBALS += " getComputedStyle MessageChannel requestAnimationFrame setTimeout performance eval Date Boolean CSS"
SCRIPTS = {
    "functions": "".join(f"function {name}() {{}};" for name in GLOBALS.split()),
    "constants": "".join(f"const {name} = 1;" for name in GLOBALS.split()),
    "methods": """{
        const { getOwnPropertyNames, getOwnPropertySymbols, getOwnPropertyDescriptor } = Object, doomed = [];
        const types = [Array, String, Map, Set, WeakMap, Promise, RegExp, Function, Element, Node, Document, Event];
        for (const owner of [...types.map(type => type.prototype), EventTarget.prototype, JSON, Reflect, Math, Object])
            for (const name of [...getOwnPropertyNames(owner), ...getOwnPropertySymbols(owner)])
                if (typeof getOwnPropertyDescriptor(owner, name).value === "function") doomed.push([owner, name]);
        for (let n = 0; n < doomed.length; n++) doomed[n][0][doomed[n][1]] = () => { throw "Redefined" };
    }""",
    "additions": "Object.prototype.get = Object.prototype.toJSON = Object.prototype.began = () => 'Wrong'",
    "fields": "",
}
FIELDS = "localName firstChild nextSibling matches role hasAttributes checkVisibility children contains title id"


@pytest.mark.parametrize("kind", SCRIPTS)
@pytest.mark.parametrize("is_framed", [False, True])
def test_a_page_that_redefines_things_changes_no_result(browser, show, site, kind, is_framed):
    fields = "".join(f"<input type=hidden name={name}>" for name in FIELDS.split()) if kind == "fields" else ""
    html = PAGE.format(script=SCRIPTS[kind], fields=fields)
    framed = f"<iframe height=500 src={site.add(html).replace('127.0.0.1', 'localhost')}></iframe>"
    page = show(framed if is_framed else html)
    values = {"textbox": "Ann", "checkbox": "true", "combobox": "L"}
    filled = browser.call("fill", fields=[{"ref": ref(page, role), "value": value} for role, value in values.items()])
    assert "[checked]" in filled
    clicked = browser.call("click", ref=ref(page, "button"))
    assert "Hello Ann" in clicked
    assert "Uncaught" not in page + filled + clicked
    assert "| 1 | 2 |" in browser.call("read")
    assert "[Next]" in browser.call("links")
    assert "Matching lines: 1." in browser.call("find", text="hel+o", regex=True)
    assert "Scrolled to 100 of" in browser.call("scroll", ref=ref(page, "link"), down=100)
    assert '{"a": ["Go"]}' in browser.call("evaluate", code="b => ({a: [b.innerText]})", ref=ref(page, "button"))
    assert "[3]" in browser.call("evaluate", code="[1 + 2]")
    assert not browser.result("tools/call", name="screenshot", arguments={"full_page": True}).get("isError")


def test_fields_that_hide_a_forms_own_properties_hide_none_of_its_content(browser, show):
    names = f"{FIELDS} nodeType getAttribute shadowRoot parentElement"
    fields = "".join(f"<input type=hidden name={name}>" for name in names.split())
    page = show(f"<form>{fields}<button type=button onclick='this.after(`Done`)'>Go</button></form><p>After")
    assert "Done" in browser.call("click", ref=ref(page, "button"))
    assert browser.call("read").split()[-4:-1] == ["Go", "Done", "After"]


@pytest.mark.parametrize("name", ["getAttribute", "hasAttribute", "parentElement", "parentNode", "assignedSlot"])
def test_a_form_is_filled_in_whatever_its_fields_are_named(browser, show, name):
    page = show(f"""<form><input aria-label=Name name={name}><select><option>S<option>L</select><input type=checkbox>
        <input aria-label=Locked readonly><button disabled>Off</button><div style="height: 2000px"></div>
        <button type=button onclick="this.after('Done')">Go</button></form>""")
    values = {"textbox": "Ann", "combobox": "L", "checkbox": "true"}
    browser.call("fill", fields=[{"ref": ref(page, role), "value": value} for role, value in values.items()])
    assert "Done" in browser.call("click", ref=ref(page, 'button "Go"'))
    browser.call("hover", ref=ref(page, "textbox"))
    assert "Ann L [x]" in " ".join(browser.call("read").split())
    assert "read-only" in browser.refused("type", ref=ref(page, "Locked"), text="x")
    assert "no such option" in browser.refused("select", ref=ref(page, "combobox"), values=["XL"])
    assert "disabled" in browser.refused("click", ref=ref(page, "Off"))


def test_data_is_dropped_on_a_page_with_its_own_map(browser, show):
    page = show("""<script>function Map() {}; function Set() {}; const URL = 1</script><main ondragover="return false"
        ondrop="this.append(' got ' + event.dataTransfer.getData('text')); return false">Bin</main>""")
    assert "got note" in browser.call("drag", data={"text/plain": "note"}, to=ref(page, "main"))


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("const same = [1]; [same, same, NaN, 2n, undefined]", "[[1], [1], NaN, 2, null]"),
        ("function () { return new Map([['a', new Set([1])]]) }", '{"a": [1]}'),
        ("({box: new DOMRect(1, 2, 3, 4)})", '{"box": {"x": 1, "y": 2, "width": 3'),
        ("new Proxy({a: 1}, {})", '{"a": 1}'),
        ("Promise.resolve([new Date(0), document.body])", '["1970-01-01T00:00:00.000Z", "<node>"]'),
    ],
)
def test_evaluate_encodes_what_scripts_return(browser, show, code, expected):
    page = show("<h1>Page</h1>")
    for arguments in ({}, {}, {"ref": ref(page, "heading")}):
        assert expected in browser.call("evaluate", code=code, **arguments)


def test_a_frame_is_followed_from_one_process_to_another(browser, show, site):
    far = site.add("<a href=URL>Back</a>".replace("URL", site.add("<h1>Home again</h1>")))
    near = site.add(f"<a href={far.replace('127.0.0.1', 'localhost')}>Away</a>")
    away = browser.call("click", ref=ref(show(f"<iframe src={near}></iframe>"), "link"))
    assert "Home again" in browser.call("click", ref=ref(away, 'link "Back"')) + browser.call("wait", text="Home")


def test_scrolling_a_stuck_frame_says_that_it_did_not_answer(browser, show, site):
    frame = site.add("""Frame<script>
        const get = path => { const request = new XMLHttpRequest(); request.open("GET", path, false); request.send();
            return request.status };
        setInterval(() => get("/switch") === 200 && get("/stuck?delay=600"), 1000)</script>""")
    page = show(f"<iframe src={frame.replace('127.0.0.1', 'localhost')}></iframe>")
    site.add("On", "/switch")
    eventually(lambda: "/stuck" in site.visits)
    assert "did not answer" in browser.refused("scroll", ref=ref(page, "iframe"), down=100)


def test_a_sandbox_without_scripts_can_be_filled_in(browser, show):
    page = show("<iframe sandbox srcdoc='<input>'></iframe>")
    assert ": typed" in browser.call("type", ref=ref(page, "textbox"), text="typed")


def test_a_result_that_comes_in_pieces_is_whole(browser, show):
    # Whatever comes before, the "x" puts the end of one piece inside a surrogate pair.
    show("<body><script>document.body.append(new Option(('😀'.repeat(3e5) + 'x').repeat(2)))</script>")
    assert "Matching lines: 1." in browser.call("find", text='😀x"')
    assert "Matching lines: 0." in browser.call("find", text="\ufffd")
