"""Rebuild the vowel head, all intervals and the leave-one-site-out metrics.

This is the second stage of `recipe`. Run it alone as `python -m models.listener.site_recipe`.
"""

import json
from dataclasses import asdict

import numpy as np

from models.corpora import load_pvqd_speakers
from models.listener import candidates
from models.listener.embedder import build_whisper_weighting, fit_vowel_embedder
from models.listener.head import VOWEL_HYPERPARAMETERS, Trainer
from models.listener.regression import FloatArray
from models.listener.site_dataset import build_site_datasets
from models.listener.site_metrics import compute_site_metrics
from models.listener.site_validation import PairedCorpus
from models.listener.training import build_labels
from models.model_card import Metrics, save_metrics
from teqa_gui.measures.listener.embedder import Embedder
from teqa_gui.measures.listener.encoder import MODEL_DIRECTORY
from teqa_gui.measures.listener.estimates import get_component_path, load_bundled_component
from teqa_gui.measures.listener.head import average_logits, convert_logits_to_ratings
from teqa_gui.measures.listener.vowel_estimates import VOWEL_PREFIX
from teqa_gui.measures.model_metrics import METRICS_FILE_NAME


def main() -> None:
    """Compare the candidates, then fit and save the vowel head, V1, and the intervals."""
    speakers = load_pvqd_speakers()
    corpus = PairedCorpus(speakers, *build_site_datasets(speakers))
    vowel_embedder = fit_vowel_embedder(corpus.vowels)
    speech_logits = _predict_speech_logits(corpus)
    candidate_table = candidates.evaluate_candidates(corpus, vowel_embedder, speech_logits[:, :1])

    trainer = Trainer(
        corpus.vowels,
        vowel_embedder,
        {"Whisper": build_whisper_weighting(len(vowel_embedder.centre))},
        VOWEL_HYPERPARAMETERS,
    )
    logits = average_logits(speech_logits, corpus.predict_vowel_logits(trainer))
    estimates = {
        kind: convert_logits_to_ratings(values).clip(0, 100)
        for kind, values in (
            ("speech", speech_logits),
            ("speech+vowel", logits),
        )
    }
    for prefix, component in (
        ("", corpus.fit_intervals(estimates["speech"])),
        (VOWEL_PREFIX, corpus.fit_intervals(estimates["speech+vowel"])),
        (VOWEL_PREFIX, vowel_embedder),
        (VOWEL_PREFIX, trainer.fit(build_labels(speakers, []), corpus.sites)),
    ):
        np.savez_compressed(get_component_path(type(component), prefix), **asdict(component))
    update_metrics({"candidates": candidate_table, **compute_site_metrics(corpus, estimates)})


def update_metrics(tables: Metrics) -> None:
    """Replace `tables` in the listener model's metrics.json and card, and keep the others."""
    stored = json.loads((MODEL_DIRECTORY / METRICS_FILE_NAME).read_bytes())
    save_metrics(MODEL_DIRECTORY, {**stored, **tables})


def _predict_speech_logits(corpus: PairedCorpus) -> FloatArray:
    """Return the held-out logits of heads with the bundled speech head's design, S6."""
    return corpus.predict_speech_logits(Trainer(corpus.takes, load_bundled_component(Embedder)))


if __name__ == "__main__":
    main()
