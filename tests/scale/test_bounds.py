"""A long result is cut for the model, and nothing of it is lost."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from packhost.pipeline.cutting import cut_result, size_of
from tests.support.unruly import table
from tests.support.wire import text_of

LINES = "".join(f"line {number} of the 日志\n" for number in range(20_000))
ROWS = {"type": "array", "items": {"type": "object", "required": ["n"]}}
SMALL = "[host]\nmax_result_tokens = 1000\nrun = true\n"


def text(value):
    return {"type": "text", "text": value}


def test_a_long_result_can_be_paged_and_searched_without_running_again(serve, era):
    wire, image = (
        serve("[host]\nrun = true\n" + table(), era),
        {"type": "image", "data": "A" * 100_000, "mimeType": "image/png"},
    )
    head, kept_image, notice = wire.result(
        "tools/call", name="u_give", arguments={"result": {"content": [text(LINES), image]}}
    )["content"]
    assert kept_image == image
    pages, id = [head["text"]], re.search(r'id="(\w+)"', notice["text"])[1]
    while notice:
        offset = int(re.search(r"offset=(\d+)", notice["text"])[1])
        page, notice, *_ = [
            *wire.result("tools/call", name="host_more", arguments={"id": id, "offset": offset})["content"],
            None,
        ]
        pages.append(page["text"])
    assert "".join(pages) == LINES
    assert all(page.endswith("\n") and size_of(page) <= 40_000 for page in pages)

    assert (
        wire.call("host_more", id=id, query="LINE 19999")
        == f"offset {LINES.index('line 19999')}: line 19999 of the 日志"
    )
    assert "More matches" in wire.call("host_more", id=id, query="line")
    assert "expired" in wire.refused("host_more", id="other")
    assert wire.call("host_run", code="u_received().count('\"give\"')") == "1"


def test_scripts_and_the_terminal_get_everything(serve, packhost):
    result = {"result": {"content": [text("x" * 50_000)]}}
    wire = serve(SMALL + table())
    assert len(wire.call("u_give", **result)) <= 4000
    assert wire.call("host_call", tool="u_give", arguments=result).count("host_more") == 1
    assert wire.call("host_run", code=f"len(u_give(**{result}))") == "50000"
    assert "host_more" in wire.call("host_run", code="'y' * 10000")
    assert packhost("call", "u_give", json.dumps(result), toml=SMALL + table()).stdout == "x" * 50_000 + "\n"


@pytest.mark.parametrize(
    ("schema", "value", "survives"),
    [
        ({"properties": {"body": {"type": "string"}}, "additionalProperties": False}, {"body": LINES}, True),
        ({"properties": {"rows": ROWS}}, {"rows": [{"n": n} for n in range(9000)]}, True),
        ({"properties": {"rows": ROWS | {"minItems": 9000}}}, {"rows": [{"n": n} for n in range(9000)]}, False),
    ],
)
def test_structured_content_counts_and_never_breaks_its_schema(serve, config, schema, value, survives):
    schema = schema | {"type": "object"}
    (config.parent / "tools.json").write_text(json.dumps([{"name": "also_give", "outputSchema": schema}]))
    wire = serve(SMALL + table())
    result = wire.result(
        "tools/call", name="u_also_give", arguments={"result": {"content": [], "structuredContent": value}}
    )
    assert size_of(json.dumps(result, ensure_ascii=False)) < 4000
    assert ("structuredContent" in result, "isError" in result) == (survives, not survives)
    if survives:
        Draft202012Validator(schema).validate(result["structuredContent"])
        assert "host_more" in json.dumps(result["structuredContent"])
    assert "8999" in wire.call("host_more", id=re.search(r'id="(\w+)"', text_of(result))[1], query="8999")


@given(st.lists(st.text("ab \n汉😀", min_size=1).map(lambda piece: piece * 40), min_size=1, max_size=5))
def test_what_is_shown_fits_and_ends_where_the_rest_begins(texts):
    whole = "\n".join(texts)
    *shown, notice = cut_result({"content": list(map(text, texts))}, 1000, "id", len(whole), None)["content"]
    offset = int(re.search(r"offset=(\d+)", notice["text"])[1])
    assert sum(size_of(block["text"]) for block in [*shown, notice]) <= 1000
    assert "\n".join(block["text"] for block in shown).rstrip("\n") == whole[:offset].rstrip("\n")
