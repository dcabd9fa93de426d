"""AVQI against a reference Praat computation, and ABI against clinicians' ratings, on PVQD.

`--every 1` uses all the speakers, and takes several minutes.
"""

import argparse

import numpy as np

from models.corpora import load_pvqd_speakers
from teqa_gui.audio.files import read_audio
from teqa_gui.measures.analysis import analyze
from teqa_gui.measures.values import Request
from tests.measures.reference_praat import compute_reference_avqi


def main() -> None:
    """Print the AVQI differences and the correlation of ABI with rated breathiness."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--every", type=int, default=8, help="use every Nth speaker")
    speakers = [speaker for speaker in load_pvqd_speakers() if speaker.vowel][
        :: parser.parse_args().every
    ]
    rows = []
    for speaker in speakers:
        speech, vowel = read_audio(speaker.speech), read_audio(speaker.vowel)
        results = analyze(speech, Request(vowel=vowel, only=("avqi", "abi"))).results
        expected = compute_reference_avqi(speech, vowel)
        values = results["avqi"].value, results["abi"].value
        rows.append([expected, *values, speaker.ratings["breathiness"]])
        for reason in {result.reason for result in results.values()} - {None}:
            print(f"{speaker.id}: {reason}")
    expected, avqi, abi, breathiness = np.array(rows, float).T
    errors, has_abi = np.abs(avqi - expected), np.isfinite(abi)
    print(
        f"AVQI within 0.1 of Praat: {np.sum(errors <= 0.1)} of {len(errors)} speakers, "
        f"{np.isnan(avqi).sum()} withheld; median difference {np.nanmedian(errors):.3f}, "
        f"largest {np.nanmax(errors):.2f}\n"
        f"ABI against breathiness: r = {np.corrcoef(abi[has_abi], breathiness[has_abi])[0, 1]:.3f} "
        f"on {has_abi.sum()} speakers"
    )


if __name__ == "__main__":
    main()
