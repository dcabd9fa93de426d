import pytest

from teqa_gui.csv_writer import encode_csv
from teqa_gui.jobs import JobContext
from teqa_gui.services.import_export.table_export import export_tables
from tests.reports.edge_case_clinic import PATIENTS, create_edge_case_clinic, read_csv_rows


@pytest.fixture
def run_export(tmp_path):
    with create_edge_case_clinic() as clinic:
        yield lambda **kwargs: export_tables(
            clinic, clinic.list_patients(), tmp_path, JobContext(), **kwargs
        )


def test_identified_tables_contain_each_take_and_answer(run_export):
    directory = run_export(include_identifiers=True)
    measured, unmeasured = read_csv_rows(directory / "results.csv")
    assert measured["name"] == PATIENTS[0].name
    assert (measured["record_number"], measured["born"]) == ("00710", "1951-02-01")
    assert (measured["cpps"], measured["up_to_date"]) == ("-0.333333", "no")
    assert (unmeasured["cpps"], unmeasured["date"], unmeasured["day"]) == ("", "2026-03-31", "30")
    assert [(row["score"], row["text"]) for row in read_csv_rows(directory / "ratings.csv")] == [
        ("12.5", "'@gurgle"),
        ("", "Wet"),
    ]


def test_deidentified_tables_contain_no_identifiers(run_export):
    def read_all_text(directory):
        return "".join(path.read_text("utf-8") for path in directory.iterdir())

    identifiers = [
        "Łukasz",
        "00710",
        "1951",
        "2026",
        "Quill",
        "phone",
        "Thumb",
        "aloud",
        "gurgle",
        "Wet",
    ]
    identified_text, directory = (
        read_all_text(run_export(include_identifiers=True)),
        run_export(include_identifiers=False),
    )
    assert [value for value in identifiers if value in identified_text] == identifiers
    assert not [
        value for value in (*identifiers, PATIENTS[0].id) if value in read_all_text(directory)
    ]
    [rating], [result, _] = (
        read_csv_rows(directory / "ratings.csv"),
        read_csv_rows(directory / "results.csv"),
    )
    assert (rating["rater"], rating["score"], result["cpps"]) == ("Rater 1", "12.5", "-0.333333")
    assert rating["patient"] == result["patient"]


def test_second_export_does_not_overwrite_the_first(run_export):
    first, second = run_export(include_identifiers=True), run_export(include_identifiers=True)
    assert second.name == f"{first.name} (2)"
    assert read_csv_rows(first / "results.csv") == read_csv_rows(second / "results.csv")


@pytest.mark.parametrize("text", ["=1", "+1", "-1", "@a", " =1", "'=1", "''-1"])
def test_formula_or_escaped_formula_gets_one_apostrophe(text):
    assert (
        encode_csv([[text, "'t Hooft", -1]], omit_bom=True).decode() == f"'{text},'t Hooft,-1\r\n"
    )
