import pytest
import soundfile
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from teqa_gui.dsp.degrade import drop_packets
from teqa_gui.measures.values import Word, WordStatus
from teqa_gui.ui.recording.word_bar import WordBar
from tests.ui.window_driver import click_row, extract_pdf_text, wait_until


def test_words_are_marked_played_and_reported(
    recognizer, window_driver, sentence, tmp_path, monkeypatch
):
    samples = sentence.samples.copy()
    damaged = slice(3 * sentence.rate, 4 * sentence.rate)
    samples[damaged] = drop_packets(samples[damaged], sentence.rate, level=60)
    soundfile.write(tmp_path / "reading.wav", samples, sentence.rate)
    window_driver.window.resize(960, 500)
    window_driver.open_file(tmp_path / "reading.wav")
    tab, context = window_driver.window.recording_tab, window_driver.context
    word_list, words = tab.timeline.word_bar.word_list, context.analysis_service.assessment.words
    assert tab.results_panel.result_rows["intelligibility"].value_label.text().isdigit()
    assert {word.is_recognized for word in words} == {True, False, None}
    for index, word in enumerate(words):
        item = word_list.item(index)
        assert item.text() == word.word
        assert item.font().underline() == (word.is_recognized is False)
        assert item.font().italic() == (word.is_recognized is None)
    bar, waveform = tab.timeline.word_bar.geometry(), tab.timeline.waveform_track.plot.geometry()
    assert bar.top() == pytest.approx(waveform.bottom(), abs=3)
    assert tab.timeline.canvas.rect().contains(bar)

    played = []
    monkeypatch.setattr(context.audio_controller, "start_playback", played.append)
    click_row(word_list, 2)
    wait_until(lambda: len(played) == 1)
    QTest.keyClick(word_list, Qt.Key.Key_Right)
    QTest.keyClick(word_list, Qt.Key.Key_Space)
    wait_until(lambda: len(played) == 2)
    for recording, word in zip(played, words[2:4], strict=True):
        assert recording.duration == pytest.approx(word.end - word.start + 0.25, abs=0.01)

    window_driver.save_report(tmp_path / "report.pdf")
    assert "Intelligibility index" in extract_pdf_text((tmp_path / "report.pdf").read_bytes())


def test_unaligned_word_plays_the_gap_and_an_unread_word_plays_nothing(window_driver):
    bar = WordBar(window_driver.window)
    words = (
        Word("People", WordStatus.READ, 1.0, 1.4, is_recognized=True),
        Word("<b>look", WordStatus.UNRECOGNIZED, is_recognized=False),
        Word("but", WordStatus.READ, 2.0, 2.2, is_recognized=True),
        Word("no", WordStatus.NOT_REACHED),
    )
    bar.set_words(words, is_pending=False)
    intervals = []
    bar.playback_requested.connect(intervals.append)
    for index in (1, 3):
        bar.word_list.setCurrentRow(index)
        QTest.keyClick(bar.word_list, Qt.Key.Key_Return)
    assert intervals == [pytest.approx((1.3, 2.15))]
