"""Reading and writing audio files."""

import io
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
import soundfile

from teqa_gui.audio.decoding import decode_audio, probe_audio
from teqa_gui.audio.recording import Recording
from teqa_gui.errors import TeqaError

AUDIO_SUFFIXES = (
    *(".wav", ".flac", ".aif", ".aiff", ".aifc", ".caf", ".nsp", ".kay"),
    *(".m4a", ".mp4", ".mov", ".3gp", ".aac", ".amr", ".mp3", ".ogg", ".opus", ".webm", ".wma"),
    *(".oga", ".qta", ".mkv", ".mka", ".mts", ".m2ts", ".avi", ".wmv", ".bwf", ".w64", ".dss"),
)
"""The usual suffixes of recordings, for file dialogs. Decoding ignores the suffix."""


class _AudioFileReader(io.BufferedReader):
    name = ""  # prevents decoders from inferring the format from a wrong suffix

    def seek(self, offset: int, whence: int = 0, /) -> int:
        """Ignore an invalid offset from a damaged header: C callers cannot catch the error."""
        try:
            return super().seek(offset, whence)
        except OSError:
            return self.tell()


class DirectoryListing(NamedTuple):
    """The files under a directory, sorted by path."""

    audio_paths: list[Path]
    skip_reasons: dict[Path, str]
    """Why each of the other files is not read."""


def scan_audio_directory(directory: Path) -> DirectoryListing:
    """List the files under `directory`, recursively, excluding hidden ones.

    A file counts as audio if it has an audio suffix, even if it is damaged, or if it decodes.
    """
    listing = DirectoryListing([], {})
    # Unlike their pathlib equivalents, os.walk and isfile never raise for an invalid or long name.
    paths = (Path(parent, name) for parent, _, names in os.walk(directory) for name in names)
    for path in sorted(filter(os.path.isfile, paths)):
        if any(part.startswith(".") for part in path.relative_to(directory).parts):
            continue
        try:
            if path.suffix.lower() not in AUDIO_SUFFIXES:
                _read_file(path, probe_audio)
            listing.audio_paths.append(path)
        except TeqaError as error:
            listing.skip_reasons[path] = str(error)
    return listing


def read_audio(path: Path | str, channel: int | None = None) -> Recording:
    """Read `channel`, counted from 1, or else the channel with the patient's voice.

    Raises TeqaError, which never includes `path`.
    """
    return _read_file(path, partial(decode_audio, channel=channel))


def _read_file[T](path: Path | str, decode: Callable[[BinaryIO], T]) -> T:
    try:
        with _AudioFileReader(io.FileIO(path)) as file:
            if not file.peek(1):
                raise TeqaError("The file is empty.")
            return decode(file)
    except IsADirectoryError as error:
        raise TeqaError("This is a folder, and holds no recording to read.") from error
    except OSError as error:
        raise TeqaError(f"The file cannot be opened: {error.strerror}.") from error
    except MemoryError:
        pass  # raised below, so that no exception context keeps the decoded samples alive
    raise TeqaError("There is not enough memory to read the recording. Cut it into shorter parts.")


def encode_audio(recording: Recording, suffix: str) -> bytes:
    """Encode as 24-bit WAV, FLAC or AIFF by `suffix`, attenuating only to prevent clipping."""
    formats = {".wav": "WAV", ".flac": "FLAC", ".aif": "AIFF", ".aiff": "AIFF"}
    if suffix.lower() not in formats:
        raise TeqaError("Audio is written losslessly: end the name in .wav, .flac or .aiff.")
    samples = recording.samples / max(1.0, float(np.abs(recording.samples).max(initial=0)))
    file = io.BytesIO()
    soundfile.write(file, samples, recording.rate, "PCM_24", format=formats[suffix.lower()])
    return file.getvalue()
