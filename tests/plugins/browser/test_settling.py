import pytest

from tests.plugins.browser.site import ref

BUSY = "still busy"
LATER = {
    "fetch": "fetch('/data?delay=0.3').then(reply => reply.text()).then(done)",
    "two fetches": "fetch('/data?delay=0.1').then(() => fetch('/data?delay=0.2')).then(r => r.text()).then(done)",
    "fetch that is never read": "fetch('/data?delay=0.1').then(() => done('Result'))",
    "timer": "setTimeout(done, 300, 'Result')",
    "timer behind a long task": """setTimeout(done, 700, 'Result');
        setTimeout(() => { for (const end = Date.now() + 500; Date.now() < end;); })""",
    "debounced fetch": "setTimeout(async () => done(await (await fetch('/data?delay=0.1')).text()), 200)",
    "interval": "let n = 0, id = setInterval(() => ++n < 6 ? done(n) : done('Result', clearInterval(id)), 40)",
    "interval that blinks": """let n = 0, id = setInterval(() => {
        out.style.visibility = ++n % 2 ? 'hidden' : '';
        if (n > 5) done('Result', clearInterval(id));
    }, 40)""",
    "interval that also blinks a caret": """let n = 0, id = setInterval(() => {
        out.className = 'cursor', out.style.opacity = ++n % 2;
        n < 6 ? done(n) : done('Result', clearInterval(id));
    }, 40)""",
    "animation frames": "requestAnimationFrame(() => requestAnimationFrame(() => done('Result')))",
    "animation": "out.animate({opacity: [0, 1]}, 200).onfinish = () => done('Result')",
    "navigation": "setTimeout(() => location = '/data?delay=0.2', 50)",
    "popup": "setTimeout(() => open('/data?delay=0.2'), 50)",
}


def button(script):
    return f"""<button>Go</button><p id=out>Nothing</p><script>
        const done = text => out.textContent = text;
        document.querySelector("button").onclick = () => {{ {script} }}</script>"""


@pytest.mark.parametrize("work", LATER)
def test_a_click_returns_with_the_result_of_what_it_started(browser, show, site, work):
    site.add("Result", "/data", cache_control="no-store")
    reply = browser.call("click", ref=ref(show(button(LATER[work])), "button"))
    assert "Result" in reply
    assert BUSY not in reply


def test_a_page_that_script_renders_is_whole_in_the_first_reply(show, site):
    site.add("<h1>Rendered</h1>", "/data")
    site.add("fetch('/data?delay=0.2').then(r => r.text()).then(html => document.body.innerHTML = html)", "/app.js")
    assert 'heading "Rendered"' in show("<body><script async src='/app.js?delay=0.1'></script>")


def test_work_that_never_ends_holds_up_one_action_and_no_later_one(browser, show):
    page = show(
        button(
            """fetch('/?delay=600');
        (async () => { for (;;) done(await new Promise(wake => setTimeout(wake, 50, Date.now()))) })()"""
        )
        + "<h1>Title</h1>"
    )
    assert BUSY in browser.call("click", ref=ref(page, "button"))
    assert BUSY not in browser.call("click", ref=ref(page, "heading"))


def test_clocks_idle_loops_and_spinners_are_not_waited_for(show):
    page = show("""<p id=clock>Time</p><script>
        setInterval(() => clock.textContent = Date.now(), 1000);
        setInterval(() => {}, 20);
        (function draw() { requestAnimationFrame(draw) })();
        setTimeout(() => clock.remove(), 60000);
        clock.animate({opacity: [0, 1]}, {duration: 100, iterations: Infinity})</script>""")
    assert BUSY not in page


def test_an_editors_blinking_caret_is_not_waited_for(browser, show):
    blink = "setInterval(() => caret.style.visibility = caret.style.visibility ? '' : 'hidden', 50)"
    page = show(button(f"{blink}; setTimeout(done, 300, 'Result')") + "<div id=caret class=cursor></div>")
    reply = browser.call("click", ref=ref(page, "button"))
    assert "Result" in reply
    assert BUSY not in reply


def test_a_page_whose_leftovers_never_load_is_still_shown(show):
    page = show("<h1>Ready</h1><img src='/?delay=600'><iframe src='/frame?delay=600'></iframe>")
    assert 'heading "Ready"' in page
    assert BUSY in page


def test_a_lazy_frame_is_read_once_it_is_scrolled_to(browser, show, site):
    page = show(f"<div style='height: 20000px'></div><iframe loading=lazy src={site.add('<h2>Far</h2>')}></iframe>")
    assert BUSY not in page
    assert "Far" in browser.call("scroll", ref=ref(page, "iframe"))


def test_a_slow_next_page_is_no_failure(browser, show, site):
    page = show(f"<a href='{site.add('<h1>At last</h1>')}?delay=600'>Next</a>")
    assert "not answered yet" in browser.call("click", ref=ref(page, "link"))
    site.closing.set()
    assert "At last" in browser.call("snapshot")


def test_wait_for_text_to_come_and_go(browser, show):
    page = show(button("setTimeout(done, 1300, 'Result')"))
    browser.call("click", ref=ref(page, "button"))
    assert "Result" in browser.call("wait", text="result", gone="Nothing")
    assert '"Never" has not appeared' in browser.refused("wait", text="Never", seconds=0.1)
    assert '"Result" is still there' in browser.refused("wait", gone="Result", seconds=0.1)
    assert "Nothing on the page changed" in browser.call("wait", seconds=0.01)
    assert "up to 30" in browser.refused("wait", seconds=61)


def test_a_sandbox_without_scripts_is_not_waited_for(browser, show, site):
    assert BUSY not in show("<iframe sandbox srcdoc='<h1>Inert</h1>'></iframe>")
    assert BUSY not in browser.call("navigate", url=site.add("<h1>Raw</h1>", content_security_policy="sandbox"))


def test_leaving_a_slow_next_page_keeps_the_tab(browser, show):
    page = show("<a href='/?delay=600'>Next</a>")
    browser.call("click", ref=ref(page, "link"))
    assert show("<h1>Elsewhere</h1>").split(":")[0] == page.split(":")[0]
