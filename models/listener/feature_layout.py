"""The indices of each feature group in the listener model's feature vector."""

import numpy as np

from teqa_gui.dsp.harmonic_modulation_features import BANDS_HZ, MODULATION_EDGES_HZ
from teqa_gui.measures.listener.feature_vector import PERCENTILES

WHISPER_WIDTH = 512
"""The size of a Whisper layer's output, which precedes its MLP's hidden units."""

_WHISPER_UNIT_COUNT = 2 * (WHISPER_WIDTH + 2048)
ENCODER_UNIT_COUNT = _WHISPER_UNIT_COUNT + 6 * 1152

_POOLED_INDICES = np.arange(2 * ENCODER_UNIT_COUNT).reshape(2, ENCODER_UNIT_COUNT)
# Shape (2, n_layers, n_units). The first axis is mean, then SD.
WHISPER_INDICES = _POOLED_INDICES[:, :_WHISPER_UNIT_COUNT].reshape(2, 2, -1)
MOONSHINE_INDICES = _POOLED_INDICES[:, _WHISPER_UNIT_COUNT:].reshape(2, 6, -1)

TEXTURE_INDICES = _POOLED_INDICES.size + np.arange(
    len(BANDS_HZ) * len(PERCENTILES) + len(MODULATION_EDGES_HZ) - 1
)
# Shape (n_bands, n_percentiles).
HARMONIC_INDICES = TEXTURE_INDICES[: len(BANDS_HZ) * len(PERCENTILES)].reshape(len(BANDS_HZ), -1)
RHYTHM_INDICES = TEXTURE_INDICES[HARMONIC_INDICES.size :]
FEATURE_COUNT = _POOLED_INDICES.size + TEXTURE_INDICES.size
