"""Checks that the manual's examples run, its links resolve, and its generated page is current."""

import re
import shutil
from pathlib import Path

import msgspec
import pytest

from teqa_gui.assets import RESOURCES
from teqa_gui.audio.files import read_audio
from teqa_gui.cli.measures import build_reference_page
from teqa_gui.domain.forms import Form
from teqa_gui.measures.analysis import prepare
from teqa_gui.measures.values import Request

ROOT = Path(__file__).parent.parent
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("models/*/card.md")]
SPEECH_PATH = RESOURCES / "demo" / "passage.flac"


def read_example(page, language):
    return re.search(f"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.S)[1]


def list_anchors(page):
    headings = re.findall("^#+ (.*)", page.read_text("utf-8"), re.M)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_measures_page_is_current():
    assert (ROOT / "docs" / "measures.md").read_text("utf-8") == build_reference_page() + "\n"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_link_targets_and_anchors_exist(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists()
        assert not anchor or anchor in list_anchors(target)


def test_the_python_example_scores_a_take(tmp_path, monkeypatch):
    shutil.copy(SPEECH_PATH, tmp_path / "take.wav")
    monkeypatch.chdir(tmp_path)
    exec(read_example("command-line.md", "python"), namespace := {})
    low, high = namespace["severity"].interval
    assert low <= namespace["severity"].value <= high


def test_the_example_measure_and_form_work():
    exec(read_example("architecture.md", "python"), namespace := {})
    assert 10 < namespace["MEASURES"][0].function(prepare(read_audio(SPEECH_PATH), Request())) < 30
    assert (
        msgspec.toml.decode(read_example("architecture.md", "toml"), type=Form).fields[0].is_scored
    )
