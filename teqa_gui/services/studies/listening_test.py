"""One participant's listening session in a study."""

from copy import replace
from functools import partial

from teqa_gui.audio.recording import Recording
from teqa_gui.domain.study_entities import StudyParticipant
from teqa_gui.services.listening import ListeningSession
from teqa_gui.services.session import Session
from teqa_gui.services.studies.stimulus_loader import StimulusLoader
from teqa_gui.services.studies.transcription import score_transcript


class ListeningTest(ListeningSession[StudyParticipant, float | str]):
    """A response is a rating or, in a transcription study, the words that were heard."""

    def __init__(
        self, session: Session, loader: StimulusLoader, listener: StudyParticipant
    ) -> None:
        self._loader, self.study = loader, loader.study
        stimuli = [trial.stimulus for trial in listener.trials if not trial.is_repeat]
        super().__init__(session, listener, partial(loader.find_level_reference, stimuli))

    @property
    def trial_count(self) -> int:
        """The length of the listener's trial list."""
        return len(self.listener.trials)

    @property
    def trial_index(self) -> int | None:
        """The index of the listener's first incomplete trial, if any."""
        return self.listener.next_trial_index

    def _load_stimulus(self, index: int, reference: Recording) -> Recording:
        return self._loader.load_level_matched(self.listener.trials[index].stimulus, reference)

    def _store_response(self, index: int, response: float | str | None) -> StudyParticipant:
        trials = list(self.listener.trials)
        trial = replace(trials[index], is_completed=True, play_count=self.play_count)
        if isinstance(response, str):
            text = self.study.samples[trial.stimulus.sample_index].text
            trials[index] = replace(
                trial, score=score_transcript(text, response), transcript=response
            )
        else:
            trials[index] = replace(trial, score=response)
        listener = replace(self.listener, trials=tuple(trials))
        self._loader.clinic.save_records(listener)
        return listener
