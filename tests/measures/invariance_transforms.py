"""Transforms of a take to which the models on Ali's features should be invariant."""

import numpy as np
import soxr

from teqa_gui.measures.analysis import analyze
from teqa_gui.measures.catalogue import catalogue
from teqa_gui.measures.measure import Better
from teqa_gui.measures.values import Request
from tests.signals import make_room_noise

BUNDLED_MODEL_IDS = ("lp_hos", "lp_vtp", "dnn_smnru", "dnn_ssn", "dnn_simulated")


def compute_severity_scores(recording):
    """Return each model's score, rescaled to run from 0 (best) to 100 (worst)."""
    results = analyze(recording, Request(only=BUNDLED_MODEL_IDS, overrule=True)).results
    percentages = {
        id: 100 * results[id].value / catalogue()[id].scale[1] for id in BUNDLED_MODEL_IDS
    }
    return {
        id: percentage if catalogue()[id].better is Better.LOWER else 100 - percentage
        for id, percentage in percentages.items()
    }


def pad_with_room_tone(samples, rate):
    """Return `samples` with about 5 s of room tone at each end, and `rate`."""
    tone = make_room_noise(5.003, rate, level=-75)
    return np.concatenate([tone, samples, tone]), rate


INVARIANCE_TRANSFORMS = {
    "16 kHz": lambda x, rate: (soxr.resample(x, rate, 16_000, "VHQ"), 16_000),
    "22 kHz": lambda x, rate: (soxr.resample(x, rate, 22_050), 22_050),
    "96 kHz": lambda x, rate: (soxr.resample(x, rate, 96_000), 96_000),
    "20 dB softer in 16 bits": lambda x, rate: (np.round(x * 3276.8) / 32768, rate),
    "inverted with an offset": lambda x, rate: (0.1 - x, rate),
    "digital zeros around": lambda x, rate: (np.pad(x, 5 * rate + 77), rate),
    "room tone around": pad_with_room_tone,
    "three times over": lambda x, rate: (np.tile(x, 3), rate),
}
