"""The results of a listening study, as values that a report can present."""

from collections.abc import Sequence
from dataclasses import dataclass

from teqa_gui.domain.study_entities import Stimulus, Study, StudyParticipant
from teqa_gui.learning.evaluation import Evaluation
from teqa_gui.learning.panel_statistics import PanelStatistics, RatingMatrix


@dataclass(frozen=True)
class StudyResponses:
    """The rating matrix, with its rows (`stimuli`) and columns (`listeners`)."""

    stimuli: Sequence[Stimulus]
    listeners: Sequence[StudyParticipant]
    rating_matrix: RatingMatrix
    excluded_listeners: Sequence[StudyParticipant]


@dataclass(frozen=True)
class StudyResults:
    """Everything that a study report presents. `evaluation` is None if nothing was measured."""

    study: Study
    responses: StudyResponses
    panel_statistics: PanelStatistics
    evaluation: Evaluation | None
    notes: Sequence[str]
