import numpy as np
import pytest
import soundfile
from scipy.signal import lfilter

from benchmarks.channel_mixtures import normalize_rms, synthesize_egg
from teqa_gui.assets import RESOURCES
from teqa_gui.audio.channels import VoiceChannelSelector
from teqa_gui.audio.files import read_audio
from teqa_gui.audio.recording import RecordingFlag
from teqa_gui.errors import TeqaError

RATE = 48_000
TIME = np.arange(3 * RATE) / RATE
VOWEL = sum(np.sin(2 * np.pi * 120 * harmonic * TIME) / harmonic for harmonic in range(1, 20))
DEMO_PASSAGE = read_audio(RESOURCES / "demo" / "passage.flac")
DEMO_SPEECH, DEMO_RATE = DEMO_PASSAGE.slice_interval(0, 7).samples, DEMO_PASSAGE.rate
DEMO_VOWEL = read_audio(RESOURCES / "demo" / "vowel.flac").samples


def generate_noise(kind, length, rms, seed=0):
    noise = np.random.default_rng(seed).normal(size=length)
    if kind == "rumble":
        noise = lfilter([1], [1, -0.99], noise)
    elif kind == "hum":
        noise += 30 * np.sign(np.sin(2 * np.pi * 50 * np.arange(length) / RATE))
    return rms * noise / noise.std()


def select_channel(channels, rate=RATE):
    selector = VoiceChannelSelector(len(channels), rate)
    for block in np.array_split(np.float32(channels).T, len(channels[0]) // 480):
        selector.add_block(block)
    return selector.channel_index


@pytest.mark.parametrize("kind", ["hiss", "rumble", "hum"])
@pytest.mark.parametrize("voice_index", [0, 1, 3])
def test_soft_voice_is_selected_over_louder_noise(kind, voice_index):
    channels = [generate_noise(kind, len(TIME), 0.02, seed) for seed in range(4)]
    channels[2][RATE : RATE + 50] = 0.9  # a click
    channels[voice_index] = 0.002 * VOWEL * (TIME > 1) + generate_noise("hiss", len(TIME), 2e-4)
    assert select_channel(channels) == voice_index


def test_vowel_without_silence_is_selected_over_louder_hiss():
    assert select_channel([generate_noise("hiss", len(TIME), 0.02), 0.002 * VOWEL]) == 1


@pytest.mark.parametrize("name", ["te_passage", "dysphonic_speech", "dysphonic_vowel"])
def test_soft_real_voice_is_selected_over_louder_hiss(corpora, name):
    recording = read_audio(corpora / "field" / f"reference_{name}.flac")
    voice = recording.samples[: 5 * recording.rate]
    hiss = generate_noise("hiss", len(voice), 0.01)
    assert select_channel([hiss, 0.003 * voice / voice.std()], recording.rate) == 1


@pytest.mark.parametrize(("gains", "expected"), [((1, -1), 0), ((1, 2), 0), ((0.01, 1), 1)])
def test_first_channel_with_the_voice_wins_unless_it_is_crosstalk(gains, expected):
    voice = 0.1 * VOWEL * (TIME > 1) + generate_noise("hiss", len(TIME), 1e-4)
    assert select_channel([gain * voice for gain in gains]) == expected


@pytest.fixture
def read_channels(tmp_path):
    def write_and_read(channels, channel=None):
        samples = np.column_stack(channels)
        samples = samples + generate_noise("hiss", samples.shape, 1e-5)
        soundfile.write(tmp_path / "take.wav", samples, DEMO_RATE, "FLOAT")
        return read_audio(tmp_path / "take.wav", channel)

    return write_and_read


@pytest.mark.parametrize("egg_level_db", [-45, -10])
@pytest.mark.parametrize("channel", [1, 2])
@pytest.mark.parametrize("voice", [DEMO_VOWEL, DEMO_SPEECH], ids=["vowel", "speech"])
def test_microphone_is_selected_over_egg(read_channels, voice, channel, egg_level_db):
    egg = synthesize_egg(voice, DEMO_RATE, np.random.default_rng(channel))
    channels = [normalize_rms(voice, -30), normalize_rms(egg, egg_level_db)]
    recording = read_channels(channels if channel == 1 else channels[::-1])
    assert (recording.channel, recording.distinct_channels) == (channel, (3 - channel,))
    assert recording.flags == {RecordingFlag.CHANNELS_DIFFER}


@pytest.mark.parametrize("prompt_gain", [0.1, 5])
@pytest.mark.parametrize("voice", [DEMO_VOWEL, DEMO_SPEECH], ids=["vowel", "speech"])
def test_patient_is_selected_over_prompt_at_any_gain(read_channels, voice, prompt_gain):
    prompt = DEMO_SPEECH[: 4 * DEMO_RATE]
    patient, clinician = np.pad(voice, (len(prompt), 0)), np.pad(prompt, (0, len(voice)))
    recording = read_channels([prompt_gain * (clinician + patient / 5), patient + clinician / 5])
    assert (recording.channel, recording.flags) == (2, {RecordingFlag.CHANNELS_DIFFER})


@pytest.mark.parametrize(("gain", "delay"), [(1, 0), (-1, 0), (2, 0), (0.5, 20)])
def test_copy_of_the_channel_raises_no_flag(read_channels, gain, delay):
    recording = read_channels([DEMO_SPEECH, gain * np.roll(DEMO_SPEECH, delay)])
    assert (recording.channel, recording.flags) == (1, frozenset())


def test_requested_channel_overrides_selection(read_channels):
    hiss = generate_noise("hiss", len(DEMO_SPEECH), 0.01)
    recording = read_channels([DEMO_SPEECH, hiss], channel=2)
    np.testing.assert_allclose(recording.samples, hiss, atol=1e-4)
    assert (recording.channel, recording.distinct_channels) == (2, (1,))
    with pytest.raises(TeqaError, match="no channel 3: it has only 2"):
        read_channels([DEMO_SPEECH, hiss], channel=3)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("field/egg_channel_1.flac", 2),
        ("field/egg_channel_2_louder.flac", 1),
        ("field/two_speakers_stereo.flac", 2),
        ("formats/aaaa02.nsp", 1),
    ],
)
def test_patient_channel_of_corpus_file_is_selected(corpora, name, expected):
    recording = read_audio(corpora / name)
    assert (recording.channel, recording.flags) == (expected, {RecordingFlag.CHANNELS_DIFFER})
