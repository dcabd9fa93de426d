from copy import replace

import pytest

from teqa_gui.domain.entities import Patient, StoredAnalysis, Take
from teqa_gui.domain.trends.builder import build_trends
from teqa_gui.errors import TeqaError
from teqa_gui.measures.analysis import analyze
from teqa_gui.measures.catalogue import catalogue, list_primary_measures
from teqa_gui.measures.custom_models.training_config import TrainingMethod
from teqa_gui.measures.values import Request, Task, Voice
from teqa_gui.services import custom_models
from teqa_gui.services.custom_models import (
    InstalledModel,
    install_model,
    list_installed_models,
    set_model_enabled,
)
from teqa_gui.services.reporting import render_visit_report
from teqa_gui.storage.repository import ClinicRepository
from tests.factories import add_visit
from tests.learning.model_factories import make_hoarse_vowel, train_vowel_model
from tests.reports.pdf_parsing import extract_page_texts


@pytest.fixture
def clinic():
    with ClinicRepository.create_in_memory() as clinic:
        yield clinic
    custom_models.unregister_models()


@pytest.fixture
def model(clinic):
    install_model(clinic, train_vowel_model())
    set_model_enabled(clinic, train_vowel_model().id, enabled=True)
    return train_vowel_model()


def test_model_is_registered_only_while_enabled_in_an_open_clinic(clinic, model):
    install_model(clinic, model)
    assert list_installed_models(clinic) == [InstalledModel(model, is_enabled=True)]
    assert list_primary_measures(Task.VOWEL, Voice.TE)[-1].id == model.id
    assert model.id not in [
        measure.id for measure in list_primary_measures(Task.VOWEL, Voice.LARYNGEAL)
    ]
    custom_models.unregister_models()
    assert model.id not in catalogue()
    custom_models.register_models(clinic)
    assert model.id in catalogue()
    set_model_enabled(clinic, model.id, enabled=False)
    assert model.id not in catalogue()


def test_removed_model_is_uninstalled_and_unregistered(clinic, model):
    custom_models.remove_model(clinic, model.id)
    assert (list_installed_models(clinic), model.id in catalogue()) == ([], False)
    with pytest.raises(TeqaError, match="no longer"):
        set_model_enabled(clinic, model.id, enabled=True)


def test_model_trained_on_shuffled_ratings_cannot_be_enabled(clinic):
    shuffled_model = train_vowel_model(shuffled=True)
    install_model(clinic, shuffled_model)
    with pytest.raises(TeqaError, match="cannot be switched on"):
        set_model_enabled(clinic, shuffled_model.id, enabled=True)
    assert shuffled_model.id not in catalogue()


def test_outdated_model_is_rejected(clinic):
    with pytest.raises(TeqaError, match="Fit it again"):
        install_model(clinic, replace(train_vowel_model(), feature_version="0"))


def test_models_with_the_same_name_cannot_both_be_enabled(clinic, model):
    install_model(clinic, other := train_vowel_model(TrainingMethod.KNN_PCA))
    with pytest.raises(TeqaError, match="Switch it off first"):
        set_model_enabled(clinic, other.id, enabled=True)


def test_custom_measure_appears_in_trends_and_reports(clinic, model):
    patient, request = Patient("Ada"), Request(Task.VOWEL, Voice.TE, only=(model.id,))
    for day, rating in ((1, 90), (30, 10)):
        visit, recording = add_visit(clinic, patient, day), make_hoarse_vowel(rating, seed=99)
        take = clinic.add_take(Take(visit.id, Task.VOWEL, Voice.TE), recording)
        clinic.save_records(
            StoredAnalysis.from_request(take.id, request, analyze(recording, request))
        )
    (trend,) = build_trends(clinic.load_patient_history(patient.id))
    assert [point.value for point in trend.points] == [4, 1]
    assert "Hoarseness (own model)" in extract_page_texts(render_visit_report(clinic, visit.id))[0]
