import base64
import io
import re
import subprocess
import sys
import zipfile
from datetime import date
from functools import partial
from unittest import mock

import docx
import mammoth
import openpyxl
import pytest
from PIL import Image

from tests.support.documents import deck_of, pdf_of, saved, scan_of, word_of, workbook_of, zip_of


def with_part(package, name, change):
    with zipfile.ZipFile(io.BytesIO(package)) as archive:
        parts = {each: archive.read(each) for each in archive.namelist()}
    return zip_of(parts | {name: change(parts.get(name))})


def test_word_reads_as_markdown_with_values_under_their_headings(fs, plant):
    (document := docx.Document()).add_heading("契約 terms")
    document.add_paragraph("The total ").add_run("is_due").bold = True
    document.add_paragraph("first", style="List Bullet")
    table = document.add_table(3, 2)
    table.cell(1, 0).merge(table.cell(2, 0)).text = "Rent"
    for (row, column), text in {(0, 0): "Item", (0, 1): "Cost", (1, 1): "a|b", (2, 1): "900"}.items():
        table.cell(row, column).text = text
    document.sections[0].footer.paragraphs[0].text = "Ref 77"
    plant({"a.docx": saved(document.save)})
    lines = fs.call("read", path="a.docx").splitlines()
    assert list(filter(None, lines)) == [
        *("# 契約 terms", "The total **is_due**", "- first"),
        *("| Item | Cost |", "| --- | --- |", r"| Rent | a\|b |", "|  | 900 |", "[Page footer: Ref 77]"),
    ]
    assert fs.call("grep", pattern="total is_due") == "a.docx:3:The total is_due"
    assert fs.call("read", path="a.docx", start=3, head=1) == "The total **is_due**\n"


def test_a_word_file_is_parsed_once_for_all_its_pages_and_again_when_it_changes(fs, plant):
    plant({"a.docx": word_of("One", "two"), "a.zip": zip_of({"a.docx": word_of("Packed")})})
    with mock.patch("mammoth.convert_to_html", wraps=mammoth.convert_to_html) as convert:
        assert [fs.call("read", path="a.docx", start=line, head=1) for line in (1, 3)] == ["# One\n", "two\n"]
        assert convert.call_count == 1
    plant({"a.docx": word_of("Another")})
    assert fs.call("read", path="a.docx") == "# Another\n"
    assert fs.call("read", path="a.zip", member="a.docx") == "# Packed\n"


def test_excel_reads_values_by_sheet_and_range(fs, plant):
    rows = [["Day", "Cost", "Paid"], [date(2026, 3, 1), 0.1 + 0.2, False], [], ["a|b\nc", "=B2*2", 0], [None, "=B4"]]
    book = workbook_of(Notes=[["hi"]], Budget=rows)
    plant({"a.xlsx": with_part(book, "xl/worksheets/sheet2.xml", lambda xml: xml.replace(b"<v></v>", b"<v>7</v>", 1))})
    assert fs.call("read", path="a.xlsx", sheet="budget").splitlines()[:7] == [
        *("## Budget", "| Row | A | B | C |", "| --- | --- | --- | --- |", "| 1 | Day | Cost | Paid |"),
        *("| 2 | 2026-03-01 | 0.3 | FALSE |", r"| 4 | a\|b<br>c | 7 | 0 |", "| 5 |  | =B4 |  |"),
    ]
    assert "| Row | B |\n| --- | --- |\n| 4 | 7 |\n| 5 | =B4 |\n\n" in fs.call(
        "read", path="a.xlsx", cells="Budget!b3:B9"
    )
    assert fs.call("read", path="a.xlsx").count("## ") == 2
    assert "Notes, Budget" in fs.refused("read", path="a.xlsx", sheet="Costs")
    assert "not a range" in fs.refused("read", path="a.xlsx", cells="the top")


def test_a_long_sheet_is_paged_and_a_sparse_one_stays_small(fs, plant):
    (book := openpyxl.Workbook()).active["A1"] = "near"
    book.active["XFD1048576"] = "far"
    plant({"long.xlsx": workbook_of(S=[[n, "x" * 90] for n in range(1, 501)]), "sparse.xlsx": saved(book.save)})
    first = fs.call("read", path="long.xlsx")
    following = int(first.rpartition("start=")[2].rstrip(".]"))
    assert f"| {following - 1} | {following - 1} |" in first
    assert fs.call("read", path="long.xlsx", sheet="S", start=following).split("\n")[3].startswith(f"| {following} |")
    assert fs.call("read", path="long.xlsx", tail=1).split("\n")[3].startswith("| 500 |")
    assert fs.call("read", path="sparse.xlsx").endswith("| 1 | near |  |\n| 1048576 |  | far |\n")


def test_powerpoint_reads_by_slide_with_notes(fs, plant):
    plant({"a.pptx": deck_of(("One", "Hello", ""), ("Two", "Sales rose", "Pause here"))})
    assert fs.call("read", path="a.pptx", start=2) == "[Slide 2 of 2]\n# Two\n\nSales rose\n\nNotes: Pause here\n"
    assert "no slide 3" in fs.refused("read", path="a.pptx", start=3)
    assert "not an Excel workbook" in fs.refused("read", path="a.pptx", sheet="One")


def test_a_forms_values_are_read(fs, plant):
    plant({"a.pdf": pdf_of("Claim", fields={"Name": "Zoë 李", "Town": ""})})
    assert fs.call("read", path="a.pdf") == "[Page 1 of 1]\nClaim\nForm fields:\n- Name: Zoë 李\n- Town: (empty)\n"


def test_scanned_pages_come_as_images_a_few_at_a_time(fs, plant):
    plant({"a.pdf": scan_of("black", "white", "black", "black", "white")})
    _, note, *images = fs.result("read", path="a.pdf").content
    shades = [Image.open(io.BytesIO(base64.b64decode(image.data))).convert("1").getpixel((9, 9)) for image in images]
    assert (shades, note.text) == ([0, 255, 0, 0], "[Go on with start=5.]")
    assert "Use read to see it" in fs.call("read_many", paths=["a.pdf"])


def test_grep_says_where_in_each_document_and_what_it_could_not_read(fs, plant):
    plant(
        {
            "a.PDF": pdf_of("no", "the heron"),
            "b.docx": word_of("Birds", "a\xa0heron"),
            "c.xlsx": workbook_of(Seen=[["gull"], ["heron", 2]]),
            "d.pptx": deck_of(("Birds", "", "heron")),
            "page.pdf": "<p>heron</p>",
            "locked.pdf": pdf_of("heron", password="x"),
            "scan.pdf": scan_of("white"),
            "torn.docx": word_of("heron")[:900],
        }
    )
    assert fs.call("grep", pattern="heron").splitlines() == [
        *("a.PDF:page 2:the heron", "b.docx:3:a heron", "c.xlsx:Seen row 2:heron | 2", "d.pptx:slide 1:Notes: heron"),
        "page.pdf:1:<p>heron</p>",
        "[Not searched in full: locked.pdf (needs a password), scan.pdf (1 scanned page), torn.docx (damaged).]",
    ]
    assert fs.call("grep", pattern="Helvetica", path="a.PDF").startswith("Nothing matches")
    plant({"a.PDF": pdf_of("an egret")})
    assert fs.call("grep", pattern="egret|heron", path="a.PDF") == "a.PDF:page 1:an egret"


@pytest.mark.parametrize(
    "query",
    [
        {"pattern": "grey heron"},
        {"pattern": "$5 GREY heron (", "literal": True, "ignore_case": True},
        {"pattern": r"grey\s+h[a-z ]{1,4}\ \("},
        {"pattern": "grey +heron(?= .old)"},
    ],
)
def test_a_phrase_is_found_where_a_pdf_wraps_it(fs, plant, query):
    plant({"a.pdf": pdf_of("no", "first\n$5 grey \nheron (old)\nlast"), "b.txt": "grey\nheron (old)\n"})
    assert fs.call("grep", **query).splitlines() == ["a.pdf:page 2:$5 grey", "a.pdf:page 2:heron (old)"]


def test_other_patterns_keep_to_a_pdfs_lines(fs, plant):
    plant({"a.pdf": pdf_of("a grey\nheron\nflew")})
    assert fs.call("grep", pattern="grey.*heron").startswith("Nothing matches")
    for pattern in ("^heron$", "(?x) her on"):
        assert fs.call("grep", pattern=pattern) == "a.pdf:page 1:heron"


@pytest.mark.parametrize(("name", "make"), [("a.docx", lambda: word_of("x")), ("a.xlsx", lambda: workbook_of(S=[[1]]))])
def test_an_office_file_has_an_archives_limits(fs, plant, monkeypatch, name, make):
    monkeypatch.setattr("packhost_filesystem.archives.MAX_MEMBER_BYTES", 1_000_000)
    plant({name: with_part(make(), "padding", lambda _: bytes(2_000_000))})
    assert "over 1.0 MB" in fs.refused("read", path=name)
    assert f"{name} (too big" in fs.call("grep", pattern="x")


def test_a_locked_or_old_office_file_is_named_as_such(fs, plant):
    plant({"a.xls": b"\xd0\xcf\x11\xe0" + bytes(600)})
    assert "Office 2003" in fs.refused("read", path="a.xls")


def test_the_pack_loads_no_document_library_until_it_is_needed():
    code = "import sys, packhost_filesystem; print({'mammoth', 'openpyxl', 'pptx', 'pypdfium2'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def as_strict(package):
    usual = re.compile(rb"schemas.openxmlformats.org/(officeDocument|\w+ml)/2006")
    with zipfile.ZipFile(io.BytesIO(package)) as archive:
        return zip_of({name: usual.sub(rb"purl.oclc.org/ooxml/\1", archive.read(name)) for name in archive.namelist()})


def test_strict_open_xml_reads_as_the_usual_kind(fs, plant):
    quoted = "fox http://purl.oclc.org/ooxml/drawingml/main"
    for name, package in {
        "a.xlsx": workbook_of(S=[[quoted, "=1+1"]]),
        "a.pptx": deck_of(("One", quoted, "Pause")),
        "a.docx": word_of(quoted),
    }.items():
        plant({name: package, f"strict-{name}": as_strict(package)})
        assert quoted in fs.call("read", path=f"strict-{name}") == fs.call("read", path=name)
        assert f"strict-{name}:" in fs.call("grep", pattern="fox")


def test_a_workbook_with_no_sheets_of_cells_says_so(fs, plant):
    def without_sheets(xml):
        return xml[: xml.index(b"<sheets>")] + xml[xml.index(b"</sheets>") + len(b"</sheets>") :]

    plant({"a.xlsx": with_part(workbook_of(S=[]), "xl/workbook.xml", without_sheets)})
    assert "no sheets" in fs.call("read", path="a.xlsx")


def test_images_that_models_do_not_take_are_shown_converted(serve, root, plant):
    names = {"a.bmp": "BMP", "b.TIF": "TIFF", "c.tiff": "TIFF", "d.avif": "AVIF"}
    picture = Image.new("RGB", (40, 30), "white")
    plant({name: saved(partial(picture.save, format=kind)) for name, kind in names.items()})
    wire = serve(f"[packs.fs]\nuse = 'filesystem'\nroots = ['{root}']")
    for name, kind in names.items():
        image, note = wire.result("tools/call", name="fs_read", arguments={"path": name})["content"]
        shown = Image.open(io.BytesIO(base64.b64decode(image["data"])))
        assert (image["mimeType"], shown.format, shown.size) == ("image/png", "PNG", (40, 30))
        assert kind in note["text"]
