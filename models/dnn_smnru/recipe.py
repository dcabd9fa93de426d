"""Rebuild dnn_smnru: python -m models.dnn_smnru.recipe"""

from functools import partial

from models.network_recipe import build_network_model, build_synthetic_dataset, make_noisy_copies
from teqa_gui.dsp.degrade import add_modulated_noise

if __name__ == "__main__":
    build_network_model(
        "dnn_smnru", build_synthetic_dataset(partial(make_noisy_copies, add_modulated_noise))
    )
