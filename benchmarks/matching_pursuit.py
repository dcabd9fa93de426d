"""Matching pursuit against a reference implementation: `python -m benchmarks.matching_pursuit`.

Needs TEQA_CORPORA.
"""

from models.corpora import get_corpora_directory
from teqa_gui.dsp.matching_pursuit import run_matching_pursuit
from tests.dsp.full_reference import load_speech
from tests.dsp.reference_pursuit import compute_reference_residual, compute_residual_db


def main() -> None:
    """Print the residual level in dB of both implementations."""
    print("audio s   atoms   left dB   plain dB")
    for name, seconds, atom_count in [("p226_sentence2", 4, 20_000), ("p226_passage", 30, 60_000)]:
        signal = load_speech(get_corpora_directory() / "rainbow" / f"{name}.flac", seconds)
        actual = compute_residual_db(
            signal - run_matching_pursuit(signal, atom_count=atom_count).reconstruction, signal
        )
        expected = compute_residual_db(compute_reference_residual(signal, atom_count), signal)
        print(f"{seconds:7} {atom_count:7} {actual:9.2f} {expected:10.2f}")


if __name__ == "__main__":
    main()
