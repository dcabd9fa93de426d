"""Rebuild the listener model and its metrics: `python -m models.listener.recipe`."""

from dataclasses import asdict

import numpy as np

from models.corpora import list_librispeech_files, load_pvqd_speakers
from models.listener import dataset, encoder, metrics, site_recipe
from models.listener.training import ListenerCorpus, train_listener_model
from teqa_gui.audio.files import read_audio
from teqa_gui.measures.listener.estimates import get_component_path
from teqa_gui.measures.training_fingerprints import FINGERPRINTS_PATH, compute_fingerprint


def main() -> None:
    """Export the encoder, then train and save the model and its training-data fingerprints."""
    encoder.export_encoder()
    corpus = ListenerCorpus(
        load_pvqd_speakers(),
        dataset.build_rated_dataset(),
        dataset.build_reader_dataset(),
        dataset.build_non_speech_dataset(),
    )
    result = train_listener_model(corpus)
    for part in (result.trainer.embedder, result.head, result.ood_detector):
        np.savez_compressed(get_component_path(type(part)), **asdict(part))
    paths = [speaker.speech for speaker in corpus.speakers] + list_librispeech_files()
    fingerprints = sorted(compute_fingerprint(read_audio(path)) for path in paths)
    FINGERPRINTS_PATH.write_text(
        "".join(f"{value:064x}\n" for value in fingerprints), encoding="ascii"
    )
    site_recipe.update_metrics(metrics.compute_metrics(corpus, result))
    site_recipe.main()


if __name__ == "__main__":
    main()
