"""The metrics of the speech head and the detectors, for the listener model's card."""

import csv
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, compress

import numpy as np
from numpy.typing import NDArray
from scipy.stats import spearmanr

from models.corpora import Speaker, get_corpora_directory
from models.cross_validation import make_site_folds
from models.feature_model_training import map_with_progress
from models.listener import dataset, non_speech_synthesis
from models.listener.augmentation import ROBUSTNESS_CONDITIONS, SEVERE_DEGRADATIONS
from models.listener.dataset import (
    SENTENCE_HALVES,
    SIMULATED_SEVERITIES,
    ListenerDataset,
    derive_seed,
)
from models.listener.head import Trainer
from models.listener.regression import FloatArray
from models.listener.training import ListenerCorpus, ListenerTrainingResult, cross_validate_head
from models.model_card import Metrics, Table
from teqa_gui.audio.files import read_audio
from teqa_gui.audio.recording import Recording
from teqa_gui.errors import TeqaError
from teqa_gui.measures.analysis import analyze, prepare
from teqa_gui.measures.listener import estimates as listener
from teqa_gui.measures.listener.head import SCALES
from teqa_gui.measures.measure import Withheld
from teqa_gui.measures.values import Assessment, Request

_SIMULATED_CONDITIONS = {
    voice: [f"{voice} {severity}" for severity in SIMULATED_SEVERITIES]
    for voice in ("laryngeal", "te")
}


def compute_metrics(corpus: ListenerCorpus, result: ListenerTrainingResult) -> Metrics:
    """Return the card's tables for the training `result`."""
    is_original = corpus.rated_takes.conditions == "as recorded"
    ratings, estimates = corpus.ratings[is_original], result.estimates[is_original]
    assessments = map_with_progress(_assess_speaker, corpus.speakers)
    cpps = np.array([assessment.results["cpps"].value for assessment in assessments])
    from_cpps = _predict_linear_out_of_fold(
        cpps, ratings, [test_mask[is_original] for test_mask in corpus.folds]
    )
    sites = np.array([speaker.site for speaker in corpus.speakers])
    by_site = make_site_folds(
        np.array([corpus.sites[owner] for owner in corpus.rated_takes.speaker_ids])
    )
    site_held_out = cross_validate_head(corpus, result.trainer, by_site)[is_original]
    singles = [_load_single_ratings(corpus.speakers, scale) for scale in SCALES]

    scales = {
        name: {
            "label": name.capitalize(),
            **compute_agreement(estimates[:, scale], ratings[:, scale]),
            **compute_agreement(from_cpps[:, scale], ratings[:, scale], prefix="cpps_"),
            **compute_agreement(*np.vstack(singles[scale]).T, prefix="clinician_"),
        }
        for scale, name in enumerate(SCALES)
    }
    errors = (estimates - ratings)[:, 0]
    resampled = np.random.default_rng(0).choice(errors, (2000, len(errors)))
    low, high = np.quantile(np.sqrt(np.mean(resampled**2, axis=1)), (0.025, 0.975))
    summary = {
        "rmse_low": low,
        "rmse_high": high,
        "scored_count": sum(item.results["severity"].value is not None for item in assessments),
        "speaker_count": len(errors),
    }
    cpps_site_held_out = _predict_linear_out_of_fold(cpps, ratings, make_site_folds(sites))
    subgroups = {
        name: {
            "speaker_count": int(mask.sum()),
            "rmse": _compute_rmse(estimates[mask, 0], ratings[mask, 0]),
            "bias": errors[mask].mean(),
            "cpps_rmse": _compute_rmse(from_cpps[mask, 0], ratings[mask, 0]),
            "clinician_rmse": _compute_rmse(*np.vstack(list(compress(singles[0], mask))).T),
            "site_rmse": _compute_rmse(site_held_out[mask, 0], ratings[mask, 0]),
            "cpps_site_rmse": _compute_rmse(cpps_site_held_out[mask, 0], ratings[mask, 0]),
        }
        for name, mask in _build_subgroup_masks(corpus.speakers, estimates[:, 0]).items()
    }
    rainbow = dataset.build_rainbow_dataset()
    return {
        "scales": scales,
        "summary": {"severity": summary},
        "subgroups": subgroups,
        "robustness": _evaluate_robustness(corpus, result.estimates[:, 0]),
        "degradations": _evaluate_degradations(corpus.speakers[::5]),
        "partial_readings": _evaluate_partial_readings(corpus, result),
        **_evaluate_simulated_voices(corpus, result, rainbow),
        "detection": _evaluate_ood_detection(corpus, result, rainbow),
    }


def _assess_speaker(speaker: Speaker) -> Assessment:
    take = read_audio(speaker.speech)
    checked = analyze(take, Request(only=("severity",)))
    overruled = analyze(take, Request(only=("cpps",), overrule=True))
    return Assessment(checked.span, {**checked.results, **overruled.results})


def _predict_linear_out_of_fold(
    scores: FloatArray, ratings: FloatArray, folds: Iterable[NDArray[np.bool_]]
) -> FloatArray:
    """Predict each scale from `scores` by linear regression fitted on the other folds."""
    fitted = np.empty_like(ratings)
    for test_mask in folds:
        slopes, intercepts = np.polyfit(scores[~test_mask], ratings[~test_mask], 1)
        fitted[test_mask] = scores[test_mask, None] * slopes + intercepts
    return fitted.clip(0, 100)


def _load_single_ratings(speakers: Sequence[Speaker], scale: str) -> list[FloatArray]:
    """Return, for each speaker, rows of (one clinician's rating, the other clinicians' mean)."""
    by_speaker = defaultdict(list)
    with (get_corpora_directory() / "pvqd" / "single_ratings.csv").open(
        newline="", encoding="utf-8"
    ) as table:
        for row in csv.DictReader(table):
            if row["scale"] == scale:
                by_speaker[row["speaker"]].append((int(row["rater_slot"]), float(row["rating"])))
    return [
        np.array([(value, values[slots != slot].mean()) for slot, value in by_speaker[speaker.id]])
        for speaker in speakers
        for slots, values in [np.array(by_speaker[speaker.id]).T]
    ]


def _build_subgroup_masks(
    speakers: Sequence[Speaker], estimates: FloatArray
) -> dict[str, NDArray[np.bool_]]:
    with (get_corpora_directory() / "pvqd" / "ratings.csv").open(
        newline="", encoding="utf-8"
    ) as table:
        age_by_speaker = {row["speaker"]: float(row["age"]) for row in csv.DictReader(table)}
    ages = np.array([age_by_speaker[speaker.id] for speaker in speakers])
    sexes, sites = np.array([(speaker.sex, speaker.site) for speaker in speakers]).T
    return {
        "Female": sexes == "F",
        "Male": sexes == "M",
        "Age under 40": ages < 40,
        "Age 40 to 64": (ages >= 40) & (ages < 65),
        "Age 65 and over": ages >= 65,
        **{f"Site {site}": sites == site for site in np.unique(sites)},
        "Estimated under 20": estimates < 20,
        "Estimated 20 to 50": (estimates >= 20) & (estimates < 50),
        "Estimated over 50": estimates >= 50,
    }


def _evaluate_robustness(corpus: ListenerCorpus, estimates: FloatArray) -> Table:
    rated = corpus.rated_takes
    is_original = rated.conditions == "as recorded"
    shifts = (
        estimates
        - estimates[is_original][np.searchsorted(rated.speaker_ids[is_original], rated.speaker_ids)]
    )
    return {
        name: {
            "absolute_shift": np.abs(shifts[rows]).mean(),
            "mean_shift": shifts[rows].mean(),
            "rmse": _compute_rmse(estimates[rows], corpus.ratings[rows, 0]),
        }
        for name in ROBUSTNESS_CONDITIONS
        for rows in [rated.conditions == name]
    }


def _evaluate_degradations(speakers: Sequence[Speaker]) -> Table:
    shifts = np.array(map_with_progress(_compute_degradation_shifts, speakers)).T
    return {
        name: {
            "absolute_shift": np.nanmean(np.abs(shift)),
            "mean_shift": np.nanmean(shift),
            "withheld_fraction": np.isnan(shift).mean(),
        }
        for name, shift in zip(SEVERE_DEGRADATIONS, shifts, strict=True)
    }


def _compute_degradation_shifts(speaker: Speaker) -> FloatArray:
    take, seed = read_audio(speaker.speech), derive_seed(speaker.id)
    degraded = [
        _predict_bundled_severity(transform(take, seed=seed))
        for transform in SEVERE_DEGRADATIONS.values()
    ]
    return np.array(degraded) - _predict_bundled_severity(take)


def _predict_bundled_severity(take: Recording) -> float:
    """Return the severity estimate without the quality check, or NaN if it is still withheld."""
    try:
        return listener.estimate_ratings(prepare(take, Request()))["severity"].value
    except TeqaError, Withheld:
        return np.nan


def _evaluate_partial_readings(corpus: ListenerCorpus, result: ListenerTrainingResult) -> Table:
    conditions, ratings, estimates = (
        corpus.rated_takes.conditions,
        corpus.ratings[:, 0],
        result.estimates[:, 0],
    )
    halves = np.isin(conditions, list(SENTENCE_HALVES))
    unseen_text = np.full(len(conditions), np.nan)
    for train_half, test_half in (list(SENTENCE_HALVES), list(SENTENCE_HALVES)[::-1]):
        training_set = corpus.rated_takes.relabel_as_original(train_half) + corpus.reader_takes
        trainer = Trainer(training_set, result.trainer.embedder)
        unseen_text[conditions == test_half] = cross_validate_head(corpus, trainer, corpus.folds)[
            conditions == test_half, 0
        ]
    is_sentence = conditions == "sentence"
    inputs = {
        "One sentence": (estimates, is_sentence),
        "Three sentences": (estimates, halves),
        "Three sentences, with a head trained only on the other three": (unseen_text, halves),
    }
    return {
        name: {
            **compute_agreement(values[rows], ratings[rows]),
            "bias": (values - ratings)[rows].mean(),
        }
        for name, (values, rows) in inputs.items()
    }


def _evaluate_simulated_voices(
    corpus: ListenerCorpus, result: ListenerTrainingResult, rainbow: ListenerDataset
) -> Metrics:
    estimates = result.head.predict_ratings(result.trainer.embedder(rainbow.features))[:, 0]
    healthy = np.sort(estimates[rainbow.conditions == "as recorded"])
    readers = {
        "take_count": len(healthy),
        "median": np.median(healthy),
        "lowest": healthy[0],
        "second_highest": healthy[-2],
        "highest": healthy[-1],
    }
    texts = {
        "Rainbow Passage": (estimates, rainbow.conditions),
        "CAPE-V sentences": (result.estimates[:, 0], corpus.rated_takes.conditions),
    }
    means = {
        f"{text}/{voice}": {"text": text, "voice": voice}
        | {
            f"severity_{severity}": values[conditions == name].mean()
            for severity, name in zip(SIMULATED_SEVERITIES, names, strict=True)
        }
        for text, (values, conditions) in texts.items()
        for voice, names in _SIMULATED_CONDITIONS.items()
    }
    ranking = {}
    for voice, names in _SIMULATED_CONDITIONS.items():
        values = np.array([estimates[rainbow.conditions == name] for name in names])
        settings = np.repeat(SIMULATED_SEVERITIES, values.shape[1])
        ranking[voice] = {
            "spearman": spearmanr(values.ravel(), settings).statistic,
            "ordered_count": int((np.diff(values, axis=0) > 0).all(axis=0).sum()),
            "take_count": values.shape[1],
        }
    return {
        "rainbow_readers": {"severity": readers},
        "simulated_voices": means,
        "rainbow_ranking": ranking,
    }


def _evaluate_ood_detection(
    corpus: ListenerCorpus, result: ListenerTrainingResult, rainbow: ListenerDataset
) -> Table:
    all_takes, limits = corpus.all_takes, result.ood_detector
    conditions = all_takes.conditions
    from_pvqd = np.isin(all_takes.speaker_ids, corpus.rated_takes.speaker_ids)
    severe = np.isin(
        all_takes.speaker_ids, [s.id for s in corpus.speakers if s.ratings["severity"] >= 70]
    )
    groups = {
        "PVQD speakers": from_pvqd & (conditions == "as recorded"),
        "PVQD speakers rated 70 or more": severe & (conditions == "as recorded"),
        "Copies in other recording conditions": np.isin(conditions, list(ROBUSTNESS_CONDITIONS)),
        "Single sentences": conditions == "sentence",
        "Simulated disorders": np.isin(conditions, list(chain(*_SIMULATED_CONDITIONS.values()))),
        "Simulated whispers": np.char.endswith(all_takes.speaker_ids, "whisper"),
        "PVQD sustained vowels": conditions == "vowel",
        "Synthetic tones, noises and music": np.isin(
            conditions, list(non_speech_synthesis.SYNTHESIZERS)
        ),
    }
    rows = {
        name: (result.is_speech[mask], result.is_in_distribution[mask])
        for name, mask in groups.items()
    }
    healthy = rainbow.select_conditions("as recorded")
    rows["Rainbow readers"] = (
        limits.is_speech(healthy.features),
        limits.is_in_distribution(healthy.features, healthy.durations),
    )
    return {
        name: {
            "take_count": len(speech),
            "speech_fraction": speech.mean(),
            "unfamiliar_fraction": (speech & ~familiar).mean(),
        }
        for name, (speech, familiar) in rows.items()
    }


def _compute_rmse(estimates: FloatArray, ratings: FloatArray) -> float:
    return float(np.sqrt(np.mean((estimates - ratings) ** 2)))


def compute_agreement(
    estimates: FloatArray, ratings: FloatArray, prefix: str = ""
) -> dict[str, float]:
    """Return Pearson's r and the RMSE, with `prefix` on their keys."""
    return {
        f"{prefix}pearson": np.corrcoef(estimates, ratings)[0, 1],
        f"{prefix}rmse": _compute_rmse(estimates, ratings),
    }
