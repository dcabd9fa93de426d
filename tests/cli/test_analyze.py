import csv
import os
import subprocess
import sys

import pytest
import soundfile
from pypdf import PdfReader

from teqa_gui.assets import RESOURCES
from teqa_gui.audio.files import read_audio
from teqa_gui.errors import TeqaError
from teqa_gui.measures.analysis import analyze
from teqa_gui.measures.batch import map_in_processes
from teqa_gui.measures.catalogue import catalogue
from teqa_gui.measures.values import Request, Task, Voice

VOWEL_PATH = RESOURCES / "demo" / "vowel.flac"


@pytest.fixture
def audio_directory(tmp_path):
    vowel = read_audio(VOWEL_PATH)
    (tmp_path / "takes" / "later").mkdir(parents=True)
    for name in ("=a.WAV", "later/☃.flac"):
        soundfile.write(tmp_path / "takes" / name, vowel.samples, vowel.rate)
    for name in ("broken.wav", "notes.txt", "._=a.WAV"):
        (tmp_path / "takes" / name).write_text("not sound")
    return tmp_path / "takes"


def test_json_values_match_python_api(teqa):
    output = teqa("analyze", VOWEL_PATH, "--task", "vowel", "--voice", "laryngeal", "--json")
    expected = analyze(read_audio(VOWEL_PATH), Request(Task.VOWEL, Voice.LARYNGEAL))
    (line,) = output.lines
    assert (output.status, line["file"], line["span"]) == (0, str(VOWEL_PATH), list(expected.span))
    values = {name: measure["value"] for name, measure in line["measures"].items()}
    assert values == {name: result.value for name, result in expected.results.items()}
    assert line["measures"]["cpps"]["cutoff"] == 14.45


def test_only_option_limits_measures_and_unknown_voice_omits_cutoff(teqa):
    arguments = "--task vowel --only cpps,severity --start 1 --end 3 --json".split()  # noqa: SIM905
    (line,) = teqa("analyze", VOWEL_PATH, *arguments).lines
    assert line["span"] == [1, 3]
    assert set(line["measures"]) == {"cpps", "severity"}
    assert "cutoff" not in line["measures"]["cpps"]
    assert line["measures"]["severity"] == {
        "value": None,
        "reason": "Needs connected speech.",
        "reason_code": "unsupported_task",
    }


def test_headless_batch_preserves_order_and_continues_after_error(audio_directory):
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith(("QT_", "DISP"))
    }
    command = [
        sys.executable,
        "-m",
        "teqa_gui",
        "analyze",
        audio_directory,
        "missing.wav",
        "--only",
        "cpps",
    ]
    process = subprocess.run([*command, "--json"], capture_output=True, text=True, env=environment)
    assert process.returncode == 1
    assert "Traceback" not in process.stderr
    assert ['"error"' in line for line in process.stdout.splitlines()] == [False, True, False, True]


def test_csv_escapes_formulas_and_leaves_missing_values_empty(teqa, audio_directory, monkeypatch):
    monkeypatch.chdir(audio_directory)
    assert teqa("analyze", ".", "--only", "cpps", "--csv", "out.csv").status == 1
    with (audio_directory / "out.csv").open(encoding="utf-8-sig") as table:
        first, broken, _ = csv.DictReader(table)
    assert (first["file"], broken["cpps"]) == ("'=a.WAV", "")
    assert float(first["cpps"]) > 10
    assert "not audio" in broken["error"]


def test_text_and_pdf_output_contain_value(teqa, tmp_path):
    value = analyze(read_audio(VOWEL_PATH), Request(only=("cpps",))).results["cpps"].value
    assert f"{value:.1f}" in teqa("analyze", VOWEL_PATH, "--only", "cpps").out
    assert teqa("analyze", VOWEL_PATH, "--only", "cpps", "--pdf", tmp_path / "out.pdf").status == 0
    assert f"{value:.1f}" in PdfReader(tmp_path / "out.pdf").pages[0].extract_text()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--only", "cpsp"], "cpsp"),
        (["--only", ","], "at least one"),
        (["--start", "3", "--end", "1"], "after"),
        (["--start", "nan"], "seconds"),
        (["--json", "--csv", "out.csv"], "not allowed"),
        (["--csv", "no/such/out.csv"], "folder"),
        (["--csv", VOWEL_PATH], "overwritten"),
    ],
)
def test_usage_error_exits_with_status_2(teqa, arguments, cause):
    output = teqa("analyze", VOWEL_PATH, *arguments)
    assert output.status == 2
    assert cause in output.err


@pytest.mark.parametrize("option", ["--csv", "--pdf"])
def test_output_option_used_as_flag_does_not_overwrite_input(teqa, tmp_path, option):
    first = tmp_path / "a.WAV"
    first.write_bytes(VOWEL_PATH.read_bytes())
    output = teqa("analyze", "--only", "cpps", option, first, VOWEL_PATH)
    assert (output.status, first.read_bytes() == VOWEL_PATH.read_bytes()) == (2, True)
    assert "overwritten" in output.err


def test_overlong_file_name_reports_error(teqa, tmp_path):
    name, existing_path = "x" * 300, tmp_path / "out.csv"
    existing_path.touch()
    assert "cannot be opened" in teqa("analyze", name, "--csv", existing_path).err
    assert teqa("analyze", VOWEL_PATH, "--csv", name).status == 2


def test_empty_path_does_not_expand_to_current_directory(teqa, audio_directory, monkeypatch):
    monkeypatch.chdir(audio_directory)
    [line] = teqa("analyze", "", "--only", "cpps", "--json").lines
    assert "error" in line


def test_unknown_command_exits_with_status_2(teqa):
    assert teqa("analyse").status == 2


def test_short_format_samples_are_decoded_and_reported_as_too_short(teqa, corpora):
    lines = teqa("analyze", *sorted((corpora / "formats").glob("test-*.wav")), "--json").lines
    assert ["too short" in line["error"] for line in lines] == [True] * 4


def test_measures_lists_the_catalogue(teqa):
    assert [line["id"] for line in teqa("measures", "--json").lines] == list(catalogue())
    listing = teqa("measures").out
    assert all(f"{measure.id}  {measure.name}" in listing for measure in catalogue().values())


def test_worker_crash_fails_only_its_item(monkeypatch):
    monkeypatch.setattr("loky.cpu_count", lambda: 2)  # in process, os._exit would end pytest

    def multiply_or_crash(number):
        return os._exit(1) if number == 2 else 10 * number

    results = list(map_in_processes(multiply_or_crash, range(5)))
    assert isinstance(results.pop(2), TeqaError)
    assert results == [0, 10, 30, 40]


def test_exclude_option_is_repeatable_and_is_listed_in_segments(teqa):
    arguments = VOWEL_PATH, "--only", "cpps", "--exclude", "0-1", "--exclude", "2-2.25"
    (line,) = teqa("analyze", *arguments, "--task", "vowel", "--json").lines
    assert [segment for segment in line["segments"] if segment["kind"] == "manual"] == [
        {"start": 0, "end": 1, "kind": "manual", "included": False},
        {"start": 2, "end": 2.25, "kind": "manual", "included": False},
    ]
    assert line["span"][0] >= 1
    assert "Excluded 2.00-2.25 s: chosen by hand" in teqa("analyze", *arguments).out


@pytest.mark.parametrize("text", ["3", "2-1", "1-inf", "nan-2", "a-b", "1-2-3"])
def test_exclude_option_rejects_malformed_interval(teqa, text):
    output = teqa("analyze", VOWEL_PATH, "--exclude", text)
    assert output.status == 2
    assert f"{text} is not START-END" in output.err


def test_vowel_without_task_option_has_cpps_and_suggests_the_task(teqa):
    (line,) = teqa("analyze", VOWEL_PATH, "--only", "cpps", "--json").lines
    assert line["measures"]["cpps"]["value"] > 0
    (finding,) = (finding for finding in line["findings"] if finding["id"] == "wrong_task")
    assert finding["suggested_task"] == "vowel"


def test_directory_reports_skipped_files_and_reads_any_suffix(teqa, audio_directory):
    (audio_directory / "broken.wav").unlink()
    (audio_directory / "=a.WAV").rename(audio_directory / "a.dat")
    output = teqa("analyze", audio_directory, "--only", "cpps", "--json")
    assert (output.status, [line["channel"] for line in output.lines]) == (0, [1, 1])
    assert "notes.txt: Skipped. The file is not audio" in output.err


def test_channel_option_overrides_selection(teqa, corpora):
    arguments = "analyze", corpora / "field/egg_channel_1.flac", "--only", "cpps", "--json"
    [automatic], [manual] = teqa(*arguments).lines, teqa(*arguments, "--channel", 1).lines
    assert automatic["measures"]["cpps"]["value"] == pytest.approx(11.7, abs=0.1)
    assert manual["measures"]["cpps"]["value"] > 20
    for line, channel in ((automatic, 2), (manual, 1)):
        messages = {finding["id"]: finding["message"] for finding in line["findings"]}
        assert line["channel"] == channel
        assert f"channel {channel} was measured" in messages["channels_differ"]
    assert teqa(*arguments, "--channel", 0).status == 2
