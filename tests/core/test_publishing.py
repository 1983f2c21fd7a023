"""What the real process publishes, and where each name and URI leads."""

import pytest
from mcp.types.version import KNOWN_PROTOCOL_VERSIONS

from tests.support.wire import NEW, OLD, text_of

pytestmark = pytest.mark.usefixtures("sample")

TWICE = """
[packs.en]
use = "sample"
[packs.fr]
use = "sample"
greeting = "salut"
"""


@pytest.mark.parametrize("version", KNOWN_PROTOCOL_VERSIONS)
def test_every_protocol_version_is_served(serve, version):
    wire = serve(TWICE, version)
    assert version in wire.greeting.get("supportedVersions", [wire.greeting.get("protocolVersion")])
    assert wire.greeting["capabilities"]["tools"] == {"listChanged": True}
    listed = wire.result("tools/list")
    assert "nextCursor" not in listed
    assert [tool["name"] for tool in listed["tools"] if "echo" in tool["name"]] == ["en_echo", "fr_echo"]
    assert wire.call("fr_echo", text="é", times=2) == "éé"


def test_instructions_are_merged_in_config_order(serve, era):
    wire = serve(TWICE, era)
    wire.tools()
    instructions = serve(TWICE, era).greeting["instructions"]
    assert 0 < instructions.index("Say hello.") < instructions.index("fr_*") < instructions.index("Say salut.")


def test_prompts_and_completions_reach_their_own_pack(serve, era):
    wire = serve(TWICE, era)
    assert [prompt["name"] for prompt in wire.result("prompts/list")["prompts"]] == ["en_welcome", "fr_welcome"]
    messages = wire.result("prompts/get", name="fr_welcome", arguments={"name": "Ada"})["messages"]
    assert messages[0]["content"]["text"] == "salut Ada"

    template = wire.result("resources/templates/list")["resourceTemplates"][1]["uriTemplate"]
    for ref, expected in [
        ({"type": "ref/prompt", "name": "en_welcome"}, "hello welcome"),
        ({"type": "ref/resource", "uri": template}, "salut sample://items/{id}"),
    ]:
        completed = wire.result("completion/complete", ref=ref, argument={"name": "id", "value": ""})
        assert completed["completion"]["values"] == [expected]


def test_every_uri_reads_back_from_the_pack_that_made_it(serve, era):
    wire = serve(TWICE, era)
    listed = [resource["uri"] for resource in wire.result("resources/list")["resources"]]
    assert [wire.read(uri) for uri in listed] == ["hello", "salut"]
    assert wire.result("resources/read", uri=listed[1])["contents"][0]["uri"] == listed[1]

    templates = wire.result("resources/templates/list")["resourceTemplates"]
    assert [wire.read(item["uriTemplate"].format(id=7)) for item in templates] == ["hello 7", "salut 7"]

    link, embedded = wire.result("tools/call", name="fr_links")["content"]
    prompted = wire.result("prompts/get", name="fr_welcome", arguments={"name": "Ada"})["messages"][1]["content"]
    assert wire.read(link["uri"]) == "salut linked"
    assert wire.read(embedded["resource"]["uri"]) == "salut embedded"
    assert wire.read(prompted["resource"]["uri"]) == "salut prompted"
    assert wire.read(wire.tools()["fr_links"]["_meta"]["ui"]["resourceUri"]) == "salut ui"

    wire.listen(listed[1])
    wire.call("en_touch")
    wire.call("fr_touch")
    assert wire.notification("resources/updated")["uri"] == listed[1]


def test_an_unmarked_uri_is_read_only_when_one_pack_could_mean_it(serve):
    assert serve("[packs.sample]").read("sample://items/1") == "hello 1"
    assert "en and fr" in serve(TWICE).error("resources/read", uri="sample://items/1")["message"]


def test_what_does_not_exist_is_invalid_params_with_a_suggestion(serve, era):
    wire = serve(TWICE, era)
    assert wire.error("tools/call", name="en_ecko") == {
        "code": -32602,
        "message": 'Unknown tool "en_ecko". Did you mean "en_echo"?',
    }
    assert wire.error("prompts/get", name="other")["code"] == -32602
    assert wire.error("resources/read", uri="other://x")["code"] == -32602
    assert wire.error("resources/list", cursor="junk")["code"] == -32602
    missing = wire.error("resources/read", uri="sample://items/missing#pack=en")
    assert (missing["code"], missing["message"]) == (-32602, "No such item.")


def test_a_failing_prompt_gives_its_cause(serve):
    wire = serve("[packs.sample]")
    refused = wire.error("prompts/get", name="sample_welcome", arguments={"name": "nobody"})
    assert refused["message"] == "Nobody is not welcome."
    unknown = wire.error("prompts/get", name="sample_welcome", arguments={"name": "Ada", "age": "3"})
    assert unknown == {"code": -32602, "message": 'Unknown argument "age".'}


def test_without_a_prefix_a_pack_keeps_its_own_names_and_uris(serve):
    wire = serve("[packs.sample]\nprefix = false")
    assert wire.call("echo", text="hi") == "hi"
    assert wire.result("resources/list")["resources"][0]["uri"] == "sample://motto"
    assert wire.result("tools/call", name="links")["content"][0]["uri"] == "sample://items/linked"


def test_a_clash_without_prefixes_is_an_error_naming_both_packs(serve, packhost):
    toml = TWICE.replace('"sample"', '"sample"\nprefix = false') + 'extra_tools = ["only_mine"]'
    wire = serve(toml)
    assert wire.pack_tools() == ["only_mine"]
    assert '"en" and "fr"' in wire.error("tools/call", name="echo")["message"]
    assert '"en" and "fr"' in wire.stderr()
    doctor = packhost("doctor", toml=toml)
    assert doctor.returncode == 1
    assert 'The tool "echo" is withheld: the packs "en" and "fr"' in doctor.stdout


def test_a_renamed_tool_can_be_called_and_doctor_shows_it(serve, packhost):
    odd = ["a.b", "读取", "long" * 20]
    toml = f"[packs.s]\nuse = 'sample'\nextra_tools = {odd}"
    wire = serve(toml)
    published = wire.pack_tools()[-3:]
    assert [wire.call(name) for name in published] == odd
    report = packhost("doctor", toml=toml).stdout
    for name, own in zip(published, odd, strict=True):
        assert f'"{own}" is published as {name}' in report


def test_a_list_change_is_announced(serve, era):
    wire = serve("[packs.sample]", era)
    wire.listen()
    assert "sample_grown" not in wire.tools()
    wire.call("sample_grow")
    wire.notification("tools/list_changed")
    assert wire.call("sample_grown") == "grown"


@pytest.mark.parametrize(("version", "structured"), [(OLD, {"result": [4, 6]}), (NEW, [4, 6])])
def test_array_output_suits_each_era(serve, version, structured):
    wire = serve("[packs.sample]", version)
    schema = wire.tools()["sample_sum_points"]["outputSchema"]
    assert schema["type"] == ("object" if version == OLD else "array")
    points = [{"x": 1, "y": 2}, {"x": 3, "y": 4}]
    result = wire.result("tools/call", name="sample_sum_points", arguments={"points": points})
    assert result["structuredContent"] == structured


def test_schemas_are_flat_and_text_is_sent_once(serve):
    wire = serve("[packs.sample]")
    echo, points = wire.tools()["sample_echo"], wire.tools()["sample_sum_points"]
    assert echo["description"] == "Repeat text.\n\nA second paragraph."
    assert echo["inputSchema"]["properties"]["suffix"] == {"type": "string"}
    assert "outputSchema" not in echo
    assert points["inputSchema"]["properties"]["points"]["items"]["required"] == ["x", "y"]
    assert "$defs" not in points["inputSchema"]
    result = wire.result("tools/call", name="sample_echo", arguments={"text": "hi"})
    assert "structuredContent" not in result
    assert text_of(result) == "hi"
