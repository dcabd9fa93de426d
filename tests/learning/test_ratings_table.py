import io
import math
import re
import zipfile
from copy import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from teqa_gui.csv_writer import encode_csv
from teqa_gui.errors import TeqaError
from teqa_gui.learning.ratings_table import read_ratings

CLEAN_CSV = """\
file,speaker,site,vowel,severity,polqa
speech/a.wav,P1,North,vowel/a.wav,14.5,4.125
speech/Hölla.wav,P1,North,,73,-1.5
speech/c.wav,P2,South,,0.25,2
"""
EXCEL_CSV = CLEAN_CSV.replace(",", ";").replace(".", ",").replace(",wav", ".wav")


@pytest.fixture(scope="module")
def table_directory(tmp_path_factory):
    table_directory = tmp_path_factory.mktemp("table")
    for name in ("speech/a.wav", "speech/Hölla.wav", "speech/c.wav", "vowel/a.wav"):
        (table_directory / name).parent.mkdir(exist_ok=True)
        (table_directory / name).touch()
    return table_directory


@pytest.fixture(scope="module")
def read_content(table_directory):
    def read_content(content, rating="severity"):
        path = table_directory / "ratings.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_ratings(path, rating)

    return read_content


def get_parsed_values(table):
    files = [replace(file, name="", line=0) for file in table.files]
    return files, list(table.score_columns.values()), table.notes


def test_clean_table_is_parsed(read_content, table_directory):
    table = read_content(CLEAN_CSV)
    assert table.ratings == [14.5, 73, 0.25]
    assert table.speakers == ["p1", "p1", "p2"]
    assert table.score_columns == {"polqa": [4.125, -1.5, 2]}
    assert [file.vowel for file in table.files] == [table_directory / "vowel/a.wav", None, None]
    assert table.files[1].path == table_directory / "speech/Hölla.wav"
    assert not table.notes


EQUIVALENT_DIALECTS = {
    "semicolons and decimal commas": EXCEL_CSV,
    "all that Excel does": "\ufeffPanel, 2024;;;\r\n;;;\r\n"
    + EXCEL_CSV.replace("\n", "\r\n;;;\r\n"),
    "separator hint": "sep=;\n" + EXCEL_CSV,
    "tabs": CLEAN_CSV.replace(",", "\t"),
    "old Mac lines": CLEAN_CSV.replace("\n", "\r"),
    "upper case": CLEAN_CSV.upper(),
    "backslashes": CLEAN_CSV.replace("/", "\\"),
    "decomposed accent": CLEAN_CSV.replace("ö", "o\u0308"),
    "padding": CLEAN_CSV.replace(",", " ,\u00a0"),
    "trailing separators": CLEAN_CSV.replace("\n", ",,\n"),
    "quoted decimal comma": CLEAN_CSV.replace("14.5", '"14,5"'),
    "true minus and exponent": CLEAN_CSV.replace("-1.5", "−1.5").replace("73", "7.3E+01"),
    "row numbers": "," + CLEAN_CSV.replace("\ns", "\n7,s"),
    "headings again": CLEAN_CSV + CLEAN_CSV.splitlines()[0],
    "title with a stray quote": '"Our panel\n' + CLEAN_CSV,
    "speaker retyped": CLEAN_CSV.replace("P1", "p1.", 1),
}


@pytest.mark.parametrize("content", EQUIVALENT_DIALECTS.values(), ids=EQUIVALENT_DIALECTS)
def test_csv_dialects_parse_identically(read_content, content):
    assert get_parsed_values(read_content(content)) == get_parsed_values(read_content(CLEAN_CSV))


INVALID_TABLES = [
    (CLEAN_CSV.encode("cp1252"), "Line 3 is not UTF-8.*CSV UTF-8"),
    (CLEAN_CSV.encode("utf-16"), "Line 1 is not UTF-8"),
    ("file,severity".encode("utf-16-le"), "Line 1 is not UTF-8"),
    ("\n\n", "empty"),
    ("file,severity\n", "no rows"),
    ("Panel\nfile;grade\na.wav;1", "No column is called severity.*file, grade"),
    ("file,severity,Severity\na.wav,1,2", "Line 1: two columns"),
    (CLEAN_CSV.replace("14.5", "14,5"), "Line 2: it has more cells"),
    (CLEAN_CSV.replace("P2,", ""), "Line 4: it has only 5 of the 6"),
    (CLEAN_CSV.replace("P2", '"P2'), "Line 4: a quotation mark"),
    (CLEAN_CSV.replace("P2", ""), "Line 4: it has a rating but no speaker"),
    (CLEAN_CSV.replace("P2", "."), "Line 4: it has a rating but no speaker"),
    (CLEAN_CSV.replace("speech/c.wav", ""), "Line 4: it has a rating but no file"),
    ("Panel\n\n" + CLEAN_CSV.replace("73", "12.Mai"), "Line 5: “12.Mai” under severity is not a"),
    (CLEAN_CSV.replace("73", "inf"), "Line 3: “inf”"),
    (CLEAN_CSV.replace("73", "1e999"), "Line 3.*too large"),
    (EXCEL_CSV.replace("73", "1.234"), "Line 3: “1.234”.*could mean 1234"),
    ("file;severity\na.wav;1,234", "Line 2.*could mean 1234"),
    (CLEAN_CSV + "speech/A.wav,P9,North,vowel/a.wav,1,1", "Line 5.*line 2 with another speaker"),
    ("file,severity\na.wav,NA", "holds no ratings"),
    ("file,severity\ntake1,3", "Line 2: no file is called “take1”"),
]


@pytest.mark.parametrize(
    ("content", "message"), INVALID_TABLES, ids=[pattern for _, pattern in INVALID_TABLES]
)
def test_invalid_table_raises_error_with_line_and_cause(read_content, content, message):
    with pytest.raises(TeqaError, match=message):
        read_content(content)


def test_missing_table_raises_error(tmp_path):
    with pytest.raises(TeqaError, match="cannot be opened"):
        read_ratings(tmp_path / "none.csv", "severity")


def test_unrated_and_summary_rows_are_excluded_and_reported(read_content):
    table = read_content(CLEAN_CSV + "d.wav,P3,,,n/a,1\nTotal,,,,87.75,4.625\n")
    assert table.ratings == [14.5, 73, 0.25]
    assert table.notes == [
        "Left out for want of a rating: line 5.",
        "Left out for naming no recording: line 6.",
    ]


def test_rows_of_same_file_are_averaged(read_content):
    table = read_content("file,Mean severity\na.wav,10\nb.wav,1\na.wav,20\n", "mean_severity")
    assert (table.ratings, table.speakers) == ([15, 1], None)
    assert "line 4" in table.notes[0]


def test_column_with_invalid_cell_is_excluded_and_reported(read_content):
    table = read_content('file,severity,age,f2,sex\na.wav,1,90+,"1,234.5",F\nb.wav,2,41,,M\n')
    assert list(table.score_columns) == ["f2"]
    assert table.score_columns["f2"] == pytest.approx([1234.5, math.nan], nan_ok=True)
    assert [note[:42] for note in table.notes] == ["The column age is left out. Line 2: “90+” "]


@given(st.lists(st.floats(-1e6, 1e6), min_size=1, max_size=5))
def test_exported_csv_round_trips(table_directory, ratings):
    names = [f"-take, {index}.wav" for index in range(len(ratings))]
    path = table_directory / "exported.csv"
    path.write_bytes(encode_csv([("file", "severity"), *zip(names, ratings, strict=True)]))
    table = read_ratings(path, "severity", (-1e6, 1e6))
    assert [file.name for file in table.files] == names
    assert table.ratings == pytest.approx(ratings, abs=1e-6)


def test_unencodable_file_name_raises_error(read_content, monkeypatch):
    monkeypatch.setattr("os.fsencode", lambda name: name.encode("ascii"))
    with pytest.raises(TeqaError, match=r"Hölla.*UTF-8 locale"):
        read_content(CLEAN_CSV)


def format_ratings(*ratings):
    return "file,severity\n" + "".join(f"{n}.wav,{rating}\n" for n, rating in enumerate(ratings))


@pytest.mark.parametrize(
    ("code", "others"),
    [
        *((code, (6, 29.8, 74)) for code in ("999", "999.0", "9999", "888", "-99", "-9", "-1")),
        *(("99", (1, 4, 7)), ("9", (0, 1, 3)), ("-99", (-3, 0, 3))),
    ],
)
def test_missing_value_code_raises_error_with_line_and_value(read_content, code, others):
    with pytest.raises(TeqaError, match=f"Line 3: “{code}” under severity looks like a code"):
        read_content(format_ratings(others[0], code, *others[1:], code))


@pytest.mark.parametrize(
    "ratings", [(99, 6, 20, 45), (9, 1, 2, 5), (-1, -2, 0, 2), (-1, 0, 1, 1), (999, 500, 700, 800)]
)
def test_code_like_value_within_the_scale_is_a_rating(read_content, ratings):
    assert read_content(format_ratings(*ratings)).ratings == list(ratings)


def test_explicit_scale_decides_what_is_a_code(tmp_path):
    (path := tmp_path / "ratings.csv").write_text(format_ratings(-1, 0, 2, 3))
    assert read_ratings(path, "severity", (-3, 3)).ratings == [-1, 0, 2, 3]
    with pytest.raises(TeqaError, match="Line 2: “-1” is off the scale from 0 to 3"):
        read_ratings(path, "severity", (0, 3))


def test_score_column_with_code_is_excluded_and_reported(read_content):
    table = read_content("file,severity,f0\na.wav,1,90\nb.wav,2,999\nc.wav,3,120\nd.wav,4,200\n")
    assert not table.score_columns
    assert table.notes[0].startswith("The column f0 is left out. Line 3: “999”")


def encode_ods(**sheets):
    """Return an OpenDocument workbook with each of `sheets`, given as comma-separated text."""

    def format_cell(text):
        if re.fullmatch(r"[-\d.]+", text):
            return f'<table:table-cell office:value-type="float" office:value="{text}"/>'
        paragraph = f"<text:p>{text}</text:p>"
        return f'<table:table-cell office:value-type="string">{paragraph}</table:table-cell>'

    def format_row(line):
        return f"<table:table-row>{''.join(map(format_cell, line.split(',')))}</table:table-row>"

    content = "".join(
        f'<table:table table:name="{name}">{"".join(map(format_row, text.splitlines()))}'
        "</table:table>"
        for name, text in sheets.items()
    )
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", f"<office:spreadsheet>{content}</office:spreadsheet>")
    return file.getvalue()


def test_sheet_with_the_headings_parses_like_csv(read_content):
    table = read_content(encode_ods(Notes="Rated in May", Ratings="Panel\n\n" + CLEAN_CSV))
    assert table.files[0].line == 4
    assert get_parsed_values(table) == get_parsed_values(read_content(CLEAN_CSV))


def test_ambiguous_or_damaged_workbook_raises_error(read_content):
    with pytest.raises(TeqaError, match="sheets “May” and “June” both"):
        read_content(encode_ods(May=CLEAN_CSV, June=CLEAN_CSV))
    with pytest.raises(TeqaError, match="damaged"):
        read_content(encode_ods(May=CLEAN_CSV)[:100])


def test_xlsx_parses_like_csv(corpora):
    directory = corpora / "field" / "tables"
    expected = read_ratings(directory / "reference.csv", "severity")
    assert read_ratings(directory / "workbook.xlsx", "severity") == expected
