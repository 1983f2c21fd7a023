import codecs
import tracemalloc
from unittest import mock

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from packhost import PackhostError
from packhost.files import Edit, EncodingInDoubt, Text, apply_edits, decode
from packhost.files.encoding import Encoding

ALPHABETS = {
    "utf-8": "ab $\\é汉😀",
    "utf-16-le": "ab $\\é汉😀\u0a0d",
    "utf-16-be": "ab $\\é汉😀\u0a0d",
    "gbk": "ab $\\汉字丂",
    "cp932": "ab $\\表ソ日ｱ",
    "cp1252": "ab $\\é€",
}
CHINESE = "今天讨论了部署方案，大家都同意下周上线。\n" * 3
JAPANESE = "これは日本語のテキストです。設定を変更してください。\n"
FRENCH = "Les élèves ont préparé une pièce de théâtre pour la fête, mais la répétition a été annulée.\n"
PROSE = "The committee reviewed all of the results with care, and then went home.\n" * 30


@st.composite
def edited_files(draw):
    codec = draw(st.sampled_from(list(ALPHABETS)))
    bom = "\ufeff".encode(codec) if codec.startswith("utf") and draw(st.booleans()) else b""
    words = st.text(ALPHABETS[codec], max_size=6)
    lines = st.lists(st.tuples(words, st.sampled_from(["\n", "\r\n", "\r"])).map("".join), max_size=5).map("".join)
    before, after = (draw(lines) + draw(words) for _ in range(2))
    return codec, bom, before, after, draw(st.lists(words, min_size=1, max_size=3)), draw(st.lists(words, max_size=3))


@given(edited_files(), st.sampled_from(["\n", "\r\n"]))
def test_an_edit_keeps_all_other_bytes(case, line_end):
    codec, bom, before, after, old_lines, new_lines = case
    old, new = "<{}>".format("\n".join(old_lines)), "[{}]".format("\n".join(new_lines))
    start, end = bom + before.encode(codec), after.encode(codec)
    data = decode(start + old.replace("\n", line_end).encode(codec) + end, codec).edited([Edit(old, new)]).data
    assert data.startswith(start)
    assert data.endswith(end)
    written = data[len(start) : len(data) - len(end)].decode(codec)
    assert written == new.replace("\n", line_end) if len(old_lines) > 1 else written.splitlines() == new.split("\n")


@given(st.text("ab\n", max_size=30), st.text("ab\n", min_size=1, max_size=3), st.text("ab\n", max_size=4))
def test_replacing_all_is_the_same_with_any_line_ends(content, old, new):
    assume(old in content)
    for line_end in ("\n", "\r\n", "\r"):
        result = apply_edits(f"-\n{content}".replace("\n", line_end), [Edit(old, new, all=True)])
        assert result == f"-\n{content}".replace(old, new).replace("\n", line_end)


def test_quoted_lines_keep_their_mixed_line_ends():
    assert apply_edits("a\r\nb\nc\r\n", [Edit("a\nb\nc\n", "a\nB\nc\n")]) == "a\r\nB\nc\r\n"


@pytest.mark.parametrize(("matches", "added"), [(1_000_001, 1), (100_000, 1000)])
def test_an_edit_that_would_fill_the_memory_is_refused(matches, added):
    with pytest.raises(PackhostError, match="too big"):
        apply_edits("a" * matches, [Edit("a", "b" * added, all=True)])


def test_overlapping_matches_are_ambiguous():
    with pytest.raises(PackhostError, match="occurs 2 times"):
        apply_edits("aaa", [Edit("aa", "b")])


@pytest.mark.parametrize(
    ("content", "codec", "name"),
    [
        ("plain +AGEAYgBj- text\n", "utf-8", "UTF-8"),
        ("\x1b[32mINFO\x1b[0m up\n", "utf-8", "UTF-8"),
        ("é", "utf-8", "UTF-8"),
        ("é", "utf-8-sig", "UTF-8 with a BOM"),
        ("汉", "utf-16", "UTF-16-LE with a BOM"),
        ("no byte order mark\n", "utf-16-be", "UTF-16-BE"),
        ("你好", "gbk", "GB18030"),
        (JAPANESE, "shift_jis", "Shift_JIS"),
        ("café crème\n", "cp1252", "Windows-1252"),
        (JAPANESE, "iso2022_jp", "ISO2022_JP_2"),
        ("안녕하세요\n", "iso2022_kr", "ISO2022_KR"),
        ("£5 “Größe”\n", "cp1252", "Windows-1252"),
        (PROSE + FRENCH, "cp1252", "Windows-1252"),
        (CHINESE + "😀\n", "gb18030", "GB18030"),
        ("# coding: koi8-r\nx = 'да'\n", "koi8-r", "KOI8-R"),
        ("Wczoraj poszliśmy do miasta i kupiliśmy kilka nowych książek dla dzieci.\n", "cp1250", "CP1250"),
        ("Привет мир, как дела у тебя сегодня\n" * 3, "cp1251", "CP1251"),
    ],
)
def test_the_encoding_is_told_and_its_name_is_taken_back(content, codec, name):
    text = decode(content.encode(codec))
    assert (text.content, str(text.encoding)) == (content, name)
    assert decode(text.data, name.removesuffix(" with a BOM")).content == content


def test_a_second_spelling_of_a_character_survives():
    data = JAPANESE.encode("cp932") + b"\xfb\xfc x=1"
    assert data.decode("cp932").encode("cp932") != data
    text = decode(data)
    assert text.edited([Edit("x=1", "x=2")]).data == text.encode(text.content[:-1] + "2") == data[:-1] + b"2"


def test_a_wrong_guess_writes_no_garbled_text():
    text = decode("й x=1".encode("cp1251"))
    assert text.edited([Edit("x=1", "x=2")]).data == "й x=2".encode("cp1251")
    with pytest.raises(EncodingInDoubt, match="a guess"):
        text.edited([Edit("x=1", "x=é")])


@pytest.mark.parametrize(("word", "codec"), [("Dvořák", "cp1250"), ("Привет", "cp1251"), ("çağrı", "cp1254")])
@pytest.mark.parametrize("line_end", ["\n", " "])
def test_english_around_one_word_makes_no_guess_sure(word, codec, line_end):
    with pytest.raises(EncodingInDoubt):
        decode((PROSE.replace("\n", line_end) + f"{word} x=1").encode(codec)).edited([Edit("x=1", "x=è")])


@pytest.mark.parametrize(
    ("content", "codec"),
    [
        (PROSE + "# 部署方案\n", "gbk"),
        (PROSE + "# 設定を変更してください\n", "shift_jis"),
        (PROSE + "Привет мир, как дела у тебя сегодня\n", "cp1251"),
        (FRENCH * 9, "cp1252"),
        ("Nombre de pages à imprimer\n", "cp1252"),
    ],
)
def test_a_few_foreign_words_are_in_doubt_until_the_encoding_is_stated(content, codec):
    text = decode(data := f"{content}x=1".encode(codec))
    assert "a guess" in text.doubt
    assert text.edited([Edit("x=1", "x=2")]).data == data[:-1] + b"2"
    with pytest.raises(EncodingInDoubt):
        text.edited([Edit("x=1", "x=è")])
    assert decode(data, codec).content == f"{content}x=1"


def test_a_file_that_is_not_utf_8_gets_none_written_into_it():
    text = decode("\x1b[32mGröße “ok”\x1b[0m x\n".encode("cp1252"))
    assert "a guess" in text.doubt
    with pytest.raises(EncodingInDoubt):
        text.edited([Edit("x", "é")])


def test_some_lines_in_another_script_are_enough_to_be_sure():
    text = decode(3 * "Привет мир, как дела у тебя сегодня\n".encode("cp1251") + b"x=1")
    assert text.doubt is None
    assert text.edited([Edit("x=1", "да")]).data.endswith("да".encode("cp1251"))


@pytest.mark.parametrize("stray", [b"\x92", b"\xff", b"\xe9", b"\xe2\x80"])
@pytest.mark.parametrize("after", ["", " à Noël\n"])
def test_a_stray_byte_spoils_nothing_else(stray, after):
    start = "# Réunion d'équipe, été [[A]] ".encode()
    text = decode(start + stray + after.encode())
    assert text.content == start.decode() + "\ufffd" * len(stray) + after
    assert "invalid bytes" in text.doubt
    assert text.edited([Edit("[[A]]", "[[Café]]")]).data == text.data.replace(b"[[A]]", "[[Café]]".encode())


def test_a_character_that_was_cut_short_is_one_stray():
    assert decode("Réunion ".encode() + "😀".encode()[:3] + b" ok").content == "Réunion \ufffd\ufffd\ufffd ok"


@given(st.lists(st.sampled_from([b"[[A]]", b" ", b"\n", b"\x92", b"\xe9", b"\xcf\xf0\xe8", "é汉".encode()])))
def test_new_ascii_changes_no_other_byte_whatever_the_guess(pieces):
    data = b"x " + b" ".join(pieces) + b" \n"
    text = decode(data)
    assert text.encode(text.content.replace("[[A]]", "[[Other]]")) == data.replace(b"[[A]]", b"[[Other]]")


@pytest.mark.parametrize("content", ["up\n\0\0\0\0\0\0\0\0Réunion starts\n", "The sign \ufffd is meant.\n"])
def test_a_nul_or_a_replacement_sign_among_words_is_text(content):
    text = decode(content.encode())
    assert (text.content, text.doubt) == (content, None)


def test_iso_2022_is_edited_between_its_escapes():
    text = decode(JAPANESE.encode("iso2022_jp")).edited([Edit("日本語", "英語")])
    assert text.data == JAPANESE.replace("日本語", "英語").encode("iso2022_jp")


@pytest.mark.parametrize("codec", ["gbk", "cp932", "utf-16"])
def test_a_cut_last_character_spoils_nothing_else(codec):
    content = CHINESE if codec == "gbk" else JAPANESE
    assert decode(f"{content}日".encode(codec)[:-1]).content == f"{content}\ufffd"


def test_an_edit_finds_the_other_spelling_of_its_text():
    assert apply_edits("Re\u0301sume\u0301 1", [Edit("Résumé 1", "CV")]) == "CV"
    assert apply_edits("e\u0301 é", [Edit("é", "x")]) == "e\u0301 x"


def test_a_near_match_names_what_cannot_be_seen():
    with pytest.raises(PackhostError, match=r"It has U\+00A0 NO-BREAK SPACE"):
        apply_edits("the total\xa0is 5", [Edit("the total is 5", "x")])


def test_a_charset_that_a_file_only_mentions_is_not_believed():
    with pytest.raises(PackhostError, match="a guess"):
        decode(b"html = '<meta charset=\"iso-8859-1\">'  # x").edited([Edit("# x", "# é")])


def test_only_stating_the_encoding_confirms_a_guess():
    data = "café crème x".encode("cp1252")
    with pytest.raises(EncodingInDoubt):
        decode(data).edited([Edit("café", "thè")])
    assert decode(data).edited([Edit("crème x", "a crème y")]).data == "café a crème y".encode("cp1252")
    assert decode(data, "windows-1252").edited([Edit("x", "€")]).data == "café crème €".encode("cp1252")


@pytest.mark.parametrize(
    ("content", "codec", "new"), [(CHINESE, "gbk", "😀"), (JAPANESE, "cp932", "£"), ("", "utf-8", "\ud83d")]
)
def test_what_the_encoding_cannot_hold_is_refused(content, codec, new):
    with pytest.raises(PackhostError, match="cannot hold"):
        decode(f"{content}x".encode(codec), codec).edited([Edit("x", new)])


@pytest.mark.parametrize(
    ("data", "encoding", "reason"),
    [
        (b"\x89PNG\r\n\x1a\n\0\0", None, "binary"),
        (b"a\0\0\0\x01b", None, "NUL"),
        (codecs.BOM_UTF8 + b"a\xff", "utf-8", "byte 4 is invalid"),
        (b"a", "base64", "not a known encoding"),
    ],
)
def test_what_is_not_text_is_refused(data, encoding, reason):
    with pytest.raises(PackhostError, match=reason):
        decode(data, encoding)


def outcome(data, codec, edits):
    """The edited text, or the refusal without its near misses."""
    try:
        return decode(data, codec).edited(edits).content
    except PackhostError as refusal:
        return str(refusal).partition("Nearest")[0].partition(" Nothing is near")[0]


@given(
    st.data(), st.sampled_from([*ALPHABETS, "iso2022_jp"]), st.sampled_from(["\n", "\r\n", "\r"]), st.integers(4, 20)
)
def test_the_size_of_a_block_makes_no_difference(data, codec, line_end, size):
    alphabet = ALPHABETS.get(codec, "ab日本")[-3:] + "a\n"
    content = data.draw(st.text(alphabet, min_size=1, max_size=60)) + "\n"
    spans = st.tuples(st.integers(0, len(content) - 1), st.integers(1, 9))
    olds = spans.map(lambda span: content[span[0] :][: span[1]])
    edits = data.draw(st.lists(st.builds(Edit, olds, st.text(alphabet, max_size=4), st.booleans()), max_size=2))
    file = f"-\n{content}".replace("\n", line_end).encode(codec)
    whole = outcome(file, codec, edits)
    with mock.patch("packhost.files.encoding.BLOCK_BYTES", size):
        assert outcome(file, codec, edits) == whole
        assert "".join(decode(file, codec).flat_pieces()) == f"-\n{content}"


@pytest.mark.parametrize("line", ["row 1 of the table\r\n", "row 😀 of the table\n", "one long line, "])
@pytest.mark.parametrize("codec", ["utf-8-sig", "utf-16"])
def test_an_edit_needs_little_more_memory_than_its_result(line, codec):
    data = f"{line * 200_000}x=1{line * 200_000}".encode(codec)
    tracemalloc.start()
    try:
        edited = decode(data).edited([Edit("x=1", "x=2")])
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert edited.data.decode(codec) == data.decode(codec).replace("x=1", "x=2")
    assert peak < len(data) + 6_000_000


@pytest.mark.parametrize(("gap", "number"), [("\r\n", 70_001), (" ", 1)])
def test_a_near_miss_is_found_deep_in_a_large_file(gap, number):
    content = gap.join(f"row {number} holds the value {number * 7}" for number in range(100_000))
    with pytest.raises(PackhostError) as refusal:
        decode(content.encode()).edited([Edit("row 70000 holds teh value 490000", "")])
    heading, quote = str(refusal.value).split("\n")[1:3]
    assert heading == f"Nearest, at line {number}:"
    assert "row 70000 holds the value 490000" in quote


@pytest.mark.parametrize(("tail", "codec"), [(CHINESE, "gbk"), (JAPANESE, "iso2022_jp"), (FRENCH, "cp1252")])
def test_an_encoding_is_told_from_the_end_of_a_large_file(tail, codec):
    content = PROSE * 300 + tail * 5
    assert decode(content.encode(codec)).content == content


def test_a_bad_byte_is_placed_in_a_large_file():
    with pytest.raises(PackhostError, match="byte 600000 is invalid"):
        decode("é".encode() * 300_000 + b"\xff", "utf-8")


@pytest.mark.parametrize("size", range(4, 10))
def test_invalid_bytes_at_the_end_of_a_block_lose_no_edit(size):
    text = Text("中".encode("gbk") + b"\x949\xfc\xff6 and the rest", Encoding("gb18030"))
    with mock.patch("packhost.files.encoding.BLOCK_BYTES", size):
        assert text.edited([Edit("中\ufffd9\ufffd", "a")]).data == b"a\xff6 and the rest"
