"""Loading, degradation and level matching of a study's stimuli."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from teqa_gui.audio.level_normalization import normalize_levels
from teqa_gui.audio.recording import Recording
from teqa_gui.domain.entities import Take, Visit
from teqa_gui.domain.study_entities import CLEAN_CONDITION, Stimulus, Study
from teqa_gui.dsp.degrade import degrade
from teqa_gui.errors import RecordNotFoundError, TeqaError
from teqa_gui.jobs import JobContext
from teqa_gui.measures.span_selection import select_span
from teqa_gui.measures.values import Request
from teqa_gui.storage.repository import ClinicRepository


@dataclass(frozen=True)
class StimulusLoader:
    """Loads the audio of `study` from `clinic`."""

    clinic: ClinicRepository
    study: Study

    def is_available(self, sample_index: int) -> bool:
        """Return False if the sample's take, visit or patient is deleted or erased."""
        audio_id = self.study.samples[sample_index].audio_id
        return audio_id in self.study.audio_ids or self.clinic.is_active(Take, audio_id)

    def get_patient_ids(self) -> set[str]:
        """Return the ids of the patients whose takes are still available to the study."""
        clinic, study = self.clinic, self.study
        takes = (
            clinic.get_record(Take, sample.audio_id)
            for sample_index, sample in enumerate(study.samples)
            if sample.audio_id not in study.audio_ids and self.is_available(sample_index)
        )
        return {clinic.get_record(Visit, take.visit_id).patient_id for take in takes}

    def load_original(self, sample_index: int) -> Recording:
        """Load the sample's complete recording. Raises RecordNotFoundError if it is unavailable."""
        audio_id = self.study.samples[sample_index].audio_id
        if not self.is_available(sample_index):
            raise RecordNotFoundError("take")
        if audio_id in self.study.audio_ids:
            return self.clinic.load_study_audio(audio_id)
        return self.clinic.load_recording(audio_id)

    def build_request(self, sample_index: int) -> Request:
        """Return the analysis request for the sample, including its selection and any text."""
        study, sample = self.study, self.study.samples[sample_index]
        start, end = sample.selection or (None, None)
        text = sample.text if sample.text and study.task.spec.accepts_text else None
        return Request(study.task, study.voice, start, end, text=text)

    def load_stimulus(self, stimulus: Stimulus) -> Recording:
        """Load the sample, trim it to the voiced span and degrade it deterministically."""
        original = self.load_original(stimulus.sample_index)
        trimmed = original.slice_interval(
            *select_span(original, self.build_request(stimulus.sample_index))
        )
        if stimulus.condition == CLEAN_CONDITION:
            return trimmed
        try:
            samples = degrade(
                trimmed.samples, trimmed.rate, kind=stimulus.condition, seed=stimulus.sample_index
            )
        except ValueError as error:
            raise TeqaError("The recording is too narrow in bandwidth to be degraded.") from error
        return Recording(samples, trimmed.rate)

    def find_level_reference(self, stimuli: Iterable[Stimulus], context: JobContext) -> Recording:
        """Return the stimulus that clips first. Stimuli matched to it all have the same level."""
        reference: list[Recording] = []
        for stimulus in stimuli:
            context.raise_if_cancelled()
            with suppress(TeqaError):  # playback skips an unavailable stimulus
                pair = normalize_levels([self.load_stimulus(stimulus), *reference])
                reference = [
                    max(pair, key=lambda recording: float(np.abs(recording.samples).max()))
                ]
        if not reference:
            raise TeqaError("None of this study's recordings can be played any longer.")
        return reference[0]

    def load_level_matched(self, stimulus: Stimulus, level_reference: Recording) -> Recording:
        """Load `stimulus` at the level set by the result of `find_level_reference`."""
        return normalize_levels([self.load_stimulus(stimulus), level_reference])[0]
