import ast
import re
from pathlib import Path

import msgspec
import pytest

import teqa_gui
from teqa_gui.assets import RESOURCES
from teqa_gui.audio.files import read_audio
from teqa_gui.measures.analysis import analyze
from teqa_gui.measures.asr.text_normalization import parse_text
from teqa_gui.measures.catalogue import catalogue
from teqa_gui.measures.measure import Withheld
from teqa_gui.measures.task_registry import load_passage, load_task_specs
from teqa_gui.measures.values import Request, Result, Task, Voice

PACKAGE_DIRECTORY = Path(teqa_gui.__file__).parent


def iter_source_nodes():
    for path in PACKAGE_DIRECTORY.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            yield path, node


def test_every_task_has_exactly_one_complete_spec():
    assert set(load_task_specs()) == set(Task)
    for task in Task:
        assert bool(task.spec.text) + bool(task.spec.passage) + task.spec.requires_text == 1
        assert task.spec.cutoffs.keys() <= catalogue().keys()


@pytest.mark.parametrize("path", sorted(RESOURCES.glob("passages/*.toml")), ids=lambda p: p.stem)
def test_passage_matches_the_aligner_and_the_catalogue(path):
    passage = load_passage(path.stem)
    assert [word.sentence_index for word in parse_text(" ".join(passage.sentences))] == [
        index for index, sentence in enumerate(passage.sentences) for _ in sentence.split()
    ]
    assert passage.cutoffs.keys() <= catalogue().keys()


def test_analysis_follows_the_passage_of_the_spec(monkeypatch):
    recording = read_audio(RESOURCES / "demo" / "passage.flac").slice_interval(0, 5)
    passage = msgspec.structs.replace(
        Task.PASSAGE.spec.passage, sentences=("Uno dos.", "Tres."), cutoffs={"cpps": 7.5}
    )

    def analyze_reading(marks):
        only = ("cpps", "words_per_minute")
        request = Request(Task.PASSAGE, Voice.LARYNGEAL, only=only, sentence_marks=marks)
        return analyze(recording, request).results

    unfinished = analyze_reading((0, 2, 5))["words_per_minute"]
    assert (unfinished.value, unfinished.reason_code) == (None, "unfinished_reading")
    monkeypatch.setattr("teqa_gui.measures.task_registry.load_passage", lambda _: passage)
    results = analyze_reading((0, 2, 5))
    assert results["cpps"].cutoff == 7.5
    assert 60 * 3 / 5 <= results["words_per_minute"].value < 60 * 3 / 3
    assert Task.PASSAGE.spec.prompt.text == "Uno dos. Tres."


def test_no_module_branches_on_a_task_member():
    comparisons = [
        f"{path.name}:{node.lineno}"
        for path, node in iter_source_nodes()
        if isinstance(node, ast.Compare) and re.search(r"\bTask\.[A-Z]", ast.unparse(node))
    ]
    assert comparisons == []


def test_every_bundled_reason_has_a_documented_code():
    manual = (PACKAGE_DIRECTORY.parent / "docs" / "command-line.md").read_text("utf-8")
    calls = [
        node
        for _, node in iter_source_nodes()
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "Withheld"
    ]
    assert calls
    for call in calls:
        _, code = call.args
        assert ast.unparse(code) == "finding.id" or f"`{code.value}`" in manual


def test_reason_code_is_optional():
    assert (str(reason := Withheld("why")), reason.code) == ("why", "unspecified")
    stored = msgspec.msgpack.encode({"value": None, "reason": "why", "version": "1"})
    assert msgspec.msgpack.decode(stored, type=Result) == Result(None, "why", version="1")
