import json

import numpy as np
import pytest
import soundfile
from pypdf import PdfReader

from teqa_gui.cli.main import main
from teqa_gui.measures import catalogue
from teqa_gui.measures.measure import Better, Group, Measure, Withheld
from teqa_gui.measures.values import ALL_TASKS
from tests import signals

F0_VALUES_HZ = [100, 120, 140, 160, 180, 200]


def get_vowel_duration(excerpt):
    if not excerpt.request.vowel:
        raise Withheld("Needs a sustained vowel.")
    return excerpt.request.vowel.duration


@pytest.fixture
def stub_catalog(monkeypatch):
    """Replace the catalogue with one measure, which returns the duration of the paired vowel."""
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    measure = Measure(
        id="length",
        name="Vowel length",
        group=Group.ACOUSTICS,
        unit="s",
        better=Better.HIGHER,
        scale=(0, 3),
        decimals=1,
        meaning="",
        evidence="",
        version="1",
        function=get_vowel_duration,
        tasks=ALL_TASKS,
    )
    monkeypatch.setattr(catalogue, "catalogue", lambda: {"length": measure})


@pytest.fixture
def table_path(tmp_path):
    """A table in which each rating equals the F0 in Hz, and 100 times the duration in seconds."""
    lines = ["file,vowel,speaker,rating,length"]
    for f0 in F0_VALUES_HZ:
        soundfile.write(tmp_path / f"{f0}.wav", signals.make_vowel(f0, f0 / 100), signals.RATE)
        lines.append(f"{f0}.wav,{f0}.wav,S{f0},{f0},{-f0}")
    path = tmp_path / "ratings.csv"
    path.write_text("\n".join(lines) + "\n")
    return path


@pytest.fixture
def run_evaluate(capsys):
    def run_evaluate(table_path, *arguments):
        status = main(["evaluate", str(table_path), "--rating", "rating", *map(str, arguments)])
        stdout, stderr = capsys.readouterr()
        return status, json.loads(stdout) if "--json" in arguments else stdout, stderr

    return run_evaluate


def test_each_file_is_scored_with_its_own_vowel(stub_catalog, table_path, run_evaluate):
    status, result, _ = run_evaluate(table_path, "--json")
    assert (status, result["files"], result["speakers"], result["trained_on"]) == (0, 6, 6, 0)
    assert result["baseline_rmse"] == pytest.approx(np.std(F0_VALUES_HZ))
    assert result["measures"]["length"]["pearson"]["value"] == pytest.approx(1)
    assert "unmapped_rmse" not in result["measures"]["length"]
    assert result["columns"]["length"]["spearman"]["interval"] == pytest.approx([-1, -1])


def test_unreadable_files_do_not_abort_evaluation(stub_catalog, table_path, run_evaluate):
    (table_path.parent / "text.wav").write_text("not audio")
    soundfile.write(table_path.parent / "more.wav", signals.make_vowel(), signals.RATE)
    table_path.write_text(
        table_path.read_text() + "text.wav,,A,1,\ngone.wav,,B,2,\nmore.wav,gone.wav,C,3,\n"
    )
    status, result, _ = run_evaluate(table_path, "--json")
    length = result["measures"]["length"]
    assert (status, result["files"], length["scored"]) == (1, 9, 6)
    assert length["pearson"]["value"] == pytest.approx(1)
    assert length["withheld"] == {
        "The file could not be analysed.": 2,
        "Needs a sustained vowel.": 1,
    }
    assert [error["line"] for error in result["errors"]] == [8, 9, 10]
    assert "without its vowel" in result["errors"][2]["error"]

    status, stdout, stderr = run_evaluate(table_path)
    assert status == 1
    assert "Line 9, gone.wav: The file cannot be opened" in stderr
    assert ["length", "6", "1.00", "1.00"] in [line.split()[:4] for line in stdout.splitlines()]
    assert "1 file: Needs a sustained vowel." in stdout


def test_every_output_format_warns_of_training_data_overlap(
    stub_catalog, corpora, table_path, run_evaluate
):
    table_path.write_text(
        table_path.read_text() + f"{corpora / 'pvqd/speech/BL01.flac'},,BL01,14.5,\n"
    )
    warning = "trained on 1 of these files"
    assert run_evaluate(table_path, "--json")[1]["trained_on"] == 1
    assert warning in run_evaluate(table_path)[1]
    assert run_evaluate(table_path, "--pdf", table_path.parent / "out.pdf")[0] == 0
    assert warning in PdfReader(table_path.parent / "out.pdf").pages[0].extract_text()


def test_too_few_files_give_null_value_with_reason(stub_catalog, table_path, run_evaluate):
    table_path.write_text("file,rating\n100.wav,1\n")
    pearson = run_evaluate(table_path, "--json")[1]["measures"]["length"]["pearson"]
    assert pearson == {"value": None, "reason": "Needs at least 5 scored files."}


def test_missing_rating_column_reports_error(table_path, run_evaluate):
    table_path.write_text("file,grade\n100.wav,1\n")
    status, stdout, stderr = run_evaluate(table_path)
    assert (status, stdout) == (1, "")
    assert "No column is called rating" in stderr
    assert "No column is called rating" in run_evaluate(table_path, "--json")[1]["error"]


def test_pdf_cannot_overwrite_input_table(table_path, run_evaluate):
    with pytest.raises(SystemExit, match="2"):
        run_evaluate(table_path, "--pdf", table_path)


def test_real_measure_is_evaluated_in_worker_processes(table_path, run_evaluate):
    status, result, _ = run_evaluate(table_path, "--task", "vowel", "--only", "f0_mean", "--json")
    assert (status, list(result["measures"])) == (0, ["f0_mean"])
    assert result["measures"]["f0_mean"]["scored"] == 6
    assert result["measures"]["f0_mean"]["rmse"]["value"] < 1
