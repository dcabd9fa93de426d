import numpy as np
from scipy.signal import welch

from teqa_gui.dsp.spectral_whitening import SpectralEnvelope
from tests import signals

RATE = 16_000
WHISPER = signals.make_whisper(2, RATE) * np.repeat(np.float32([1, 0.2]), RATE)


def measure_spectral_range(signal):
    freqs, power = welch(signal, RATE, nperseg=128)
    return np.ptp(10 * np.log10(power[(freqs > 200) & (freqs < 6500)]))


def test_whitening_removes_formants_and_level_changes():
    whitened = SpectralEnvelope(WHISPER).whiten_signal()
    assert measure_spectral_range(whitened) < 12 < 35 < measure_spectral_range(WHISPER)
    assert 0.7 < whitened[RATE:].std() / whitened[:RATE].std() < 1.1


def test_whitening_preserves_harmonics():
    whitened = SpectralEnvelope(signals.make_vowel(200, 1, RATE)).whiten_signal()
    freqs, power = welch(whitened, RATE, nperseg=1600)
    assert power[np.isin(freqs, range(200, 3000, 200))].min() > 10 * power[10:300:20].max()


def test_restoring_envelope_inverts_whitening():
    envelope = SpectralEnvelope(WHISPER)
    assert (
        envelope.restore_envelope(envelope.whiten_signal()) - WHISPER
    ).std() < 0.1 * WHISPER.std()
