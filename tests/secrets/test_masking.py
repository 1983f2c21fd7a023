"""What counts as a secret, and what masking does and leaves alone."""

import base64
import json
import string
from itertools import product
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from packhost.secrets.detect import is_credential_name, secrets_in
from packhost.secrets.masking import MIN_PIECE_LENGTH, Secrets

TOKEN = "sk-ant-api03-Zr8Tn5Wc1Hy6Bd4Js0Pa9fQ2"


@pytest.fixture
def secrets():
    return Secrets()


@pytest.mark.parametrize(
    "name", ["GITHUB_PERSONAL_ACCESS_TOKEN", "PGPASSWORD", "X-Api-Key", "apiKey", "Authorization", "DB_PWD"]
)
def test_credential_names(name):
    assert is_credential_name(name)


@pytest.mark.parametrize(
    "name", ["HOME", "PWD", "GIT_AUTHOR_NAME", "SSH_AUTH_SOCK", "TOKEN_FILE", "KEYBOARD", "MAX_TOKENS"]
)
def test_other_names(name):
    assert not is_credential_name(name)


def test_stock_values_paths_and_short_values_are_not_secrets(home):
    env = {"PGPASSWORD": "postgres", "API_KEY": "short", "GOOGLE_CREDENTIALS": str(home), "AUTH_HOST": "a.example.com"}
    assert list(secrets_in({"env": env, "url": "https://a.test:8443/mcp?tenant=customer-one"})) == []


@pytest.mark.parametrize(
    ("setting", "leak"),
    [
        ("https://a.test/?api_key=ab+cd%2fef12", "ab+cd%2fef12"),
        ("https://a.test/?api_key=ab+cd%2fef12", "ab+cd/ef12"),
        ("jdbc:sqlserver://db;user=me;password=abcdefgh1", "abcdefgh1"),
        ("https://me:abcdefgh1@a.test", base64.b64encode(b"me:abcdefgh1").decode()),
        ('{"Authorization": "Bearer abcdefgh1"}', "abcdefgh1"),
    ],
)
def test_a_credential_inside_a_setting_is_masked(secrets, setting, leak):
    secrets.add_setting("PLAIN", setting)
    assert secrets.mask(leak).startswith("[masked:")


def test_other_spellings_and_single_lines_are_masked(secrets):
    secrets.add("A", secret := 'pa"ss wörd<1>')
    secrets.add("PEM", f"-----BEGIN KEY-----\n{TOKEN}\n-----END KEY-----\n")
    for spelt in (json.dumps(secret, ensure_ascii=False)[1:-1], "pa%22ss+w%C3%B6rd%3C1%3E", "pa&quot;ss wörd&lt;1&gt;"):
        assert secrets.mask(spelt) == "[masked:A]"
    assert secrets.mask(f"+{TOKEN}\r\n") == "+[masked:PEM]\r\n"


def test_a_plain_word_as_a_secret_breaks_no_structure_and_no_longer_word(secrets):
    secrets.add("text", "text")
    secrets.add("B", "database")
    result = {"content": [{"type": "text", "text": "text in context"}]}
    assert secrets.mask_json(secrets.mask_json(result)) == {
        "content": [{"type": "text", "text": "[masked:text] in context"}]
    }
    tool = {"name": "database_query", "inputSchema": {"properties": {"database": {}}, "required": ["database"]}}
    assert secrets.mask_json(tool) == tool


def test_no_cut_leaves_a_long_piece_and_a_shared_prefix_is_let_be(secrets):
    secrets.add("A", TOKEN)

    @given(st.integers(0, len(TOKEN)), st.sampled_from(["……", "\n[9 bytes are left out]\n"]))
    def check(at, gap):
        start, end = secrets.mask(f"a {TOKEN[:at]}{gap}{TOKEN[at:]} b").removeprefix("a ").removesuffix(" b").split(gap)
        assert all(part == "[masked:A]" or len(part) < MIN_PIECE_LENGTH for part in (start, end))

    check()
    assert secrets.mask(text := "Keys start with sk-ant-api03-, as in sk-ant-api03-example.") == text


@pytest.mark.parametrize(
    "setting",
    [
        *("JIRA_PROJECT_KEY=PLATFORM", "SORT_KEY=created_at", "PARTITION_KEY=customerId", "ISSUE_KEY=PROJ-1234"),
        *("S3_KEY=reports/2027/summary.csv", "AUTH=anonymous", "CACHE_KEY=build2027", "EMAIL_SIGNATURE=Kind regards"),
        *("DEFAULT_TOKEN=ETHEREUM", "PASSWORD_POLICY=standard", "SONAR_PROJECT_KEY=com.example:billing-service"),
    ],
)
def test_a_name_alone_makes_no_secret(setting):
    assert list(secrets_in(dict([setting.split("=")]))) == []


@pytest.mark.parametrize(
    "setting",
    [
        "DB_PASSWORD=sunshine",
        "JWT_SECRET=supersecret",
        "API_KEY=my-test-key",
        "DB_PASSWORD_PROD=Winter-2027",
        f"KEY={TOKEN}",
    ],
)
def test_a_chosen_or_issued_credential_is_a_secret(setting):
    name, value = setting.split("=")
    for holder in ({name: value}, {"args": [f"--{name}", value]}, {"args": ["-e", setting]}, [f"--{setting}"]):
        assert list(secrets_in(holder)) == [(name, value)]


def test_a_random_value_is_a_secret_under_any_credentials_name():
    random, alphabets = (
        Random(0),
        (string.ascii_letters + string.digits + "-_", "0123456789abcdef", string.ascii_lowercase),
    )
    for alphabet, length in product(alphabets, (20, 32, 48)):
        values = ["".join(random.choices(alphabet, k=length)) for _ in range(300)]
        assert [value for value in values if not list(secrets_in({"SERVICE_KEY": value}))] == []


def test_a_word_or_a_number_is_masked_only_where_it_stands_alone(secrets):
    secrets.add_setting("", {"A_PASSWORD": "PLATFORM", "B_PASSWORD": "12345678"})
    assert secrets.mask(text := "#define PLATFORM_LINUX PLATFORMS 123456789 12345678.90 0.12345678") == text
    assert secrets.mask("a=PLATFORM&b%3D12345678.") == "a=[masked:A_PASSWORD]&b%3D[masked:B_PASSWORD]."


@pytest.mark.parametrize(
    "row",
    [
        f"é {TOKEN}",
        {TOKEN: 1},
        [[f"{TOKEN[:15]}…"]],
        f"…{TOKEN[-15:]}",
        'say "hi"\\there 42',
        {"type": "image", "data": base64.b64encode(f"x{TOKEN}".encode()).decode()},
        {"uri": "a:b", "blob": base64.b64encode(f"\0\0{TOKEN}".encode()).decode()},
        "x" * 200_000 + TOKEN,
    ],
    ids=range(8),
)
def test_a_row_among_thousands_is_masked_as_it_is_alone(secrets, row):
    secrets.add("TOKEN", TOKEN)
    secrets.add("PASSWORD", 'say "hi"\\there 42')
    others = [{"id": number} for number in range(1500)]
    assert (alone := secrets.mask_json(row)) != row
    assert secrets.mask_json([*others, row, *others]) == [*others, alone, *others]
