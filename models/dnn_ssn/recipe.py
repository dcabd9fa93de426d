"""Rebuild dnn_ssn: python -m models.dnn_ssn.recipe"""

from functools import partial

from models.network_recipe import build_network_model, build_synthetic_dataset, make_noisy_copies
from teqa_gui.dsp.degrade import add_speech_shaped_noise

if __name__ == "__main__":
    make_copies = partial(make_noisy_copies, add_speech_shaped_noise)
    build_network_model("dnn_ssn", build_synthetic_dataset(make_copies, max_readers=60))
