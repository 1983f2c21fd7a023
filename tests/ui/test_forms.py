import pytest
from hypothesis import given
from hypothesis import strategies as st
from starlette.datastructures import QueryParams

from packhost.errors import InvalidValues
from packhost.ui.forms import Field, fields_of, read_form

KINDS = ["text", "long text", "number", "switch", "choice", "lines", "pairs", "data"]
TEXTS = st.text("a \n\r1é", max_size=4)
VALUES = st.recursive(
    st.booleans() | st.integers() | TEXTS, lambda inner: st.lists(inner) | st.dictionaries(TEXTS, inner), max_leaves=4
)


def submitted(field, texts):
    return QueryParams([(f"{field.name} was", field.stamp), *((field.key, text) for text in texts)])


@given(st.sampled_from(KINDS), VALUES)
def test_any_value_in_any_field_comes_back_whole_and_unchanged(kind, value):
    field = Field("it", kind, choices=["a", 1]).holding(value)
    assert "\r" not in "".join(field.texts)  # A browser would not send one back.
    reading = read_form([field], submitted(field, field.texts))
    assert reading.changes == {}
    assert reading.values["it"] == value or not value


@pytest.mark.parametrize(
    ("schema", "kind"),
    [
        ({"$ref": "#/$defs/size"}, "choice"),
        ({"anyOf": [{"type": "integer"}, {"type": "null"}]}, "number"),
        ({"type": ["string", "null"]}, "text"),
        ({"type": "string", "format": "password"}, "secret"),
        ({"type": "object", "additionalProperties": {"type": "string"}}, "pairs"),
        ({"type": "array", "items": {"type": "integer"}}, "data"),
        ({"$ref": "#/properties/it"}, "data"),
        ({"$ref": "https://example.test/schema"}, "data"),
        (True, "data"),
    ],
)
def test_a_schema_decides_the_kind_of_field(schema, kind):
    [field] = fields_of({"properties": {"it": schema}, "$defs": {"size": {"enum": ["S", "M"]}}})
    assert field.kind == kind


@pytest.mark.parametrize(
    ("kind", "texts", "problem"),
    [("number", ["nan"], "a number"), ("data", ["{"], "not valid JSON"), ("pairs", ["A", "1", "A", "2"], "twice")],
)
def test_a_mistake_is_named_for_its_field(kind, texts, problem):
    with pytest.raises(InvalidValues) as raised:
        read_form([field := Field("it", kind)], submitted(field, texts))
    assert problem in raised.value.problems["it",]
