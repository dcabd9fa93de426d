import datetime
import os
import struct
from datetime import date

import av
import numpy as np
import pytest
import soundfile

from teqa_gui.domain.entities import Patient, Visit
from teqa_gui.errors import TeqaError
from teqa_gui.jobs import JobContext
from teqa_gui.measures.values import Voice
from teqa_gui.services.import_export.recording_dates import DateSource, infer_recording_date
from teqa_gui.services.import_export.recording_import import import_recordings, scan_directory
from tests.audio.encoding import write_with_ffmpeg
from tests.factories import make_sawtooth

MODIFIED = datetime.datetime(2015, 6, 7, 8, 9)


def write_audio(path, seconds=1.0, date_tag=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    with soundfile.SoundFile(path, "w", 16_000, 1) as audio_file:
        if date_tag:
            audio_file.date = date_tag
        audio_file.write(make_sawtooth(seconds).samples)
    os.utime(path, (MODIFIED.timestamp(),) * 2)
    return path


@pytest.mark.parametrize(
    "name",
    [
        *("2019-03-25", "Hölla_2019_3_25 take 2", "REC20190325_101500", "20190325101500"),
        *("25.03.2019", "03-25-2019", "25032019", "25 March 2019", "25mar2019", "Mar 25th, 2019"),
        *("2019-03-25/vowel", "2019/03/25/vowel", "2019-03-25 10-15-00", "2019-03-25 10.15.22"),
    ],
)
def test_unambiguous_date_in_path_is_parsed(tmp_path, name):
    inferred = infer_recording_date(write_audio(tmp_path / f"{name}.WAV"), tmp_path)
    assert (inferred.time.date(), inferred.source) == (date(2019, 3, 25), DateSource.FILE_NAME)


@pytest.mark.parametrize(
    ("name", "alternatives"),
    [
        ("01-02-2024", (date(2024, 2, 1), date(2024, 1, 2))),
        ("01/02/2024/a", (date(2024, 2, 1), date(2024, 1, 2))),
        ("01022024", (date(2024, 2, 1), date(2024, 1, 2))),
        ("13.02.21", ()),
        ("born 1975-04-03 seen 2019-03-25", ()),
    ],
)
def test_ambiguous_date_is_not_resolved(tmp_path, name, alternatives):
    inferred = infer_recording_date(write_audio(tmp_path / f"{name}.wav"), tmp_path)
    assert (inferred.time, inferred.source, inferred.day_month_alternatives) == (
        None,
        DateSource.AMBIGUOUS_NAME,
        alternatives,
    )


@pytest.mark.parametrize("suffix", ["wav", "flac", "ogg"])
def test_date_tag_takes_precedence_over_file_name(tmp_path, suffix):
    inferred = infer_recording_date(
        write_audio(tmp_path / f"2019-03-25.{suffix}", date_tag="2012-11-10"), tmp_path
    )
    assert (inferred.time.date(), inferred.source) == (date(2012, 11, 10), DateSource.METADATA)
    assert inferred.candidate_dates == (date(2019, 3, 25),)


def test_date_tag_is_read_despite_a_cp1252_tag(tmp_path):
    tags = {"title": "M?ller", "date": "2012-11-10"}
    path = write_with_ffmpeg(tmp_path / "memo.m4a", make_sawtooth().samples, 16_000, tags=tags)
    path.write_bytes(path.read_bytes().replace(b"M?ller", "Müller".encode("cp1252")))
    assert infer_recording_date(path, tmp_path).time.date() == date(2012, 11, 10)


def test_m4a_creation_time_and_kay_header_time_are_parsed(tmp_path):
    with av.open(tmp_path / "memo.m4a", "w") as container:
        container.metadata["creation_time"] = "2018-05-04T23:30:00Z"
        stream = container.add_stream("aac", rate=16_000, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.array([make_sawtooth().samples]), "fltp", "mono")
        frame.rate = 16_000
        container.mux([*stream.encode(frame), *stream.encode(None)])
    expected_time = datetime.datetime(2018, 5, 4, 23, 30, tzinfo=datetime.UTC)
    assert infer_recording_date(tmp_path / "memo.m4a", tmp_path).time == expected_time
    kay_path = tmp_path / "a.nsp"
    kay_path.write_bytes(
        struct.pack("<8sI4sI20s", b"FORMDS16", 0, b"HEDR", 32, b"Oct  1 13:23:33 2012")
    )
    assert (
        infer_recording_date(kay_path, tmp_path).time
        == datetime.datetime(2012, 10, 1, 13, 23, 33).astimezone()
    )


@pytest.mark.parametrize("separator", "-:_. /")
def test_broadcast_wav_date_and_time_are_parsed_with_any_separator(tmp_path, separator):
    tags = {
        "origination_date": "2019-03-25".replace("-", separator),
        "origination_time": "10-15-22".replace("-", separator),
    }
    path = write_with_ffmpeg(
        *(tmp_path / "a.wav", make_sawtooth().samples, 16_000),
        container="wav",
        codec="pcm_s16le",
        options={"write_bext": "1"},
        tags=tags,
    )
    expected = datetime.datetime(2019, 3, 25, 10, 15, 22).astimezone()
    assert infer_recording_date(path, tmp_path).time == expected


@pytest.mark.parametrize("date_tag", [None, "2012", "2000-01-01", "2999-01-01", "01/02/2012"])
def test_modification_time_is_the_fallback(tmp_path, date_tag):
    inferred = infer_recording_date(
        write_audio(tmp_path / "No 123456789 2019-13-45.wav", date_tag=date_tag), tmp_path
    )
    assert (inferred.time, inferred.source) == (MODIFIED.astimezone(), DateSource.MODIFICATION_TIME)


def test_import_groups_by_date_skips_invalid_files_and_is_idempotent(clinic, tmp_path):
    patient = Patient("王芳")
    clinic.save_records(patient, existing_visit := Visit(patient.id, date(2019, 3, 25), "Seen"))
    write_audio(tmp_path / "2019-03-25 a.wav")
    (tmp_path / "2019-03-25 b.wav").write_text("Not sound")
    soundfile.write(tmp_path / "2019-03-26 silent.wav", np.zeros(16_000), 16_000)
    write_audio(tmp_path / "older" / "c.flac", 1.5)
    (tmp_path / "letter.txt").write_text("Dear colleague")
    candidates, skip_messages = scan_directory(tmp_path, Voice.TE, JobContext())
    assert [message[:33] for message in skip_messages] == ["letter.txt: The file is not audio"]

    result = import_recordings(clinic, patient.id, candidates, JobContext())
    assert result.added_count == 2 and len(result.warnings) == 2
    assert result.warnings[0].startswith("2019-03-25 b.wav: The file is not audio")
    older, newer = history = clinic.load_patient_history(patient.id)
    assert (older.visit.date, newer.visit) == (MODIFIED.date(), existing_visit)
    assert [(take.duration, take.voice) for take in older.takes] == [(1.5, Voice.TE)]
    assert (
        clinic.load_recording(newer.takes[0].id).samples.tobytes()
        == make_sawtooth().samples.tobytes()
    )

    assert import_recordings(clinic, patient.id, candidates, JobContext()).added_count == 0
    assert clinic.load_patient_history(patient.id) == history


def test_directory_without_recordings_is_rejected(tmp_path):
    with pytest.raises(TeqaError, match="no recordings"):
        scan_directory(tmp_path, Voice.TE, JobContext())
