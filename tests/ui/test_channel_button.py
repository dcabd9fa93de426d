import numpy as np
import soundfile

from tests.ui.window_driver import click_widget


def make_two_speaker_channels(recording):
    """Return stereo samples with a 2 s prompt on channel 1, and then `recording` on channel 2."""
    prompt = recording.slice_interval(0, 2).samples
    clinician = np.pad(prompt, (0, len(recording.samples)))
    return np.column_stack([clinician, np.pad(recording.samples, (len(prompt), 0))])


def test_one_click_replaces_take_with_other_channel(
    quick_clinic, window_driver, sentence, sentence_file, tmp_path
):
    driver, tab = window_driver, window_driver.window.recording_tab
    channels = make_two_speaker_channels(sentence)
    soundfile.write(tmp_path / "stereo.wav", channels, sentence.rate, "FLOAT")
    driver.open_file(tmp_path / "stereo.wav")
    for channel in (2, 1, 2):
        [take] = driver.state.visit_aggregate.takes
        recording = driver.state.repository.load_recording(take.id)
        np.testing.assert_array_equal(recording.samples, channels[:, channel - 1])
        assert take.channel == recording.channel == channel
        banner_text = tab.results_panel.quality_banner.detail_label.text()
        assert f"channel {channel} was measured" in banner_text
        assert tab.channel_button.text() == f"Use channel {3 - channel} instead"
        click_widget(tab.channel_button)
        driver.wait_until_idle()
    driver.open_file(sentence_file)
    assert not tab.channel_button.isVisible()
