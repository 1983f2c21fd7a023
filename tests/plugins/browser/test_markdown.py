"""`read` writes Markdown in the page, with the markdownify library as the reference."""

import random

import pytest
from markdownify import markdownify

ARTICLE = """<h1>A <em>title</em></h1>
<p>Plain,<b> bold </b>and <i>slanted</i>, <del>gone</del>, <q>said</q> and <code>a `b` <b>c</b></code>.<br>Next
line, with <a href="http://localhost/a">a link</a> and <a href="http://localhost/b">http://localhost/b</a>.</p><hr>
<blockquote><p>One</p><blockquote><p>Two</p></blockquote></blockquote>
<pre>
if a:
    <b>b</b>  # c
</pre><dl><dt>Term</dt><dd>Meaning</dd></dl><p><img alt=Map src="http://localhost:1/map.png"></p>
<h3><img alt=Logo src="http://localhost:1/logo.png"> Name</h3>"""


@pytest.fixture
def read(browser, show):
    def read(html):
        show(f"<!doctype html>{html}")
        return "\n".join(browser.call("read").splitlines()[2:-1])

    return read


def nested_list(chance, depth):
    if not depth or chance.random() < 0.3:
        return chance.choice(["word", "<p>One</p><p>Two</p>"])
    tag = chance.choice(["ul", "ol", "ol start=9", "ol start=x"])
    items = "".join(f"<li>{nested_list(chance, depth - 1)}</li>" for _ in range(chance.randint(1, 3)))
    return f"Items<{tag}>{items}</{tag[:2]}>"


def test_text_and_lists_are_written_as_the_library_would(read):
    chance = random.Random(1)
    html = ARTICLE + "".join(f"<div>{nested_list(chance, 3)}</div>" for _ in range(30))
    assert read(html) == markdownify(html, bullets="-", heading_style="ATX").strip()


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<header>Top</header><nav style='display: flex'><b>One</b><b>Two</b></nav>", "Top\n\n**One**\n\n**Two**"),
        ("if a:<br>&nbsp;&nbsp;b", "if a:  \n\xa0\xa0b"),
        ("One<br><br>Two", "One\n\nTwo"),
        ("<pre>```\n<div>a</div><div> b</div></pre>", "````\n```\na\n b\n````"),
        ("<p>A</p><iframe srcdoc='<h1>B</h1>'></iframe>C", "A\n\n# B\n\nC"),
        ("<table><tr><td>A<td><iframe srcdoc='<h1>B</h1>c|d'></iframe></table>", "| A | B c\\|d |\n| --- | --- |"),
    ],
)
def test_what_is_drawn_apart_is_written_apart(read, html, expected):
    assert read(html) == expected
