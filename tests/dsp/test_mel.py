import numpy as np
import pytest

from teqa_gui.dsp.mel import build_triangular_filterbank, compute_slaney_edges


def test_edges_are_linear_below_1_khz_and_geometric_above():
    edges = compute_slaney_edges(80, low=0, high=8000)
    low, high = edges[edges < 1000], edges[edges > 1000]
    assert (edges[0], edges[-1]) == pytest.approx((0, 8000))
    assert np.diff(low) == pytest.approx(low[1])
    assert high[1:] / high[:-1] == pytest.approx(high[1] / high[0])


def test_filters_peak_at_centers_and_have_unit_area():
    edges = [100, 300, 700, 1500]
    bank = build_triangular_filterbank(edges, 8000, n_fft=8000)
    assert bank.argmax(axis=0).tolist() == [300, 700]
    assert bank.sum(axis=0) == pytest.approx(1, abs=1e-4)


def test_weights_match_whisper_filterbank():
    bank = build_triangular_filterbank(compute_slaney_edges(80, low=0, high=8000), 16000, n_fft=400)
    assert bank[1, 0] == pytest.approx(0.02486259, rel=1e-5)
    assert bank[199, 79] == pytest.approx(0.00044876, rel=1e-4)
