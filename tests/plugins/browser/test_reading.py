import base64
import re
import struct
from pathlib import Path

import pytest

from tests.plugins.browser.site import ref, table


def picture_size(browser, **arguments):
    image = browser.result("tools/call", name="screenshot", arguments=arguments)["content"][0]
    assert image["mimeType"] == "image/png"
    return struct.unpack(">II", base64.b64decode(image["data"])[16:24])


def test_navigate_returns_the_snapshot(browser, show, site):
    page = show("<title>Home</title><h1>Hello</h1><button>Go</button><a href=/docs/a>Docs</a>")
    assert f"Home <{site.url}/page0>" in page
    assert re.search(r'- button "Go" \[ref=e\d+\]', page)
    assert "- /url: /docs/a" in page
    assert browser.call("snapshot") == page


def test_navigate_can_leave_the_snapshot_out(browser, site):
    url = site.add(f"<title>Prices</title>{table(50)}")
    reply = browser.call("navigate", url=url, no_snapshot=True)
    assert (f"Prices <{url}>" in reply, "Item" in reply) == (True, False)
    assert "Sold 7" in browser.call("click", ref=ref(browser.call("find", text="Item 7"), 'button "Sell"'))
    assert "404" in browser.call("navigate", url=f"{site.url}/missing", no_snapshot=True)


def test_a_page_that_fails_says_how(browser, site):
    assert "HTTP status 404" in browser.call("navigate", url=f"localhost:{site.server_port}/missing")
    assert "ERR_INVALID_REDIRECT" in browser.refused("navigate", url=f"{site.url}/?to=http://")
    assert "not a valid address" in browser.refused("navigate", url="http://localhost:port/")
    assert "Fine" in browser.call("navigate", url=site.add("Fine"))


def test_a_large_page_comes_in_parts_whose_refs_all_hold(browser, show):
    first = show(table(2000))
    parts = int(re.search(r"Part 1 of (\d+)\.", first)[1])
    last = browser.call("snapshot", part=parts)
    assert max(len(first), len(last)) < 19_000
    assert "Open 1999" in last
    assert "Sold 0" in browser.call("click", ref=ref(first, "button"))
    assert len(browser.call("click", ref=ref(last, "button"))) < 500
    assert f"1 to {parts}" in browser.refused("snapshot", part=parts + 1)


def test_find_gives_the_row_around_a_match(browser, show):
    show(table(300))
    found = browser.call("find", text="ITEM 299")
    assert "Matching lines: 1." in found
    assert "Item 298" not in found
    assert "Sold 299" in browser.call("click", ref=ref(found, "button"))
    assert "Matching lines: 10." in browser.call("find", text=r"\b28\d kg", regex=True)
    assert "Invalid regular expression" in browser.refused("find", text="(", regex=True)


def test_a_snapshot_of_one_element_keeps_the_other_refs(browser, show):
    page = show("<nav><a href=/a>Away</a></nav><button onclick='this.after(`Hit`)'>Go</button>")
    part = browser.call("snapshot", ref=ref(page, "navigation"))
    assert "Away" in part
    assert "button" not in part
    assert "Hit" in browser.call("click", ref=ref(page, "button"))


def test_read_gives_what_is_drawn_as_markdown(browser, show, site):
    show("""<h1>Title</h1><p>Some <b>bold</b> a_b &lt;i&gt; <a href=more>text</a></p><p hidden>Hidden</p>
        <ul><li>One<li>Two</ul><table><tr><th>A<th>B<tr><td>1<td>2</table><pre>x  = 1</pre>
        <x-card><template shadowrootmode=open><h2>Shadow <slot></slot></h2></template>slotted</x-card>
        <iframe srcdoc="<p>Framed"></iframe><iframe hidden srcdoc="<p>Hidden"></iframe><script>"Hidden"</script>""")
    text = browser.call("read")
    for part in ["# Title", f"Some **bold** a_b <i> [text]({site.url}/more)", "- One\n- Two", "| 1 | 2 |", "x  = 1"]:
        assert part in text
    assert "## Shadow slotted" in text
    assert "Framed" in text
    assert "Hidden" not in text


def test_two_calls_give_all_the_links_of_a_page_that_script_renders(browser, show, site):
    site.add(
        """<a href=about>About</a><a href=/about>Again</a><a href=//example.com/x hidden>In a menu</a>
        <a href="https://social.example/us"><img alt=Social></a><a href="javascript:void 0">Script</a>
        <a href="mailto:a@example.com">Mail</a><iframe srcdoc="<a href=/framed>Framed</a>"></iframe>""",
        "/data",
    )
    show("""<main></main><div id=host></div><script>
        host.attachShadow({mode: "open"}).innerHTML = "<a href=?page=2>Next</a>";
        fetch("/data?delay=0.1").then(r => r.text())
            .then(html => document.querySelector("main").innerHTML = html)</script>""")
    assert re.findall(r"- \[(.*)\]\((.*)\)", browser.call("links")) == [
        ("About", f"{site.url}/about"),
        ("In a menu", "http://example.com/x"),
        ("Social", "https://social.example/us"),
        ("Mail", "mailto:a@example.com"),
        ("Next", f"{site.url}/page1?page=2"),
        ("Framed", f"{site.url}/framed"),
    ]


def test_a_lone_surrogate_is_replaced(browser, show):
    page = show(r"<p id=p></p><a href=/ id=a></a><script>document.title = p.textContent = a.text = 'x\ud83d'</script>")
    for reply in (page, browser.call("read"), browser.call("links"), browser.call("evaluate", code="p.textContent")):
        assert "x\ufffd" in reply


def test_a_page_in_another_encoding_is_read(browser, site):
    url = site.add("<h1>你好</h1>".encode("gbk"), content_type="text/html; charset=gbk")
    assert 'heading "你好"' in browser.call("navigate", url=url)


def test_evaluate_gives_the_value_and_what_changed(browser, show):
    page = show("<h1>Old</h1><p>Text</p>")
    assert '{"sum": [3, "é"]}' in browser.call("evaluate", code="({sum: [1 + 2, 'é']})")
    reply = browser.call("evaluate", code="async h => h.textContent += 'er'", ref=ref(page, "heading"))
    assert '\n"Older"\n' in reply
    assert 'heading "Older"' in reply
    assert "nope is not defined" in browser.refused("evaluate", code="nope")
    assert "contains itself" in browser.refused("evaluate", code="const a = {}; a.a = a")
    assert len(browser.call("evaluate", code="'x'.repeat(1e6)")) < 13_000


@pytest.mark.usefixtures("fresh_context")
def test_console_messages_by_level(browser, show):
    page = show("<script>console.debug('detail'); console.log('note', 1); console.error('bad'); missing()</script>")
    assert "Uncaught error: missing is not defined" in page
    messages = browser.call("console")
    assert "[log] note 1" in messages
    assert "missing is not defined" in messages
    assert "detail" not in messages
    assert "note" not in browser.call("console", level="error")


@pytest.mark.usefixtures("fresh_context")
def test_requests_are_listed_and_shown_in_full(browser, show, site):
    site.add('{"ok": true}', "/api", content_type="application/json")
    site.add("", "/style.css", content_type="text/css")
    show("""<link rel=stylesheet href=/style.css><img src=/lost.png><script>
        fetch("/api", {method: "POST", body: "question",
            headers: {Authorization: "Bearer dummy", "X-TokenId": "dummy"}})
            .then(reply => reply.json())</script>""")
    listing = browser.call("network")
    assert f"GET 404 image {site.url}/lost.png" in listing
    assert "style.css" not in listing
    assert "style.css" in browser.call("network", filter="CSS")
    request = browser.call("network", number=int(re.search(r"(\d+)\. POST 200", listing)[1]))
    assert "question" in request
    assert '{"ok": true}' in request
    assert "dummy" not in request


@pytest.mark.usefixtures("fresh_context")
def test_screenshots_of_the_viewport_an_element_and_the_page(browser, show):
    page = show("<body style='margin: 0; height: 9000px'><button style='width: 80px; height: 30px'>Go</button>")
    browser.call("resize", width=400, height=300)
    assert picture_size(browser) == (400, 300)
    assert picture_size(browser, ref=ref(page, "button")) == (80, 30)
    assert picture_size(browser, full_page=True) == (400, 8000)


@pytest.mark.usefixtures("fresh_context")
def test_resize_reaches_media_queries(browser, show):
    show("""<style>h1, h2 {display: none} @media (width < 500px) {h1 {display: block}}
        @media (prefers-color-scheme: dark) {h2 {display: block}}</style><h1>Narrow</h1><h2>Dark</h2>""")
    assert "Narrow" in browser.call("resize", width=400, height=300)
    assert "Dark" in browser.call("resize", media=["dark"])
    browser.call("resize", media=[])
    assert "Dark" not in browser.call("snapshot")
    assert "both" in browser.refused("resize", width=400)


def test_the_page_is_saved_as_pdf_or_png(browser, show, folders):
    show("<title>../Report: 1</title><h1>Report</h1>")
    for format, magic in [("pdf", b"%PDF"), ("png", b"\x89PNG")]:
        saved = Path(re.search(r"Saved to (.*)", browser.call("save", format=format))[1])
        assert saved.parent == folders / "downloads"
        assert saved.read_bytes().startswith(magic)


def test_the_prompts_name_the_page(browser):
    for name in ("sort_links", "check_page"):
        [message] = browser.result("prompts/get", name=name, arguments={"url": "http://localhost/a"})["messages"]
        assert "http://localhost/a" in message["content"]["text"]


def test_a_deeply_nested_page_is_read(browser, show, site):
    show("<div>x" * 500 + "<a href=/end><b>End</b></a>")
    text = browser.call("read")
    assert text.count("x") == 500
    assert f"[End]({site.url}/end)" in text


def test_a_library_that_changes_how_arrays_encode_changes_nothing(browser, show, site):
    show("<script>Array.prototype.toJSON = function () { return `[${this}]` }</script><a href=/a>Home</a>")
    assert f"[Home]({site.url}/a)" in browser.call("links")


def test_read_gives_the_labels_of_a_chart(browser, show):
    show("<svg><style>text {}</style><text y=20>Sales</text><text y=40>42</text></svg>")
    assert browser.call("read").split()[-3:-1] == ["Sales", "42"]


@pytest.mark.usefixtures("fresh_context")
def test_logs_say_when_they_have_dropped_entries(browser, show):
    show("<script>console.error('first'); for (let n = 0; n < 300; n++) console.log(n)</script>")
    assert "Earlier ones may be gone" in browser.call("console", level="error")
    assert "no longer kept" not in browser.call("network")
    browser.call("evaluate", code="Promise.all(Array.from({length: 500}, () => fetch('/'))).then(() => 0)")
    assert "no longer kept" in browser.call("network", filter="page0")


def test_a_page_with_nothing_to_read_says_so(show):
    assert "take a screenshot" in show("<body style='background: red'>")


def test_errors_do_not_push_out_other_news(browser, site):
    url = site.add("".join(f"<script>throw Error({number})</script>" for number in range(20)) + "<input type=file>")
    page = browser.call("navigate", url=url)
    storm = "input => { input.click(); for (let n = 0; n < 20; n++) setTimeout(() => { throw Error(n) }, 200) }"
    assert "file chooser is open" in browser.call("evaluate", code=storm, ref=ref(page, "button"))


@pytest.mark.parametrize("words", ["😀", "<untrusted-page"])
def test_no_reply_is_so_long_that_the_host_cuts_it_again(browser, show, words):
    noise = f"""document.title = {words!r}.repeat(3000); location.hash = document.title;
        for (let n = 0; n < 20; n++) {{
            setTimeout(() => {{ throw Error(n + document.title) }});
            const link = Object.assign(document.createElement("a"), {{href: `/${{n}}`, text: document.title}});
            document.body.append(link), console.log(link.text);
        }}
        document.title"""
    show("<h1>Loud</h1>")
    replies = [browser.call("evaluate", code=noise), browser.call("find", text=words[1:] or words)]
    replies += map(browser.call, ["snapshot", "read", "links", "console", "tabs"])
    assert not [reply[-300:] for reply in replies if "host_more" in reply or len(reply.encode()) > 40_000]
